"""What is stored for single hours."""

from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection as Database

from ..analysis.due import BLOCKED
from ..warehouse.rows import fetch_column, fetch_records


@dataclass(frozen=True)
class HourState:
    partition_hour: datetime
    source_faults: list[str] | None = None
    unmet_expectations: dict[str, list[str]] | None = None


def hour_state(db: Database, hour: datetime) -> HourState:
    return next(iter(fetch_records(db, HourState, "from hours where partition_hour = ?", [hour])), HourState(hour))


def blocked_hours(db: Database) -> list[HourState]:
    """Those to which the rules are not applied, because their metric tables break an expectation."""
    return fetch_records(db, HourState, f"from hours where {BLOCKED} order by partition_hour")


def row_counts(db: Database, tables: tuple[str, ...], hour: datetime) -> dict[str, int]:
    counts = ", ".join(f"(select count(*) from {table} where partition_hour = $hour)" for table in tables)
    return dict(zip(tables, db.execute(f"select {counts}", {"hour": hour}).fetchall()[0], strict=True))


def hours_with_rows(db: Database, table: str) -> set[datetime]:
    return set(fetch_column(db, f"select distinct partition_hour from {table}"))
