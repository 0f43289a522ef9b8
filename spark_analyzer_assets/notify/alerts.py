"""Hourly alerts: one message for an hour's new or worse problems, and one for trouble in the pipeline."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..analysis.passes import Outcome
from ..judging.rule_book import RuleBook
from ..problems.mutes import unmuted_findings
from ..queries.problems import ranked_problems
from ..settings import Settings
from ..units import counted
from ..warehouse.connection import transaction
from ..warehouse.records import AttributedFinding, Problem
from ..warehouse.rows import fetch_column, fetch_records, insert, milestone
from .floor import is_under_floor, was_under_floor
from .message import Item, Message, one_line, section
from .outbox import enqueue, not_yet_announced
from .overdue import queue_overdue_alerts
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


def note_hours_to_alert(db: Database, settings: Settings, chosen: Iterable[datetime]) -> None:
    """For hours that were judged without `announce`."""
    insert(db, "alert_hours", [{"partition_hour": hour} for hour in chosen if is_recent(settings, hour)])


def note_troubles(db: Database, troubles: Iterable[Trouble]) -> None:
    insert(db, "pending_troubles", troubles)


def failed_check(asset: str, check: str, faults: Iterable[str], hour: datetime | None = None) -> list[Trouble]:
    detail = one_line("; ".join(faults), 3000)
    return [Trouble(f"The check {check} of {asset} failed", detail, hour)] if detail else []


def troubles_of(outcome: Outcome) -> list[Trouble]:
    troubles = failed_check("rule_results", "rules_work", (f"{n}: {e}" for n, e in outcome.broken_rules.items()))
    for hour, tables in outcome.unmet.items():
        troubles += [
            trouble for table, faults in tables.items() for trouble in failed_check(table, "expectations", faults, hour)
        ]
    return troubles


def queue_alerts(db: Database, book: RuleBook) -> None:
    """Turns what has been noted into messages. What has been announced is not announced again."""
    with transaction(db):
        _queue_troubles(db, book.settings, fetch_records(db, Trouble, "delete from pending_troubles returning *"))
    queue_overdue_alerts(db, book)
    # An hour waits until the problems have been brought up to date with it.
    ready = fetch_column(
        db,
        """select distinct partition_hour from alert_hours join hours using (partition_hour)
           where judged_at <= ? order by partition_hour""",
        [milestone(db, "problems")],
    )
    for hour in ready:
        with transaction(db):
            if is_recent(book.settings, hour):
                _queue_hour(db, book, hour)
            db.execute("delete from alert_hours where partition_hour = ?", [hour])


def _dedup_key(problem: Problem, finding: AttributedFinding, settings: Settings) -> str | None:
    if problem.mute_reason or not problem.is_open or is_under_floor(problem, settings):
        return None
    if problem.job is None:
        # Each unidentified run is a new problem, but the same words every hour would be noise.
        return f"{finding.app_name} by {finding.spark_user} has {problem.rule} in {problem.subject_key}"
    if problem.status == "worse" and finding.ended_at >= problem.status_since:
        return f"{problem.problem_id} {worsening(problem)}"
    # After downtime, or days under the floor, a problem can be ongoing already, and still be unannounced.
    may_be_unannounced = is_recent(settings, problem.episode_started_at) or was_under_floor(problem, settings)
    if problem.status in ("ongoing", "worse") and not may_be_unannounced:
        return None
    return f"{problem.problem_id} {f'relapsed on {problem.episode_started_at:%F}' if problem.has_relapsed else 'new'}"


def _queue_hour(db: Database, book: RuleBook, hour: datetime) -> None:
    settings = book.settings
    findings = [
        finding
        for finding in unmuted_findings(db, book, hour, hour)
        if finding.cause_rule is None and settings.alerts.min_severity in ("warning", finding.severity)
    ]
    problems = {problem.problem_id: problem for problem in ranked_problems(db, list({f.problem_id for f in findings}))}
    items: dict[str, Item] = {}
    for finding in findings:
        if (problem := problems.get(finding.problem_id)) and (key := _dedup_key(problem, finding, settings)):
            item = items.setdefault(key, problem_item(problem, settings))
            item.data = {"app_id": finding.app_id, "severity": finding.severity} | item.data
    fresh = not_yet_announced(db, list(items), settings.problems.window)
    # A problem that is both new and worse is listed once.
    if listed := list({item.data["problem_id"]: item for key, item in items.items() if key in fresh}.values()):
        count = counted(len(listed), "new or worse problem")
        message = Message(
            "alert",
            f"Spark Analyzer: {count} in the hour from {hour:%Y-%m-%d %H:%M} UTC",
            sections=[section("Worst first", listed, _MOST_ITEMS)],
        )
        enqueue(db, message, settings.platform_channels(settings.alerts.channels), sorted(fresh))


def _queue_troubles(db: Database, settings: Settings, troubles: list[Trouble]) -> None:
    """One cause is announced once a day, however many hours and retries it fails."""
    by_key = {
        f"{trouble.what}: {re.sub(r'[0-9]+', '', trouble.detail)[:300]}": trouble
        for trouble in troubles
        if is_recent(settings, trouble.hour)
    }
    fresh = sorted(not_yet_announced(db, list(by_key), _REPEAT_TROUBLE_AFTER)) if by_key else []
    items = [
        Item(
            trouble.what + (f", for the hour from {trouble.hour:%Y-%m-%d %H:%M} UTC" if trouble.hour else ""),
            [trouble.detail],
        )
        for trouble in map(by_key.__getitem__, fresh)
    ]
    if items:
        message = Message(
            "trouble", "Spark Analyzer needs attention", sections=[section("Failures", items, _MOST_ITEMS)]
        )
        enqueue(db, message, settings.platform_channels(settings.alerts.channels), fresh)
