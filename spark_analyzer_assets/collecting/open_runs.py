"""Keeps the checkpoints of logs that may still grow, and what batch jobs that are running have done so far."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import msgspec
from duckdb import DuckDBPyConnection as Database
from msgspec.structs import replace

from .. import hours
from ..sources.snapshot import PackedSnapshot


@dataclass(frozen=True)
class RunningJob:
    source: str
    origin: str
    read_at: datetime
    snapshot: PackedSnapshot


def lasting_path(origin: str) -> str:
    """Spark renames a single file when its run ends, and the read should go on in it."""
    return origin.removesuffix(".inprogress")


def checkpoints_of(db: Database, source: str) -> dict[str, list[bytes]]:
    """By lasting path."""
    checkpoints = defaultdict(list)
    for path, checkpoint in db.execute("select path, checkpoint from open_runs where source = ?", [source]).fetchall():
        checkpoints[path].append(checkpoint)
    return checkpoints


def keep_open_runs(db: Database, source: str, origin: str, snapshots: Iterable[PackedSnapshot]) -> None:
    for snapshot in snapshots:
        is_batch_job = snapshot.is_running and not snapshot.application.piece
        so_far = msgspec.msgpack.encode(replace(snapshot, checkpoint=None)) if is_batch_job else None
        db.execute(
            "insert into open_runs values (?, ?, ?, ?, ?)",
            [source, lasting_path(origin), hours.now(), snapshot.checkpoint, so_far],
        )


def running_jobs(db: Database, read_since: datetime) -> Iterator[RunningJob]:
    query = "select source, path, read_at, snapshot from open_runs where snapshot is not null and read_at >= ?"
    for source, origin, read_at, encoded in db.execute(query, [read_since]).fetchall():
        yield RunningJob(source, origin, read_at, msgspec.msgpack.decode(encoded, type=PackedSnapshot))
