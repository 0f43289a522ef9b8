"""Opens, updates and closes tickets so that they follow their problems, and never opens one twice."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from filelock import FileLock

from ... import hours
from ...errors import AnalyzerError
from ...problems.refresh import link_tickets
from ...problems.status import is_open
from ...warehouse.connection import transaction
from ...warehouse.rows import Row, fetch, insert
from ..digest import local_day
from ..wording import headline, worsening
from .client import Issue, JiraClient, JiraOutcomeUnknown, JiraRefused, JiraUnavailable
from .content import comment_message, create_fields, problem_label, ticket_message
from .workflow import choose_transition, is_wont_do

if TYPE_CHECKING:
    from ...deployment import Deployment

_REOPENED_ONCE = "not done"
_RECREATED_ONCE = "recreated"
_WORSE = "worse"


@dataclass(frozen=True)
class Action:
    verb: str
    problem: str
    ticket: str | None = None


@dataclass
class Outcome:
    actions: list[Action] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def sync_tickets(deployment: "Deployment", *, apply: bool) -> Outcome:
    """Without `apply` it only reads, from Jira and from the warehouse."""
    if deployment.settings.jira is None:
        raise AnalyzerError("Jira is off; add a [jira] table to the settings")
    with FileLock(deployment.home.path / "tickets.lock"):
        try:
            client = JiraClient(deployment.settings.jira)
        except AnalyzerError as error:
            return Outcome(errors=[str(error)])
        return _Sync(deployment, client, apply).run()


def _marker(problem: Row, news: str) -> str:
    return f"sa{hashlib.sha1(f'{problem.problem_id} {news}'.encode()).hexdigest()[:12]}"


def _ending_news(problem: Row) -> str:
    """The same however it ended, so that a problem which has been closed is not closed again under the other status."""
    return f"fixed after {problem.last_seen_at}"


def _worse_news(problem: Row) -> list[str]:
    """The spell and the level. It is news only if both are, or a waste that wavers would be told of daily."""
    return [f"{_WORSE} since {problem.status_since}", worsening(problem)] if problem.status == "worse" else []


class _Sync:
    def __init__(self, deployment: "Deployment", client: JiraClient, apply: bool) -> None:
        self._warehouse = deployment.warehouse
        self._settings = deployment.settings
        self._jira = client.settings
        self._apply = apply
        self._client = client
        self._outcome = Outcome()
        with self._warehouse.connect() as db:
            self._problems = fetch(db, "from problems order by weekly_equivalent_core_seconds desc, problem_id")
            self._tickets = {ticket.problem_id: ticket for ticket in fetch(db, "from tickets")}
        today = local_day(self._settings, hours.now())
        self._opened_today = Counter(
            (ticket.owner or "").lower()
            for ticket in self._tickets.values()
            if local_day(self._settings, ticket.attempted_at) == today
        )

    def run(self) -> Outcome:
        try:
            self._client.myself()
            for problem in self._problems:
                try:
                    self._follow(problem)
                except JiraUnavailable:
                    raise
                except AnalyzerError as error:
                    self._outcome.errors.append(f"{headline(problem)}: {error}")
        except JiraUnavailable as error:
            self._outcome.errors.append(str(error))
        return self._outcome

    def _deserves_ticket(self, problem: Row) -> bool:
        return bool(
            problem.owner
            and problem.job
            and is_open(problem)
            and not (problem.mute_reason or problem.is_interactive)
            and problem.run_count >= self._jira.min_runs
            and problem.weekly_equivalent_core_seconds > self._jira.min_weekly_core_hours * 3600
            and self._opened_today[problem.owner.lower()] < self._jira.max_per_owner_per_day
        )

    def _follow(self, problem: Row) -> None:
        ticket = self._tickets.get(problem.problem_id)
        if ticket is None and not self._deserves_ticket(problem):
            return
        if issue := self._find_by_id(problem, ticket) or self._find_by_label(problem):
            ticket = ticket or self._new_record(problem, told=[])
            self._update(problem, ticket, issue)
        elif ticket is None:
            self._create(problem, told=[])
        else:
            self._handle_missing(problem, ticket)

    def _find_by_id(self, problem: Row, ticket: Row | None) -> Issue | None:
        if not (ticket and ticket.issue_id and (issue := self._client.issue(ticket.issue_id))):
            return None
        # On another site, as after a migration, the same id is somebody else's issue.
        is_same_site = ticket.url and ticket.url == self._client.browse_url(ticket.issue_key)
        return issue if is_same_site or problem_label(self._jira, problem.problem_id) in issue.labels else None

    def _find_by_label(self, problem: Row) -> Issue | None:
        found = self._client.search(f'labels = "{problem_label(self._jira, problem.problem_id)}" order by created asc')
        # The search index can still list an issue that is deleted.
        issue = next(filter(None, map(self._client.issue, found)), None)
        if issue is None:
            self._client.myself()  # An empty answer counts only if the login still held.
        return issue

    def _handle_missing(self, problem: Row, ticket: Row) -> None:
        if ticket.issue_key:
            # Deleting the replacement too is as clear an answer as won't do, unless its problem was fixed.
            is_declined = ticket.state == "wont_do" or (_RECREATED_ONCE in ticket.told and ticket.state != "fixed")
            self._note("note as deleted", problem, ticket.issue_key)
            ticket.issue_key = ticket.url = None
            self._save(ticket, "wont_do" if is_declined else "deleted")
        # A create may have worked though its answer was lost, and search takes time to show it.
        elif (
            ticket.state != "wont_do"
            and hours.now() > ticket.state_since + self._jira.search_lag
            and self._deserves_ticket(problem)
        ):
            self._create(problem, told=[_RECREATED_ONCE] if ticket.state == "deleted" else ticket.told)

    def _new_record(self, problem: Row, told: list[str]) -> Row:
        now = hours.now()
        return Row(
            problem_id=problem.problem_id,
            state="creating",
            owner=problem.owner,
            attempted_at=now,
            state_since=now,
            issue_id=None,
            issue_key=None,
            url=None,
            told=[*told, *_worse_news(problem)],
        )

    def _create(self, problem: Row, told: list[str]) -> None:
        fields = create_fields(self._settings, self._jira, problem)
        self._opened_today[problem.owner.lower()] += 1
        if not self._apply:
            self._note("open", problem, None)
            return
        # The intent is on disk before the call, so that a crash leads to a search and not to a second create.
        ticket = self._new_record(problem, told)
        self._save(ticket, "creating")
        try:
            issue = self._client.create(ticket_message(problem, self._settings), fields)
        except JiraOutcomeUnknown as error:
            raise JiraOutcomeUnknown(f"{error}; the next run looks for the ticket before it tries again") from None
        except (JiraRefused, JiraUnavailable):
            self._opened_today[problem.owner.lower()] -= 1
            self._restore(problem.problem_id)
            raise
        self._link(ticket, issue)
        self._save(ticket, "open")
        self._note("open", problem, issue.key)

    def _update(self, problem: Row, ticket: Row, issue: Issue) -> None:
        if (ticket.issue_id, ticket.url) != (issue.id, self._client.browse_url(issue.key)):
            # Saved at once, so that it is kept even if a comment or a transition then fails.
            self._link(ticket, issue)
            self._save(ticket, "open" if ticket.state in ("creating", "deleted") else ticket.state)
            self._note("link", problem, issue.key)
        before = (ticket.state, ticket.told)
        state = (
            self._follow_closed(problem, ticket, issue) if issue.is_done else self._follow_open(problem, ticket, issue)
        )
        if (state, ticket.told) != before:
            self._save(ticket, state)

    def _follow_open(self, problem: Row, ticket: Row, issue: Issue) -> str:
        # Our one reopening may have worked though its answer was lost.
        is_unsure = ticket.state == "done" and _REOPENED_ONCE not in ticket.told
        if is_unsure and self._client.has_comment(issue, _marker(problem, _REOPENED_ONCE)):
            ticket.told = [*ticket.told, _REOPENED_ONCE]
        if not is_open(problem):
            # If that was told already, a person has reopened it since, and it stays open.
            if self._tell(problem, ticket, issue, problem.status, _ending_news(problem), move="close"):
                return "fixed"
        elif problem.status == "worse" and not problem.mute_reason:
            spell, level = _worse_news(problem)
            if level not in ticket.told:
                self._tell(problem, ticket, issue, "worse", spell)
                ticket.told = [*ticket.told, level]
        return "open"

    def _follow_closed(self, problem: Row, ticket: Row, issue: Issue) -> str:
        if is_wont_do(self._jira, issue.resolution, issue.status):
            if ticket.state != "wont_do":
                self._note("mute, as won't do", problem, issue.key)
            return "wont_do"
        if not is_open(problem):
            self._tell(problem, ticket, issue, problem.status, _ending_news(problem))
            return "fixed"
        state = "fixed" if ticket.state == "fixed" else "done"
        closed_at = issue.resolved_at or (ticket.state_since if ticket.state == state else hours.now())
        if problem.mute_reason:
            return state
        if state == "fixed":
            # After a relapse, worsening is news again.
            ticket.told = [news for news in ticket.told if not news.startswith(_WORSE)]
            reopened = self._tell(
                problem, ticket, issue, "relapsed", f"relapsed {problem.episode_started_at}", "reopen"
            )
            return "open" if reopened else "done"
        if ticket.state != state:
            self._save(ticket, state)  # Before any reopening, so that the next run knows to check for one.
        # A run that was under way when the ticket was closed could not have had the fix.
        goes_on = problem.last_run_started_at > closed_at and problem.clean_run_count == 0
        return "open" if goes_on and self._tell(problem, ticket, issue, "not done", _REOPENED_ONCE, "reopen") else state

    def _tell(self, problem: Row, ticket: Row, issue: Issue, reason: str, news: str, move: str | None = None) -> bool:
        """Comments, and closes or reopens, unless this news has been told. Safe to repeat after a crash."""
        if news in ticket.told:
            return False
        if self._apply:
            marker = _marker(problem, news)
            offered = self._client.transitions(issue.id) if move else []
            transition = choose_transition(self._jira, offered, closing=move == "close") if move else None
            if not self._client.has_comment(issue, marker):
                self._client.comment(issue, comment_message(reason, problem, self._settings.prices, marker))
            if transition:
                self._client.transition(issue, *transition)
        ticket.told = [*ticket.told, news]
        self._note(f"{move or 'comment'} ({reason})", problem, issue.key)
        return True

    def _link(self, ticket: Row, issue: Issue) -> None:
        ticket.issue_id, ticket.issue_key, ticket.url = issue.id, issue.key, self._client.browse_url(issue.key)

    def _note(self, verb: str, problem: Row, key: str | None) -> None:
        self._outcome.actions.append(Action(verb, headline(problem), key))

    def _save(self, ticket: Row, state: str) -> None:
        if state != ticket.state:
            ticket.state, ticket.state_since = state, hours.now()
        self._write(ticket.problem_id, [ticket])

    def _restore(self, problem_id: str) -> None:
        self._write(problem_id, [self._tickets[problem_id]] if problem_id in self._tickets else [])

    def _write(self, problem_id: str, rows: list[Row]) -> None:
        if self._apply:
            with self._warehouse.connect() as db, transaction(db):
                db.execute("delete from tickets where problem_id = ?", [problem_id])
                insert(db, "tickets", rows)
                link_tickets(db)
