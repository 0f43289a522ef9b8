"""Another team's code location, with a job that is named like ours."""

import dagster as dg


@dg.asset
def revenue():
    raise dg.Failure("the other team's own trouble")


defs = dg.Definitions(assets=[revenue], jobs=[dg.define_asset_job("daily", [revenue])], executor=dg.in_process_executor)
