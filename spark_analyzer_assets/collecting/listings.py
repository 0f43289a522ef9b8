"""Keeps what a source's listing shows beyond the runs to fetch, so that nothing in it goes unmentioned."""

from duckdb import DuckDBPyConnection as Database

from ..redaction import without_secrets
from ..settings.sources import SourceSettings
from ..sources.source import UNLISTED, Listing, SourceEntry
from ..warehouse.rows import fetch_column, insert, stage_rows
from .ledger import failure_of, touch_hours


def note_listing(db: Database, source: SourceSettings, listing: Listing) -> None:
    db.execute(
        """merge into sources
           using (select $name as name, $url::varchar as link_url, $address as listed_address, $running as running_runs)
               as new using (name)
           when matched and (sources.link_url, sources.listed_address, sources.running_runs)
               is distinct from (new.link_url, new.listed_address, new.running_runs) then update by name
           when not matched then insert by name""",
        {
            "name": source.name,
            "url": source.link_url or source.history_server,
            "address": without_secrets(source.address),
            "running": listing.running_count,
        },
    )
    note_misdated(db, source.name, listing.misdated)
    if listing.versions is not None:
        _forget_what_has_gone(db, source.name, listing.versions)


def note_misdated(db: Database, source: str, entries: list[SourceEntry]) -> None:
    if entries:
        known = set(fetch_column(db, "select origin from collection_failures where source = ?", [source]))
        failures = [failure_of(source, e, e.error, 1) for e in entries if e.error and e.origin not in known]
        insert(db, "collection_failures", failures)
        touch_hours(db, [failure.partition_hour for failure in failures])


def _forget_what_has_gone(db: Database, source: str, versions: dict[str, str]) -> None:
    """A running log is renamed when it ends, and a folder that could not be listed may be readable by now."""
    running = fetch_column(db, "select path from event_logs where source = ? and quiet_at is not null", [source])
    if gone := [{"path": path} for path in running if path not in versions]:
        stage_rows(db, "gone", {"path": "varchar"}, gone)
        db.execute("delete from event_logs where source = ? and path in (from gone)", [source])
    mended = fetch_column(
        db,
        """delete from collection_failures
           where source = ? and tried_as = ? and not list_contains(?::varchar[], origin) returning partition_hour""",
        [source, UNLISTED, [origin for origin, version in versions.items() if version == UNLISTED]],
    )
    if mended:
        touch_hours(db, mended)
