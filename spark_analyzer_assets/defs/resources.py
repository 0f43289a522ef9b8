"""The resources: the DuckDB warehouse, and the deployment that opens it."""

from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from ..deployment import Deployment
from ..warehouse.schema import CONNECTION_CONFIG

CurrentDeployment = dg.ResourceParam[Deployment]


def build_resources(loaded: Deployment, *, reuse: bool) -> dict[str, Any]:
    """Each run and tick reads the settings anew, unless `reuse` keeps one deployment and its listings."""
    if not loaded.settings_fault:
        loaded.keep_as_last_good()
    duckdb = DuckDBResource(database=str(loaded.home.warehouse_file), connection_config=dict(CONNECTION_CONFIG))

    @dg.resource(required_resource_keys={"duckdb"}, description="The home folder's settings, sources and warehouse.")
    def deployment(context: dg.InitResourceContext) -> Deployment:
        current = loaded if reuse else Deployment.unattended(loaded.home, loaded.flags)
        current.warehouse.open_through(context.resources.duckdb.get_connection)
        return current

    return {"duckdb": duckdb, "deployment": deployment}
