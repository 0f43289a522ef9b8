"""A connection on which each metric table holds only the runs being analysed.

On the warehouse's own connection, a table's name always means all that is stored. Metric SQL and rules run on this one,
where it always means the batch. Names of other tables, and those written `warehouse.main.NAME`, reach the stored ones.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime

import duckdb
from duckdb import DuckDBPyConnection as Database

from .tables import METRIC_TABLES


@contextmanager
def attached_in_memory(db: Database, name: str) -> Iterator[Database]:
    """A connection that looks for a table in a new, empty database first, and then in the warehouse."""
    db.execute(f"attach ':memory:' as {name}")
    try:
        with db.cursor() as cursor:
            cursor.execute(f"set search_path = '{name}.main,warehouse.main'; set enable_progress_bar = false")
            yield cursor
    finally:
        # After a fatal error, that error is the one to report.
        with suppress(duckdb.FatalException):
            db.execute(f"detach {name}")


def open_batch(db: Database) -> AbstractContextManager[Database]:
    """The warehouse's connection sees the batch's tables as `batch.NAME`."""
    return attached_in_memory(db, "batch")


def fill_batch(
    batch: Database, chosen: list[datetime], tables: tuple[str, ...] = METRIC_TABLES, *, only_placed: bool = False
) -> None:
    """With the stored rows of some hours. A run whose detail retention has removed is left out.

    So is, with `only_placed`, one whose snapshot was gone before version 4: rules would take what it lacks for health.
    """
    span = f"partition_hour between '{min(chosen)}' and '{max(chosen)}'"
    stages = f"warehouse.main.stages where {span}" + (" and narrow_core_seconds is not null" if only_placed else "")
    batch.execute(
        f"""create or replace table batch.detailed_runs as
            select distinct run_id from warehouse.main.applications
            where {span} and list_contains(?, partition_hour)
                and (stage_count = 0 or run_id in (select run_id from {stages}))""",
        [chosen],
    )
    for table in tables:
        batch.execute(
            f"create or replace table batch.{table} as "
            f"from warehouse.main.{table} where {span} and run_id in (from detailed_runs)"
        )
