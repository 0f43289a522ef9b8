"""An hour's materializations and check results, read from the warehouse, so that they can be shown again."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dagster as dg
from duckdb import DuckDBPyConnection as Database

from ..collecting.coverage import left_out_note
from ..deployment import Deployment
from ..metrics.derive import row_counts
from ..metrics.expectations import SUITES
from ..problems.verdicts import broken_in_hour, rule_verdicts
from ..units import counted
from ..warehouse.rows import fetch, fetch_value
from ..warehouse.table_groups import FINDING_TABLES, METRIC_TABLES
from .metadata import health_result, row_count, rule_result, rules_work_result, table_of
from .names import RAW, CodeLocation

Result = dg.MaterializeResult[Any] | dg.AssetCheckResult


@dataclass(frozen=True)
class HourResults:
    db: Database
    deployment: Deployment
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
                key, "sources_readable", self._stored("source_faults") or [], f"Every source answered.{lost}"
            ),
        ]

    def of_deriving(self) -> list[Result]:
        counts, unmet = row_counts(self.db, METRIC_TABLES, self.hour), self._stored("unmet_expectations") or {}
        results = self._materializations(counts)
        for table in SUITES:
            met = (
                f"Met in {counted(counts[table], 'row')}." if counts[table] else "Nothing to check: there are no rows."
            )
            results.append(health_result(self.location.key(table), "expectations", unmet.get(table, []), met))
        return results

    def of_judging(self, rules: list[str]) -> list[Result]:
        book, span = self.deployment.rule_book, (self.hour, self.hour)
        note = left_out_note(self.db, self.location.first_hour)
        verdicts = rule_verdicts(self.db, self.deployment.settings, book, rules, span, note)
        return [
            *self._materializations(row_counts(self.db, FINDING_TABLES, self.hour)),
            *(rule_result(self.location.key("findings"), verdict) for verdict in verdicts),
            rules_work_result(self.location.key("rule_results"), book.broken | broken_in_hour(self.db, self.hour)),
        ]

    def _materializations(self, counts: dict[str, int]) -> list[Result]:
        return [dg.MaterializeResult(asset_key=self.location.key(t), metadata=row_count(n)) for t, n in counts.items()]

    def _stored(self, column: str) -> Any:
        return fetch_value(self.db, f"select {column} from hours where partition_hour = ?", [self.hour])
