"""Real jobs on Iceberg, Delta and Hudi tables. Within a format, each job needs the ones above it to have run."""

from pyspark.sql import functions as F

from tests.spark_jobs.jobs import job

ICEBERG = {
    "spark": "3.5.10",
    "jars": ["org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.2"],
    "settings": {
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": "{lake}/iceberg",
    },
}
DELTA = {
    "spark": "3.5.10",
    "jars": ["io.delta:delta-spark_2.12:3.3.2", "io.delta:delta-storage:3.3.2"],
    "settings": {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "2",
    },
}
HUDI = {
    "spark": "3.5.10",
    "jars": ["org.apache.hudi:hudi-spark3.5-bundle_2.12:1.0.2"],
    "settings": {
        "spark.driver.memory": "3g",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
        "hoodie.embed.timeline.server": "false",
    },
}
OPTIMIZED_WRITES = {"spark.databricks.delta.optimizeWrite.enabled": "true"}
EVENTS = "select id, cast(id % 600 as int) as shop, cast(id % 4 as int) as day from range(0, 60000, 1, {tasks})"


def events(spark, tasks):
    return spark.sql(EVENTS.format(tasks=tasks))


def total(frame):
    frame.agg(F.sum("id")).collect()


@job(
    {
        "iceberg_small_write": {"table": "events", "files": None},
        "iceberg_small_write_advised": {"table": "few", "files": 1},
    },
    **ICEBERG,
)
def iceberg_small_write(spark, lake, table, files):
    rows = events(spark, 600)
    (rows.repartition(files) if files else rows).writeTo(f"lake.db.{table}").createOrReplace()


@job({"iceberg_small_read": {}}, **ICEBERG)
def iceberg_read(spark, lake):
    total(spark.table("lake.db.events"))


@job({"iceberg_compaction": {}}, **ICEBERG)
def iceberg_compaction(spark, lake):
    spark.sql("CALL lake.system.rewrite_data_files(table => 'db.events')").collect()


job({"iceberg_small_read_advised": {}}, **ICEBERG)(iceberg_read)


@job({"iceberg_merge": {}}, **ICEBERG)
def iceberg_merge(spark, lake):
    spark.sql(
        f"merge into lake.db.events as old using ({EVENTS.format(tasks=4)} where id % 7 = 0) as new on old.id = new.id "
        "when matched then update set * when not matched then insert *"
    )


@job(
    {"iceberg_partitioned_write": {"advised": False}, "iceberg_partitioned_write_advised": {"advised": True}}, **ICEBERG
)
def iceberg_partitioned_write(spark, lake, advised):
    if advised:
        spark.sql("ALTER TABLE lake.db.daily SET TBLPROPERTIES ('write.distribution-mode' = 'hash')")
    else:
        spark.sql(
            "create or replace table lake.db.daily (id bigint, shop int, day int) using iceberg partitioned by (day) "
            "tblproperties ('write.distribution-mode' = 'none')"
        )
    spark.sql(f"insert into lake.db.daily {EVENTS.format(tasks=150)}")


@job({"iceberg_over_partitioned": {}}, **ICEBERG)
def iceberg_over_partitioned(spark, lake):
    writer = events(spark, 2).writeTo("lake.db.by_shop").option("fanout-enabled", "false")
    writer.partitionedBy("shop").createOrReplace()
    total(spark.table("lake.db.by_shop"))


def delta_table(spark, lake, name):
    spark.sql("create database if not exists db")
    spark.sql(f"create table db.{name} using delta location '{lake}/delta/{name}'")


@job(
    {
        "delta_small_write": {"table": "events"},
        "delta_small_write_advised": {"table": "few", "settings": OPTIMIZED_WRITES},
    },
    **DELTA,
)
def delta_small_write(spark, lake, table):
    events(spark, 600).write.format("delta").mode("overwrite").save(f"{lake}/delta/{table}")


@job({"delta_small_read": {"by_path": False}, "delta_path_read": {"by_path": True}}, **DELTA)
def delta_read(spark, lake, by_path):
    if by_path:
        total(spark.read.format("delta").load(f"{lake}/delta/events"))
    else:
        delta_table(spark, lake, "events")
        total(spark.table("db.events"))


@job({"delta_compaction": {}}, **DELTA)
def delta_compaction(spark, lake):
    delta_table(spark, lake, "events")
    spark.sql("OPTIMIZE db.events").collect()


job({"delta_small_read_advised": {"by_path": False}}, **DELTA)(delta_read)


@job({"delta_merge": {}}, **DELTA)
def delta_merge(spark, lake):
    delta_table(spark, lake, "events")
    spark.sql(
        f"merge into db.events as old using ({EVENTS.format(tasks=4)} where id % 7 = 0) as new on old.id = new.id "
        "when matched then update set * when not matched then insert *"
    )


@job(
    {
        "delta_partitioned_write": {},
        "delta_partitioned_write_advised": {"settings": OPTIMIZED_WRITES},
    },
    **DELTA,
)
def delta_partitioned_write(spark, lake):
    events(spark, 150).write.format("delta").mode("overwrite").partitionBy("day").save(f"{lake}/delta/daily")


@job({"delta_over_partitioned_read": {}}, **DELTA)
def delta_over_partitioned_read(spark, lake):
    rows = events(spark, 2).repartition("shop")
    rows.write.format("delta").mode("overwrite").partitionBy("shop").save(f"{lake}/delta/by_shop")
    total(spark.read.format("delta").load(f"{lake}/delta/by_shop"))


@job({"hudi_small_read": {"is_new": True}}, **HUDI)
def hudi_read(spark, lake, is_new):
    if is_new:
        options = {"hoodie.table.name": "events", "hoodie.datasource.write.operation": "bulk_insert"}
        events(spark, 200).write.format("hudi").options(**options).mode("overwrite").save(f"{lake}/hudi/events")
    total(spark.read.format("hudi").load(f"{lake}/hudi/events"))


@job({"hudi_clustering": {}}, **HUDI)
def hudi_clustering(spark, lake):
    spark.sql(f"CALL run_clustering(path => '{lake}/hudi/events')").collect()


job({"hudi_small_read_advised": {"is_new": False}}, **HUDI)(hudi_read)


@job({"stream_sink_read": {}}, spark="3.5.10", settings={"spark.sql.files.maxPartitionBytes": "1m"})
def stream_sink_read(spark, lake):
    events(spark, 200).write.mode("overwrite").parquet(f"{lake}/arriving")
    stream = spark.readStream.schema("id bigint, shop int, day int").parquet(f"{lake}/arriving").writeStream
    stream.option("checkpointLocation", f"{lake}/sink_state").trigger(once=True).start(
        f"{lake}/sink"
    ).awaitTermination()
    total(spark.read.parquet(f"{lake}/sink"))


@job(
    {
        "sql_small_write": {"hint": "", "layout": ""},
        "sql_small_write_advised": {"hint": "/*+ REPARTITION(1) */", "layout": ""},
        "sql_partitioned_write": {"hint": "", "layout": "partitioned by (day)"},
        "sql_partitioned_write_advised": {"hint": "/*+ REPARTITION(day) */", "layout": "partitioned by (day)"},
    },
    spark="3.5.10",
)
def sql_small_write(spark, lake, hint, layout):
    spark.sql("create database web")
    spark.sql(f"create table web.events using parquet {layout} as select {hint} * from ({EVENTS.format(tasks=150)})")
