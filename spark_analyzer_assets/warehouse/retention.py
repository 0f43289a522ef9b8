"""Removes what is past its time, an hour at a time, counted from when the hour was last stored."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..settings import StorageSettings
from .connection import transaction
from .rows import fetch_value, stage_rows
from .tables import TABLES


def prune(db: Database, storage: StorageSettings, log_paths: Mapping[str, list[str]]) -> dict[str, int]:
    """Returns the rows removed from each table. `log_paths` is what each reachable folder holds now."""
    now = hours.now()
    lifetimes = {name: getattr(storage, table.kept_for) for name, table in TABLES.items() if table.kept_for}
    lifetimes["hours"] = storage.keep_history
    expired = "select partition_hour from hours where coalesce(stored_at, collected_at, judged_at) < ?"
    removed = {}
    with transaction(db):
        for table, lifetime in lifetimes.items():
            removed[table] = fetch_value(
                db, f"delete from {table} where partition_hour in ({expired})", [now - lifetime]
            )
        # Nothing reads these after the problems' window. Tickets are kept for good.
        for table, column in (("outbox", "queued_at"), ("announced", "announced_at")):
            removed[table] = fetch_value(db, f"delete from {table} where {column} < ?", [now - storage.keep_history])
        db.execute("delete from open_runs where read_at < ?", [now - storage.keep_snapshots])
        db.execute(
            """delete from problem_ids where claimed_at < ?
               and problem_id not in (select problem_id from problems union select problem_id from tickets)""",
            [now - storage.keep_history],
        )
        for source, paths in log_paths.items():
            stage_rows(db, "present", {"path": "varchar"}, [{"path": path} for path in paths])
            db.execute("delete from event_logs where source = ? and path not in (from present)", [source])
    db.execute("checkpoint")
    return removed
