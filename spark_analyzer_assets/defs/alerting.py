"""Turns the failed checks and failures of ended runs into messages."""

from collections.abc import Callable, Iterable

import dagster as dg

from .. import hours
from ..collecting.catch_up import judged_under_automation
from ..deployment import Deployment
from ..notify.alerts import Trouble, note_failed_hours, queue_problem_alerts, queue_trouble_alert
from ..notify.outbox import Delivery, deliver
from .fleet import HOURS_WITH_FINDINGS, SETTINGS_CHECK
from .instance import EndedRun
from .names import SILENT_TAG


def alert_on(
    deployment: Deployment, runs: Iterable[EndedRun], log: Callable[[str], None], *, at_once: bool = False
) -> Delivery:
    """Safe to repeat with the same runs: what has been announced is not announced again."""
    failed_hours, judged_silently, troubles = set(), set(), []
    if deployment.settings_fault:
        troubles.append(Trouble("The settings file cannot be used", deployment.settings_fault))
    for run in runs:
        if SILENT_TAG in run.tags:
            judged_silently |= {run.hour} if run.hour and run.failed_checks else set()
            continue
        faults = [check for check in run.failed_checks if check.severity == dg.AssetCheckSeverity.ERROR]
        for check in run.failed_checks:
            if check in faults and check.check_name == SETTINGS_CHECK:
                continue
            if check in faults:
                name = f"The check {check.check_name} of {check.asset_key.to_user_string()} failed"
                troubles.append(Trouble(name, str(check.metadata["faults"].value), run.hour))
            elif run.hour:
                failed_hours.add(run.hour)
            elif HOURS_WITH_FINDINGS in check.metadata:
                failed_hours.update(map(hours.hour_of_partition, check.metadata[HOURS_WITH_FINDINGS].value.split()))
        if run.error and not any(check.blocking for check in faults):
            troubles.append(Trouble("A run of the pipeline failed", run.error, run.hour))
    with deployment.warehouse.connect() as db:
        # `run` tells nobody. But an hour that it took from under the daemon is still the daemon's to tell of.
        failed_hours |= judged_silently & judged_under_automation(db)
        note_failed_hours(db, deployment.settings, failed_hours)
        queue_trouble_alert(db, deployment.settings, troubles)
        queue_problem_alerts(db, deployment.settings)
    return deliver(deployment, log, at_once=at_once)
