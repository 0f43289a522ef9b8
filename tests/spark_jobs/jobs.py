"""Real Spark jobs: each fault, its healthy twin, and the job again with the printed advice applied.

`record.py` runs them into tests/logs/recorded. Those ending in `_advised` take their values from the
advice for their twin, and tests/rules/test_advice.py holds them to it.
"""

import time
from collections import namedtuple
from contextlib import suppress

from pyspark import TaskContext
from pyspark.sql import functions as F

Job = namedtuple("Job", "spark settings jars body arguments")
JOBS = {}
STATIC_PLANS = {"spark.sql.adaptive.enabled": "false", "spark.sql.autoBroadcastJoinThreshold": "-1"}
PEAKS = {"spark.eventLog.logStageExecutorMetrics": "true", "spark.executor.metrics.pollingInterval": "200ms"}
SMALL_HEAP = {"spark.driver.memory": "700m", **STATIC_PLANS, **PEAKS}


def job(variants, master="local[2]", spark="4.3.0", settings=None, jars=()):
    """Registers the function once per variant: a name, and the arguments that make it that variant."""

    def register(body):
        for name, arguments in variants.items():
            own = {"spark.master": master, **(settings or {}), **arguments.pop("settings", {})}
            JOBS[name] = Job(spark, own, jars, body, arguments)
        return body

    return register


def discard(frame):
    frame.write.format("noop").mode("overwrite").save()


def hashes(spark, rows, partitions, key="id", columns=4):
    text = [f"sha2(concat(id, '-{column}'), 256) as h{column}" for column in range(columns)]
    return spark.range(0, rows, 1, partitions).selectExpr(f"{key} as k", *text)


def pause_per_row(frame, milliseconds):
    return frame.selectExpr("*", f"reflect('java.lang.Thread', 'sleep', {milliseconds}) as paused")


@job({"tables": {}})
def tables(spark, lake):
    hashes(spark, 1_200_000, 6).write.mode("overwrite").parquet(f"{lake}/accounts")
    sales = spark.range(200_000).selectExpr("id", "id % 50 as shop", "cast(id % 20 as int) as day")
    sales.repartition("day").write.mode("overwrite").partitionBy("day").parquet(f"{lake}/sales")
    spark.range(50).selectExpr("id as shop", "id % 5 as region").write.mode("overwrite").parquet(f"{lake}/shops")
    days = spark.range(20).selectExpr("cast(id as int) as day", "id % 7 as weekday")
    days.write.mode("overwrite").parquet(f"{lake}/days")


@job(
    {"hot_key_join": {"broadcast": False}, "hot_key_join_advised": {"broadcast": True}},
    master="local[4]",
    spark="3.5.10",
    settings={"spark.sql.shuffle.partitions": "16", **STATIC_PLANS},
)
def hot_key_join(spark, lake, broadcast):
    orders = spark.range(0, 42_000, 1, 16).selectExpr("id", "if(id % 4 = 0, id % 1999, 0) as customer")
    customers = spark.range(2000).selectExpr("id as customer", "id * 0 + 10 as delay")
    joined = orders.join(F.broadcast(customers) if broadcast else customers, "customer")
    discard(pause_per_row(joined, "delay + id * 0"))


@job({"spilling_sort": {"partitions": 2}, "spilling_sort_advised": {"partitions": 35}}, settings=SMALL_HEAP)
def spilling_sort(spark, lake, partitions):
    discard(hashes(spark, 6_000_000, 8).repartition(partitions, "k").sortWithinPartitions("h0"))


@job(
    {
        "many_files_out": {"folder": "many", "files": None},
        "many_files_out_advised": {"folder": "few", "files": 1},
    }
)
def many_files_out(spark, lake, folder, files):
    events = spark.range(0, 60_000, 1, 600)
    (events.repartition(files) if files else events).write.mode("overwrite").parquet(f"{lake}/{folder}")


@job({"many_files_in": {"folder": "many"}, "many_files_in_advised": {"folder": "few"}})
def many_files_in(spark, lake, folder):
    spark.read.parquet(f"{lake}/{folder}").agg(F.sum("id")).collect()


