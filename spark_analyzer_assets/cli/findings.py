"""Prints findings, for `run` and `explain`."""

from collections import defaultdict
from collections.abc import Sequence

from ..judging.rule_book import RuleBook
from ..queries.amounts import waste_of
from ..queries.runs import RunReport
from ..warehouse.records import Finding
from .output import say
from .workloads import workload_label

_MOST_OF_A_KIND = 3


def symptoms_of(cause: Finding, findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.cause_key == cause.key]


def print_finding(finding: Finding, symptoms: list[Finding], book: RuleBook, run_label: str = "") -> None:
    waste = waste_of([finding]).text(book.settings.prices.currency)
    style = "bold red" if finding.severity == "critical" else "bold yellow"
    say()
    say(f"{finding.severity}: {book.title_of(finding.rule, finding.subject)}", style)
    if run_label:
        say(run_label, "dim", indent=2)
    say(f"{finding.message} Waste: about {waste}.", indent=2)
    say(f"Fix: {finding.advice}", "green", indent=2)
    for symptom in symptoms[:_MOST_OF_A_KIND]:
        say(f"It causes {symptom.rule}: {symptom.message}", "dim", indent=2)
    if len(symptoms) > _MOST_OF_A_KIND:
        say(f"It causes {len(symptoms) - _MOST_OF_A_KIND:,} more findings.", "dim", indent=2)
    if finding.url:
        say(finding.url, "blue", indent=2)


def print_findings_of_run(run: RunReport, book: RuleBook) -> None:
    """They come worst first. Each rule's worst few are printed, and the rest are summed up."""
    findings, workloads = run.findings, {workload.workload_id: workload for workload in run.workloads}
    by_rule: dict[str, list[Finding]] = defaultdict(list)
    for finding in (finding for finding in findings if finding.cause_rule is None):
        by_rule[finding.rule].append(finding)
        if len(by_rule[finding.rule]) <= _MOST_OF_A_KIND:
            label = f"In {workload_label(workloads[finding.key[0]])}" if len(workloads) > 1 else ""
            print_finding(finding, symptoms_of(finding, findings), book, label)
            if finding.key in run.muted:
                say("It is muted, so it fails no check and is in no message.", "dim", indent=2)
    for rule, of_rule in by_rule.items():
        if rest := of_rule[_MOST_OF_A_KIND:]:
            waste = waste_of(rest).text(book.settings.prices.currency)
            say()
            say(f"{rule}: {len(rest):,} more like those above, which together waste about {waste}.", "bold")
            say("--json lists them all.", indent=2)
