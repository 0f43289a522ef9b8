"""Fills a rule's picture with a problem's evidence."""

import json
import math
from typing import Any

from ..judging import Picture
from ..units import format_value
from ..warehouse.records import Problem


def evidence_chart(problem: Problem, picture: Picture | None) -> dict[str, Any]:
    figures = json.loads(problem.evidence) | {"value": problem.value, "threshold": problem.threshold}
    # A figure that Spark did not report is null, and the page's JSON has no infinity.
    figures = {key: value for key, value in figures.items() if isinstance(value, int | float) and math.isfinite(value)}
    against_limit = Picture("Against the limit", problem.unit, {"Limit": "threshold", "Measured": "value"})
    title, unit, bars = picture or against_limit
    if len(figures.keys() & bars.values()) < 2:
        title, unit, bars = against_limit
    scale, unit = (1000, "seconds") if unit == "ms" else (1, unit)
    values = {label: figures[key] / scale for label, key in bars.items() if key in figures}
    shown = {label: value for label, value in values.items() if value or len(values) <= 3}
    return {
        "title": title,
        "bars": [[label, value, format_value(value, unit)] for label, value in shown.items()],
    }
