"""Puts stored results into Dagster's history, for hours that were analysed elsewhere, or whose run failed."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import dagster as dg
from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..analysis.due import BLOCKED
from ..queries.coverage import has_left_out_everything
from ..warehouse.rows import fetch_column
from .hour_results import HourResults
from .instance import evaluation_for_hour, unfinished_runs
from .names import LOCATION_TAG, SHOW_JOB, CodeLocation, hours_of_run
from .resources import CurrentDeployment, WarehouseResource

_HOURS_PER_RUN = 100


def mark_for_showing(db: Database, marked: Iterable[datetime], *, is_needed: bool = True) -> None:
    if chosen := list(marked):
        db.execute("update hours set needs_showing = ? where list_contains(?, partition_hour)", [is_needed, chosen])


def hours_to_show(db: Database, location: CodeLocation, unfinished: list[dg.DagsterRun]) -> list[datetime]:
    """Newest first. An hour whose findings are behind is left to the run that is due for it."""
    if has_left_out_everything(db):
        return []
    under_way = {hour for run in unfinished for hour in hours_of_run(run)}
    marked = fetch_column(
        db,
        f"""select partition_hour from hours
           where needs_showing and (judged_revision = revision or {BLOCKED}) and partition_hour >= ? order by 1 desc""",
        [location.first_hour],
    )
    return [hour for hour in marked if hour not in under_way]


def showing_job(location: CodeLocation, rules: list[str]) -> dg.JobDefinition:
    @dg.op(name=location.prefixed("show"), out={})
    def show(context: dg.OpExecutionContext, deployment: CurrentDeployment, duckdb: WarehouseResource) -> Iterator[Any]:
        unfinished = unfinished_runs(context.instance, location.called(context.run.tags.get(LOCATION_TAG)))
        with duckdb.connect() as db:
            due = hours_to_show(db, location, unfinished)[:_HOURS_PER_RUN]
        # Oldest first, because the UI opens on the result that was recorded last.
        for hour in reversed(due):
            with duckdb.connect() as db:
                stored = HourResults(db, deployment.rule_book, location, hour)
                results = [*stored.of_collecting(), *stored.of_deriving(), *stored.of_judging(rules)]
            key = hours.partition_key(hour)
            for result in results:
                if isinstance(result, dg.AssetCheckResult):
                    yield evaluation_for_hour(context.instance, result, key)
                elif result.asset_key:
                    yield dg.AssetMaterialization(result.asset_key, partition=key, metadata=result.metadata)
            with duckdb.connect() as db:
                mark_for_showing(db, [hour], is_needed=False)

    @dg.job(
        name=location.prefixed(SHOW_JOB),
        description="Shows hours' stored results in this UI, such as those of spark-analyzer run. It computes nothing.",
        run_tags=location.run_tags,
    )
    def job() -> None:
        show()

    return job
