"""Real jobs on Apache DataFusion Comet. They read what `tables` and `many_files_out` of jobs.py wrote."""

from contextlib import suppress

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from tests.spark_jobs.jobs import STATIC_PLANS, discard, job, pause_per_row


def on_comet(master="local[2]", settings=None):
    return {
        "master": master,
        "spark": "3.5.10",
        "jars": ["org.apache.datafusion:comet-spark-spark3.5_2.12:0.12.0"],
        "settings": {
            "spark.plugins": "org.apache.spark.CometPlugin",
            "spark.shuffle.manager": "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
            "spark.memory.offHeap.enabled": "true",
            "spark.memory.offHeap.size": "2g",
            "spark.sql.shuffle.partitions": "16",
            **(settings or {}),
        },
    }


@job({"comet_small_read": {"folder": "many"}, "comet_small_read_advised": {"folder": "few"}}, **on_comet())
def comet_small_read(spark, lake, folder):
    spark.read.parquet(f"{lake}/{folder}").agg(F.sum("id")).collect()


@job(
    {"comet_shuffled_lookup": {"hint": ""}, "comet_shuffled_lookup_advised": {"hint": "/*+ BROADCAST(shops) */"}},
    **on_comet(settings=STATIC_PLANS),
)
def comet_shuffled_lookup(spark, lake, hint):
    spark.sql(f"create table shops using parquet location '{lake}/shops'")
    spark.sql(f"create table accounts using parquet location '{lake}/accounts'")
    spark.sql(f"select {hint} region, max(h0), max(h1) from accounts join shops on k % 50 = shop group by 1").collect()


@job(
    {"comet_hot_key_join": {"broadcast": False}, "comet_hot_key_join_advised": {"broadcast": True}},
    **on_comet("local[4]", STATIC_PLANS),
)
def comet_hot_key_join(spark, lake, broadcast):
    orders = spark.range(0, 42_000, 1, 16).selectExpr("id", "if(id % 4 = 0, id % 1999, 0) as customer")
    orders.write.mode("overwrite").parquet(f"{lake}/orders")
    spark.range(2000).selectExpr("id as customer", "id * 0 + 10 as delay").write.mode("overwrite").parquet(
        f"{lake}/customers"
    )
    customers = spark.read.parquet(f"{lake}/customers")
    joined = spark.read.parquet(f"{lake}/orders").join(F.broadcast(customers) if broadcast else customers, "customer")
    discard(pause_per_row(joined, "delay + id * 0"))


@job(
    {
        "comet_out_of_memory": {"settings": {"spark.memory.offHeap.size": "32m"}},
        "comet_out_of_memory_advised": {"settings": {"spark.memory.offHeap.size": "1g"}},
    },
    **on_comet(settings={**STATIC_PLANS, "spark.sql.shuffle.partitions": "2"}),
)
def comet_out_of_memory(spark, lake):
    accounts = spark.read.parquet(f"{lake}/accounts").where("k < 600000")
    others = accounts.selectExpr("k", "h0 as other").hint("shuffle_hash")
    with suppress(Py4JJavaError, PySparkException):
        accounts.select("k", "h1").join(others, "k").agg(F.max("h1"), F.max("other")).collect()
