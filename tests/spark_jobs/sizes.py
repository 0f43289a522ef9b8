"""Real jobs of six shapes at three sizes each, and pairs that differ in one change. Their tasks sleep in the JVM."""

import time
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import functions as F

from tests.spark_jobs.jobs import STATIC_PLANS, discard, job, pause_per_row


def at_sizes(shape, **options):
    sizes = {f"{shape}_on_{cores}": {"settings": {"spark.master": f"local[{cores}]"}} for cores in (4, 8, 16)}
    return job(sizes, spark="3.5.10", **options)


def tasks(spark, count, milliseconds):
    return pause_per_row(spark.range(0, count, 1, count), f"cast({milliseconds} as long) + id * 0")


@at_sizes("wide")
def wide(spark, lake):
    discard(tasks(spark, 128, "500 + pmod(hash(id), 1000)"))


@at_sizes("narrow")
def narrow(spark, lake):
    for count in (6, 2):
        discard(tasks(spark, count, 6000))


@at_sizes("straggler")
def straggler(spark, lake):
    discard(tasks(spark, 64, "if(id = 20, 12000, 1000)"))


@at_sizes("side_by_side")
def side_by_side(spark, lake):
    def two_jobs(count):
        for milliseconds in (2000, 1000):
            discard(tasks(spark, count, milliseconds))

    with ThreadPoolExecutor() as threads:
        list(threads.map(two_jobs, (3, 8, 24)))


@at_sizes("shuffle_chain", settings=STATIC_PLANS)
def shuffle_chain(spark, lake):
    rows = tasks(spark, 48, 800)
    for partitions, milliseconds in ((12, 600), (48, 1000)):
        rows = pause_per_row(
            rows.repartition(partitions).withColumnRenamed("paused", f"p{partitions}"), f"{milliseconds}L + id * 0"
        )
    discard(rows)


@job(
    {f"dynamic_on_{4 * most}": {"settings": {"spark.dynamicAllocation.maxExecutors": str(most)}} for most in (1, 2, 4)},
    "local-cluster[4,4,1024]",
    "3.5.10",
    {
        "spark.executor.cores": "4",
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.executorIdleTimeout": "60s",
    },
)
def dynamic(spark, lake):
    discard(tasks(spark, 96, 2500))
    time.sleep(2)
    discard(tasks(spark, 8, 2000))


@job(
    {
        "report": {},
        "report_again": {},
        "report_on_more_data": {"days": 20},
        "report_with_a_setting": {"settings": {"spark.sql.shuffle.partitions": "1"}},
        "report_without_broadcast": {"hint": "merge"},
        "report_on_fewer_cores": {"settings": {"spark.master": "local[2]"}},
        "report_with_another_query": {"audits": True},
    },
    "local[8]",
    "3.5.10",
    {"spark.sql.shuffle.partitions": "8", "spark.sql.adaptive.enabled": "false"},
)
def report(spark, lake, days=8, hint="broadcast", audits=False):
    sales = spark.read.parquet(f"{lake}/sales").where(f"day < {days}").withColumn("shop", F.expr("shop % 2"))
    joined = sales.join(spark.read.parquet(f"{lake}/shops").hint(hint), "shop")
    enriched = pause_per_row(joined, "if(pmod(hash(id), 100) = 0, 40L, 0L) + region * 0")
    enriched.write.mode("overwrite").parquet(f"{lake}/out/enriched")
    totals = spark.range(0, 400, 1, 2).groupBy(F.expr("id % 400")).agg(F.max(F.sin("id")).alias("top"))
    pause_per_row(totals, "if(top < 2, 40L, 0L)").write.mode("overwrite").parquet(f"{lake}/out/totals")
    if audits:
        tasks(spark, 8, 9000).write.mode("overwrite").parquet(f"{lake}/out/audit")
