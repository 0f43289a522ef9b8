"""Keeps the checkpoints of logs that may still grow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..sources.event_log.checkpoint import decode_checkpoints
from ..sources.event_log.run_state import RunState
from ..sources.snapshot import PackedSnapshot


@dataclass(frozen=True)
class RunningJob:
    source: str
    origin: str
    read_at: datetime
    state: RunState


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
        row = [
            source,
            lasting_path(origin),
            hours.now(),
            snapshot.checkpoint,
            snapshot.application.id,
            snapshot.is_running,
        ]
        db.execute("insert into open_runs values (?, ?, ?, ?, ?, ?)", row)


def running_jobs(db: Database, read_since: datetime) -> Iterator[RunningJob]:
    query = "select source, path, read_at, checkpoint from open_runs where is_running and read_at >= ?"
    for source, origin, read_at, encoded in db.execute(query, [read_since]).fetchall():
        for checkpoint in decode_checkpoints([encoded]).values():
            yield RunningJob(source, origin, read_at, checkpoint.state)
