"""Great Expectations suites that guard the metric tables: keys, nulls and ranges."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection as Database

from ..warehouse.rows import fetch_value
from .derive import UNDERIVABLE

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Suite:
    key: tuple[str, ...]
    required: tuple[str, ...] = ()
    never_negative: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.key + self.required + self.never_negative))


_NODE = ("run_id", "execution_id", "node_id")
SUITES = {
    "applications": Suite(
        ("run_id",),
        required=("started_at", "ended_at", "task_count", "core_seconds", "is_partial"),
        never_negative=("duration_seconds", "task_count", "core_seconds", "disk_spill_bytes"),
    ),
    "stages": Suite(
        ("run_id", "stage_id", "stage_attempt"),
        required=("task_seconds", "disk_spill_bytes"),
        never_negative=("task_seconds", "succeeded_tasks", "disk_spill_bytes", "idle_core_seconds"),
    ),
    "sql_executions": Suite(("run_id", "execution_id"), ("status",), ("duration_seconds",)),
    "scans": Suite(_NODE, ("subject",), ("file_count", "file_bytes")),
    "writes": Suite(_NODE, ("subject", "file_count"), ("file_count", "file_bytes")),
    "executors": Suite(("run_id", "executor_id"), ("cores", "lifetime_seconds"), ("cores", "lifetime_seconds")),
}


@dataclass(frozen=True)
class Sample:
    """The checked columns of one table's hour, read under the lock so that checking can do without it."""

    table: str
    frame: "pandas.DataFrame"
    least_rows: int


def read_samples(db: Database, hour: datetime) -> list[Sample]:
    snapshots = fetch_value(
        db,
        """select (select count(*) from raw_snapshots where partition_hour = $hour)
                  - (select count(*) from collection_failures where partition_hour = $hour and tried_as = $step)""",
        {"hour": hour, "step": UNDERIVABLE},
    )
    query = "select {} from {} where partition_hour = ?"
    return [
        Sample(
            table,
            db.execute(query.format(", ".join(suite.columns), table), [hour]).df(),
            snapshots if table == "applications" else 0,
        )
        for table, suite in SUITES.items()
    ]


@cache
def _batch_definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types.base import DataContextConfig, InMemoryStoreBackendDefaults

    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        progress_bars={"globally": False},  # type: ignore[arg-type]
    )
    source = gx.get_context(project_config=config, mode="ephemeral").data_sources.add_pandas("warehouse")
    return source.add_dataframe_asset("metrics").add_batch_definition_whole_dataframe("hour")


def unmet_expectations(sample: Sample) -> list[str]:
    if sample.frame.empty and not sample.least_rows:
        return []  # Nothing to check, which spares an empty hour the three seconds of the import.
    import great_expectations as gx
    import great_expectations.expectations as expect

    suite, definition = SUITES[sample.table], _batch_definition()
    expectations = [
        expect.ExpectTableRowCountToBeBetween(min_value=sample.least_rows),
        expect.ExpectCompoundColumnsToBeUnique(column_list=list(suite.key))
        if len(suite.key) > 1
        else expect.ExpectColumnValuesToBeUnique(column=suite.key[0]),
        *(expect.ExpectColumnValuesToNotBeNull(column=column) for column in suite.key + suite.required),
        *(expect.ExpectColumnValuesToBeBetween(column=column, min_value=0) for column in suite.never_negative),
    ]
    batch = definition.get_batch({"dataframe": sample.frame})
    results = batch.validate(gx.ExpectationSuite(name=sample.table, expectations=expectations)).results
    return sorted(_describe(result) for result in results if not result.success)


def _describe(result: Any) -> str:
    """From the result's own configuration, because results do not come in the suite's order."""
    config = result.expectation_config
    columns = config.kwargs.get("column") or ", ".join(config.kwargs.get("column_list", ()))
    found = result.result.get("unexpected_count", result.result.get("observed_value"))
    return f"{config.type}({columns}): {found} rows"


def store_unmet(db: Database, hour: datetime, unmet: dict[str, list[str]]) -> None:
    db.execute(
        """merge into hours using (select $hour as partition_hour, map($tables, $faults::varchar[][]) as unmet)
           using (partition_hour)
           when matched then update set unmet_expectations = unmet
           when not matched then insert (partition_hour, revision, unmet_expectations) values ($hour, 0, unmet)""",
        {"hour": hour, "tables": list(unmet), "faults": list(unmet.values())},
    )
