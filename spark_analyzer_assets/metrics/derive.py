"""Rebuilds an hour's metric tables from its stored snapshots."""

from collections.abc import Iterator
from datetime import datetime

import duckdb
from duckdb import DuckDBPyConnection as Database
from duckdb.sqltypes import VARCHAR

from .. import hours
from ..memory.catalogue import Catalogue
from ..memory.table import stage_memory_table
from ..problems.names import without_dates
from ..redaction import without_secrets
from ..sources.snapshot import unpack
from ..warehouse.connection import Warehouse, transaction
from ..warehouse.rows import Row, fetch, fetch_value, insert, sql_beside, stage_rows
from ..warehouse.schema import literal
from ..warehouse.table_groups import METRIC_TABLES
from .snapshot_shape import snapshot_shape

UNDERIVABLE = "deriving"
# Parsed JSON takes about ten times its size in memory.
_BATCH_JSON_BYTES = 32 << 20
_CAUSED_BY_THE_DATA = (duckdb.DataError, duckdb.InvalidInputException, duckdb.OutOfMemoryException)


def derive_hour(warehouse: Warehouse, hour: datetime, catalogue: Catalogue) -> None:
    """Runs whose snapshots retention has removed keep the rows that they have.

    A snapshot that breaks the SQL becomes a collection failure, so that it does not cost the hour its other
    runs. It stays stored, and is tried again whenever the hour is derived.
    """
    with warehouse.connect() as db:
        db.create_function("without_dates", lambda text: without_dates(text), [VARCHAR], VARCHAR)
        runs = fetch(
            db,
            """select runs.*, link_url, zstd_json from raw_snapshots
               join collected_runs as runs using (run_id, partition_hour) left join sources on name = source
               where partition_hour = ? order by run_id""",
            [hour],
        )
        try:
            _replace_hour(db, hour, runs, catalogue, {})
        except _CAUSED_BY_THE_DATA:
            culprits = dict(_culprits(db, runs, catalogue))
            if not culprits or len(culprits) == len(runs) > 1:
                raise
            _replace_hour(db, hour, runs, catalogue, culprits)


def _replace_hour(db: Database, hour: datetime, runs: list[Row], catalogue: Catalogue, errors: dict[str, str]) -> None:
    with transaction(db):
        for batch in _batches([run for run in runs if run.run_id not in errors]):
            _stage_tables(db, batch, catalogue)
            _replace_rows(db, hour)
        db.execute("delete from collection_failures where partition_hour = ? and tried_as = ?", [hour, UNDERIVABLE])
        failure = {"tries": 1, "last_tried_at": hours.now(), "tried_as": UNDERIVABLE}
        failures = [vars(run) | failure | {"error": errors[run.run_id]} for run in runs if run.run_id in errors]
        insert(db, "collection_failures", failures)
        db.execute(
            """update hours set derived_revision = revision, derived_with = current_setting('memory_limit')
               where partition_hour = ?""",
            [hour],
        )


def row_counts(db: Database, tables: tuple[str, ...], hour: datetime) -> dict[str, int]:
    count = "select count(*) from warehouse.main.{} where partition_hour = ?"
    return {table: fetch_value(db, count.format(table), [hour]) for table in tables}


def _batches(runs: list[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for run in runs:
        if batch and size + run.json_bytes > _BATCH_JSON_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(run)
        size += run.json_bytes
    if batch:
        yield batch


def _stage_tables(db: Database, batch: list[Row], catalogue: Catalogue) -> None:
    """Each temporary table hides the stored one of its name, so the SQL sees this batch alone."""
    import pandas

    keys = dict.fromkeys(("run_id", "source", "app_id", "attempt_id", "link_url"), "varchar")
    stage_rows(db, "batch", keys, [{key: getattr(run, key) for key in keys} for run in batch])
    texts = {"run_id": [run.run_id for run in batch], "json": [unpack(run.zstd_json) for run in batch]}
    db.register("snapshot_texts", pandas.DataFrame(texts, dtype=object))
    db.execute(
        "create or replace temp table snapshots as "
        f"select run_id, from_json(json, {literal(snapshot_shape())}) as snapshot from snapshot_texts"
    )
    db.unregister("snapshot_texts")
    db.execute(sql_beside(__file__, "_documents"))
    for table in METRIC_TABLES:
        if table == "memory":
            stage_memory_table(db, catalogue)
        else:
            db.execute(f"create or replace temp table {table} as {sql_beside(__file__, table)}")
        if table == "stages":
            db.execute(sql_beside(__file__, "_node_work"))


def _replace_rows(db: Database, hour: datetime) -> None:
    for table in METRIC_TABLES:
        db.execute(
            f"delete from warehouse.main.{table} where partition_hour = ? and run_id in (select run_id from batch)",
            [hour],
        )
        db.execute(
            f"""insert into warehouse.main.{table} by name
                select source, app_id, attempt_id, ? as partition_hour, staged.*
                from temp.{table} as staged join batch using (run_id)""",
            [hour],
        )


def _culprits(db: Database, runs: list[Row], catalogue: Catalogue) -> Iterator[tuple[str, str]]:
    """Halves the runs until it has those whose snapshots break the SQL."""
    for batch in _batches(runs):
        try:
            db.begin()
            _stage_tables(db, batch, catalogue)
            _replace_rows(db, batch[0].partition_hour)
            db.rollback()
        except _CAUSED_BY_THE_DATA as error:
            db.rollback()
            if len(batch) == 1:
                cause = without_secrets(str(error).splitlines()[0])[:200]
                hint = "; raise storage.memory_limit" if isinstance(error, duckdb.OutOfMemoryException) else ""
                yield batch[0].run_id, f"its metrics cannot be derived: {cause}{hint}"
            else:
                middle = len(batch) // 2
                yield from _culprits(db, batch[:middle], catalogue)
                yield from _culprits(db, batch[middle:], catalogue)
