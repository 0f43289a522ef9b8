"""Everyday mistakes as real jobs, each with a healthy twin. They read what `inputs` and `tables` wrote."""

import time
from contextlib import suppress
from pathlib import Path

from pyspark import StorageLevel
from pyspark.sql import Window
from pyspark.sql import functions as F

from tests.spark_jobs.jobs import discard, hashes, job, pause_per_row
from tests.spark_jobs.proofs import digest, pair, setting

ORDERS = "id long, shop long, amount double, placed timestamp, note string"


@job({"inputs": {}}, spark="3.5.10")
def inputs(spark, lake):
    columns = [
        "id % 50 as shop",
        "id / 7 as amount",
        "timestamp_seconds(1e9 + id) as placed",
        "md5(string(id)) as note",
    ]
    orders = spark.range(0, 4_000_000, 1, 4).selectExpr("id", *columns)
    orders.write.mode("overwrite").csv(f"{lake}/orders_csv", header=True)
    orders.write.mode("overwrite").json(f"{lake}/orders_json")
    for files in (1, 8):
        some = orders.where("id < 1000000").repartition(files)
        some.write.mode("overwrite").csv(f"{lake}/orders_in_{files}_gzip", compression="gzip")
    visits = spark.range(0, 12_000_000, 1, 2).selectExpr("id", "cast(id div 10000 as int) as day")
    visits.write.mode("overwrite").partitionBy("day").parquet(f"{lake}/visits")
    for hour in range(9000):
        folder = Path(f"{lake}/readings/hour={hour}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "part.csv").write_text(f"{hour}\n")


@job({"inferred_csv": {"schema": None}, "inferred_csv_advised": {"schema": ORDERS}}, spark="3.5.10")
def inferred_csv(spark, lake, schema):
    orders = spark.read.csv(f"{lake}/orders_csv", schema, header=True, inferSchema=schema is None)
    orders.groupBy("shop").agg(F.sum("amount")).collect()


@job({"inferred_json": {"schema": None}, "inferred_json_advised": {"schema": ORDERS}})
def inferred_json(spark, lake, schema):
    spark.read.load(f"{lake}/orders_json", "json", schema).groupBy("shop").agg(F.sum("amount")).collect()


@pair("one_gzip_file", {"files": 1}, {"files": 8}, master="local[4]")
def one_gzip_file(spark, lake, files):
    discard(pause_per_row(spark.read.csv(f"{lake}/orders_in_{files}_gzip", ORDERS), "if(id % 2500 = 0, 100L, 0L)"))


@pair("keyless_window", master="local[4]", settings={"spark.sql.adaptive.coalescePartitions.enabled": "false"})
def keyless_window(spark, lake, advised):
    spark.conf.set("spark.sql.shuffle.partitions", "16")
    window = (Window.partitionBy("shop") if advised else Window).orderBy("amount")
    orders = spark.range(0, 4000, 1, 4).selectExpr("id % 400 as shop", "id as amount")
    ranked = pause_per_row(orders.withColumn("rank", F.rank().over(window)), "rank * 0L + 10")
    ranked.write.mode("overwrite").parquet(f"{lake}/out/ranked")


@pair("rdd_computed_four_times")
def rdd_computed_four_times(spark, lake, advised):
    def parse(number):
        time.sleep(0.05)
        return number

    parsed = spark.sparkContext.parallelize(range(400), 4).map(parse)
    parsed = parsed.persist() if advised else parsed
    for action in (parsed.count, parsed.sum, parsed.max, parsed.min):
        action()


@pair("models_on_uncached_features")
def models_on_uncached_features(spark, lake, advised):
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.regression import LinearRegression

    accounts = spark.read.parquet(f"{lake}/accounts").select("k", F.hash(digest("h0", 40)).alias("x"))
    features = VectorAssembler(inputCols=["x"], outputCol="features").transform(accounts)
    features = features.persist() if advised else features
    for penalty in (0.1, 0.2):
        LinearRegression(labelCol="k", regParam=penalty).fit(features)


@job(
    {"counted_then_written": {"look": "count"}, "shown_then_written": {"look": "show"}}
    | {"counted_then_written_advised": {"look": None}},
    spark="3.5.10",
)
def counted_then_written(spark, lake, look):
    accounts = spark.read.parquet(f"{lake}/accounts").where(digest("h0", 30) < "8")
    totals = accounts.groupBy(F.substring("h1", 1, 2).alias("bucket")).agg(F.max("h2"))
    if look:
        getattr(totals, look)()
    totals.write.mode("overwrite").parquet(f"{lake}/out/totals")


@pair("filter_in_a_udf")
def filter_in_a_udf(spark, lake, advised):
    is_recent = F.col("day") >= 1193 if advised else F.udf(lambda day: day >= 1193, "boolean")("day")
    spark.read.parquet(f"{lake}/visits").where(is_recent).agg(F.sum("id")).collect()


@job(
    {
        "filter_in_an_expression": {"condition": "day = 7 or id = 12"},
        "filter_in_a_cast": {"condition": "string(day) = '7'"},
    },
    spark="3.5.10",
)
def filter_in_an_expression(spark, lake, condition):
    spark.read.parquet(f"{lake}/visits").where(condition).agg(F.sum("id")).collect()


@job(
    {"cache_never_read": {"uses": 0}, "cache_never_read_advised": {"uses": None}, "cache_read": {"uses": 2}},
    spark="3.5.10",
)
def cache_never_read(spark, lake, uses):
    accounts = spark.read.parquet(f"{lake}/accounts")
    if uses is not None:
        scored = accounts.select("k", digest("h0", 40).alias("score")).cache()
        scored.count()
        for total in (F.max, F.min)[:uses]:
            scored.agg(total("score")).collect()
    accounts.agg(F.max("h1")).collect()


@pair(
    "cache_that_does_not_fit",
    {"level": StorageLevel.MEMORY_ONLY},
    {"level": StorageLevel.MEMORY_AND_DISK},
    settings={"spark.driver.memory": "1g", "spark.memory.fraction": "0.2", "spark.sql.files.maxPartitionBytes": "32m"},
)
def cache_that_does_not_fit(spark, lake, level):
    scored = spark.read.parquet(f"{lake}/accounts").withColumn("score", digest("h0", 25)).persist(level)
    for total in (F.max, F.min, F.count):
        scored.agg(total("score")).collect()


@pair("everything_collected", settings={"spark.driver.memory": "4g"})
def everything_collected(spark, lake, advised):
    rows = hashes(spark, 3_000_000, 4, columns=1)
    if advised:
        rows.agg(F.max("h0")).collect()
    else:
        max(row.h0 for row in rows.collect())


@pair("count_per_shop")
def count_per_shop(spark, lake, advised):
    sales = spark.read.parquet(f"{lake}/sales")
    if advised:
        sales.groupBy(F.expr("id % 150")).count().collect()
    else:
        for shop in range(150):
            sales.where(f"id % 150 = {shop}").count()


@pair("thousands_of_folders")
def thousands_of_folders(spark, lake, advised):
    reader = spark.read.schema("value int").option("basePath", f"{lake}/readings")
    reader.csv(f"{lake}/readings/hour=7" if advised else f"{lake}/readings").where("hour = 7").collect()


@job({"one_slow_executor": {"slowdown": 6}, "even_executors": {"slowdown": 1}}, "local-cluster[3,1,1024]", "3.5.10")
def one_slow_executor(spark, lake, slowdown):
    def work(number):
        time.sleep(slowdown if Path.cwd().name == "1" else 1)
        return number

    while spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() < 4:
        time.sleep(0.2)
    spark.sparkContext.parallelize(range(60), 60).map(work).count()


V2_SOURCES = setting("spark.sql.sources.useV1SourceList", "")


@job({"v2_small_files": {"folder": "many", **V2_SOURCES}, "v2_large_files": {"folder": "accounts", **V2_SOURCES}})
def v2_scan(spark, lake, folder):
    rows = spark.read.parquet(f"{lake}/{folder}")
    rows.agg(F.sum(rows.columns[0])).collect()


@pair("one_file_appends")
def one_file_appends(spark, lake, advised):
    results = [spark.range(check, check + 1, 1, 1) for check in range(120)]
    for result in [spark.range(0, 120, 1, 1)] if advised else results:
        result.write.mode("append").parquet(f"{lake}/checks_{advised}")


@job({"bad_record": {"bad_id": 7}, "no_bad_record": {"bad_id": -1}}, master="local[4]")
def bad_record(spark, lake, bad_id):
    discard(pause_per_row(spark.range(0, 1, 1, 1), "id + 8000"))
    with suppress(Exception):
        spark.range(10).selectExpr(f"1 div (id - {bad_id})").write.mode("overwrite").parquet(f"{lake}/out/ratios")
