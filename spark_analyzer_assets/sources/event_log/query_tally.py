"""Follows one SQL execution, and turns its last plan into the graph that the History Server shows."""

import msgspec

from ..failures import RunUnreadable
from ..plan_text import describe_nodes
from ..privacy import error_summary, user_frames
from ..snapshot import Edge, Execution, Job, Metric, Node
from .events import Accumulable, ExecutionEnd, ExecutionStart, PlanMetric, PlanNode, PlanUpdate

MAX_PLAN_DEPTH = 1000
TOO_DEEP = f"a plan is nested deeper than {MAX_PLAN_DEPTH:,} nodes"

_decode_plan = msgspec.json.Decoder(PlanNode).decode
_decode_text = msgspec.json.Decoder(str | None).decode
_WRAPPERS = {
    *("InputAdapter", "ReusedExchange", "ReusedSubquery"),
    *("BroadcastQueryStage", "ShuffleQueryStage", "TableCacheQueryStage", "ResultQueryStage"),
}


class QueryTally:
    def __init__(self, start: ExecutionStart) -> None:
        self.plan: PlanUpdate = start
        self.jobs: list[Job] = []
        self._submitted_ms = start.time
        self._description = start.description or ""
        self._settings = start.modified_configs or {}
        self._root_id, self._details, self._tags = start.root_execution_id, user_frames(start.details), start.job_tags
        self._values: dict[int, int] = {}
        self._stage_ids: dict[int, list[int]] = {}

    def set_driver_value(self, accumulator_id: int, value: int) -> None:
        self._values[accumulator_id] = value

    def add_stage(self, stage_id: int, accumulables: list[Accumulable]) -> None:
        """A completed stage carries each accumulator's running total, which spares reading every task's."""
        values, stage_ids = self._values, self._stage_ids
        for accumulable in accumulables:
            value, key = accumulable.value, accumulable.id
            # Spark writes SQL metrics as text, and its internal ones as numbers.
            if type(value) is str and value.isdecimal() and len(value) < 19:
                values[key] = max(int(value), values.get(key, 0))
                stage_ids.setdefault(key, []).append(stage_id)

    def document(self, end: ExecutionEnd | None) -> Execution:
        failed = any(job.status == "FAILED" for job in self.jobs)
        # From Spark 3.4 the end says so itself, and a job that adaptive execution cancelled is no failure.
        if end and end.error_message is not None:
            failed = bool(end.error_message)
        nodes, edges = self._graph()
        text = _decode_text(self.plan.physical_plan_description) or ""
        if batch_scans := [node for node in nodes if "BatchScan" in node.node_name]:
            describe_nodes(batch_scans, text)
        return Execution(
            id=self.plan.execution_id,
            status="RUNNING" if end is None else "FAILED" if failed else "COMPLETED",
            description=self._description,
            plan_description=text,
            submission_time=self._submitted_ms,
            duration=max(0, end.time - self._submitted_ms) if end else None,
            job_ids=[job.job_id for job in self.jobs],
            nodes=nodes,
            edges=edges,
            modified_configs=self._settings,
            root_execution_id=None if self._root_id == self.plan.execution_id else self._root_id,
            details=self._details,
            job_tags=self._tags or [],
            error_message=error_summary(end.error_message) if end and end.error_message else None,
        )

    def _metrics(self, declared: list[PlanMetric]) -> list[Metric]:
        values, stage_ids = self._values, self._stage_ids
        return [
            Metric(
                metric.name,
                value // 1_000_000 if metric.metric_type == "nsTiming" else value,
                stage_ids.get(key, []),
                key,
            )
            for metric in declared
            if (value := values.get(key := metric.accumulator_id, -1)) >= 0 and metric.metric_type != "average"
        ]

    def _graph(self) -> tuple[list[Node], list[Edge]]:
        nodes: list[Node] = []
        edges: list[Edge] = []
        node_by_accumulator: dict[int, int] = {}
        pending: list[tuple[PlanNode, int | None, int]] = [(_decode_plan(self.plan.spark_plan_info), None, 1)]
        while pending:
            plan, parent, depth = pending.pop()
            if depth > MAX_PLAN_DEPTH:
                raise RunUnreadable(TOO_DEEP)
            name = plan.node_name
            if name not in _WRAPPERS or not plan.children:
                # The same accumulators mean the same operator, however often the tree repeats it.
                node_id = len(nodes)
                if plan.metrics and not name.startswith("WholeStageCodegen"):
                    node_id = node_by_accumulator.setdefault(plan.metrics[0].accumulator_id, node_id)
                if not name.startswith("WholeStageCodegen"):
                    if parent is not None:
                        edges.append(Edge(node_id, parent))
                    parent = node_id
                if node_id < len(nodes):
                    continue
                scanned = plan.metadata.get("Location"), plan.metadata.get("PartitionFilters")
                nodes.append(Node(node_id, name, plan.simple_string, self._metrics(plan.metrics), *scanned))
            pending += [(child, parent, depth + 1) for child in reversed(plan.children)]
        return nodes, edges