@job({"four_reports": {"persist": False}, "four_reports_advised": {"persist": True}}, spark="3.5.10")
def four_reports(spark, lake, persist):
    slow = F.expr("aggregate(sequence(1, 70), h1, (digest, round) -> sha2(digest, 256))")
    summary = spark.read.parquet(f"{lake}/accounts").groupBy(F.substring("h0", 1, 2).alias("bucket"))
    summary = summary.agg(F.max(slow).alias("digest"))
    summary = summary.persist() if persist else summary
    for report in range(4):
        summary.coalesce(1).write.mode("overwrite").parquet(f"{lake}/report_{persist}_{report}")


@job(
    {
        "roomy_executors": {"settings": {"spark.executor.memory": "6g"}},
        "roomy_executors_advised": {"settings": {"spark.executor.memory": "1g"}},
    },
    master="local-cluster[2,1,6144]",
    spark="3.5.10",
    settings={"spark.driver.memory": "3g", "spark.sql.shuffle.partitions": "8", **STATIC_PLANS, **PEAKS},
)
def roomy_executors(spark, lake):
    ordered = hashes(spark, 400_000, 4, columns=2).repartition(8, "k").sortWithinPartitions("h0")
    discard(pause_per_row(ordered, "if(k % 640 = 0, 1000L, 0L)"))


@job(
    {"hot_partition": {"key": "if(id % 10 = 0, id, 0)"}, "even_partitions": {"key": "id"}},
    master="local[4]",
    settings=SMALL_HEAP,
)
def hot_partition(spark, lake, key):
    discard(hashes(spark, 1_500_000, 8, key).repartition(24, "k").sortWithinPartitions("h0"))


@job({"crumbs": {"partitions": 400}, "slices": {"partitions": 4}}, settings=STATIC_PLANS)
def crumbs(spark, lake, partitions):
    spark.conf.set("spark.sql.shuffle.partitions", partitions)
    discard(spark.range(0, 100_000, 1, 2).groupBy(F.expr("id % 1000")).count())


@job({"one_task": {"tasks": 1}, "four_tasks": {"tasks": 4}}, master="local[4]", spark="3.5.10")
def one_task(spark, lake, tasks):
    discard(pause_per_row(spark.range(0, 240, 1, 4), "id * 0 + 100").coalesce(tasks))


@job({"big_broadcast": {"rows": 400_000}, "small_broadcast": {"rows": 400}})
def big_broadcast(spark, lake, rows):
    accounts = spark.read.parquet(f"{lake}/accounts").where(f"k < {rows}")
    discard(spark.range(1_000_000).withColumnRenamed("id", "k").join(F.broadcast(accounts), "k"))


@job(
    {
        "shuffled_lookup": {"hint": "", "how": "inner"},
        "broadcast_lookup": {"hint": "/*+ BROADCAST(shops) */", "how": "inner"},
        # The small side's rows must all be kept, so it cannot be the broadcast one.
        "outer_lookup": {"hint": "", "how": "right"},
    },
    spark="3.5.10",
    settings={"spark.sql.shuffle.partitions": "8", **STATIC_PLANS},
)
def shuffled_lookup(spark, lake, hint, how):
    spark.sql(f"create table shops using parquet location '{lake}/shops'")
    hashes(spark, 1_000_000, 4, "id % 50", columns=1).createTempView("visits")
    discard(spark.sql(f"select {hint} * from visits {how} join shops on k = shop"))


@job(
    {"repeated_keys": {"key": "id % 4"}, "unique_keys": {"key": "id"}},
    settings={"spark.sql.shuffle.partitions": "4", **STATIC_PLANS},
)
def repeated_keys(spark, lake, key):
    left = spark.range(4000).selectExpr(f"{key} as k", "id as a")
    discard(left.join(spark.range(5000).selectExpr(f"{key} as k", "id as b"), "k"))


@job({"cartesian": {"settings": STATIC_PLANS}, "nested_loop": {}}, spark="3.5.10")
def cartesian(spark, lake):
    left, right = spark.range(0, 3000, 1, 3).toDF("a"), spark.range(0, 2000, 1, 4).toDF("b")
    discard(left.join(right, F.expr("(a * b) % 9973 = 1")))


@job({"row_udf": {"in_python": True}, "built_in_function": {"in_python": False}}, spark="3.5.10")
def row_udf(spark, lake, in_python):
    @F.udf("string")
    def shout(text):
        return text.upper()

    discard(hashes(spark, 1_500_000, 4, columns=1).select((shout if in_python else F.upper)("h0")))


