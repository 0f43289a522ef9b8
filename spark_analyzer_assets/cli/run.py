"""`spark-analyzer run`: materializes the hours that need it, through Dagster."""

import os
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dagster as dg
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from .. import hours
from ..collecting.catch_up import changed_hours
from ..collecting.collect import Collector
from ..defs import names
from ..defs.alerting import alert_on
from ..defs.build import build_definitions
from ..defs.instance import EndedRun, ended_run, open_instance
from ..deployment import Deployment
from ..errors import AnalyzerError
from ..notify.alerts import is_recent, note_failed_hours
from ..sources.failures import SourceUnavailable
from ..sources.log_folder import LogFolder
from ..units import counted
from ..warehouse.rows import fetch_column
from .flags import time_flag
from .output import NO_SOURCE, errors, print_error, print_warning, say, say_lines
from .summary import print_summary


@dataclass(frozen=True)
class RunOptions:
    start: datetime | None = None
    end: datetime | None = None
    refresh: bool = False
    offline: bool = False
    notify: bool = False

    @classmethod
    def parse(cls, start: str | None, end: str | None, **switches: bool) -> "RunOptions":
        first, last = time_flag("--from", start), time_flag("--to", end)
        if first and last and first >= last:
            raise AnalyzerError("--from must be before --to")
        # Whole hours: one that the window touches is run.
        return cls(
            first and hours.hour_of(first),
            last and hours.hour_of(last - datetime.resolution) + hours.HOUR,
            **switches,
        )

    def covers(self, hour: datetime) -> bool:
        return (self.start or datetime.min) <= hour < (self.end or datetime.max) and hour <= hours.now()


def run_command(deployment: Deployment, options: RunOptions) -> int:
    faults = Pipeline(deployment, options).run()
    print_summary(deployment, options.start, options.end)
    for fault in faults:
        print_error(fault)
    return 1 if faults else 0


