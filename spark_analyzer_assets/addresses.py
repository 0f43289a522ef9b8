"""Where each page is, below the pages' root."""

from urllib.parse import quote, urlencode

UNOWNED = "(unowned)"


def _named(kind: str, name: str) -> str:
    # A browser would take these for steps in the path.
    return f"{kind}/?{urlencode({'name': name})}" if name in ("", ".", "..") else f"{kind}/{quote(name, safe='')}"


def with_query(address: str, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value is not None})
    return f"{address}{'&' if '?' in address else '?'}{given}" if given else address


def team(owner: str | None) -> str:
    return _named("teams", owner or UNOWNED)


def job(name: str) -> str:
    """A table that no known job writes stands in for a job."""
    return table(name.removeprefix("table:")) if name.startswith("table:") else _named("jobs", name)


def run(app_id: str) -> str:
    return _named("runs", app_id)


def problem(problem_id: str) -> str:
    return _named("problems", problem_id)


def table(name: str) -> str:
    return _named("tables", name)


def comparison(before: str, after: str) -> str:
    return with_query("compare", before=before, after=after)
