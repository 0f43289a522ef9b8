"""Gathers the report's data, and puts it into one file with its styles, its script and Plotly."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import jinja2

from .. import hours
from ..home import replace_file
from ..judging import Rule
from ..judging.rule_book import RuleBook
from ..notify.message import one_line
from ..notify.wording import NO_LONGER_OVER_THE_LIMIT, job_label, measured_saving, progress
from ..problems.refresh import newest_run_end
from ..queries.coverage import coverage
from ..queries.problems import daily_core_hours, ranked_problems
from ..units import counted
from ..warehouse.connection import Warehouse
from ..warehouse.records import FIXED, WITHIN_LIMIT, Problem
from ..warehouse.rows import fetch_value
from .evidence import evidence_chart

_HERE = Path(__file__).parent


def write_report(warehouse: Warehouse, book: RuleBook, file: Path) -> Path:
    from plotly.offline import get_plotlyjs

    file = file.absolute()
    parts = {name: (_HERE / f"report.{name}").read_text(encoding="utf-8") for name in ("html", "css", "js")}
    page = jinja2.Template(parts["html"], autoescape=True)
    data = _report_data(warehouse, book)
    # With every "<" escaped, no name can close the script element that holds the data.
    embedded = json.dumps(data, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c")
    inlined = {"data": embedded, "css": parts["css"], "js": parts["js"], "plotly": get_plotlyjs()}
    replace_file(file, page.render(**data, **inlined, counted=counted))
    return file


def _report_data(warehouse: Warehouse, book: RuleBook) -> dict[str, Any]:
    settings, rules = book.settings, book.rules
    with warehouse.connect() as db:
        as_of = newest_run_end(db)
        problems = ranked_problems(db)
        week_start = hours.hour_of(as_of - timedelta(days=7)) + hours.HOUR
        seen = coverage(db, week_start)
        jobs = fetch_value(db, "select count(distinct job) from applications where partition_hour >= ?", [week_start])
        first_day = min((problem.first_seen_at for problem in problems), default=as_of).date()
        daily = daily_core_hours(db, first_day)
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
        "problems": [
            _problem_data(problem, daily[problem.problem_id], rules.get(problem.rule)) for problem in problems
        ],
    }


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"


def _problem_data(problem: Problem, daily: list[list[float]], rule: Rule | None) -> dict[str, Any]:
    return {
        "id": problem.problem_id,
        "job": one_line(job_label(problem)),
        "owner": one_line(problem.owner or "(unowned)"),
        "rule": problem.rule,
        "subject": one_line(problem.subject),
        "status": "muted" if problem.mute_reason and problem.is_open else problem.status,
        "weekly": round(problem.weekly_equivalent_core_seconds / 3600, 4),
        "runs": problem.run_count,
        "firstSeen": _minute(problem.first_seen_at),
        "lastSeen": _minute(problem.last_seen_at),
        "message": one_line(problem.message, 5000),
        "advice": one_line(problem.advice, 5000),
        "saving": measured_saving(problem) if problem.status == FIXED else None,
        "progress": f"It {progress(problem)}. {measured_saving(problem)}" if problem.clean_runs_needed else None,
        "ending": NO_LONGER_OVER_THE_LIMIT if problem.status == WITHIN_LIMIT else None,
        "muteReason": problem.mute_reason,
        "ticket": problem.ticket and [problem.ticket, problem.ticket_url],
        "recent": [[one_line(run["app_id"]), run["url"]] for run in problem.recent_runs],
        "daily": daily,
        "evidence": evidence_chart(problem, rule.picture if rule else None),
    }
