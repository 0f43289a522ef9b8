"""What a problem's status means to those who read it."""

from ..warehouse.rows import Row

FIXED = "fixed"
# Its limit was changed, and the job is under the new one. Nothing was proven or saved.
WITHIN_LIMIT = "within_limit"


def is_open(problem: Row) -> bool:
    return problem.status not in (FIXED, WITHIN_LIMIT)
