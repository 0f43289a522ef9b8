"""Real jobs on the YARN and HDFS of MiniCluster.java, whose containers may have 2,048 MiB at most."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import TaskContext

from tests.spark_jobs.jobs import discard, job, pause_per_row

ON_YARN = {
    "master": "yarn",
    "spark": "3.5.10",
    "settings": {"spark.executor.instances": "1", "spark.task.maxFailures": "2", "spark.yarn.am.memory": "512m"},
}


def executors(memory, cores=1, **more):
    named = {"memory": memory, "cores": str(cores), **more}
    return {"settings": {f"spark.executor.{key}": value for key, value in named.items()}}


@job(
    {
        "yarn_heap_failure": executors("1g"),
        "yarn_heap_failure_advised": executors("1536m"),
        "yarn_heap_failure_at_cap": executors("1664m", cores=2),
        "yarn_heap_failure_at_cap_advised": executors("1664m", cores=1),
    },
    **ON_YARN,
)
def long_arrays(spark, lake):
    """Each task holds an array of 520 MiB, and for a moment its copy."""
    sums = spark.range(0, 6, 1, 6).selectExpr("aggregate(sequence(id, id + 68000000), 0L, (sum, n) -> sum + n)")
    with suppress(Py4JJavaError):
        sums.collect()


@job(
    {"yarn_container_kill": executors("1g"), "yarn_container_kill_advised": executors("1g", memoryOverhead="1g")},
    **ON_YARN,
)
def model_in_python(spark, lake):
    def score(number):
        model = b"\1" * (1300 << 20)
        time.sleep(5)
        return model[number]

    with suppress(Py4JJavaError):
        spark.sparkContext.parallelize(range(2), 2).map(score).collect()


@job(
    {
        "yarn_scale_down": {
            "settings": {
                "spark.dynamicAllocation.enabled": "true",
                "spark.dynamicAllocation.maxExecutors": "2",
                "spark.dynamicAllocation.executorIdleTimeout": "3s",
            }
        }
    },
    **ON_YARN,
)
def scale_down(spark, lake):
    discard(pause_per_row(spark.range(0, 4, 1, 4), "5000L + id * 0"))
    time.sleep(10)


@job({"yarn_terminated": {}}, **ON_YARN)
def terminated(spark, lake):
    """The executor gets the signal that a node's shutdown sends."""

    def stop_own_executor(number):
        if TaskContext.get().attemptNumber() == 0:
            # The worker's parent is Python's daemon, whose parent is the executor.
            os.kill(int(Path(f"/proc/{os.getppid()}/stat").read_text().split()[3]), signal.SIGTERM)
            time.sleep(30)
        return number

    spark.sparkContext.parallelize([1], 1).map(stop_own_executor).collect()
