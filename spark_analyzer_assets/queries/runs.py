"""All that is known about single runs."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Database

from ..comparing.facts import Facts, facts_of
from ..judging.rule_book import RuleBook
from ..problems.mutes import unmuted_findings
from ..warehouse.records import Application, CollectionFailure, Finding, Problem, RuleResult
from ..warehouse.rows import fetch_column, fetch_records
from .account import Account, account_of
from .comparison import Comparison, against_earlier_runs


@dataclass(frozen=True)
class ProcessMemory:
    role: str
    node_type: str | None
    heap_bytes: int | None
    overhead_bytes: int | None
    off_heap_bytes: int | None
    python_bytes: int | None
    peak_heap_bytes: int | None


@dataclass(frozen=True)
class RunReport:
    application: Application
    # Worst first.
    findings: list[Finding]
    # The rule and subject of each finding that is muted.
    muted: set[tuple[str, str]]
    results: list[RuleResult]
    memory: list[ProcessMemory]
    account: Account
    facts: Facts
    against_earlier: Comparison | None
    # Its job's problems that look fixed, if it is one of the runs that were clean of them.
    looking_fixed: list[Problem]


def run_reports(db: Database, book: RuleBook, app_id: str | None = None) -> list[RunReport]:
    """Of each run with that id, or of all."""
    query = "from applications where coalesce(lower(app_id) = lower(?), true) order by started_at, run_id"
    return [_report(db, book, run) for run in fetch_records(db, Application, query, [app_id])]


def _report(db: Database, book: RuleBook, run: Application) -> RunReport:
    of_run, key = "where partition_hour = ? and run_id = ?", [run.partition_hour, run.run_id]
    findings = fetch_records(
        db, Finding, f"from findings {of_run} order by equivalent_core_seconds desc, rule, subject", key
    )
    muted = {(finding.rule, finding.subject) for finding in findings}
    if findings:
        audible = unmuted_findings(db, book, run.partition_hour, run.partition_hour)
        muted -= {(finding.rule, finding.subject) for finding in audible if finding.run_id == run.run_id}
    results = fetch_records(db, RuleResult, f"from rule_results {of_run} order by rule", key)
    memory = fetch_records(db, ProcessMemory, f"from memory {of_run} order by role", key)
    account, facts = account_of(db, run, findings, book.rules), facts_of(db, run.run_id)
    looking_fixed = fetch_records(
        db,
        Problem,
        """from problems where clean_runs_needed > 0 and job = ? and environment = ? and last_seen_at < ?
           order by weekly_equivalent_core_seconds desc, problem_id""",
        [run.job, run.environment, run.ended_at],
    )
    return RunReport(
        run, findings, muted, results, memory, account, facts, against_earlier_runs(db, facts), looking_fixed
    )


def collection_failures(db: Database, app_id: str | None = None) -> list[CollectionFailure]:
    """Newest first."""
    query = (
        "from collection_failures where coalesce(lower(app_id) = lower(?), true) order by partition_hour desc, app_id"
    )
    return fetch_records(db, CollectionFailure, query, [app_id])


def latest_app_ids(db: Database, name: str) -> list[str]:
    """Of the runs with that name or job."""
    query = "select app_id from applications where lower(?) in (lower(job), lower(name)) order by ended_at desc limit 3"
    return fetch_column(db, query, [name])
