"""Advice on memory, cores and executors that the run's platform accepts."""

import math

from ..memory.sizing import Peaks
from ..platforms.changes import changed, listed, set_clause
from .run import Run

_MOST = "spark.dynamicAllocation.maxExecutors"
# On YARN a job does not start if one of these is above the most.
_FIRST_EXECUTORS = (
    "spark.dynamicAllocation.minExecutors",
    "spark.dynamicAllocation.initialExecutors",
    "spark.executor.instances",
)


def more_heap(run: Run, *, is_collecting: bool = False) -> str:
    """For the process that runs tasks: more heap where there is room, else fewer tasks on it."""
    memory = run.memory.get(run.task_role)
    if memory and memory.heap_bytes:
        peaks = Peaks(memory.peak_heap_bytes or 0)
        if resize := run.sizer(run.task_role).grow(peaks, is_collecting=is_collecting):
            return resize.advice
    return fewer_tasks_at_once(run)


def fewer_tasks_at_once(run: Run) -> str:
    if run.host.larger_worker:
        return run.host.larger_worker
    cores, no_room = run.cores_per_executor, "The container has no room to grow"
    if run.tasks_at_once < 2:
        return f"{no_room}, so make the partitions smaller."
    if run.platform == "local" and cores > 1:
        return f"{no_room}, so run fewer tasks at once, with --master local[{cores // 2}]."
    # Where the cores decide how much memory a container may have, they must stay.
    fewer_cores = cores > 1 and not run.host.shapes and cores // 2 != run.number("spark.executor.cores", 0)
    change = {"spark.executor.cores": cores // 2} if fewer_cores else {"spark.task.cpus": 2 * run.cpus_per_task}
    setting = run.sizer(run.task_role).set({key: f"{value:g}" for key, value in change.items()})
    return f"{no_room}, so run fewer tasks in it. {setting}"


def executors_held(run: Run) -> int:
    return round(run.mean_cores / run.cores_per_executor)


def dynamic_allocation(run: Run) -> str:
    """The settings that switch it on. Without a cap, the job would take as much of the cluster as it has tasks."""
    held = math.ceil(run.mean_cores / run.cores_per_executor)
    most = max(held, run.host.fewest_executors, 1, *(run.number(key, 0) for key in _FIRST_EXECUTORS))
    changes: dict[str, object] = {"spark.dynamicAllocation.enabled": "true"}
    if run.number(_MOST, 0) != most:
        changes[_MOST] = most
    # Spark refuses to start unless shuffle files can outlive an executor.
    tracking = "spark.dynamicAllocation.shuffleTracking.enabled"
    if not run.is_on("spark.shuffle.service.enabled") and not run.is_on(tracking, run.since(3, 4)):
        changes[tracking if run.since(3) else "spark.shuffle.service.enabled"] = "true"
    return listed(changed(run.settings, changes))


def capping_executors(run: Run, most: int) -> str:
    return set_clause(
        run.settings, {_MOST: most} | {key: most for key in _FIRST_EXECUTORS if run.number(key, 0) > most}
    )


def can_scale_down_to(run: Run, workers: int) -> bool:
    """On Databricks."""
    least = run.number("spark.databricks.clusterUsageTags.clusterMinWorkers", executors_held(run))
    return not run.is_single_machine and workers < least
