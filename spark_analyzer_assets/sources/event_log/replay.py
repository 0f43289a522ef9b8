"""Replays one attempt's events, line by line, into a snapshot."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from msgspec.structs import astuple

from ..execution_encoder import MAX_DESCRIPTION_CHARS, ExecutionEncoder
from ..failures import RunUnreadable
from ..privacy import Privacy, error_summary
from ..snapshot import ALL_PARTS, Application, Environment, Executor, Gap, Job, PeakMemory, ResourceProfile, Snapshot
from . import events
from .query_tally import TOO_DEEP, QueryTally
from .rdd_tally import RddTally
from .session_tally import SESSION_EVENTS, SessionTally
from .stage_tally import StageTally

MAX_BROKEN_LINES = 10_000
_PREFIX = b'{"Event":"'
_SQL = "org.apache.spark.sql.execution.ui.SparkListener"
_NOTHING = msgspec.Raw()
_decode_name = msgspec.json.Decoder(events.Named).decode


class Replay:
    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy
        self._encoder = ExecutionEncoder(privacy)
        self._broken_lines = 0
        self._blank_lines = 0
        self._gaps: list[Gap] = []
        self._spark_version = ""
        self._start: events.ApplicationStart | None = None
        self._end_ms: int | None = None
        self._first_ms = self._last_ms = 0
        self._settings: dict[str, str] | None = None
        self._jobs: dict[int, Job] = {}
        self._stages: dict[tuple[int, int], StageTally] = {}
        self._executors: dict[str, Executor] = {}
        self._lost_at: dict[str, int] = {}
        self._queries: dict[int, QueryTally] = {}
        self._query_of_stage: dict[int, int] = {}
        self._query_of_driver_value: dict[int, int] = {}
        self._executions: dict[int, msgspec.Raw] = {}
        self._exit_code: int | None = None
        self._hadoop_settings: dict[str, str] = {}
        self._profiles: dict[int, ResourceProfile] = {}
        self._rdds = RddTally()
        self.sessions = SessionTally(privacy)

    def note_damage(self, reason: str) -> None:
        self._gaps.append(Gap(ALL_PARTS, reason))

    def feed(self, lines: Iterable[bytes]) -> None:
        handlers = _HANDLERS
        for line in lines:
            try:
                if line.startswith(_PREFIX):
                    name = line[10 : line.index(b'"', 10)]
                elif line.strip():
                    line = line.removeprefix(b"\xef\xbb\xbf")
                    name = _decode_name(line).event.encode()
                else:
                    self._blank_lines += 1
                    self._refuse_if_mostly_noise()
                    continue
                if name in handlers:
                    decode, handle = handlers[name]
                    handle(self, decode(line))
                elif not line.endswith(b"}\n") and not line.rstrip().endswith(b"}"):
                    raise ValueError("cut off")
            except (ValueError, OverflowError, msgspec.DecodeError):
                self._broken_lines += 1
                self._refuse_if_mostly_noise()
            except RecursionError:
                raise RunUnreadable(TOO_DEEP) from None

    def _refuse_if_mostly_noise(self) -> None:
        if self._broken_lines + self._blank_lines // 100 > MAX_BROKEN_LINES:
            raise RunUnreadable(f"over {MAX_BROKEN_LINES:,} lines are not Spark events")

    def snapshot(self, named_id: tuple[str, str] | None) -> Snapshot:
        """`named_id` is the application and attempt that the file's name gives, for a log without a start."""
        for query_id in list(self._queries):
            try:
                self._close_query(query_id, None)
            except (ValueError, msgspec.DecodeError):
                self._broken_lines += 1
        # For executors whose own removal Spark dropped from the log.
        for executor_id, moment in self._lost_at.items():
            self._executors[executor_id].remove_time = self._executors[executor_id].remove_time or moment
        settings = self._settings or {}
        start = self._start or self._inferred_start(named_id)
        if self._broken_lines:
            self.note_damage(f"{self._broken_lines:,} of the log's lines are broken or cut off")
        if self._end_ms is None and any(job.status == "RUNNING" for job in self._jobs.values()):
            self._gaps.append(Gap(["jobs", "stages", "sql"], "the log stops while a job is running"))
        application = Application(
            id=start.app_id or settings.get("spark.app.id") or start.app_name,
            attempt_id=start.app_attempt_id or "",
            name=start.app_name,
            start_time_epoch=start.timestamp,
            end_time_epoch=self._last_ms if self._end_ms is None else self._end_ms,
            spark_user=start.user,
            app_spark_version=self._spark_version,
            has_recorded_end=self._end_ms is not None,
            gaps=self._gaps,
            has_recorded_start=self._start is not None,
            exit_code=self._exit_code,
        )
        return Snapshot(
            application,
            list(self._jobs.values()),
            [tally.document() for tally in self._stages.values()],
            [encoded for _, encoded in sorted(self._executions.items(), key=lambda item: item[0])],
            list(self._executors.values()),
            Environment(settings, self._hadoop_settings, list(self._profiles.values())),
            list(self._rdds.by_id.values()),
            list(self.sessions.statements.values()),
            list(self.sessions.streams.values()),
        )

    def _inferred_start(self, named_id: tuple[str, str] | None) -> events.ApplicationStart:
        known = next((job.properties for job in self._jobs.values() if job.properties), {})
        known = known | (self._settings or {})
        app_id, attempt_id = named_id or (known.get("spark.app.id"), known.get("spark.app.attempt.id"))
        if not app_id or not self._first_ms:
            causes = [gap.reason for gap in self._gaps] or ["it holds no application-start event"]
            raise RunUnreadable(causes[0])
        self.note_damage("the start of the log is missing")
        return events.ApplicationStart(self._first_ms, known.get("spark.app.name", app_id), app_id, attempt_id)

    def _saw(self, moment_ms: int | None) -> None:
        if moment_ms:
            self._first_ms = self._first_ms or moment_ms
            self._last_ms = max(self._last_ms, moment_ms)

    def _executor(self, executor_id: str, seen_ms: int | None) -> Executor:
        if executor_id not in self._executors:
            self._executors[executor_id] = Executor(executor_id, seen_ms, 0, 0, 0, 0)
        return self._executors[executor_id]

    def _on_log_start(self, event: events.LogStart) -> None:
        self._spark_version = event.spark_version or self._spark_version

    def _on_application_start(self, event: events.ApplicationStart) -> None:
        self._start = event
        self._saw(event.timestamp)

    def _on_application_end(self, event: events.ApplicationEnd) -> None:
        self._end_ms, self._exit_code = event.timestamp, event.exit_code
        self._saw(event.timestamp)

    def _on_environment(self, event: events.EnvironmentUpdate) -> None:
        self._settings = (self._settings or {}) | self._privacy.application_settings(event.spark_properties)
        if event.hadoop_properties:
            self._hadoop_settings |= {k: v for k, v in msgspec.to_builtins(event.hadoop_properties).items() if v}

    def _on_resource_profile(self, event: events.ResourceProfileAdded) -> None:
        requests = (event.executor_resource_requests, event.task_resource_requests)
        amounts = ({name: request.amount for name, request in kind.items()} for kind in requests)
        self._profiles[event.resource_profile_id] = ResourceProfile(event.resource_profile_id, *amounts)

    def _on_job_start(self, event: events.JobStart) -> None:
        properties, settings = event.properties or {}, self._settings or {}
        own = self._privacy.settings({k: v for k, v in properties.items() if settings.get(k) != v})
        job = self._jobs[event.job_id] = Job(event.job_id, "RUNNING", event.stage_ids, event.submission_time)
        job.properties = own
        job.job_group, job.stream_id = properties.get("spark.jobGroup.id"), properties.get("sql.streaming.queryId")
        job.job_tags = tags.split(",") if (tags := properties.get("spark.job.tags")) else []
        job.stream_batch_id = int(batch) if (batch := properties.get("streaming.sql.batchId")) else None
        self._saw(event.submission_time)
        query_id = int(properties.get("spark.sql.execution.id") or -1)
        # A query has the description already, unless Spark put in its own.
        description = properties.get("spark.job.description")
        if description and (query_id < 0 or description.startswith("Listing leaf files")):
            job.description = self._privacy.short_text(description, MAX_DESCRIPTION_CHARS)
        if query_id in self._queries:
            self._queries[query_id].jobs.append(job)
            for stage_id in event.stage_ids:
                if self._query_of_stage.get(stage_id) not in self._queries:
                    self._query_of_stage[stage_id] = query_id

    def _on_job_end(self, event: events.JobEnd) -> None:
        self._saw(event.completion_time)
        if job := self._jobs.get(event.job_id):
            job.status = "SUCCEEDED" if event.job_result.result == "JobSucceeded" else "FAILED"
            job.completion_time = event.completion_time

    def _tally(self, info: events.StageInfo) -> StageTally:
        key = (info.stage_id, info.stage_attempt_id)
        if key not in self._stages:
            self._stages[key] = StageTally(info)
        tally = self._stages[key]
        if info.rdd_info and not tally.rdd_ids:
            tally.rdd_ids = self._rdds.add(info)
        # It holds on to the whole line.
        info.rdd_info = _NOTHING
        return tally

    def _on_unpersist(self, event: events.UnpersistRdd) -> None:
        self._rdds.unpersist(event.rdd_id)

    def _on_stage_submitted(self, event: events.StageEvent) -> None:
        info = event.stage_info
        self._tally(info).info = info
        self._saw(info.submission_time)

    def _on_stage_completed(self, event: events.StageEvent) -> None:
        info = event.stage_info
        if query := self._queries.get(self._query_of_stage.get(info.stage_id, -1)):
            query.add_stage(info.stage_id, info.accumulables)
        info.accumulables = []
        tally = self._tally(info)
        tally.info = info
        ran = info.submission_time is not None
        tally.status = "FAILED" if info.failure_reason is not None else "COMPLETE" if ran else "SKIPPED"
        self._saw(info.completion_time)

    def _on_task_end(self, task: events.TaskEnd) -> None:
        info, reason = task.task_info, task.task_end_reason.reason
        tally = self._stages.get((task.stage_id, task.stage_attempt_id)) or self._tally(
            events.StageInfo(task.stage_id, task.stage_attempt_id, "", 0, info.launch_time)
        )
        tally.add(task)
        executor = self._executors.get(info.executor_id) or self._executor(info.executor_id, info.launch_time)
        if reason == "Success":
            executor.completed_tasks += 1
        elif reason not in ("TaskKilled", "TaskCommitDenied", "Resubmitted"):
            executor.failed_tasks += 1
            if reason == "ExecutorLostFailure" and info.finish_time:
                self._lost_at[info.executor_id] = info.finish_time
        if reason != "Resubmitted" and info.finish_time > info.launch_time:
            executor.total_duration += info.finish_time - info.launch_time
        if info.finish_time > self._last_ms:
            self._saw(info.finish_time)
        if task.task_executor_metrics and task.task_executor_metrics.heap > 0:
            _raise_peaks(executor, task.task_executor_metrics)

    def _on_executor_added(self, event: events.ExecutorAdded) -> None:
        executor = self._executor(event.executor_id, event.timestamp)
        executor.total_cores = event.executor_info.total_cores
        executor.resource_profile_id = event.executor_info.resource_profile_id
        self._saw(event.timestamp)

    def _on_executor_removed(self, event: events.ExecutorRemoved) -> None:
        executor = self._executors.get(event.executor_id)
        if executor and executor.remove_time is None:
            executor.remove_time = event.timestamp
            executor.remove_reason = event.removed_reason and error_summary(event.removed_reason)
        self._saw(event.timestamp)

    def _on_block_manager_added(self, event: events.BlockManagerEvent) -> None:
        executor = self._executor(event.block_manager_id.executor_id, event.timestamp)
        executor.host, executor.block_manager_remove_time = event.block_manager_id.host, None
        executor.max_on_heap_memory = event.maximum_onheap_memory or event.maximum_memory
        executor.max_off_heap_memory = event.maximum_offheap_memory

    def _on_block_manager_removed(self, event: events.BlockManagerEvent) -> None:
        if executor := self._executors.get(event.block_manager_id.executor_id):
            executor.block_manager_remove_time = event.timestamp

    def _on_stage_executor_metrics(self, event: events.StageExecutorMetrics) -> None:
        if event.executor_id in self._executors:
            _raise_peaks(self._executors[event.executor_id], event.executor_metrics)

    def _on_executor_metrics(self, event: events.ExecutorMetricsUpdate) -> None:
        if event.executor_id in self._executors:
            for update in event.executor_metrics_updated:
                _raise_peaks(self._executors[event.executor_id], update.executor_metrics)

    def _on_execution_start(self, event: events.ExecutionStart) -> None:
        self._queries[event.execution_id] = QueryTally(event)
        self._saw(event.time)

    def _on_plan_update(self, event: events.PlanUpdate) -> None:
        if query := self._queries.get(event.execution_id):
            query.plan = event

    def _on_driver_values(self, event: events.DriverAccumUpdates) -> None:
        if query := self._queries.get(event.execution_id):
            for key, value in event.accum_updates:
                # A cached plan's scan can report its files again in a later query, without reading them.
                if self._query_of_driver_value.setdefault(key, event.execution_id) == event.execution_id:
                    query.set_driver_value(key, value)

    def _on_execution_end(self, event: events.ExecutionEnd) -> None:
        self._saw(event.time)
        if event.execution_id in self._queries:
            self._close_query(event.execution_id, event)

    def _close_query(self, query_id: int, end: events.ExecutionEnd | None) -> None:
        self._executions[query_id] = self._encoder.encode(self._queries.pop(query_id).document(end))


