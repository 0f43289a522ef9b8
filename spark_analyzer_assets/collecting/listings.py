"""Keeps what a source's listing shows beyond the runs to fetch, so that nothing in it goes unmentioned."""

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..redaction import without_secrets
from ..sources.history_server.server import HistoryServer
from ..sources.log_folder import UNLISTED, LogFolder
from ..warehouse.rows import fetch_column, insert, stage_rows
from .backlog import Source
from .ledger import touch_hours

_MISDATED = "listing"


def note_listing(db: Database, source: Source) -> None:
    """Call it once the source has been listed."""
    settings = source.settings
    db.execute(
        """merge into sources
           using (select $name as name, $url::varchar as link_url, $address as listed_address, $running as running_runs)
               as new using (name)
           when matched and (sources.link_url, sources.listed_address, sources.running_runs)
               is distinct from (new.link_url, new.listed_address, new.running_runs) then update by name
           when not matched then insert by name""",
        {
            "name": settings.name,
            "url": settings.link_url or settings.history_server,
            "address": without_secrets(settings.address),
            "running": source.running_count if isinstance(source, HistoryServer) else 0,
        },
    )
    if isinstance(source, HistoryServer):
        _note_misdated(db, source)
    else:
        _forget_what_has_gone(db, source)


def _note_misdated(db: Database, server: HistoryServer) -> None:
    if not server.misdated:
        return
    name, now = server.settings.name, hours.now()
    known = set(fetch_column(db, "select origin from collection_failures where source = ?", [name]))
    failures = [
        {"source": name, "app_id": attempt.app_id, "attempt_id": attempt.attempt_id, "origin": attempt.path}
        | {
            "partition_hour": hours.hour_of(now),
            "error": fault,
            "tries": 1,
            "last_tried_at": now,
            "tried_as": _MISDATED,
        }
        for attempt, fault in server.misdated.items()
        if attempt.path not in known
    ]
    if failures:
        insert(db, "collection_failures", failures)
        touch_hours(db, [hours.hour_of(now)])


def _forget_what_has_gone(db: Database, folder: LogFolder) -> None:
    """A running log is renamed when it ends, and a folder that could not be listed may be readable by now."""
    name, logs = folder.settings.name, folder.list_logs()
    present = {listed.log.path for listed in logs}
    running = fetch_column(db, "select path from event_logs where source = ? and quiet_at is not null", [name])
    if gone := [{"path": path} for path in running if path not in present]:
        stage_rows(db, "gone", {"path": "varchar"}, gone)
        db.execute("delete from event_logs where source = ? and path in (from gone)", [name])
    mended = fetch_column(
        db,
        """delete from collection_failures
           where source = ? and tried_as = ? and not list_contains(?::varchar[], origin) returning partition_hour""",
        [name, UNLISTED, [listed.log.path for listed in logs if listed.error]],
    )
    if mended:
        touch_hours(db, mended)
