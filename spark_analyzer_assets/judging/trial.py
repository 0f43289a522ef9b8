"""Tries each rule's SQL on empty tables, which finds a misspelt column before any run does."""

from datetime import datetime

from duckdb import DuckDBPyConnection as Database

from ..warehouse.batch import fill_batch, open_batch
from .evaluate import sql_fault
from .history import fill_with_history
from .rule_book import RuleBook
from .scope import Scope


def try_rules(db: Database, book: RuleBook) -> dict[str, str]:
    """The rules whose SQL does not work, with their errors."""
    faults, no_hour = {}, datetime(2000, 1, 1)
    for reads_history in (False, True):
        with open_batch(db) as batch:
            if reads_history:
                fill_with_history(batch, book, (no_hour, no_hour))
            else:
                fill_batch(batch, [no_hour])
            scope = Scope(batch, book)
            for rule in book.rules.values():
                if rule.reads_history == reads_history and (fault := sql_fault(rule, book, scope)):
                    faults[rule.name] = fault
    return faults
