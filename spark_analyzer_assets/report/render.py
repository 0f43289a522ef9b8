"""Gathers the report's data, and puts it into one file with its styles, its script and Plotly."""

import json
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from .. import hours
from ..collecting.coverage import coverage
from ..home import replace_file
from ..notify.message import one_line
from ..notify.wording import NO_LONGER_OVER_THE_LIMIT, job_label, measured_saving
from ..problems.refresh import newest_run_end
from ..problems.status import FIXED, WITHIN_LIMIT, is_open
from ..units import counted
from ..warehouse.rows import Row, fetch, fetch_value
from .evidence import evidence_chart

if TYPE_CHECKING:
    from ..deployment import Deployment

_HERE = Path(__file__).parent


def write_report(deployment: "Deployment", file: Path | None = None) -> Path:
    from plotly.offline import get_plotlyjs

    file = (file or deployment.home.report_file).absolute()
    parts = {name: (_HERE / f"report.{name}").read_text(encoding="utf-8") for name in ("html", "css", "js")}
    page = jinja2.Template(parts["html"], autoescape=True)
    data = _report_data(deployment)
    # With every "<" escaped, no name can close the script element that holds the data.
    embedded = json.dumps(data, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c")
    inlined = {"data": embedded, "css": parts["css"], "js": parts["js"], "plotly": get_plotlyjs()}
    replace_file(file, page.render(**data, **inlined, counted=counted))
    return file


def _report_data(deployment: "Deployment") -> dict[str, Any]:
    settings = deployment.settings
    with deployment.warehouse.connect() as db:
        as_of = newest_run_end(db)
        problems = fetch(db, "from problems order by weekly_equivalent_core_seconds desc, problem_id")
        week_start = hours.hour_of(as_of - timedelta(days=7)) + hours.HOUR
        seen = coverage(db, week_start)
        jobs = fetch_value(db, "select count(distinct job) from applications where partition_hour >= ?", [week_start])
    first_day = min((problem.first_seen_at for problem in problems), default=as_of).date()
    rules = deployment.rule_book.rules
    return {
        "title": settings.report.title,
        "madeAt": _minute(hours.now()),
        "asOf": _minute(as_of),
        "firstDay": str(first_day),
        "dayCount": (as_of.date() - first_day).days + 1,
        "week": {"runs": seen.analysed, "partial": seen.partial, "failed": seen.failed, "jobs": jobs},
        "price": settings.prices.core_hour,
        "currency": settings.prices.currency,
        "gibPerCore": round(settings.prices.gib_per_core, 1),
        "why": {name: rules[name].why for name in {problem.rule for problem in problems} if name in rules},
        "problems": [_problem_data(problem, first_day) for problem in problems],
    }


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"


def _problem_data(problem: Row, first_day: date) -> dict[str, Any]:
    return {
        "id": problem.problem_id,
        "job": one_line(job_label(problem)),
        "owner": one_line(problem.owner or "(unowned)"),
        "rule": problem.rule,
        "subject": one_line(problem.subject),
        "status": "muted" if problem.mute_reason and is_open(problem) else problem.status,
        "weekly": round(problem.weekly_equivalent_core_seconds / 3600, 4),
        "runs": problem.run_count,
        "firstSeen": _minute(problem.first_seen_at),
        "lastSeen": _minute(problem.last_seen_at),
        "message": one_line(problem.message, 5000),
        "advice": one_line(problem.advice, 5000),
        "saving": measured_saving(problem) if problem.status == FIXED else None,
        "ending": NO_LONGER_OVER_THE_LIMIT if problem.status == WITHIN_LIMIT else None,
        "muteReason": problem.mute_reason,
        "ticket": problem.ticket and [problem.ticket, problem.ticket_url],
        "recent": [[one_line(run["app_id"]), run["url"]] for run in problem.recent_runs],
        "daily": [
            [(entry["day"] - first_day).days, round(entry["equivalent_core_seconds"] / 3600, 4)]
            for entry in problem.daily_waste
        ],
        "evidence": evidence_chart(problem),
    }
