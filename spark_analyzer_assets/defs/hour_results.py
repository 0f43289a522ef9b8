"""An hour's materializations and check results, read from the warehouse, so that they can be shown again."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dagster as dg
from duckdb import DuckDBPyConnection as Database

from ..judging.rule_book import RuleBook
from ..queries.coverage import left_out_note
from ..queries.hours import hour_state, row_counts
from ..queries.verdicts import Verdict, broken_in_hour, rule_verdicts
from ..units import counted
from ..warehouse.rows import fetch
from ..warehouse.tables import EXPECTATIONS, FINDING_TABLES, METRIC_TABLES
from .metadata import health_result, row_count, rule_result, rules_work_result, table_of
from .names import RAW, CodeLocation

Result = dg.MaterializeResult[Any] | dg.AssetCheckResult


@dataclass(frozen=True)
class HourResults:
    db: Database
    book: RuleBook
    location: CodeLocation
    hour: datetime

    def of_collecting(self, **more: Any) -> list[Result]:
        failures = fetch(
            self.db, "select app_id, error, tries from collection_failures where partition_hour = ?", [self.hour]
        )
        metadata = row_count(row_counts(self.db, (RAW,), self.hour)[RAW]) | {"failed": len(failures)} | more
        if failures:
            metadata["failures"] = table_of([vars(failure) for failure in failures])
        lost = f" {counted(len(failures), 'Spark application')} could not be collected." if failures else ""
        key = self.location.key(RAW)
        return [
            dg.MaterializeResult(asset_key=key, metadata=metadata),
            health_result(
                key,
                "sources_readable",
                hour_state(self.db, self.hour).source_faults or [],
                f"Every source answered.{lost}",
            ),
        ]

    def of_deriving(self) -> list[Result]:
        counts, unmet = row_counts(self.db, METRIC_TABLES, self.hour), self._unmet()
        results = self._materializations(counts)
        for table in EXPECTATIONS:
            met = (
                f"Met in {counted(counts[table], 'row')}." if counts[table] else "Nothing to check: there are no rows."
            )
            results.append(health_result(self.location.key(table), "expectations", unmet.get(table, []), met))
        return results

    def of_judging(self, rules: list[str]) -> list[Result]:
        book, note = self.book, left_out_note(self.db, self.location.first_hour)
        if self._unmet():
            text = "Not checked: this hour's metric tables break an expectation."
            verdicts = [Verdict(rule, False, text, [], 0) for rule in rules]
        else:
            verdicts = rule_verdicts(self.db, book, rules, (self.hour, self.hour), note)
        return [
            *self._materializations(row_counts(self.db, FINDING_TABLES, self.hour)),
            *(rule_result(self.location.key("findings"), verdict, book.settings.web) for verdict in verdicts),
            rules_work_result(self.location.key("rule_results"), book.broken | broken_in_hour(self.db, self.hour)),
        ]

    def _materializations(self, counts: dict[str, int]) -> list[Result]:
        return [dg.MaterializeResult(asset_key=self.location.key(t), metadata=row_count(n)) for t, n in counts.items()]

    def _unmet(self) -> dict[str, list[str]]:
        return hour_state(self.db, self.hour).unmet_expectations or {}
