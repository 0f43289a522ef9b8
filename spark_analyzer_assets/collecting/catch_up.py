"""Works out which hours need a run, by comparing the sources' listings with what is stored."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..metrics.derive import UNDERIVABLE
from ..redaction import without_secrets
from ..sources.failures import SourceUnavailable
from ..sources.log_folder import LogFolder
from ..warehouse.rows import fetch, fetch_column, fetch_value, milestone, reach_milestone
from .backlog import Source, listing, listing_before, still_wanted
from .listings import note_listing

if TYPE_CHECKING:
    from ..deployment import Deployment

AUTOMATION_STARTED = "automation started"
# It takes a listing of all that a source has ever kept.
_COUNT_LEFT_OUT_EVERY = hours.HOUR


@dataclass
class DueHours:
    # Those with runs to collect or judge, newest first; then those that merely have not been run.
    busy: list[datetime] = field(default_factory=list)
    unvisited: list[datetime] = field(default_factory=list)
    # Only reading a log tells its hour, so a new one in a folder may be a late one.
    has_unread_logs: bool = False
    outages: dict[str, str] = field(default_factory=dict)


def changed_hours(db: Database) -> set[datetime]:
    """Those whose findings are behind their snapshots, or with a run that a new memory limit may let through."""
    query = """select partition_hour from hours
               where judged_revision is distinct from revision or (
                   derived_with is distinct from current_setting('memory_limit')
                   and partition_hour in (select partition_hour from collection_failures where tried_as = ?)
               )"""
    return set(fetch_column(db, query, [UNDERIVABLE]))


def judged_under_automation(db: Database) -> set[datetime]:
    query = "select partition_hour from hours where judged_at > ?"
    return set(fetch_column(db, query, [milestone(db, AUTOMATION_STARTED)]))


def unvisited_hours(db: Database, deployment: "Deployment", before: datetime) -> list[datetime]:
    """The hours that automation answers for, and that have not been collected since they closed."""
    settings, started_at = deployment.settings, milestone(db, AUTOMATION_STARTED)
    if started_at is None:
        return []
    first = max(
        settings.start or started_at - settings.collect.look_back,
        hours.now() - settings.storage.keep_history + 24 * hours.HOUR,
        deployment.first_hour(),
    )
    visited = "select partition_hour from hours where collected_at >= partition_hour + interval 1 hour"
    return sorted(set(hours.hours_between(first, before)) - set(fetch_column(db, visited)), reverse=True)


def due_hours(deployment: "Deployment") -> DueHours:
    settings, now, first_hour = deployment.settings, hours.now(), deployment.first_hour()
    open_hour = hours.hour_of(now)
    with deployment.warehouse.connect() as db:
        if milestone(db, AUTOMATION_STARTED) is None:
            reach_milestone(db, AUTOMATION_STARTED, now)
        started_at = min(filter(None, (milestone(db, AUTOMATION_STARTED), settings.start)))
        known = {source.name: source for source in fetch(db, "from sources")}

    due, has_untried_address = DueHours(), False
    listings = []
    for source in (collector.source for collector in deployment.collectors):
        # From the last time that nothing was missing, so that downtime of any length is made up.
        last = known.get(source.settings.name)
        since = max(((last and last.caught_up_to) or started_at) - settings.collect.look_back, first_hour)
        try:
            listings.append((source, listing(source, since, None)))
            if not (last and last.left_out_counted_at and now < last.left_out_counted_at + _COUNT_LEFT_OUT_EVERY):
                count_left_out(deployment, source, since)
        except SourceUnavailable as error:
            due.outages[source.settings.name] = str(error)
            has_untried_address |= not last or last.listed_address != without_secrets(source.settings.address)

    busy: set[datetime] = set()
    with deployment.warehouse.connect() as db:
        for source, listed in listings:
            note_listing(db, source)
            backlog = still_wanted(db, source, listed, settings.collect, spaced=True)
            waiting = {max(wanted.hour, first_hour) for wanted, _ in backlog}
            due.has_unread_logs |= bool(waiting) and isinstance(source, LogFolder)
            busy |= waiting
            # Only as far as its newest run: a server that is still starting lists nothing.
            if listed and waiting <= {open_hour}:
                db.execute(
                    """update sources set caught_up_to = $hour
                       where name = $name and (caught_up_to is null or caught_up_to < $hour)""",
                    {"name": source.settings.name, "hour": min(max(wanted.hour for wanted, _ in listed), open_hour)},
                )
        busy |= changed_hours(db)
        # Whatever has been read is analysed, however long ago it ended.
        first_hour = deployment.first_hour(reaching_back_to=min(busy, default=None))
        if not _is_open_hour_due(db, deployment, open_hour):
            busy.discard(open_hour)
        due.busy = sorted((hour for hour in busy if first_hour <= hour <= open_hour), reverse=True)
        due.unvisited = [hour for hour in unvisited_hours(db, deployment, open_hour) if hour not in busy]
    if len(due.outages) == len(deployment.collectors):
        # One failing run reports the outage as well as many would.
        due.busy, due.unvisited = [], (due.unvisited + due.busy)[:1]
    if has_untried_address and not (due.busy or due.unvisited):
        # An address that has never answered is likely a typing error, which should not wait for the hour to close.
        due.unvisited = [open_hour]
    return due


def count_left_out(deployment: "Deployment", source: Source, since: datetime) -> None:
    """Notes how many of a source's runs are neither stored nor recent enough for the sensor."""
    older = listing_before(source, since)
    with deployment.warehouse.connect() as db:
        note_listing(db, source)
        count = len(still_wanted(db, source, older, deployment.settings.collect))
        db.execute(
            "update sources set left_out_runs = ?, left_out_counted_at = ? where name = ?",
            [count, hours.now(), source.settings.name],
        )


def _is_open_hour_due(db: Database, deployment: "Deployment", open_hour: datetime) -> bool:
    """Normally an hour waits until it closes, so that it makes one alert. The very first does not."""
    judged_at = fetch_value(db, "select judged_at from hours where partition_hour = ?", [open_hour])
    started_at = milestone(db, AUTOMATION_STARTED) or open_hour
    if started_at > open_hour and (judged_at is None or judged_at < started_at):
        return True
    return bool(hours.now() - (judged_at or open_hour) >= deployment.settings.collect.open_hour_every)
