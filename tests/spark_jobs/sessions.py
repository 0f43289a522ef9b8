"""A real Spark Connect server with two users.

Its client needs pyarrow, grpcio-status and googleapis-common-protos. EXTRA_PATH can name a folder that has them.
"""

import subprocess
import sys

from tests.real_spark import free_port
from tests.spark_jobs.jobs import job

PORT = str(free_port())
SERVER = {
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": PORT,
}
CLIENT = """
import os, sys
from pyspark.sql import SparkSession, Window, functions as F

port, lake = sys.argv[1:]
def session(user):
    return SparkSession.builder.remote(f"sc://127.0.0.1:{port}/;user_id={user}").create()

finance, growth = session("finance_etl"), session("growth_analyst")
finance.range(0, 3_000_000, 1, 4).selectExpr("id", "id % 97 as shop").write.mode("overwrite").parquet(f"{lake}/tills")
for day in (1, 2):
    tills = finance.read.parquet(f"{lake}/tills").where(F.col("shop") > day)
    ranked = tills.withColumn("rank", F.row_number().over(Window.orderBy(F.sha2(F.col("id").cast("string"), 256))))
    ranked.write.mode("overwrite").option("apiKey", "planted-secret-7").parquet(f"{lake}/ranks/2026-12-0{day}")
    growth.read.parquet(f"{lake}/tills").where(F.col("shop") == day).groupBy("shop").count().collect()
    growth.sql(f"select count(distinct id) from parquet.`{lake}/tills` where shop = {day}").collect()
growth.addTag("weekly_report")
growth.read.parquet(f"{lake}/tills").count()
growth.read.parquet(f"{lake}/tills").agg(F.max("id")).collect()
os._exit(0)  # The client's own clean-up can hang.
"""


@job({"connect_server": {}}, settings=SERVER)
def connect_server(spark, lake):
    subprocess.run([sys.executable, "-c", CLIENT, PORT, lake], check=True)
