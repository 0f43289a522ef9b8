"""Brings the problems up to date, from all hours in the window."""

from datetime import datetime
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Database

from .. import hours
from ..judging.history import judge_history
from ..settings import Settings
from ..units import counted
from ..warehouse.connection import transaction
from ..warehouse.rows import Row, fetch, fetch_value, forget_milestones, insert, milestone, reach_milestone, sql_beside
from .identity import identify_runs, owner_of_table, unify_owner_spellings
from .memory_advice import size_over_recent_runs
from .mutes import mute_reason

if TYPE_CHECKING:
    from ..deployment import Deployment

WONT_DO = "its ticket was closed as won't do"


def newest_run_end(db: Database) -> datetime:
    """Problems are reckoned up to the newest run, so that old logs give the answers that they gave then."""
    now = hours.now()
    return fetch_value(db, "select max(ended_at) from applications where ended_at <= ?", [now]) or now


def window_start(settings: Settings, as_of: datetime) -> datetime:
    return hours.hour_of(as_of - settings.problems.window)


def refresh_problems(deployment: "Deployment") -> dict[str, str]:
    """Returns the rules that broke, with their errors."""
    settings = deployment.settings
    with deployment.warehouse.connect() as db:
        started_at = hours.now()
        history_step = f"history judged with {deployment.rule_book.digest}"
        if identify_runs(db, settings) or not milestone(db, history_step):
            forget_milestones(db, "history judged with ")
        unify_owner_spellings(db)
        changed = "select min(partition_hour) from hours where greatest(judged_at, stored_at) >= ?"
        since = fetch_value(db, changed, [milestone(db, history_step) or datetime.min])
        broken = judge_history(db, deployment, since) if since else {}
        problems = _follow_problems(db, deployment)
        with transaction(db):
            db.execute("delete from problems")
            insert(db, "problems", problems)
            link_tickets(db)
            reach_milestone(db, history_step, started_at)
            reach_milestone(db, "problems", started_at)
    return broken


def _follow_problems(db: Database, deployment: "Deployment") -> list[Row]:
    settings, as_of = deployment.settings, newest_run_end(db)
    for name, value in {
        "as_of": as_of,
        "first_hour": window_start(settings, as_of),
        "clean_runs": settings.problems.clean_runs_to_fix,
    }.items():
        db.execute(f"set variable {name} = ?", [value])
    db.execute(sql_beside(__file__, "attributed"))
    db.execute(sql_beside(__file__, "claim_ids"))
    db.execute(sql_beside(__file__, "life_cycle"))
    problems = fetch(db, sql_beside(__file__, "problems"))
    for problem in problems:
        if problem.is_table:
            _hand_to_writer(problem, settings)
    problems += fetch(db, sql_beside(__file__, "outlived"))
    for problem in problems:
        problem.mute_reason = mute_reason(settings, problem.job, problem.rule, problem.subject)
    size_over_recent_runs(db, deployment, problems, as_of)
    for problem in problems:
        problem.weekly_wasted_cost = settings.prices.cost(problem.weekly_equivalent_core_seconds)
    return problems


def _hand_to_writer(problem: Row, settings: Settings) -> None:
    problem.owner = problem.owner or owner_of_table([problem.subject, problem.table_path], settings)
    if readers := problem.reader_jobs:
        named = ", ".join(readers[:3]) + (", ..." if len(readers) > 3 else "")
        problem.message += f" The cost falls on {counted(len(readers), 'job')}: {named}."
    if problem.writer_name is None:
        problem.message += " No Spark run that was collected wrote these files."
    else:
        writer = problem.writer_name if problem.job.startswith("table:") else problem.job
        problem.message += f" The files are written by {writer}."


def link_tickets(db: Database) -> None:
    db.execute(
        """update problems set
               ticket = issue_key, ticket_url = tickets.url,
               mute_reason = coalesce(nullif(mute_reason, $reason), if(state = 'wont_do', $reason, null))
           from tickets where tickets.problem_id = problems.problem_id""",
        {"reason": WONT_DO},
    )
