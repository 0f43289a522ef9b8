"""What a rule is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import Field

from ..settings.fields import Section
from ..sources.snapshot import Part
from ..warehouse.rows import Row
from .run import Run


class Limits(Section):
    """A rule's limits. Its SQL reads them from the table `limits`, in bytes, seconds and shares of 1."""

    enabled: bool = True


def limit(default: object, description: str) -> Any:
    return Field(default, description=description)


class Wording(NamedTuple):
    message: str
    advice: str


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    detects: str
    why: str
    # The formula behind wasted_core_seconds, in words.
    waste: str
    unit: str
    limits: type[Limits]
    # One row per hit: run_id, subject, value, threshold and wasted_core_seconds. Optional: subject_key,
    # stage_id, execution_id, wasted_gib_hours, stands_alone, which keeps it from being a symptom, and
    # other_subject_keys, the other places that the hit may stand for, which this run then does not prove fixed.
    sql: str
    # Gets a hit and its run. None withdraws the hit.
    explain: Callable[[Row, Run], Wording | None]
    # The parts of a snapshot without which the rule cannot call a run clean.
    needs: tuple[Part, ...] = ()
    # Whether it fires on what a run did not do. Then a run that lacks one of those parts is never a hit.
    fires_on_absence: bool = False
    # Rows of run_id and reason, for other runs that it cannot call clean.
    blind_spots: str | None = None
    # Rules whose finding on the same stage is this one's cause.
    stage_causes: tuple[str, ...] = ()
    # Rules whose findings anywhere in the run already count part of this one's waste.
    run_causes: tuple[str, ...] = ()
    # Whether it compares a run with earlier ones, and so runs over all hours instead of in each.
    reads_history: bool = False
