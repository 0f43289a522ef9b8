"""Applies the rules that compare a run with its job's earlier ones.

A run's verdict depends only on the runs before it, so the order in which hours arrive does not matter
as long as all hours from the earliest changed one are judged again.
"""

from datetime import datetime

from duckdb import DuckDBPyConnection as Database

from ..warehouse.batch import open_batch
from ..warehouse.connection import transaction
from ..warehouse.rows import sql_beside
from ..warehouse.tables import FINDING_TABLES, METRIC_TABLES
from .evaluate import Evaluation, evaluate
from .judge import store_evaluations
from .rule import Rule
from .rule_book import RuleBook
from .scope import Scope

_BATCH_RUNS = 10_000
Span = tuple[datetime, datetime]


def judge_history(db: Database, book: RuleBook, since: datetime) -> dict[str, str]:
    """Returns the rules that broke, with their errors."""
    rules = [rule for rule in book.rules.values() if rule.reads_history]
    broken: dict[str, str] = {}
    for span in hour_spans(db, since):
        scope, evaluations = evaluate_with_history(db, book, rules, span)
        broken |= {e.rule.name: e.error for e in evaluations if e.error}
        with transaction(db):
            for table in FINDING_TABLES:
                db.execute(
                    f"delete from {table} where partition_hour between ? and ? and list_contains(?, rule)",
                    [*span, [rule.name for rule in rules]],
                )
            store_evaluations(db, book, scope, evaluations)
    return broken


def hour_spans(db: Database, since: datetime) -> list[Span]:
    """The first and last hour of each batch of runs."""
    return db.execute(
        f"""select min(partition_hour), max(partition_hour) from (
                select partition_hour, sum(count(*)) over (order by partition_hour) // {_BATCH_RUNS} as batch
                from applications where partition_hour >= ? group by partition_hour
            ) group by batch order by batch""",
        [since],
    ).fetchall()


def evaluate_with_history(
    db: Database, book: RuleBook, rules: list[Rule], span: Span
) -> tuple[Scope, list[Evaluation]]:
    with open_batch(db) as batch:
        fill_with_history(batch, book, span)
        scope = Scope(batch, book)
        return scope, [evaluate(rule, book, scope) for rule in rules]


def fill_with_history(batch: Database, book: RuleBook, span: Span) -> None:
    (first, last), length = span, book.settings.problems.window
    for table in METRIC_TABLES:
        batch.execute(
            f"create view {table} as from warehouse.main.{table} where partition_hour between '{first}' and '{last}'"
        )
    for name, value in {"history_start": first - length, "history_end": last, "history_length": length}.items():
        batch.execute(f"set variable {name} = ?", [value])
    batch.execute(sql_beside(__file__, "history"))