def _raise_peaks(executor: Executor, sample: PeakMemory) -> None:
    peaks = executor.peak_memory_metrics or PeakMemory()
    executor.peak_memory_metrics = PeakMemory(*map(max, astuple(peaks), astuple(sample)))


def _in_sessions(handle: Callable[[SessionTally, Any], None]) -> Callable[[Replay, Any], None]:
    return lambda replay, event: handle(replay.sessions, event)


_EVENTS: dict[str, tuple[type, Callable[[Replay, Any], None]]] = {
    "SparkListenerLogStart": (events.LogStart, Replay._on_log_start),
    "DBCEventLoggingListenerMetadata": (events.LogStart, Replay._on_log_start),
    "SparkListenerApplicationStart": (events.ApplicationStart, Replay._on_application_start),
    "SparkListenerApplicationEnd": (events.ApplicationEnd, Replay._on_application_end),
    "SparkListenerEnvironmentUpdate": (events.EnvironmentUpdate, Replay._on_environment),
    "SparkListenerJobStart": (events.JobStart, Replay._on_job_start),
    "SparkListenerJobEnd": (events.JobEnd, Replay._on_job_end),
    "SparkListenerStageSubmitted": (events.StageEvent, Replay._on_stage_submitted),
    "SparkListenerStageCompleted": (events.StageEvent, Replay._on_stage_completed),
    "SparkListenerTaskEnd": (events.TaskEnd, Replay._on_task_end),
    "SparkListenerExecutorAdded": (events.ExecutorAdded, Replay._on_executor_added),
    "SparkListenerExecutorRemoved": (events.ExecutorRemoved, Replay._on_executor_removed),
    "SparkListenerBlockManagerAdded": (events.BlockManagerEvent, Replay._on_block_manager_added),
    "SparkListenerBlockManagerRemoved": (events.BlockManagerEvent, Replay._on_block_manager_removed),
    "SparkListenerResourceProfileAdded": (events.ResourceProfileAdded, Replay._on_resource_profile),
    "SparkListenerUnpersistRDD": (events.UnpersistRdd, Replay._on_unpersist),
    "SparkListenerStageExecutorMetrics": (events.StageExecutorMetrics, Replay._on_stage_executor_metrics),
    "SparkListenerExecutorMetricsUpdate": (events.ExecutorMetricsUpdate, Replay._on_executor_metrics),
    f"{_SQL}SQLExecutionStart": (events.ExecutionStart, Replay._on_execution_start),
    f"{_SQL}SQLAdaptiveExecutionUpdate": (events.PlanUpdate, Replay._on_plan_update),
    f"{_SQL}DriverAccumUpdates": (events.DriverAccumUpdates, Replay._on_driver_values),
    f"{_SQL}SQLExecutionEnd": (events.ExecutionEnd, Replay._on_execution_end),
    **{name: (shape, _in_sessions(handle)) for name, (shape, handle) in SESSION_EVENTS.items()},
}
_HANDLERS: dict[bytes, tuple[Callable[[bytes], Any], Callable[[Replay, Any], None]]] = {
    name.encode(): (msgspec.json.Decoder(shape).decode, handle) for name, (shape, handle) in _EVENTS.items()
}
