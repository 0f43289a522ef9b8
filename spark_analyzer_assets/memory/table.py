"""Builds the `memory` metric table: the measurements from SQL, beside the arithmetic of the settings."""

from contextlib import suppress
from typing import Any

from duckdb import DuckDBPyConnection as Database

from ..units import MIB
from ..warehouse.rows import Row, column_types, fetch, sql_beside, stage_rows
from .budget import budget_of, real_heap
from .catalogue import Catalogue
from .databricks import NodeTooSmall, estimate_reason, worker_memory

_BUDGET_PARTS = ("heap", "reserved", "pool", "storage", "user", "overhead", "off_heap", "python", "container")
_NODE_TYPE_KEYS = {
    "executor": ("spark.databricks.workerNodeTypeId", "spark.databricks.clusterUsageTags.clusterNodeType"),
    "driver": ("spark.databricks.driverNodeTypeId", "spark.databricks.clusterUsageTags.driverNodeType"),
}


def stage_memory_rows(db: Database, catalogue: Catalogue) -> None:
    """Makes the temporary table `memory_rows`."""
    added_later = ("source", "app_id", "attempt_id", "partition_hour")
    types = {name: kind for name, kind in column_types(db, "memory").items() if name not in added_later}
    rows = []
    for measured in fetch(db, sql_beside(__file__, "measured")):
        row = {name: value for name, value in vars(measured).items() if name in types}
        heap = real_heap(measured.settings, measured.role, measured.block_manager_bytes, measured.cores)
        if budget := budget_of(measured.settings, measured.role, measured.platform, heap):
            row |= {f"{part}_bytes": getattr(budget, f"{part}_bytes") for part in _BUDGET_PARTS}
        rows.append(row | _node_columns(measured, catalogue))
    stage_rows(db, "memory_rows", types, rows)


def _node_columns(measured: Row, catalogue: Catalogue) -> dict[str, Any]:
    name = next(filter(None, map(measured.settings.get, _NODE_TYPE_KEYS[measured.role])), None)
    columns: dict[str, Any] = {"node_type": name}
    if node := catalogue.find(name):
        columns["node_bytes"] = node.memory_mib * MIB
        # A driver's node is divided differently, and how is not documented.
        if measured.role == "executor":
            with suppress(NodeTooSmall):
                worker = worker_memory(node.memory_mib)
                for part in ("kernel", "services", "container", "executor"):
                    columns[f"node_{part}_bytes"] = getattr(worker, f"{part}_mib") * MIB
                columns["node_is_estimate"] = estimate_reason(node.memory_mib, node.cloud) is not None
    return columns
