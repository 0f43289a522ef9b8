"""Hourly alerts: one message for an hour's new or worse problems, and one for trouble in the pipeline."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..problems.mutes import unmuted_findings
from ..problems.status import is_open
from ..settings import Settings
from ..units import counted
from ..warehouse.connection import transaction
from ..warehouse.rows import Row, fetch, fetch_column, insert, milestone
from .message import Item, Message, section
from .outbox import enqueue, not_yet_announced
from .wording import problem_item, worsening

_MOST_ITEMS = 10
_REPEAT_TROUBLE_AFTER = timedelta(hours=24)


@dataclass(frozen=True)
class Trouble:
    """A failed run of the pipeline, or a failed check of its health."""

    what: str
    detail: str
    hour: datetime | None = None


def is_recent(settings: Settings, hour: datetime | None) -> bool:
    """A backfill of older hours tells nobody."""
    return hour is None or hour + hours.HOUR > hours.now() - settings.alerts.max_age


def note_failed_hours(db: Database, settings: Settings, failed: set[datetime]) -> None:
    insert(db, "alert_hours", [{"partition_hour": hour} for hour in failed if is_recent(settings, hour)])


def queue_problem_alerts(db: Database, settings: Settings) -> None:
    """An hour waits until the problems have been brought up to date with it."""
    ready = fetch_column(
        db,
        """select distinct partition_hour from alert_hours join hours using (partition_hour)
           where judged_at <= ? order by partition_hour""",
        [milestone(db, "problems")],
    )
    for hour in ready:
        with transaction(db):
            _queue_hour(db, settings, hour)
            db.execute("delete from alert_hours where partition_hour = ?", [hour])


def _news(problem: Row, finding: Row, settings: Settings) -> str | None:
    if problem.mute_reason or not is_open(problem):
        return None
    if problem.job is None:
        # Each unidentified run is a new problem, but the same words every hour would be noise.
        return f"{finding.app_name} by {finding.spark_user} has {problem.rule} in {problem.subject_key}"
    if problem.status == "worse" and finding.ended_at >= problem.status_since:
        return f"{problem.problem_id} {worsening(problem)}"
    # After downtime a problem can be ongoing already, and still be news.
    if problem.status in ("ongoing", "worse") and not is_recent(settings, problem.episode_started_at):
        return None
    return f"{problem.problem_id} {f'relapsed on {problem.episode_started_at:%F}' if problem.has_relapsed else 'new'}"


def _queue_hour(db: Database, settings: Settings, hour: datetime) -> None:
    findings = [
        finding
        for finding in unmuted_findings(db, settings, hour, hour)
        if finding.cause_rule is None and settings.alerts.min_severity in ("warning", finding.severity)
    ]
    ids = list({finding.problem_id for finding in findings})
    problems = {p.problem_id: p for p in fetch(db, "from problems where problem_id in (select unnest(?))", [ids])}
    items: dict[str, Item] = {}
    for finding in findings:
        if (problem := problems.get(finding.problem_id)) and (news := _news(problem, finding, settings)):
            item = items.setdefault(news, problem_item(problem, settings.prices))
            item.data = {"app_id": finding.app_id, "severity": finding.severity} | item.data
    fresh = not_yet_announced(db, list(items), settings.problems.window)
    # A problem that is both new and worse is listed once.
    if told := list({item.data["problem_id"]: item for news, item in items.items() if news in fresh}.values()):
        message = Message(
            "alert",
            f"Spark Analyzer: {counted(len(told), 'new or worse problem')} in the hour from {hour:%Y-%m-%d %H:%M} UTC",
            sections=[section("Worst first", told, _MOST_ITEMS)],
        )
        enqueue(db, message, settings.platform_channels(settings.alerts.channels), sorted(fresh))


def queue_trouble_alert(db: Database, settings: Settings, troubles: list[Trouble]) -> None:
    """One cause is told once a day, however many hours and retries it fails."""
    by_news = {
        f"{trouble.what}: {re.sub(r'[0-9]+', '', trouble.detail)[:300]}": trouble
        for trouble in troubles
        if is_recent(settings, trouble.hour)
    }
    fresh = sorted(not_yet_announced(db, list(by_news), _REPEAT_TROUBLE_AFTER)) if by_news else []
    items = [
        Item(
            trouble.what + (f", for the hour from {trouble.hour:%Y-%m-%d %H:%M} UTC" if trouble.hour else ""),
            [trouble.detail],
        )
        for trouble in map(by_news.__getitem__, fresh)
    ]
    if items:
        message = Message(
            "trouble", "Spark Analyzer needs attention", sections=[section("Failures", items, _MOST_ITEMS)]
        )
        with transaction(db):
            enqueue(db, message, settings.platform_channels(settings.alerts.channels), fresh)
