"""The problems, as messages, tickets and the report read them."""

from datetime import date

from duckdb import DuckDBPyConnection as Database

from ..warehouse.records import Problem
from ..warehouse.rows import fetch_records


def ranked_problems(db: Database, ids: list[str] | None = None) -> list[Problem]:
    """Worst first."""
    return fetch_records(
        db,
        Problem,
        """select * exclude (daily_waste) from problems
           where $ids::varchar[] is null or problem_id in (select unnest($ids::varchar[]))
           order by weekly_equivalent_core_seconds desc, problem_id""",
        {"ids": ids},
    )


def daily_core_hours(db: Database, first_day: date) -> dict[str, list[list[float]]]:
    """By problem id: each day's distance from `first_day`, with that day's waste."""
    query = """select problem_id,
                   [[entry.day - $first, round(entry.equivalent_core_seconds / 3600, 4)] for entry in daily_waste]
               from problems"""
    return dict(db.execute(query, {"first": first_day}).fetchall())
