"""Finds batch jobs that are still running far past their usual time, and where they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import msgspec
from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..collecting.backlog import PendingFetch
from ..collecting.ledger import FetchResult, Ledger
from ..collecting.open_runs import RunningJob, running_jobs
from ..identity.runs import job_of, owner_of
from ..judging.rule_book import RuleBook
from ..sources.snapshot import Environment, unpack
from ..sources.source import SourceEntry
from ..warehouse.rows import Row, fetch, fetch_value
from .in_memory import empty_warehouse
from .passes import Steps, analyse

_USUAL = """
    select count(*) as run_count, median(duration_seconds) as median_seconds, max(duration_seconds) as longest_seconds,
        arg_max(owner, ended_at) as owner
    from (
        from applications
        where job = $job and whole_run_id is null and not (is_interactive or is_partial or last_job_failed)
            and environment = coalesce((select environment from sources where name = $source), $source)
        order by ended_at desc limit 30
    )
"""


@dataclass(frozen=True)
class Overdue:
    running: RunningJob
    job: str
    owner: str | None
    elapsed_seconds: float
    median_seconds: float


@dataclass(frozen=True)
class Whereabouts:
    # Of the stage that has been running longest, else of the last one that ended.
    place: str | None
    is_running: bool
    since: datetime
    done_tasks: int = 0
    planned_tasks: int = 0


class _Head(msgspec.Struct):
    environment: Environment


def overdue_jobs(db: Database, book: RuleBook, read_since: datetime) -> Iterator[Overdue]:
    """A job's time counts up to when its log was read, because it may have ended since."""
    limits = book.settings.alerts
    for running in running_jobs(db, read_since):
        application = running.snapshot.application
        elapsed = running.read_at - application.started_at
        if elapsed < limits.overdue_after or not application.has_recorded_start:
            continue
        # Databricks logs no end, so a log that has no job running may be a finished run's.
        if running.snapshot.cluster_id and not application.gaps:
            continue
        settings = msgspec.json.decode(unpack(running.snapshot.zstd_json), type=_Head).environment.spark_properties
        run = Row(name=application.name, spark_user=application.spark_user, settings=settings, written=None)
        job, _ = job_of(run, book.settings)
        (usual,) = fetch(db, _USUAL, {"job": job, "source": running.source})
        if job and usual.run_count >= limits.overdue_earlier_runs:
            seconds = elapsed.total_seconds()
            if seconds > max(limits.overdue_ratio * usual.median_seconds, usual.longest_seconds):
                owner = owner_of(run, job, book.settings)[0] or usual.owner
                yield Overdue(running, job, owner, seconds, usual.median_seconds)


def whereabouts(book: RuleBook, running: RunningJob) -> Whereabouts:
    application = running.snapshot.application
    entry = SourceEntry(running.origin, "", application.id, application.attempt_id, hours.now(), application.started_at)
    with empty_warehouse(book.settings) as warehouse:
        with warehouse.connect() as db:
            Ledger(running.source).record(db, [FetchResult(PendingFetch(entry), [running.snapshot])])
        analyse(warehouse, book, [application.hour], Steps.METRICS)
        with warehouse.connect() as db:
            active = fetch(db, "from stages where status = 'ACTIVE' order by started_at, stage_id limit 1")
            last = fetch_value(db, "select arg_max(place, ended_at) from stages")
    if not active:
        return Whereabouts(last, False, application.ended_at)
    (stage,) = active
    return Whereabouts(stage.subject, True, stage.started_at, stage.succeeded_tasks, stage.planned_tasks)
