"""Replaces an hour's findings and rule results, from its metric tables."""

from collections import defaultdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..problems.identity import identify_runs
from ..warehouse.connection import transaction
from ..warehouse.rows import Row, insert
from ..warehouse.table_groups import FINDING_TABLES
from .evaluate import Evaluation, evaluate
from .pricing import price_run
from .scope import Scope, narrow_to_hour

if TYPE_CHECKING:
    from ..deployment import Deployment


def judge_hour(deployment: "Deployment", hour: datetime) -> dict[str, str]:
    """Returns the rules that broke, with their errors."""
    book = deployment.rule_book
    with deployment.warehouse.connect() as db:
        identify_runs(db, deployment.settings, hour)
        narrow_to_hour(db, hour)
        scope = Scope(db, book, deployment.settings, deployment.catalogue)
        evaluations = [evaluate(db, rule, book, scope) for rule in book.rules.values() if not rule.reads_history]
        with transaction(db):
            history_rules = [rule.name for rule in book.rules.values() if rule.reads_history]
            for table in FINDING_TABLES:
                db.execute(
                    f"delete from {table} where partition_hour = ? and run_id in (from detailed) "
                    "and not list_contains(?, rule)",
                    [hour, history_rules],
                )
            store_evaluations(db, deployment, scope, evaluations)
            db.execute(
                """merge into hours using (select $hour as partition_hour) using (partition_hour)
                   when matched then
                       update set judged_revision = derived_revision, judged_with = $digest, judged_at = $now
                   when not matched then insert (partition_hour, revision, judged_revision, judged_with, judged_at)
                       values ($hour, 0, 0, $digest, $now)""",
                {"hour": hour, "digest": book.digest, "now": hours.now()},
            )
    return book.broken | {e.rule.name: e.error for e in evaluations if e.error}


def store_evaluations(db: Database, deployment: "Deployment", scope: Scope, evaluations: list[Evaluation]) -> None:
    by_run: defaultdict[str, list[Row]] = defaultdict(list)
    for evaluation in evaluations:
        for finding in evaluation.findings:
            by_run[finding.run_id].append(finding)
    for run_id, findings in by_run.items():
        held = scope.applications[run_id].core_seconds
        price_run(findings, deployment.rule_book.rules, held, deployment.settings.prices)

    def keyed(row: dict[str, Any]) -> dict[str, Any]:
        run = scope.applications[row["run_id"]]
        return row | {key: getattr(run, key) for key in ("source", "app_id", "attempt_id", "partition_hour")}

    insert(db, "findings", [keyed(vars(finding)) for findings in by_run.values() for finding in findings])
    insert(db, "rule_results", [keyed(result) for evaluation in evaluations for result in evaluation.results()])
