"""Mutes silence checks and messages. The findings stay."""

import re
from datetime import datetime
from itertools import product

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..identity.runs import STREAM_OF
from ..judging.rule_book import RuleBook
from ..settings import Settings
from ..warehouse.records import AttributedFinding
from .attribution import attributed_findings


def mute_reason(settings: Settings, job: str | None, rule: str, subject: str, subject_key: str = "") -> str | None:
    """A write that is named for its table can be muted by its path too, which is then its key.

    A stream is muted with the job that runs it.
    """
    now, names = hours.now(), [subject, subject_key] if re.match(r"\w+:/", subject_key) else [subject]
    cases = list(product({job, job and job.partition(STREAM_OF)[0]}, names))
    return next((mute.reason for mute in settings.mutes if any(mute.covers(j, rule, n, now) for j, n in cases)), None)


def unmuted_findings(
    db: Database, book: RuleBook, first_hour: datetime, last_hour: datetime, rules: list[str] | None = None
) -> list[AttributedFinding]:
    """Worst first. A finding is muted with its run's job, with its problem's, or with its cause."""
    findings, settings = attributed_findings(db, book, first_hour, last_hour, rules), book.settings
    muted = {
        finding.key
        for finding in findings
        if finding.is_declined
        or finding.problem_id in book.muted_problems
        or any(
            mute_reason(settings, job, finding.rule, finding.subject, finding.subject_key)
            for job in (finding.job, finding.problem_job)
        )
    }
    return [finding for finding in findings if finding.key not in muted and finding.cause_key not in muted]
