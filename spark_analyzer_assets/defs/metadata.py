"""What assets and checks show in the Dagster UI. Names from Spark stay plain text."""

import re
from collections.abc import Sequence
from typing import Any

import dagster as dg

from .. import addresses
from ..notify.message import one_line
from ..queries.verdicts import Verdict
from ..settings import WebSettings
from ..units import format_amount, format_value
from ..warehouse import schema
from ..warehouse.published_schema import published_tables
from ..warehouse.records import AttributedFinding
from .descriptions import PURPOSES
from .names import CodeLocation

_MOST_ROWS = 20


def asset_spec(location: CodeLocation, name: str, group: str, deps: Sequence[str] = (), **options: Any) -> dg.AssetSpec:
    if table := published_tables().get(name) or schema.tables().get(name):
        columns = [dg.TableColumn(column.name, column.type, column.description) for column in table.columns]
        options |= {"metadata": {"dagster/column_schema": dg.TableSchema(columns), "dagster/table_name": name}}
        options |= {"kinds": {"duckdb"}}
    return dg.AssetSpec(
        location.key(name),
        description=PURPOSES[name],
        deps=map(location.key, deps),
        group_name=location.prefixed(group),
        **options,
    )


def _as_markdown(text: str) -> str:
    """A result's description is read as Markdown, in which a name could be a link or a picture."""
    return re.sub(r"[\\`*\[\]<>&~|]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", r"\\\g<0>", text)


def row_count(count: int, *, of_partition: bool = True) -> dict[str, Any]:
    return {"dagster/partition_row_count" if of_partition else "dagster/row_count": count}


def table_of(rows: Sequence[dict[str, object]]) -> dg.TableMetadataValue:
    shown = [{name: one_line(value or "") for name, value in row.items()} for row in rows[:_MOST_ROWS]]
    return dg.MetadataValue.table([dg.TableRecord(dict(row)) for row in shown])


def _page_of(finding: AttributedFinding, web: WebSettings) -> str | None:
    """A symptom is no problem of its own, so it is shown with its run."""
    return web.url_of(addresses.run(finding.app_id) if finding.cause_rule else addresses.problem(finding.problem_id))


def rule_result(asset: dg.AssetKey, verdict: Verdict, web: WebSettings, **more: Any) -> dg.AssetCheckResult:
    findings = verdict.findings
    metadata: dict[str, Any] = {"findings": len(findings), "runs that the rule could not see": verdict.unseen_runs}
    if findings:
        # Narrow, because a table wider than the window stretches the description with it.
        metadata["worst"] = table_of(
            [
                {
                    "application": f"{finding.app_name} ({finding.app_id})",
                    "subject": finding.subject,
                    "value": format_value(finding.value, finding.unit),
                    "limit": format_value(finding.threshold, finding.unit),
                    "waste": format_amount(finding.wasted_core_seconds, finding.wasted_gib_hours, None, ""),
                }
                | ({"page": page} if (page := _page_of(finding, web)) else {})
                for finding in findings[:_MOST_ROWS]
            ]
        )
        if page := _page_of(findings[0], web):
            metadata["the page of the worst"] = dg.MetadataValue.url(page)
        if findings[0].url:
            metadata["the worst in the Spark UI"] = dg.MetadataValue.url(findings[0].url)
    # Warnings are findings. Errors are kept for faults of the pipeline, which alert differently.
    return dg.AssetCheckResult(
        asset_key=asset,
        check_name=verdict.rule,
        passed=verdict.passed,
        severity=dg.AssetCheckSeverity.WARN,
        description=_as_markdown(one_line(verdict.description)),
        metadata=metadata | more,
    )


def health_result(asset: dg.AssetKey, check: str, faults: Sequence[str], when_healthy: str) -> dg.AssetCheckResult:
    text = one_line("; ".join(faults), 3000)
    return dg.AssetCheckResult(
        asset_key=asset,
        check_name=check,
        passed=not faults,
        description=_as_markdown(text or when_healthy),
        metadata={"faults": dg.MetadataValue.text(text)} if faults else {},
    )


def rules_work_result(asset: dg.AssetKey, broken: dict[str, str]) -> dg.AssetCheckResult:
    return health_result(asset, "rules_work", [f"{name}: {error}" for name, error in broken.items()], "Every rule ran.")
