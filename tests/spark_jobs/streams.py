"""Real Structured Streaming jobs: each fault, and the job again with the printed advice applied."""

import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.real_spark import QUICK_START, free_port
from tests.spark_jobs.jobs import job, pause_per_row
from tests.spark_jobs.maven import class_path_with_dependencies

KAFKA_SOURCE = (
    "org.apache.spark:spark-sql-kafka-0-10_2.13:4.3.0",
    "org.apache.spark:spark-token-provider-kafka-0-10_2.13:4.3.0",
    "org.apache.kafka:kafka-clients:3.9.2",
    "org.apache.commons:commons-pool2:2.13.1",
)
FEW_PARTITIONS = {"spark.sql.shuffle.partitions": "2"}


@contextmanager
def kafka(scratch):
    jars, port = class_path_with_dependencies("org.apache.kafka:kafka_2.13:3.9.1", scratch / "jars"), free_port()
    program = Path(__file__).with_name("KafkaWithProducer.java")
    command = ["java", *QUICK_START.split(), "-cp", jars, program, tempfile.mkdtemp(dir=scratch), port, free_port()]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as broker:
        try:
            assert broker.stdout.readline().strip() == "ready"
            yield f"127.0.0.1:{port}"
        finally:
            broker.kill()


def new_folder(lake):
    return tempfile.mkdtemp(dir=lake)


def rate(spark, rows_per_second, partitions=2, **options):
    return spark.readStream.load(format="rate", rowsPerSecond=rows_per_second, numPartitions=partitions, **options)


def writer(frame, lake, name, output="noop"):
    return frame.writeStream.queryName(name).format(output).option("checkpointLocation", new_folder(lake))


def run_for(seconds, *queries):
    time.sleep(seconds)
    for query in queries:
        assert query.isActive, query.exception()
        query.stop()


@job({"kafka_backlog": {"most": 100}, "kafka_backlog_advised": {"most": 1200}}, jars=KAFKA_SOURCE)
def kafka_backlog(spark, lake, most):
    with kafka(Path(lake).parent) as broker:
        options = {"kafka.bootstrap.servers": broker, "subscribe": "clicks", "maxOffsetsPerTrigger": most}
        clicks = spark.readStream.format("kafka").options(**options).load()
        run_for(60, writer(clicks, lake, "clicks").trigger(processingTime="3 seconds").start())


@job({"overrunning_batches": {"tasks": None}, "overrunning_batches_advised": {"tasks": 8}}, master="local[8]")
def overrunning_batches(spark, lake, tasks):
    """The input grows for 40 seconds, until one task no longer gets through it within the trigger."""
    events = rate(spark, 100, partitions=1, rampUpTime="40s")
    enriched = pause_per_row(events.repartition(tasks) if tasks else events, "cast(value % 2 + 10 as long)")
    run_for(100, writer(enriched, lake, "enrich").trigger(processingTime="3 seconds").start())


@job({"growing_state": {"is_bounded": False}, "growing_state_advised": {"is_bounded": True}}, settings=FEW_PARTITIONS)
def growing_state(spark, lake, is_bounded):
    """Beside it, a count whose state has no watermark either, and stays small."""
    events = rate(spark, 2000)
    if is_bounded:
        unique = events.withWatermark("timestamp", "5 seconds").dropDuplicatesWithinWatermark(["value"])
    else:
        unique = events.dropDuplicates(["value"])
    counts = events.selectExpr("value % 5000 as shop").groupBy("shop").count()
    writers = writer(unique, lake, "unique_events"), writer(counts, lake, "shop_counts").outputMode("update")
    run_for(60, *(one.trigger(processingTime="4 seconds").start() for one in writers))


@job({"small_sink": {"files": None, "seconds": 2}, "small_sink_advised": {"files": 1, "seconds": 60}})
def small_sink(spark, lake, files, seconds):
    events = rate(spark, 500, partitions=8)
    sink = writer(events.coalesce(files) if files else events, lake, "to_lake", "parquet")
    run_for(70, sink.trigger(processingTime=f"{seconds} seconds").start(f"{lake}/events_{time.time_ns() // 10**9}"))


@job({"empty_triggers": {"is_scheduled": False}, "empty_triggers_advised": {"is_scheduled": True}})
def empty_triggers(spark, lake, is_scheduled):
    inbox = new_folder(lake)
    Path(inbox, "orders.csv").write_text("1\n2\n")
    orders = writer(spark.readStream.schema("id int").csv(inbox), lake, "inbox")
    if is_scheduled:
        orders.trigger(availableNow=True).start().awaitTermination()
    else:
        run_for(90, orders.trigger(processingTime="2 seconds").start())
