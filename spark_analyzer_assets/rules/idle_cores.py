import math

from ..judging import Limits, Picture, Row, Rule, Run, Seconds, Share, Wording, limit
from ..judging.capacity import can_scale_down_to, capping_executors, dynamic_allocation, executors_held
from ..judging.categories import IDLE
from ..judging.places import costliest_places, naming_places
from ..platforms.changes import set_clause
from ..units import counted, format_core_time, format_duration

TARGET_USE = 0.7


class IdleLimits(Limits):
    idle_share: Share = limit("50%", "More than this share of the core time held is unused.")
    min_duration: Seconds = limit("5m", "The run takes longer than this.")


def advise(hit: Row, run: Run) -> str:
    cores = max(math.ceil(hit.busy_core_seconds / hit.duration_seconds / TARGET_USE), 1)
    executors = max(math.ceil(cores / run.cores_per_executor), run.host.fewest_executors)
    if run.on_databricks and hit.is_interactive:
        scaling = ", and let it autoscale down to one worker" if can_scale_down_to(run, 1) else ""
        return f"Shorten the cluster's auto-termination time{scaling}."
    if fewer := _fewer_executors(hit, run, executors):
        return fewer
    load = f"The mean load fits on {counted(cores, 'core')}."
    if cores >= run.cores_per_executor or run.cores_per_executor <= min(run.host.shapes, default=1):
        return f"{load} The job cannot hold much less, so shorten the time between its actions."
    if run.platform == "local":
        return f"The mean load fits in local[{cores}]."
    if run.host.larger_worker:
        return f"{load} Choose a node type with fewer cores."
    sizes = f" {run.host.name} offers {', '.join(map(str, run.host.shapes))}." if run.host.shapes else ""
    return f"Even these few executors are mostly idle. Give them fewer cores. {load}{sizes}"


def _fewer_executors(hit: Row, run: Run, executors: int) -> str | None:
    held = executors_held(run)
    if run.is_single_machine:
        return None
    if run.host.larger_worker:
        fits = f"The mean load fits on {counted(executors, 'worker')}."
        if can_scale_down_to(run, executors):
            return f"{fits} Autoscale the cluster from that number."
        return f"{fits} Let the cluster grow to {2 * executors} at most." if 2 * executors < held else None
    if run.lacks_dynamic_allocation:
        fewer = f", or ask for {counted(executors, 'executor')} instead of {held}" if executors < held else ""
        return f"Set {dynamic_allocation(run)}{fewer}."
    if run.number(least := "spark.dynamicAllocation.minExecutors", 0) > executors:
        return set_clause(run.settings, {least: executors})
    if 2 * executors < min(hit.most_executors, run.number("spark.dynamicAllocation.maxExecutors", 10**9)):
        return (
            f"{capping_executors(run, 2 * executors)} That is twice the mean load. Executors that hold "
            "cached or shuffle data are not let go, so unpersist what is finished with."
        )
    return None


def explain(hit: Row, run: Run) -> Wording:
    return Wording(
        f"In {format_duration(hit.duration_seconds)} the run held {format_core_time(hit.core_seconds)} and left "
        f"{hit.value:.0%} of them unused (limit {hit.threshold:.0%})."
        + naming_places(hit, "Cores were idle during or before"),
        advise(hit, run),
    )


RULE = Rule(
    name="idle_cores",
    detects="Most of the core time that the run held had no task on it. Each executor counts for its own "
    "lifetime, so those that dynamic allocation let go do not.",
    why="Held cores are paid for, and kept from other jobs, whether they work or not.",
    waste="The core time held, less the time that tasks were on it.",
    unit="share",
    limits=IdleLimits,
    needs=("executors", "stages"),
    fires_on_absence=True,
    run_causes=(
        *("driver_bound", "partition_skew", "data_skew", "low_parallelism"),
        *("huge_partition", "tiny_tasks", "oversized_broadcast", "large_collect", "action_loop"),
    ),
    explains=IDLE,
    sql=f"""
        select
            run_id, 'the executors' as subject, duration_seconds, core_seconds, busy_core_seconds, is_interactive,
            places, place_wastes,
            (select count(*) from executors where executors.run_id = applications.run_id and cores > 0)
                as most_executors,
            1 - busy_core_seconds / core_seconds as value, limits.idle_share as threshold,
            core_seconds - busy_core_seconds as wasted_core_seconds
        from applications
        join limits using (run_id)
        left join {costliest_places("idle_core_seconds + pause_before_core_seconds")} using (run_id)
        where duration_seconds > limits.min_duration and core_seconds > 0 and value > threshold
    """,
    explain=explain,
    picture=Picture("Core time in the run", "seconds", {"Used by tasks": "busy_core_seconds", "Held": "core_seconds"}),
)