@job({"one_udf_two_totals": {}}, spark="3.5.10")
def one_udf_two_totals(spark, lake):
    scored = spark.read.parquet(f"{lake}/sales").select(F.udf(lambda shop: shop * 2, "long")("shop").alias("score"))
    for total in (F.max, F.sum):
        scored.agg(total("score")).collect()


@job({"flaky_tasks": {"failing": 4}, "steady_tasks": {"failing": 0}}, master="local[4,3]")
def flaky_tasks(spark, lake, failing):
    def work(index, rows):
        time.sleep(3)
        if index < failing and TaskContext.get().attemptNumber() == 0:
            raise ConnectionError("lost jdbc:postgresql://db.example.com/x?user=etl&password=planted-secret-1")
        return rows

    spark.sparkContext.parallelize(range(8), 8).mapPartitionsWithIndex(work).count()


@job({"star_query": {}}, spark="3.5.10", settings={"spark.sql.shuffle.partitions": "4"})
def star_query(spark, lake):
    """Subqueries, partition pruning and a reused exchange put the plan's text and graph in different orders."""
    for table in ("sales", "shops", "days"):
        spark.read.parquet(f"{lake}/{table}").createTempView(table)
    query = """
        select region, count(*) from sales join shops using (shop) join days using (day)
        where weekday = 2 and id > (select min(k) from parquet.`{}/accounts`) group by region"""
    spark.sql(query.format(lake)).collect()
    scattered = spark.table("sales").repartition(8)
    scattered.write.mode("overwrite").partitionBy("day").format("parquet").saveAsTable("sales_copy")


@job({"secrets_in_session": {}})
def secrets_in_session(spark, lake):
    spark.conf.set("spark.myapp.apiKey", "planted-secret-2")
    spark.sql("SET spark.myapp.licence=planted-secret-3").collect()
    spark.sparkContext.setLocalProperty("myapp.login", "planted-secret-4")
    spark.conf.set("spark.sql.shuffle.partitions", "7")
    spark.range(10).write.mode("overwrite").option("apiKey", "planted-secret-5").parquet(f"{lake}/private")
    with suppress(Exception):
        spark.range(1).selectExpr("raise_error('https://svc:planted-secret-6@api.example.com')").collect()


# Spark itself hides a value that holds the word "secret".
SECRET_STATEMENTS = [
    "CREATE TABLE a (id int) USING parquet OPTIONS (password  'planted-key-1', licence    = 'planted-key-2')",
    "CREATE TABLE b USING parquet TBLPROPERTIES ('conn' = 'a);planted-key-3') AS SELECT 1 AS id",
    "CREATE TABLE c USING csv OPTIONS ('conn' 'a], Append,\\n\\nplanted-key-4') AS SELECT id FROM range(9)",
    "ALTER TABLE a SET TBLPROPERTIES ('conn' = 'planted-key-5')",
    "CREATE DATABASE d WITH DBPROPERTIES (conn = 'planted-key-6')",
    "CREATE TEMPORARY VIEW v USING parquet OPTIONS (path '{lake}/private', conn 'planted-key-7')",
    "SET myapp.conn =\n  planted-key-8",
    "DECLARE VARIABLE conn STRING DEFAULT 'planted-key-9'",
    "SET VAR conn = 'planted-key-10'",
    "SELECT * FROM a WITH ('conn' = 'planted-key-11')",
    "INSERT INTO a WITH (conn = 'planted-key-12') VALUES (1)",
    "SELECT * FROM v",
    "SELECT * FROM c",
]


def secret_statements(spark, lake):
    pem = "-----BEGIN PRIVATE KEY-----\nplanted-key-13\n-----END PRIVATE KEY-----"
    writer = spark.range(10).write.mode("overwrite").option("conn", "a;b),planted-key-14").option("pem", pem)
    writer.parquet(f"{lake}/private")
    for statement in SECRET_STATEMENTS:
        # As a Thrift server does.
        spark.sparkContext.setJobDescription(statement.format(lake=lake))
        with suppress(Exception):
            spark.sql(statement.format(lake=lake)).collect()


job({"secret_statements": {}})(secret_statements)
job({"secret_statements_on_spark_3": {}}, spark="3.5.10")(secret_statements)
