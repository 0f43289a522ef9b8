"""All that is known about single runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Database

from ..comparing.facts import Facts, facts_of, rows_of
from ..judging.rule import Rule
from ..judging.rule_book import RuleBook
from ..problems.mutes import unmuted_findings
from ..warehouse.records import Application, CollectionFailure, Finding, FindingKey, Problem, RuleResult, Workload
from ..warehouse.rows import fetch_column, fetch_records
from ..warehouse.whole_runs import open_whole_runs
from .account import Account, account_of
from .comparison import Comparison, against_earlier_runs

_TABLES = (
    *("applications", "workloads", "findings", "rule_results", "memory", "core_time"),
    *("stages", "sql_executions", "joins", "run_settings", "what_if"),
)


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
    # The key of each finding that is muted.
    muted: set[FindingKey]
    workloads: list[Workload]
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
    with open_whole_runs(db, _TABLES) as public:
        reports = [report_of(public, book.rules, run) for run in fetch_records(public, Application, query, [app_id])]
    for report in (report for report in reports if report.findings):
        span = sorted(finding.partition_hour for finding in report.findings)
        audible = {finding.key for finding in unmuted_findings(db, book, span[0], span[-1])}
        report.muted.update(finding.key for finding in report.findings if finding.key not in audible)
    return reports


def report_of(db: Database, rules: Mapping[str, Rule], run: Application) -> RunReport:
    """From the tables as they are published."""
    of_run, key = rows_of(run)
    findings = fetch_records(
        db, Finding, f"from findings {of_run} order by equivalent_core_seconds desc, rule, subject, workload_id", key
    )
    workloads = fetch_records(db, Workload, f"from workloads {of_run} order by started_at, workload_id", key)
    results = fetch_records(db, RuleResult, f"from rule_results {of_run} order by rule", key)
    memory = fetch_records(db, ProcessMemory, f"from memory {of_run} order by role", key)
    account, facts = account_of(db, run, findings, rules), facts_of(db, run.run_id)
    looking_fixed = fetch_records(
        db,
        Problem,
        """from problems where clean_runs_needed > 0 and job = ? and environment = ? and last_seen_at < ?
           order by weekly_equivalent_core_seconds desc, problem_id""",
        [run.job, run.environment, run.ended_at],
    )
    return RunReport(
        run, findings, set(), workloads, results, memory, account, facts, against_earlier_runs(db, facts), looking_fixed
    )


def collection_failures(db: Database, app_id: str | None = None) -> list[CollectionFailure]:
    """Newest first."""
    query = (
        "from collection_failures where coalesce(lower(app_id) = lower(?), true) order by partition_hour desc, app_id"
    )
    return fetch_records(db, CollectionFailure, query, [app_id])


def latest_app_ids(db: Database, name: str) -> list[str]:
    """Of the runs with that name or job."""
    query = """select app_id from applications where lower(?) in (lower(job), lower(name))
               group by app_id order by max(ended_at) desc limit 3"""
    return fetch_column(db, query, [name])
