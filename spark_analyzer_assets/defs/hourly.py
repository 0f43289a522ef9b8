"""The hourly assets: raw snapshots, metric tables and findings, with their checks."""

from collections.abc import Iterator
from datetime import datetime

import dagster as dg
from pydantic import Field

from .. import hours
from ..collecting.coverage import has_left_out_everything
from ..collecting.ledger import mark_collected
from ..deployment import Deployment
from ..judging.judge import judge_hour
from ..metrics.derive import derive_hour
from ..metrics.expectations import SUITES, read_samples, store_unmet, unmet_expectations
from ..notify.message import one_line
from ..warehouse.rows import fetch_value
from ..warehouse.table_groups import FINDING_TABLES, METRIC_TABLES
from . import names
from .hour_results import HourResults, Result
from .metadata import asset_spec
from .names import RAW, CodeLocation
from .resources import CurrentDeployment
from .showing import mark_for_showing

Results = Iterator[Result]


class CollectConfig(dg.Config):
    refresh: bool = Field(False, description="Fetch the hour's runs again, even those stored or given up on.")


def _hour_of_run(context: dg.AssetExecutionContext, deployment: Deployment) -> datetime:
    """The UI's "Execute" for checks names no hour. It gets the newest that has applications."""
    if context.has_partition_key:
        return hours.hour_of_partition(context.partition_key)
    with deployment.warehouse.connect() as db:
        return fetch_value(db, "select max(partition_hour) from applications") or hours.hour_of(hours.now())


def _selected(context: dg.AssetExecutionContext, hour: datetime, results: list[Result]) -> Results:
    for result in results:
        if isinstance(result, dg.MaterializeResult):
            if result.asset_key in context.selected_asset_keys:
                yield result
        elif any(
            (k.asset_key, k.name) == (result.asset_key, result.check_name) for k in context.selected_asset_check_keys
        ):
            named = f"For the newest hour, from {hour:%F %R} UTC. {result.description}"
            yield result if context.has_partition_key else result._replace(description=named)


def raw_asset(location: CodeLocation, partitions: dg.PartitionsDefinition) -> dg.AssetsDefinition:
    check = dg.AssetCheckSpec(
        "sources_readable",
        asset=location.key(RAW),
        partitions_def=partitions,
        description="Every source answered, and gave most of its Spark applications.",
    )

    @dg.multi_asset(
        name=location.prefixed("collect"),
        specs=[asset_spec(location, RAW, "collect", partitions_def=partitions)],
        check_specs=[check],
    )
    def collect(context: dg.AssetExecutionContext, config: CollectConfig, deployment: CurrentDeployment) -> Results:
        hour, started_at = _hour_of_run(context, deployment), hours.now()
        if not deployment.sources:
            raise dg.Failure("No source is set. Add one to the settings, or give one to `spark-analyzer serve`.")
        spaced = names.SENSOR_TAG in context.run.tags
        results = [
            collector.collect(hour, hour + hours.HOUR, refresh=config.refresh, spaced=spaced)
            for collector in deployment.collectors
        ]
        for line in (line for result in results for line in result.warnings + result.failures):
            context.log.warning(one_line(line))
        outages = [f"{result.source}: {result.outage}" for result in results if result.outage]
        if len(outages) == len(results):
            with deployment.warehouse.connect() as db:
                db.execute("update hours set source_faults = ? where partition_hour = ?", [outages, hour])
            raise dg.Failure(f"No source could be read. {'; '.join(outages)}")
        if outages:
            context.instance.add_run_tags(context.run.run_id, {names.INCOMPLETE_TAG: "true"})
        outages += [f"{r.source}: most runs failed, such as {r.failures[0]}" for r in results if r.is_mostly_failing]
        with deployment.warehouse.connect() as db:
            # A failed check rather than a failed step, so that the other sources' runs are still judged.
            mark_collected(db, hour, started_at, outages)
            fetched = {"fetched now": sum(result.stored for result in results)}
            shown = HourResults(db, deployment, location, hour).of_collecting(**fetched)
        yield from _selected(context, hour, shown)

    return collect


def metric_assets(location: CodeLocation, partitions: dg.PartitionsDefinition) -> dg.AssetsDefinition:
    specs = [
        asset_spec(location, t, "metrics", [RAW], partitions_def=partitions, skippable=True) for t in METRIC_TABLES
    ]
    checks = [
        dg.AssetCheckSpec(
            "expectations",
            asset=location.key(table),
            blocking=True,
            partitions_def=partitions,
            description="Great Expectations: keys are unique, required columns are filled and amounts are in range.",
        )
        for table in SUITES
    ]

    @dg.multi_asset(name=location.prefixed("derive"), specs=specs, check_specs=checks, can_subset=True)
    def derive(context: dg.AssetExecutionContext, deployment: CurrentDeployment) -> Results:
        """The tables read each other, so selecting one derives all."""
        hour = _hour_of_run(context, deployment)
        if context.selected_asset_keys:
            derive_hour(deployment.warehouse, hour, deployment.catalogue)
        with deployment.warehouse.connect() as db:
            samples = read_samples(db, hour)
        unmet = {sample.table: unmet_expectations(sample) for sample in samples}
        with deployment.warehouse.connect() as db:
            store_unmet(db, hour, unmet)
            shown = HourResults(db, deployment, location, hour).of_deriving()
        yield from _selected(context, hour, shown)

    return derive


def finding_assets(
    location: CodeLocation, partitions: dg.PartitionsDefinition, rules: dict[str, str]
) -> dg.AssetsDefinition:
    """`rules` are the hourly rules' names, with what each detects."""
    specs = [
        asset_spec(location, table, "findings", METRIC_TABLES, partitions_def=partitions, skippable=True)
        for table in FINDING_TABLES
    ]
    described = [("findings", *rule) for rule in rules.items()] + [
        ("rule_results", "rules_work", "Every rule loaded and ran.")
    ]
    checks = [
        dg.AssetCheckSpec(name, asset=location.key(asset), partitions_def=partitions, description=text)
        for asset, name, text in described
    ]

    @dg.multi_asset(name=location.prefixed("judge"), specs=specs, check_specs=checks, can_subset=True)
    def judge(context: dg.AssetExecutionContext, deployment: CurrentDeployment) -> Results:
        hour = _hour_of_run(context, deployment)
        judge_hour(deployment, hour)
        with deployment.warehouse.connect() as db:
            shown = HourResults(db, deployment, location, hour).of_judging(list(rules))
            if has_left_out_everything(db):
                # Its checks warn for now, and are shown again once something has been analysed.
                mark_for_showing(db, [hour])
        yield from _selected(context, hour, shown)

    return judge
