"""Follows the statements of a shared server, and the queries of Structured Streaming."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from typing import Any

from ...redaction import without_plan_options, without_request_values
from ..execution_encoder import MAX_DESCRIPTION_CHARS
from ..privacy import Privacy, error_summary
from ..snapshot import Statement, Stream, StreamBatch
from . import events

_KYUUBI_FAILURES = ("ERROR", "CANCELED", "TIMEOUT")


class SessionTally:
    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy
        self.statements: dict[str, Statement] = {}
        self.streams: dict[str, Stream] = {}

    def _start(
        self, key: str, server: str, session: str, user: str | None, text: str | None, job_key: str, at: int
    ) -> None:
        shown = self._privacy.short_text(text or "", MAX_DESCRIPTION_CHARS)
        self.statements[key] = Statement(key, server, session, user or "", shown, job_key, at)

    def _end(self, key: str, moment_ms: int, *, has_failed: bool = False) -> None:
        if (statement := self.statements.get(key)) and statement.end_time is None:
            statement.end_time, statement.has_failed = moment_ms, has_failed

    def on_thrift_start(self, event: events.ThriftOperationStart) -> None:
        group = event.group_id or event.id
        self._start(event.id, "thrift", event.session_id, event.user_name, event.statement, group, event.start_time)

    def on_thrift_finish(self, event: events.ThriftOperationEnd) -> None:
        self._end(event.id, event.finish_time)

    def on_thrift_failure(self, event: events.ThriftOperationEnd) -> None:
        self._end(event.id, event.finish_time, has_failed=True)

    def on_connect_start(self, event: events.ConnectOperationStart) -> None:
        user = event.user_id or event.user_name
        # The text is a dump of the request, in which options stand apart from their names.
        text = without_request_values(event.statement_text or "")
        self._start(event.operation_id, "connect", event.session_id, user, text, event.job_tag, event.event_time)

    def on_connect_finish(self, event: events.ConnectOperationEnd) -> None:
        self._end(event.operation_id, event.event_time)

    def on_connect_failure(self, event: events.ConnectOperationEnd) -> None:
        self._end(event.operation_id, event.event_time, has_failed=True)

    def on_kyuubi_operation(self, event: events.KyuubiOperation) -> None:
        key = event.statement_id
        if key not in self.statements:
            self._start(key, "kyuubi", event.session_id, event.session_user, event.statement, key, event.create_time)
        if event.complete_time > 0:
            self._end(key, event.complete_time, has_failed=event.state.startswith(_KYUUBI_FAILURES))

    def _stream(self, event: events.StreamEvent) -> Stream:
        if event.run_id not in self.streams:
            self.streams[event.run_id] = Stream(event.id, event.run_id, _epoch_ms(event), event.name)
        return self.streams[event.run_id]

    def on_stream_start(self, event: events.StreamEvent) -> None:
        self._stream(event)

    def on_stream_idle(self, event: events.StreamEvent) -> None:
        self._stream(event).idle_events += 1

    def on_stream_end(self, event: events.StreamEvent) -> None:
        stream = self._stream(event)
        stream.has_ended, stream.error_message = True, event.exception and error_summary(event.exception)

    def on_stream_progress(self, event: events.StreamProgressEvent) -> None:
        progress, stream = event.progress, self._stream(event.progress)
        if stream.sink is None:
            stream.sources = [self._describe(source) for source in progress.sources]
            stream.sink = self._describe(progress.sink)
        batch = StreamBatch(
            progress.batch_id,
            _epoch_ms(progress),
            progress.duration_ms,
            input_rows=sum(source.num_input_rows for source in progress.sources),
            output_rows=progress.sink.num_output_rows if progress.sink.num_output_rows >= 0 else None,
            state_rows=sum(state.num_rows_total for state in progress.state_operators),
            state_bytes=sum(state.memory_used_bytes for state in progress.state_operators),
            late_rows=sum(state.num_rows_dropped_by_watermark for state in progress.state_operators),
            source_metrics=_summed_metrics(progress.sources),
        )
        stream.batches.append(batch)

    def _describe(self, end: events.StreamEnd) -> str:
        return self._privacy.short_text(without_plan_options(end.description or ""), MAX_DESCRIPTION_CHARS)


def _epoch_ms(event: events.StreamEvent) -> int:
    return round(event.timestamp.timestamp() * 1000) if event.timestamp else 0


def _summed_metrics(sources: list[events.StreamEnd]) -> dict[str, float]:
    sums: defaultdict[str, float] = defaultdict(float)
    for name, text in (metric for source in sources for metric in (source.metrics or {}).items()):
        with suppress(ValueError):
            if isfinite(value := float(text or "")):
                sums[name] += value
    return dict(sums)


_THRIFT = "org.apache.spark.sql.hive.thriftserver.ui.SparkListenerThriftServerOperation"
_CONNECT = "org.apache.spark.sql.connect.service.SparkListenerConnectOperation"
_STREAM = "org.apache.spark.sql.streaming.StreamingQueryListener$Query"
SESSION_EVENTS: dict[str, tuple[type, Callable[[SessionTally, Any], None]]] = {
    f"{_THRIFT}Start": (events.ThriftOperationStart, SessionTally.on_thrift_start),
    f"{_THRIFT}Finish": (events.ThriftOperationEnd, SessionTally.on_thrift_finish),
    **{
        f"{_THRIFT}{ending}": (events.ThriftOperationEnd, SessionTally.on_thrift_failure)
        for ending in ("Error", "Canceled", "Timeout")
    },
    f"{_CONNECT}Started": (events.ConnectOperationStart, SessionTally.on_connect_start),
    f"{_CONNECT}Finished": (events.ConnectOperationEnd, SessionTally.on_connect_finish),
    **{
        f"{_CONNECT}{ending}": (events.ConnectOperationEnd, SessionTally.on_connect_failure)
        for ending in ("Failed", "Canceled")
    },
    "org.apache.kyuubi.engine.spark.events.SparkOperationEvent": (
        events.KyuubiOperation,
        SessionTally.on_kyuubi_operation,
    ),
    f"{_STREAM}StartedEvent": (events.StreamEvent, SessionTally.on_stream_start),
    f"{_STREAM}ProgressEvent": (events.StreamProgressEvent, SessionTally.on_stream_progress),
    f"{_STREAM}IdleEvent": (events.StreamEvent, SessionTally.on_stream_idle),
    f"{_STREAM}TerminatedEvent": (events.StreamEvent, SessionTally.on_stream_end),
}
