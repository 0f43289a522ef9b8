"""Moves rows between Python and DuckDB."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection as Database

from . import schema

Row = SimpleNamespace
Parameters = Sequence[object] | Mapping[str, object] | None


def sql_beside(module_file: str, name: str) -> str:
    return Path(module_file).with_name(f"{name}.sql").read_text(encoding="utf-8")


def fetch(db: Database, query: str, parameters: Parameters = None) -> list[Row]:
    result = db.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [Row(**dict(zip(names, values, strict=True))) for values in result.fetchall()]


def fetch_column(db: Database, query: str, parameters: Parameters = None) -> list[Any]:
    return [values[0] for values in db.execute(query, parameters).fetchall()]


def fetch_value(db: Database, query: str, parameters: Parameters = None) -> Any:
    return next(iter(fetch_column(db, query, parameters)), None)


def stage_rows(db: Database, name: str, types: Mapping[str, str], rows: Iterable[object]) -> None:
    """Makes a temporary table. One JSON parameter is many times quicker than a parameter per value."""
    db.execute(
        f"create or replace temp table {name} as "
        f"select unnest(from_json_strict(?, {schema.literal(json.dumps([types]))}), max_depth := 2)",
        [msgspec.json.encode([dict.fromkeys(types) | _fields(row) for row in rows]).decode()],
    )


def insert(db: Database, table: str, rows: Sequence[object]) -> None:
    """Rows are dicts or `Row`s. A column that a row lacks is null."""
    if rows:
        types = {column.name: column.type for column in schema.tables()[table].columns}
        stage_rows(db, "inserted", types, [{k: v for k, v in _fields(r).items() if k in types} for r in rows])
        db.execute(f"insert into warehouse.main.{table} by name from temp.inserted")


def _fields(row: object) -> dict[str, Any]:
    return row if isinstance(row, dict) else vars(row)


def milestone(db: Database, name: str) -> datetime | None:
    reached_at: datetime | None = fetch_value(db, "select reached_at from milestones where name = ?", [name])
    return reached_at


def reach_milestone(db: Database, name: str, reached_at: datetime) -> None:
    db.execute(
        """merge into milestones using (select $name as name, $at as reached_at) using (name)
           when matched then update when not matched then insert""",
        {"name": name, "at": reached_at},
    )


def forget_milestones(db: Database, *starting_with: str) -> None:
    for start in starting_with:
        db.execute("delete from milestones where starts_with(name, ?)", [start])
