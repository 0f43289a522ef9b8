"""What upgrading from version 1 does beyond its SQL: it takes secrets out of stored text, and misdated runs out."""

import json
from collections.abc import Callable
from typing import Any

import msgspec
import zstandard
from duckdb import DuckDBPyConnection as Database

from . import hours
from .collecting.ledger import forget_runs, stage_snapshots, touch_hours
from .redaction import HIDDEN, sets_a_variable, without_plan_options, without_secrets
from .sources.clock import clock_fault
from .sources.execution_encoder import filter_execution
from .sources.privacy import Privacy, setting_without_secrets
from .sources.snapshot import Execution, Snapshot
from .warehouse.rows import fetch, fetch_column, insert, reach_milestone, stage_rows
from .warehouse.upgrades import DAGSTER_HISTORY_IS_UNFILTERED

_PLAIN_TEXTS = {
    "applications": ("name", "job", "spark_user"),
    "executors": ("remove_reason",),
    "plan_nodes": ("name", "location", "partition_filters"),
    "stages": ("name", "subject"),
    "sql_executions": ("description",),
    "scans": ("subject", "subject_key", "path", "partition_filters"),
    "writes": ("subject", "subject_key", "path"),
    "joins": ("left_table", "right_table", "keys"),
    "findings": ("subject", "subject_key", "cause_subject", "message", "advice"),
    "rule_results": ("reason",),
    "problems": ("job", "subject", "subject_key", "app_name", "message", "advice"),
    "collection_failures": ("error",),
    "announced": ("dedup_key",),
}
_PLAN_TEXTS = {"plan_nodes": ("description",), "errors": ("message",)}
_VALUES_AT_ONCE = 10_000


def upgrade_data(db: Database, from_version: int) -> None:
    if from_version < 2:
        _set_aside_misdated_runs(db)
        _filter_tables(db, Privacy())
        _filter_snapshots(db, Privacy())
        reach_milestone(db, DAGSTER_HISTORY_IS_UNFILTERED, hours.now())


def _set_aside_misdated_runs(db: Database) -> None:
    now = hours.now()
    suspects = fetch(db, "from collected_runs where started_at < ? or partition_hour > ?", [hours.EARLIEST, now])
    faults = [(run, clock_fault(run.started_at, max(run.partition_hour, run.started_at))) for run in suspects]
    failure = {"partition_hour": hours.hour_of(now), "tries": 1, "last_tried_at": now, "tried_as": "upgrading"}
    failures = [vars(run) | failure | {"error": f"{run.origin}: {fault}"} for run, fault in faults if fault]
    forget_runs(db, [run for run, fault in faults if fault])
    insert(db, "collection_failures", failures)
    impossible = "(partition_hour < $first or partition_hour > $now) and partition_hour not in "
    impossible += "(select partition_hour from collected_runs)"
    span = {"first": hours.EARLIEST, "now": now}
    db.execute(f"update collection_failures set partition_hour = date_trunc('hour', $now) where {impossible}", span)
    db.execute(f"delete from hours where {impossible}", span)
    if failures:
        touch_hours(db, [hours.hour_of(now)])


def _rewrite(db: Database, table: str, column: str, change: Callable[[Any], Any], kind: str = "varchar") -> None:
    """Changes each distinct value once."""
    db.execute(
        f'create or replace temp table texts as select distinct "{column}" as old from {table} where old is not null'
    )
    changes = []
    for start in range(0, db.execute("select count(*) from texts").fetchall()[0][0], _VALUES_AT_ONCE):
        texts = db.execute(
            "select rowid, old from texts where rowid >= ? and rowid < ?", [start, start + _VALUES_AT_ONCE]
        )
        changes += [{"id": number, "new": new} for number, old in texts.fetchall() if (new := change(old)) != old]
    if changes:
        stage_rows(db, "changes", {"id": "bigint", "new": kind}, changes)
        db.execute(
            f'update {table} set "{column}" = new from texts join changes on id = texts.rowid where "{column}" = old'
        )


def _in_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if key == "url" else _in_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_json(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value


def _filter_tables(db: Database, privacy: Privacy) -> None:
    def settings(old: dict[str, str]) -> dict[str, str]:
        return {key: setting_without_secrets(key, value) for key, value in old.items()}

    statements = fetch_column(
        db, "select distinct description from sql_executions where regexp_matches(description, '(?i)var|declare')"
    )
    db.execute(
        """update plan_nodes set description = ? where (run_id, execution_id) in (
               select (run_id, execution_id) from sql_executions where list_contains(?::varchar[], description)
               union select (run_id, execution_id) from plan_nodes where name in ('SetVariable', 'CreateVariable')
           )""",
        [HIDDEN, list(filter(sets_a_variable, statements))],
    )
    for table, columns in _PLAIN_TEXTS.items():
        for column in columns:
            _rewrite(db, table, column, lambda text: without_secrets(text, privacy.keeps))
    for table, columns in _PLAN_TEXTS.items():
        for column in columns:
            _rewrite(db, table, column, lambda text: without_secrets(without_plan_options(text)))
    for table in ("run_settings", "sql_executions"):
        _rewrite(db, table, "settings", settings, "map(varchar, varchar)")
    _rewrite(db, "problems", "reader_jobs", _in_json, "varchar[]")
    _rewrite(db, "outbox", "message", lambda text: msgspec.json.encode(_in_json(json.loads(text))).decode())
    # A job is named anew from its filtered name. Its problems hand their ids on.
    db.execute("update applications set identified_with = null where contains(name, ?)", [HIDDEN])


def _filter_snapshots(db: Database, privacy: Privacy) -> None:
    for hour in fetch_column(db, "select distinct partition_hour from raw_snapshots"):
        changed = {}
        for stored in fetch(db, "select run_id, zstd_json from raw_snapshots where partition_hour = ?", [hour]):
            old = zstandard.decompress(stored.zstd_json)
            snapshot = msgspec.json.decode(old, type=Snapshot)
            privacy.filter_document(snapshot)
            for index, encoded in enumerate(snapshot.sql):
                execution = msgspec.json.decode(encoded, type=Execution)
                filter_execution(execution, privacy)
                snapshot.sql[index] = msgspec.Raw(msgspec.json.encode(execution))
            if (new := msgspec.json.encode(snapshot)) != old:
                changed[stored.run_id] = zstandard.compress(new, level=1)
        if changed:
            stage_snapshots(db, changed)
            db.execute(
                "update raw_snapshots set zstd_json = packed.zstd_json from packed "
                "where packed.run_id = raw_snapshots.run_id and partition_hour = ?",
                [hour],
            )
