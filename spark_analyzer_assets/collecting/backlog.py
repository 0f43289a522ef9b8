"""Compares a source's listing with what is stored, to find what is still to fetch."""

from dataclasses import replace
from datetime import datetime, timedelta
from posixpath import basename

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..settings.sources import CollectSettings
from ..sources.history_server.server import HistoryServer, ListedAttempt
from ..sources.log_folder import ListedLog, LogFolder
from ..warehouse.rows import fetch, fetch_column, stage_rows
from .ledger import Wanted

Source = HistoryServer | LogFolder
Listed = ListedAttempt | ListedLog
Backlog = list[tuple[Wanted, Listed]]

# A log is written when its run ends, or later. The margin is for clocks, and for stores that date an
# upload by its start.
_CLOCK_MARGIN = timedelta(days=1)
_FIRST_RETRY = timedelta(minutes=5)


def listing(source: Source, start: datetime | None, end: datetime | None) -> Backlog:
    """A folder's listing is wider than the window, because only reading a log tells when it ended."""
    if isinstance(source, HistoryServer):
        return [
            (Wanted(a.path, source.settings.fetch, a.app_id, a.attempt_id, hours.hour_of(a.ended_at)), a)
            for a in source.list_finished(start, end)
        ]
    backlog: Backlog = []
    for listed in source.list_logs():
        if start is None or listed.modified_at >= start - _CLOCK_MARGIN:
            app_id, attempt_id = listed.log.named_id or (basename(listed.log.path), "")
            hour = hours.hour_of(min(listed.modified_at, hours.now()))
            backlog.append((Wanted(listed.log.path, listed.signature, app_id, attempt_id, hour), listed))
    return backlog


def listing_before(source: Source, start: datetime) -> Backlog:
    """What `listing` leaves out when it is given that start."""
    if isinstance(source, HistoryServer):
        return listing(source, None, start)
    return [
        (wanted, item)
        for wanted, item in listing(source, None, None)
        if isinstance(item, ListedLog) and item.modified_at < start - _CLOCK_MARGIN and item.log.is_named_like_a_log
    ]


def still_wanted(
    db: Database, source: Source, listed: Backlog, settings: CollectSettings, *, spaced: bool = False
) -> Backlog:
    """What is neither stored nor given up on. `spaced` also holds back what has only just failed."""
    name = source.settings.name
    if isinstance(source, HistoryServer):
        settled = _stored_attempts(db, name, listed)
    else:
        settled = _read_logs(db, name, listed, settings.quiet_period)
    failures = {
        (failure.origin, failure.tried_as): failure
        for failure in fetch(db, "from collection_failures where source = ?", [name])
    }
    backlog: Backlog = []
    for wanted, item in listed:
        if wanted.origin in settled:
            continue
        if failure := failures.get((wanted.origin, wanted.tried_as)):
            pause = _FIRST_RETRY * 4 ** min(failure.tries - 1, 4) if spaced else timedelta()
            if failure.tries >= settings.max_tries or hours.now() < failure.last_tried_at + pause:
                continue
            wanted = replace(wanted, tries=failure.tries)
        backlog.append((wanted, item))
    return backlog


def to_refresh(db: Database, source: Source, listed: Backlog, start: datetime | None, end: datetime | None) -> Backlog:
    """All that belongs to the window, stored or given up on or not."""
    if isinstance(source, HistoryServer):
        return listed
    elsewhere = set(
        fetch_column(
            db,
            """select origin from collected_runs where source = ?
               group by origin having not bool_or(partition_hour >= ? and partition_hour < ?)""",
            [source.settings.name, start or datetime.min, end or datetime.max],
        )
    )
    return [(wanted, item) for wanted, item in listed if wanted.origin not in elsewhere]


def _stored_attempts(db: Database, source: str, listed: Backlog) -> set[str]:
    types = {"origin": "varchar", "app_id": "varchar", "attempt_id": "varchar", "started_at": "timestamp"}
    rows = [
        {
            "origin": wanted.origin,
            "app_id": item.app_id,
            "attempt_id": item.attempt_id,
            "started_at": item.started_at,
        }
        for wanted, item in listed
        if isinstance(item, ListedAttempt)
    ]
    stage_rows(db, "listed", types, rows)
    query = """
        select listed.origin from listed join collected_runs as runs using (app_id, attempt_id)
        where runs.has_recorded_end and (runs.source = ? or runs.started_at = listed.started_at)"""
    return set(fetch_column(db, query, [source]))


def _read_logs(db: Database, source: str, listed: Backlog, quiet_period: timedelta) -> set[str]:
    query = "select path, signature, quiet_at from event_logs where source = ?"
    known = {path: (signature, quiet_at) for path, signature, quiet_at in db.execute(query, [source]).fetchall()}
    now = hours.now()

    def is_settled(listed: ListedLog) -> bool:
        signature, quiet_at = known[listed.log.path]
        if signature == listed.signature:
            return quiet_at is None or now < quiet_at
        # Reading a log again while it grows would tell nothing.
        return bool(quiet_at) and listed.log.is_marked_running and now < listed.modified_at + quiet_period

    return {w.origin for w, item in listed if w.origin in known and isinstance(item, ListedLog) and is_settled(item)}
