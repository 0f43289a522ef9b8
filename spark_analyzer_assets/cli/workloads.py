"""Prints who used a shared run."""

from collections import defaultdict

from ..units import counted, format_core_time
from ..warehouse.records import Workload
from .output import say

_MOST_LISTED = 10


def workload_label(workload: Workload) -> str:
    if workload.kind == "application":
        return "the application itself, with all idle time"
    name = workload.job or f"other statements of {workload.spark_user}"
    user = f", run by {workload.spark_user}" if workload.spark_user and workload.spark_user not in name else ""
    return name + user + (f", owned by {workload.owner}" if workload.owner else "")


def print_workloads(workloads: list[Workload]) -> None:
    if len(workloads) < 2:
        return
    seconds: defaultdict[str, float] = defaultdict(float)
    for workload in workloads:
        seconds[workload_label(workload)] += workload.core_seconds
    say()
    say("Who used it", "bold")
    for label, core_seconds in sorted(seconds.items(), key=lambda item: -item[1])[:_MOST_LISTED]:
        say(f"{format_core_time(core_seconds):>18}  {label}", indent=2)
    if len(seconds) > _MOST_LISTED:
        say(f"and {counted(len(seconds) - _MOST_LISTED, 'other')}, which --json lists", indent=2)
