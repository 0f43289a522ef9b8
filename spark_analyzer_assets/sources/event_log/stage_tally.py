"""Adds up one stage attempt's tasks, as the History Server does."""

from array import array
from collections import Counter

from ..privacy import error_summary, user_frames
from ..snapshot import (
    ExecutorShare,
    InputQuantiles,
    OutputQuantiles,
    ShuffleReadQuantiles,
    ShuffleWriteQuantiles,
    Stage,
    TaskError,
    TaskQuantiles,
)
from .events import StageInfo, TaskEnd, TaskEndReason
from .task_timing import task_timing, telling_shares

_RUN, _CPU, _GC, _MEMORY_SPILL, _DISK_SPILL, _INPUT, _OUTPUT, _SHUFFLE_READ, _SHUFFLE_WRITE = range(9)
_DESERIALIZE, _RESULT, _RECORDS, _FETCH_WAIT, _WRITE_TIME, _LAUNCH, _FINISH = range(9, 16)
_WIDTH = 16
_MAX_DISTINCT_ERRORS = 50


def _error_message(end: TaskEndReason) -> str:
    if end.class_name:
        return error_summary(end.full_stack_trace or f"{end.class_name}: {end.description}")
    detail = end.loss_reason or end.message
    reason = end.reason if end.exit_caused_by_app else f"{end.reason} (unrelated to the running tasks)"
    return error_summary(f"{reason}: {detail}" if detail else reason)


class StageTally:
    def __init__(self, info: StageInfo) -> None:
        self.info = info
        self.status = "ACTIVE"
        # One flat row of numbers per task: a tenth of the memory that objects would take.
        self._succeeded = array("q")
        self._unsuccessful = array("q")
        self._errors: Counter[str] = Counter()
        self._kills: Counter[str] = Counter()
        self._failed_ms = 0
        # Tasks, run time and bytes read, by executor.
        self._shares: dict[str, list[int]] = {}
        self.rdd_ids: list[int] = []

    def add(self, task: TaskEnd) -> None:
        metrics, end = task.task_metrics, task.task_end_reason
        shuffle, info = metrics.shuffle_read_metrics, task.task_info
        row = [
            metrics.executor_run_time,
            metrics.executor_cpu_time,
            metrics.jvm_gc_time,
            metrics.memory_bytes_spilled,
            metrics.disk_bytes_spilled,
            metrics.input_metrics.bytes_read,
            metrics.output_metrics.bytes_written,
            shuffle.remote_bytes_read + shuffle.local_bytes_read,
            metrics.shuffle_write_metrics.shuffle_bytes_written,
            metrics.executor_deserialize_time,
            metrics.result_size,
            metrics.input_metrics.records_read,
            shuffle.fetch_wait_time,
            metrics.shuffle_write_metrics.shuffle_write_time,
            info.launch_time,
            info.finish_time if info.finish_time > info.launch_time else info.launch_time,
        ]
        if end.reason == "Success":
            self._succeeded.fromlist(row)
            share = self._shares.get(info.executor_id) or self._shares.setdefault(info.executor_id, [0, 0, 0])
            share[0] += 1
            share[1] += row[_RUN]
            share[2] += row[_INPUT] + row[_SHUFFLE_READ]
            return
        # Resubmitted repeats a task that had succeeded, and whose output was lost with its executor.
        if end.reason != "Resubmitted":
            self._unsuccessful.fromlist(row)
        self._failed_ms += row[_FINISH] - row[_LAUNCH]
        if end.reason in ("TaskKilled", "TaskCommitDenied"):
            counts, message = self._kills, error_summary(end.kill_reason or end.reason)
        else:
            counts, message = self._errors, _error_message(end)
        counts[message if message in counts or len(counts) < _MAX_DISTINCT_ERRORS else end.reason] += 1

    def document(self) -> Stage:
        info = self.info
        rows = self._succeeded + self._unsuccessful if self._unsuccessful else self._succeeded
        totals = [sum(rows[column::_WIDTH]) for column in range(_LAUNCH)]
        return Stage(
            stage_id=info.stage_id,
            attempt_id=info.stage_attempt_id,
            status=self.status,
            name=info.stage_name,
            num_tasks=info.task_count,
            num_complete_tasks=len(self._succeeded) // _WIDTH,
            num_failed_tasks=self._errors.total(),
            num_killed_tasks=self._kills.total(),
            executor_run_time=totals[_RUN],
            executor_cpu_time=totals[_CPU],
            jvm_gc_time=totals[_GC],
            memory_bytes_spilled=totals[_MEMORY_SPILL],
            disk_bytes_spilled=totals[_DISK_SPILL],
            input_bytes=totals[_INPUT],
            output_bytes=totals[_OUTPUT],
            shuffle_read_bytes=totals[_SHUFFLE_READ],
            shuffle_write_bytes=totals[_SHUFFLE_WRITE],
            submission_time=info.submission_time,
            completion_time=info.completion_time,
            failure_reason=info.failure_reason and error_summary(info.failure_reason),
            task_metrics_distributions=self._distributions() if self._succeeded else None,
            killed_tasks_summary=dict(self._kills),
            failed_task_time=self._failed_ms,
            task_errors=[TaskError(message, count) for message, count in self._errors.items()],
            details=user_frames(info.details),
            parent_ids=info.parent_ids,
            rdd_ids=self.rdd_ids,
            resource_profile_id=info.resource_profile_id,
            executor_deserialize_time=totals[_DESERIALIZE],
            result_size=totals[_RESULT],
            input_records=totals[_RECORDS],
            shuffle_fetch_wait_time=totals[_FETCH_WAIT],
            shuffle_write_time=totals[_WRITE_TIME],
            task_timing=task_timing(rows[_LAUNCH::_WIDTH], rows[_FINISH::_WIDTH]) if rows else None,
            executor_shares=telling_shares([ExecutorShare(key, *share) for key, share in self._shares.items()]),
        )

    def _distributions(self) -> TaskQuantiles:
        def quantiles(column: int) -> list[float]:
            ordered = sorted(self._succeeded[column::_WIDTH])
            return [ordered[0], ordered[len(ordered) // 2], ordered[-1]]

        return TaskQuantiles(
            quantiles(_RUN),
            quantiles(_DISK_SPILL),
            InputQuantiles(quantiles(_INPUT)),
            OutputQuantiles(quantiles(_OUTPUT)),
            ShuffleReadQuantiles(quantiles(_SHUFFLE_READ)),
            ShuffleWriteQuantiles(quantiles(_SHUFFLE_WRITE)),
        )
