"""Real jobs with one fault each. The one ending in `_advised` is the same job, changed as its finding says.

Tasks that sleep let two cores stand for many. tests/proofs.py compares each estimate with the measured saving.
"""

import time

from pyspark import TaskContext
from pyspark.sql import functions as F

from tests.spark_jobs.jobs import PEAKS, STATIC_PLANS, discard, hashes, job, pause_per_row


def pair(name, fault=None, advised=None, spark="3.5.10", **options):
    """Without arguments of their own, the two differ in `advised`."""
    if fault is None:
        fault, advised = {"advised": False}, {"advised": True}
    return job({name: fault, f"{name}_advised": advised}, spark=spark, **options)


def setting(key, value):
    return {"settings": {key: value}}


def digest(column, rounds):
    return F.expr(f"aggregate(sequence(1, {rounds}), {column}, (digest, round) -> sha2(digest, 256))")


@pair("two_large_partitions", {"partitions": 2}, {"partitions": 16}, master="local[8]")
def two_large_partitions(spark, lake, partitions):
    rows = hashes(spark, 200_000, 8).repartition(partitions, "k")
    discard(pause_per_row(rows, "if(k % 500 = 0, 150L, 0L)"))


@pair("coalesced_export", master="local[4]")
def coalesced_export(spark, lake, advised):
    rows = pause_per_row(spark.range(0, 320, 1, 8), "id * 0 + 100")
    (rows.repartition(8) if advised else rows.coalesce(1)).write.mode("overwrite").parquet(f"{lake}/export")


@pair(
    "many_tiny_tasks",
    setting("spark.sql.shuffle.partitions", "12000"),
    setting("spark.sql.shuffle.partitions", "4"),
    settings=STATIC_PLANS,
)
def many_tiny_tasks(spark, lake):
    discard(spark.range(0, 100_000, 1, 2).groupBy(F.expr("id % 1000")).count())


@pair("sixteen_cores", setting("spark.master", "local[16]"), setting("spark.master", "local[6]"))
def sixteen_cores(spark, lake):
    discard(pause_per_row(spark.range(0, 5, 1, 5), "id * 0 + 30000"))


@pair("loop_on_the_driver", master="local[8]")
def loop_on_the_driver(spark, lake, advised):
    def look_up(number):
        time.sleep(0.25)
        return number

    numbers = spark.sparkContext.parallelize(range(160), 8)
    numbers.count()
    found = numbers.map(look_up) if advised else spark.sparkContext.parallelize(list(map(look_up, numbers.collect())))
    found.sum()


def lookup_table_in_the_heap(spark, lake):
    """A map of five million entries stays in the heap, while the tasks make short-lived objects."""
    remember = "java_method('java.lang.System', 'setProperty', concat('key-', id), concat('value-', id))"
    discard(spark.range(0, 5_200_000, 1, 2).selectExpr(remember))
    discard(spark.range(0, 6000, 1, 8).selectExpr("size(split(repeat(concat(id, ','), 100000), ','))"))
    # Filling the map is a third garbage collection in any heap, so the job needs other work too.
    discard(pause_per_row(spark.range(0, 2, 1, 2), "id * 0 + 30000"))


pair("crowded_driver", setting("spark.driver.memory", "1g"), setting("spark.driver.memory", "2g"), settings=PEAKS)(
    lookup_table_in_the_heap
)
pair(
    "crowded_executor",
    setting("spark.executor.memory", "1g"),
    setting("spark.executor.memory", "2g"),
    master="local-cluster[1,2,2048]",
    settings=PEAKS,
)(lookup_table_in_the_heap)


@pair(
    "roomy_driver",
    setting("spark.driver.memory", "6g"),
    setting("spark.driver.memory", "1g"),
    settings={**PEAKS, "spark.executor.heartbeatInterval": "2s"},
)
def roomy_driver(spark, lake):
    discard(pause_per_row(spark.range(0, 2, 1, 2), "id * 0 + 20000"))


@pair("flaky_service", master="local[4,3]")
def flaky_service(spark, lake, advised):
    def call(number):
        time.sleep(10)
        if not advised and number < 4 and TaskContext.get().attemptNumber() == 0:
            raise ConnectionError("the service is busy")
        return number

    spark.sparkContext.parallelize(range(8), 8).map(call).count()


@pair("wrong_side_broadcast", settings={"spark.driver.memory": "6g"})
def wrong_side_broadcast(spark, lake, advised):
    accounts = spark.range(0, 14_000_000, 1, 4).selectExpr("cast(id as string) as k", "id as balance")
    wanted = spark.range(1000).selectExpr("cast(id as string) as k")
    discard(wanted.join(accounts if advised else F.broadcast(accounts), "k"))


@pair(
    "sorted_lookup",
    {"hint": ""},
    {"hint": "/*+ BROADCAST(shops) */"},
    settings={"spark.sql.shuffle.partitions": "8", "spark.driver.memory": "4g", **STATIC_PLANS},
)
def sorted_lookup(spark, lake, hint):
    spark.sql(f"create table shops using parquet location '{lake}/shops'")
    spark.range(0, 60_000_000, 1, 8).selectExpr("id", "id % 50 as k").createTempView("visits")
    discard(spark.sql(f"select {hint} * from visits join shops on k = shop"))


@pair("half_a_key", {"keys": ["shop"]}, {"keys": ["shop", "item"]}, settings=STATIC_PLANS)
def half_a_key(spark, lake, keys):
    spark.conf.set("spark.sql.shuffle.partitions", "8")
    sold = spark.range(100_000).selectExpr("id % 40 as shop", "id as item", "id as amount")
    prices = spark.range(100_000).selectExpr("id % 40 as shop", "id as item", "id as price")
    discard(sold.join(prices, keys).select("amount", "price"))


@pair("upper_in_python")
def upper_in_python(spark, lake, advised):
    upper = F.upper if advised else F.udf(lambda text: text.upper(), "string")
    discard(spark.range(0, 20_000_000, 1, 4).select(upper(F.concat(F.lit("name-"), "id"))))


@pair(
    "sort_in_a_small_heap",
    {"partitions": 2},
    {"partitions": 65},
    settings={"spark.driver.memory": "700m", **STATIC_PLANS, **PEAKS},
)
def sort_in_a_small_heap(spark, lake, partitions):
    discard(
        spark.range(0, 60_000_000, 1, 8)
        .selectExpr("id as k", "xxhash64(id) as h")
        .repartition(partitions, "k")
        .sortWithinPartitions("h")
    )
