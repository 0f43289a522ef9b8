"""A real Thrift server that is left running, with real JDBC clients."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.fleet import Fleet
from tests.real_spark import QUICK_START, free_port, require, spark_package, wait_until

pytestmark = pytest.mark.servers
SPARK = spark_package("3.5.10")
ENVIRONMENT = os.environ | {"SPARK_HOME": str(SPARK), "SPARK_LOCAL_IP": "127.0.0.1", "JAVA_TOOL_OPTIONS": QUICK_START}
SETTINGS = """
rules.low_parallelism = { duration = "2s", tasks = 1 }
owner_rules = [{ owner = "finance", user = "finance_etl" }, { owner = "growth", user = "growth_etl" }]
"""
RANKING = """insert overwrite table {table}
    select id, reflect('java.lang.Thread', 'sleep', cast(10 + place * 0 as long))
    from (select id, rank() over ({window} order by id) as place from range({first}, {first} + 300, 1, 4))"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def thrift_server(folder, logs):
    require(shutil.which("java") and SPARK.exists(), "Java and Spark; run `make spark`")
    port = free_port()
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": f"file:{logs}",
        "spark.eventLog.rolling.enabled": "true",
        "spark.eventLog.compress": "true",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.hive.server2.thrift.bind.host": "127.0.0.1",
        "spark.hive.server2.thrift.port": port,
        "spark.hive.server2.enable.doAs": "false",
    }
    command = [SPARK / "bin" / "spark-submit", "--master", "local[4]", "--name", "Thrift JDBC/ODBC Server"]
    command += [f"--conf={key}={value}" for key, value in settings.items()]
    command += ["--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "spark-internal"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, **quiet) as server:

        def execute(user, *statements):
            words = [SPARK / "bin" / "beeline", "-u", f"jdbc:hive2://127.0.0.1:{port}", "-n", user]
            words += [word for statement in statements for word in ("-e", " ".join(statement.split()))]
            result = subprocess.run(words, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr

        try:
            wait_until(lambda: is_listening(port), "the Thrift server")
            yield execute
        finally:
            server.kill()


def test_two_users_get_their_own_problems_and_one_is_fixed_alone(tmp_path):
    fleet = Fleet(tmp_path, SETTINGS)

    def problems_after(statement_count):
        def is_read():
            fleet.analyse()
            return fleet.values("select count(*) from applications where job like '%insert%'") == [statement_count]

        wait_until(is_read, "the statements to reach the log", seconds=60)
        return fleet.values("select owner, status from problems where rule = 'low_parallelism' order by 1")

    with thrift_server(tmp_path, fleet.logs) as execute:
        for team in ("finance", "growth"):
            creation = f"create table {team} (id long, paused string) using parquet"
            execute(f"{team}_etl", creation, RANKING.format(table=team, window="", first=0))
        assert problems_after(2) == [("finance", "new"), ("growth", "new")]
        mended = (RANKING.format(table="finance", window="partition by id % 50", first=day) for day in (1, 2, 3))
        execute("finance_etl", *mended)
        assert problems_after(5) == [("finance", "fixed"), ("growth", "new")]
        assert fleet.values("select bool_or(ends_run) from applications") == [False]
