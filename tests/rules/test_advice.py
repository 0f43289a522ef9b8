"""Advice that has to fit the run's settings."""

import json
from datetime import datetime

import pytest

from spark_analyzer_assets.demo.redate import redate
from tests.fleet import Fleet
from tests.logs import text_of

NOON = datetime(2026, 6, 1, 12, 30)


DATABRICKS = {
    "spark.databricks.clusterUsageTags.clusterId": "1",
    "spark.databricks.clusterSource": "JOB",
    "spark.databricks.workerNodeTypeId": "r6id.xlarge",
    "spark.executor.memory": "21588m",
}
PHOTON = DATABRICKS | {"spark.executor.memory": "5397m", "spark.memory.offHeap.enabled": "true"}
PHOTON |= {"spark.memory.offHeap.size": "16977494016", "spark.databricks.clusterUsageTags.runtimeEngine": "PHOTON"}
YARN = {"spark.master": "yarn"}
DYNAMIC = {"spark.dynamicAllocation.enabled": "true"}
FULL_OUTER = {b"Inner": b"FullOuter"}
ADAPTIVE = {"spark.sql.adaptive.enabled": "true"}


def killed_by(reason):
    return {b"java.lang.OutOfMemoryError": b"java.io.IOException", b"Command exited with code 52": reason}


# A real log, other settings and words for it, the rule, what its finding must say, and must not.
VARIANTS = [
    (
        "idle_executors",
        {},
        {b'"4.3.0"': b'"3.2.1"', b'"3.5.10"': b'"3.2.1"'},
        "driver_bound",
        "shuffleTracking.enabled=true",
        "service",
    ),
    (
        "executor_oom",
        {"spark.master": "k8s://x"},
        killed_by(b"exit code 137\\n termination reason: OOMKilled"),
        "out_of_memory",
        "container killed",
        "out of heap",
    ),
    ("hot_key_join", {}, FULL_OUTER, "partition_skew", "salt (customer)", "adaptive"),
    ("hot_key_join", ADAPTIVE, FULL_OUTER, "partition_skew", "salt (customer)", "adaptive.enabled"),
    ("hot_key_join", {}, FULL_OUTER | {b'"3.5.10"': b'"2.4.8"'}, "partition_skew", "salt", "adaptive"),
    (
        "spilling_sort",
        {},
        {b"REPARTITION_BY_NUM": b"ENSURE_REQUIREMENTS"},
        "disk_spill",
        "spark.sql.shuffle.partitions=35",
        "advisory",
    ),
    (
        "spilling_sort",
        ADAPTIVE,
        {b"REPARTITION_BY_NUM": b"ENSURE_REQUIREMENTS"},
        "disk_spill",
        "advisoryPartitionSizeInBytes=41m",
        "shuffle.partitions",
    ),
    (
        "idle_executors",
        DYNAMIC | {"spark.dynamicAllocation.minExecutors": "2"},
        {},
        "idle_cores",
        "minExecutors=1",
        "enabled=true",
    ),
    ("idle_executors", DATABRICKS, {}, "idle_cores", "1 worker instead of 2", "spark."),
    (
        "idle_executors",
        YARN | {"spark.executor.memory": "20g"},
        {},
        "executor_memory_oversized",
        "memoryOverhead=2g",
        "worker",
    ),
    (
        "idle_executors",
        DATABRICKS,
        {},
        "executor_memory_oversized",
        "from r6id.xlarge to c6id.xlarge",
        "spark.executor",
    ),
    (
        "idle_executors",
        DATABRICKS | {"spark.executor.memory": "30g"},
        {},
        "databricks_memory_mismatch",
        "142% of the 21.1 GiB",
        "less memory",
    ),
    (
        "idle_executors",
        DATABRICKS | {"spark.executor.memory": "8g"},
        {},
        "databricks_memory_mismatch",
        "38% of the",
        "needs that much",
    ),
    ("executor_oom", PHOTON, {}, "databricks_memory_mismatch", "without Photon", "spark.executor"),
    (
        "executor_oom",
        YARN,
        killed_by(b"Container killed by YARN for exceeding physical memory limits"),
        "out_of_memory",
        "memoryOverhead=1g",
        "out of heap",
    ),
    (
        "executor_oom",
        YARN | {"spark.executor.memory": "17g"},
        {},
        "out_of_memory",
        "no room to grow",
        "spark.executor.memory",
    ),
]
QUIET = [
    *(
        ("idle_executors", {}, {b'"Task Info":{': b'"Task Info":'}, rule, "unknown")
        for rule in ("idle_cores", "driver_bound")
    ),
    ("idle_executors", DATABRICKS, {}, "databricks_memory_mismatch", "clean"),
    ("idle_executors", PHOTON, {}, "databricks_memory_mismatch", "clean"),
    (
        "idle_executors",
        DATABRICKS | {"spark.databricks.workerNodeTypeId": "z9.huge"},
        {},
        "databricks_memory_mismatch",
        "unknown",
    ),
    ("idle_executors", DATABRICKS | {"spark.databricks.clusterSource": "UI"}, {}, "driver_bound", "clean"),
    ("idle_executors", {}, {b'"JVMHeapMemory"': b'"Unsampled"'}, "executor_memory_oversized", "unknown"),
    ("executor_oom", {}, killed_by(b"exit code 137"), "out_of_memory", "unknown"),
]


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    """Real logs with other settings put in, standing in for platforms that cannot run here."""
    fleet = Fleet(tmp_path_factory.mktemp("variants"), '[memory]\ncontainer_limit = "20g"')
    for number, (job, settings, words, *_) in enumerate(VARIANTS + QUIET):
        log = redate(text_of(job), app_id=f"local-{number}", ended_at=NOON, settings=settings)
        for old, new in words.items():
            log = log.replace(old, new)
        (fleet.logs / f"local-{number}").write_bytes(log)
    fleet.analyse()
    return fleet


@pytest.mark.parametrize("number", range(len(VARIANTS)), ids=[case[4] for case in VARIANTS])
def test_advice_names_only_what_would_change_something(variants, number):
    *_, rule, wanted, unwanted = VARIANTS[number]
    (finding,) = variants.query("from findings where app_id = ? and rule = ?", f"local-{number}", rule)
    assert wanted in finding.message + finding.advice
    assert unwanted not in finding.message + finding.advice
    assert isinstance(json.loads(finding.evidence), dict)


@pytest.mark.parametrize("number", range(len(QUIET)))
def test_look_alikes_and_doubtful_cases_raise_no_finding(variants, number):
    *_, rule, outcome = QUIET[number]
    query = "select outcome from rule_results where app_id = ? and rule = ?"
    assert variants.values(query, f"local-{len(VARIANTS) + number}", rule) == [outcome]
