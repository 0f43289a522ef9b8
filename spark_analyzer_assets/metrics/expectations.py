"""Checks with Great Expectations what warehouse/tables.py says must hold of the metric tables."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection as Database

from ..warehouse.batch import fill_batch, open_batch
from ..warehouse.tables import EXPECTATIONS
from .derive import UNDERIVABLE

if TYPE_CHECKING:
    import pandas

# Sums of fractions differ in their last digits with the order in which they were added.
_TOLERANCE = 1e-6
_IS_DERIVED = "it has a row for each snapshot"


@dataclass(frozen=True)
class Sample:
    """One table's keys, and by how much each row misses each agreement. It is checked without the lock."""

    table: str
    frame: "pandas.DataFrame"


def _sample_query(table: str) -> str:
    expectations = EXPECTATIONS[table]
    columns = ["partition_hour", *expectations.key]
    for agreement in expectations.agreements:
        excess = f"(({agreement.first}) - ({agreement.second})) / greatest({agreement.second}, 1)"
        columns.append(
            f'coalesce({f"abs({excess})" if agreement.is_exact else excess}, 1)::double as "{agreement.name}"'
        )
    query = f"select {', '.join(columns)} from {table} as this"
    if table != "applications":
        return query
    return f"""
        select *, 0 as "{_IS_DERIVED}" from ({query})
        union all by name
        select partition_hour, run_id, 1 as "{_IS_DERIVED}"
        from (from collected_runs where list_contains($hours, partition_hour))
        semi join (from raw_snapshots where list_contains($hours, partition_hour)) using (run_id)
        anti join warehouse.main.applications using (run_id)
        anti join (from collection_failures where tried_as = '{UNDERIVABLE}') using (source, origin)"""


def read_samples(db: Database, chosen: list[datetime]) -> list[Sample]:
    with open_batch(db) as batch:
        fill_batch(batch, chosen, tuple(EXPECTATIONS))
        queries = {table: _sample_query(table) for table in EXPECTATIONS}
        return [
            Sample(table, batch.execute(query, {"hours": chosen} if "$hours" in query else None).df())
            for table, query in queries.items()
        ]


def unmet_expectations(samples: list[Sample]) -> dict[datetime, dict[str, list[str]]]:
    """By hour and table. All hours are checked at once, and one by one only where that fails."""
    unmet: dict[datetime, dict[str, list[str]]] = {}
    for sample in samples:
        # Passing over an empty one spares an empty hour the seconds that the import takes.
        if not sample.frame.empty and _validate(sample.table, sample.frame):
            for hour, frame in sample.frame.groupby("partition_hour"):
                if faults := _validate(sample.table, frame):
                    unmet.setdefault(datetime.fromisoformat(str(hour)), {})[sample.table] = faults
    return unmet


@cache
def _batch_definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types.base import DataContextConfig, InMemoryStoreBackendDefaults

    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        progress_bars={"globally": False},  # type: ignore[arg-type]
    )
    source = gx.get_context(project_config=config, mode="ephemeral").data_sources.add_pandas("warehouse")
    return source.add_dataframe_asset("metrics").add_batch_definition_whole_dataframe("hours")


def _validate(table: str, frame: "pandas.DataFrame") -> list[str]:
    import great_expectations as gx
    import great_expectations.expectations as expect

    key, definition = EXPECTATIONS[table].key, _batch_definition()
    agreements = [column for column in frame.columns if column not in ("partition_hour", *key)]
    expectations = [
        expect.ExpectCompoundColumnsToBeUnique(column_list=["partition_hour", *key]),
        *(expect.ExpectColumnValuesToNotBeNull(column=column) for column in key),
        *(expect.ExpectColumnValuesToBeBetween(column=column, max_value=_TOLERANCE) for column in agreements),
    ]
    batch = definition.get_batch({"dataframe": frame})
    results = batch.validate(gx.ExpectationSuite(name=table, expectations=expectations)).results
    return sorted(_describe(result, key) for result in results if not result.success)


def _describe(result: Any, key: tuple[str, ...]) -> str:
    """From the result's own configuration, because results do not come in the suite's order."""
    column = result.expectation_config.kwargs.get("column")
    expected = f"({', '.join(key)}) is unique" if column is None else f"{column} is filled" if column in key else column
    return f"expected that {expected}, which {result.result.get('unexpected_count', 'some')} rows break"