class Pipeline:
    def __init__(self, deployment: Deployment, options: RunOptions) -> None:
        if not (deployment.sources or options.offline):
            if not deployment.home.warehouse_file.exists():
                raise AnalyzerError(
                    "no source is set; give --history-server URL or --event-logs DIR, or try `spark-analyzer demo`"
                )
            print_warning(NO_SOURCE)
        self._deployment = deployment
        self._options = options
        self._collectors = [] if options.offline else deployment.collectors
        self._outages: dict[str, str] = {}
        self._ended: list[EndedRun] = []
        columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
        self._progress = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)

    def run(self) -> list[str]:
        """Returns what went wrong: sources that could not be read, and runs of the pipeline that failed."""
        with self._progress:
            to_collect = {hour for collector in self._collectors for hour in self._look_at(collector)}
            due = sorted(filter(self._options.covers, to_collect | self._stored_hours_due()))
            self._deployment.first_hour(reaching_back_to=due[0] if due else None)
            self._materialize(due)
        with self._deployment.warehouse.connect() as db:
            db.execute("update sources set left_out_runs = null, left_out_counted_at = null")
        if self._options.notify:
            self._notify(due)
        return self._faults()

    def _look_at(self, collector: Collector) -> set[datetime]:
        """The hours in which a server has runs to fetch. A folder is read now, since only that tells its hours."""
        options, name = self._options, collector.source.settings.name
        if isinstance(collector.source, LogFolder):
            bar = self._progress.add_task(f"Reading {name}", total=None)
            result = collector.collect(
                options.start,
                options.end,
                refresh=options.refresh,
                on_progress=lambda done, total: self._progress.update(bar, completed=done, total=total),
            )
            for warning in result.warnings:
                print_warning(warning)
            if result.outage:
                self._outages[name] = result.outage
            return set()
        try:
            backlog = collector.backlog(options.start, options.end, refresh=options.refresh)
        except SourceUnavailable as error:
            self._outages[name] = str(error)
            return set()
        return {wanted.hour for wanted, _ in backlog}

    def _stored_hours_due(self) -> set[datetime]:
        """An hour whose snapshots, rules and limits are as they were would come out the same."""
        with self._deployment.warehouse.connect() as db:
            outdated = fetch_column(
                db,
                """select partition_hour from hours semi join raw_snapshots using (partition_hour)
                   where ? or judged_with is distinct from ?""",
                [self._options.offline, self._deployment.rule_book.digest],
            )
            return changed_hours(db) | set(outdated)

    def _materialize(self, due: list[datetime]) -> None:
        definitions = build_definitions(self._deployment, reuse_deployment=True)
        collects = len(self._outages) < len(self._collectors)
        named = names.CodeLocation(self._deployment.settings.dagster.prefix).prefixed
        job = definitions.resolve_job_def(named(names.HOURLY_JOB if collects else names.REANALYSE_JOB))
        steps = {"ops": {named("collect"): {"config": {"refresh": self._options.refresh}}}} if collects else {}
        bar = self._progress.add_task("Analysing hours", total=len(due) + 1)
        with open_instance(self._deployment.home) as instance:
            for position, hour in enumerate(due, 1):
                if self._progress.disable:
                    errors.print(f"Analysing {hour:%Y-%m-%d %H:%M} UTC ({position} of {len(due)})")
                self._execute(instance, job, steps, hours.partition_key(hour))
                self._progress.advance(bar)
            self._progress.update(bar, description="Publishing")
            self._execute(instance, definitions.resolve_job_def(named(names.PUBLISH_JOB)), {}, None)

    def _execute(
        self, instance: dg.DagsterInstance, job: dg.JobDefinition, steps: dict[str, Any], key: str | None
    ) -> None:
        result = job.execute_in_process(
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}, **steps},
            instance=instance,
            partition_key=key,
            raise_on_error=False,
            tags={names.PROCESS_TAG: str(os.getpid())} | ({} if self._options.notify else {names.SILENT_TAG: "true"}),
        )
        ended = ended_run(instance, result.dagster_run)
        # Dagster turns Ctrl-C into a failed run, after which the next hour would start.
        if ended.was_interrupted:
            raise KeyboardInterrupt
        self._ended.append(ended)

    def _notify(self, due: list[datetime]) -> None:
        deployment = self._deployment
        with deployment.warehouse.connect() as db:
            # Also the hours that an earlier run judged without telling anyone.
            judged = fetch_column(db, "select distinct partition_hour from findings")
            note_failed_hours(db, deployment.settings, set(filter(self._options.covers, judged)))
        unread = [EndedRun(names.HOURLY_JOB, {}, f"{name}: {outage}") for name, outage in self._outages.items()]
        delivery = alert_on(deployment, self._ended + unread, say_lines, at_once=True)
        old = sum(not is_recent(deployment.settings, hour) for hour in due)
        say(
            f"Sent {counted(delivery.sent, 'message')}."
            + (f" Older than alerts.max_age: {counted(old, 'hour')}." if old else "")
        )
        for channel, trouble in delivery.troubles.items():
            print_warning(f"channel {channel}: {trouble}. It is tried again next time.")

    def _faults(self) -> list[str]:
        faults = [f"{name} could not be read: {outage}" for name, outage in self._outages.items()]
        warnings = []
        for run in self._ended:
            checks = {
                c.check_name: str(c.metadata["faults"].value) for c in run.failed_checks if "faults" in c.metadata
            }
            if unmet := checks.pop("expectations", run.error):
                faults.append(f"{f'{run.hour:%F %R} UTC' if run.hour else 'publishing'}: {unmet}")
            if (outage := checks.pop("sources_readable", None)) and not self._outages:
                faults.append(outage)
            warnings += [f"{name}: {detail}" for name, detail in checks.items()]
        for warning in dict.fromkeys(warnings):
            print_warning(warning)
        return list(dict.fromkeys(faults))
