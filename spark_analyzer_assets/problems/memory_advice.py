"""Sizes a job's memory from all its recent runs, so that the advice also fits its heaviest day."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Database

from ..judging.memory_rules import peaks_of
from ..memory.sizing import Sizer
from ..units import counted, format_size
from ..warehouse.rows import Row, fetch, stage_rows
from .status import is_open

if TYPE_CHECKING:
    from ..deployment import Deployment

_DAYS = 30
_RECENT_PEAKS = """
    with peaks as (
        select
            job, environment, role, count(peak_heap_bytes) as measured_runs, max(columns('^peak_')),
            count(*) filter (spill_bytes > 0 or memory_failure is not null) as short_runs
        from (from memory where partition_hour >= $since)
        join (from applications where partition_hour >= $since) using (run_id)
        where job in (select job from oversized)
        group by job, environment, role
    )
    select problem_id, peaks.*, platform, settings, node_type
    from oversized
    join peaks using (job, environment, role)
    join applications using (run_id)
    join run_settings using (run_id)
    join memory using (run_id, role)
    where measured_runs > 0
"""


def size_over_recent_runs(db: Database, deployment: "Deployment", problems: list[Row], as_of: datetime) -> None:
    oversized = {p.problem_id: p for p in problems if p.rule.endswith("_memory_oversized") and is_open(p)}
    if not oversized:
        return
    columns = ("problem_id", "job", "environment", "role", "run_id")
    rows = [
        dict(zip(columns, (key, p.job, p.environment, p.rule.split("_")[0], p.last_run_id), strict=True))
        for key, p in oversized.items()
    ]
    stage_rows(db, "oversized", dict.fromkeys(columns, "varchar"), rows)
    for job in fetch(db, _RECENT_PEAKS, {"since": as_of - timedelta(days=_DAYS)}):
        problem = oversized[job.problem_id]
        sizer = Sizer(job.role, job.platform, job.settings, job.node_type, deployment.catalogue)
        resize = None if job.short_runs else sizer.shrink(peaks_of(job))
        span = f"{counted(job.measured_runs, 'run')} in {_DAYS} days"
        if resize:
            problem.advice = (
                f"{resize.advice} That covers the highest peak of {span}, {format_size(job.peak_heap_bytes)}, plus 30%."
            )
            continue
        reason = (
            f"{job.short_runs:,} spilled or ran out of memory"
            if job.short_runs
            else f"the highest peak was {format_size(job.peak_heap_bytes)}"
        )
        problem.advice = f"Keep the memory as it is: of {span}, {reason}."
        # Memory that some runs need is not waste, and nobody should be chased for it.
        problem.weekly_wasted_gib_hours = problem.weekly_equivalent_core_seconds = 0.0
        problem.mute_reason = "other runs of the job need this memory"
