from ..judging import Limits, Row, Rule, Run, Seconds, Wording, limit
from ..judging.blind_spots import ROUTE_HINT, UNRECOGNISED_SCANS
from ..platforms.engines import is_operator, metric
from ..units import format_duration


class DuplicateLimits(Limits):
    repeated_time: Seconds = limit("1m", "The repeats take more task time than this.")


def explain(hit: Row, run: Run) -> Wording:
    queries = "one query" if hit.queries == 1 else f"{hit.queries} queries"
    message = (
        f"The same work on {hit.subject} was done {hit.times} times, in {queries}. "
        f"The repeats took {format_duration(hit.value)} of task time (limit {format_duration(hit.threshold)})."
    )
    if hit.queries == 1 and not run.is_on("spark.sql.exchange.reuse", True):
        return Wording(message, "Remove spark.sql.exchange.reuse=false.")
    if run.language == "sql":
        return Wording(
            message,
            f"Compute the part that reads {hit.subject} once, with CACHE TABLE shared AS SELECT ..., before query "
            f"{hit.first_execution_id}. Select from that, and run UNCACHE TABLE shared after its last use.",
        )
    if hit.operator is None:
        return Wording(
            message,
            "These stages only read the table and shuffle it. If it fits, call persist() on the DataFrame "
            "that reads it, or combine the queries into one.",
        )
    return Wording(
        message,
        f"Call persist() on the DataFrame that ends in {hit.operator} before its first use, in query "
        f"{hit.first_execution_id}, and unpersist() after its last.",
    )


RULE = Rule(
    name="duplicate_computation",
    detects="A stage computes the same file-reading plan as an earlier one in the run: the same operators, "
    "ignoring expression ids, over the same files, giving the same row counts. Stages that share only a scan, "
    "with no join or Python function, and then do different work, do not count.",
    why="A DataFrame is a recipe. Without a cache, each action on it reads and computes it all again.",
    waste="The task time of the repeated stages.",
    unit="seconds",
    limits=DuplicateLimits,
    needs=("sql", "stages"),
    sql=rf"""
        with computing as materialized (
            -- Leaves out what only moves, orders or stores rows, so that two uses of one result look alike.
            select
                run_id, execution_id, node_id, last_descendant_id, segment_id, stage_ids, name,
                hash(
                    name, output_rows, location,
                    regexp_replace(description, '@[0-9a-f]+|\$Lambda[$/\w]*|Statistics\(.*|\[id=\d+\]', '', 'g'),
                    {metric("files_read")},
                    {metric("bytes_read")}
                ) as signature
            from plan_nodes
            where not regexp_matches(
                name,
                'Exchange|Shuffle(Read|Map)|Subquery|Stage$|^AdaptiveSparkPlan'
                || '|^Coalesce|^Execute |^Write|^Overwrite|^AppendData|^CollectLimit|^DeserializeToObject'
            ) and (name like '%Project%' or not {is_operator("mover")})
        ),

        stage_tops as (
            select
                run_id, execution_id, stage_ids,
                -- A join or a Python function is taken to be the stage's work, whatever is then done with its rows.
                coalesce(min(node_id) filter (regexp_matches(name, 'Join|Python|Pandas')), min(node_id)) as top_id,
                arg_min(last_descendant_id, node_id) filter (regexp_matches(name, 'Join|Python|Pandas')) as heavy_end,
                coalesce(heavy_end, max(last_descendant_id)) as last_id
            from computing
            where len(stage_ids) > 0
            group by run_id, execution_id, segment_id, stage_ids
        ),

        stage_plans as (
            select
                tops.run_id, tops.execution_id, tops.stage_ids,
                hash(list(signature order by below.node_id)) as plan,
                count(*) as plan_size,
                first(scans.subject order by scans.file_bytes desc, scans.subject) filter (scans.subject is not null)
                    as subject,
                list(distinct scans.subject) as tables,
                first(name order by below.node_id) filter (not regexp_matches(name, 'Scan|Project|Filter')) as operator
            from stage_tops as tops
            join computing as below
                on (below.run_id, below.execution_id) = (tops.run_id, tops.execution_id)
                and below.node_id between top_id and last_id
            left join scans
                on (scans.run_id, scans.execution_id, scans.node_id) = (below.run_id, below.execution_id, below.node_id)
                and scans.format is distinct from 'delta_log'
            group by tops.run_id, tops.execution_id, tops.stage_ids, top_id
        ),

        computed as (
            select
                run_id, plan, plan_size, stage_plans.subject, operator, stage_plans.execution_id,
                min(stage_id) as stage_id, sum(task_seconds) as task_seconds, any_value(tables) as tables
            from (select *, unnest(stage_ids) as stage_id from stage_plans where subject is not null) as stage_plans
            join stages using (run_id, stage_id)
            where status = 'COMPLETE' and stage_attempt = 0
            group by run_id, plan, plan_size, stage_plans.subject, operator, stage_plans.execution_id, stage_ids
        ),

        repeated as (
            select
                run_id, subject, plan_size, operator,
                count(*) as times,
                any_value(tables) as tables,
                count(distinct execution_id) as queries,
                min(execution_id) as first_execution_id,
                max(execution_id) as execution_id,
                sum(task_seconds) - arg_min(task_seconds, stage_id) as repeat_seconds
            from computed
            group by run_id, plan, subject, plan_size, operator
            having times > 1
        )

        select
            run_id, subject, operator, times, queries, first_execution_id, execution_id,
            -- The work is named for its largest table, which can change while the work stays as it is.
            flatten(list(tables) over (partition by run_id, subject)) as other_subject_keys,
            sum(repeat_seconds) over (partition by run_id, subject) as value,
            limits.repeated_time as threshold,
            value as wasted_core_seconds
        from repeated
        join limits using (run_id)
        -- The largest repeated plan is the one to cache.
        qualify value > threshold
            and row_number() over (partition by run_id, subject order by plan_size desc, execution_id) = 1
    """,
    blind_spots=f"""
        -- RDD work can run under a query's id, and the REST API does not always match a plan to its stages.
        select run_id, 'nothing shows which part of a plan some stages ran' || {ROUTE_HINT} as reason
        from stages
        join limits using (run_id)
        where execution_id is not null and len(operators) = 0 and input_bytes > 0 and reads_cache is not true
        group by run_id, limits.repeated_time
        having count(*) > 1 and sum(task_seconds) > limits.repeated_time
        union all
        select run_id, reason
        from ({UNRECOGNISED_SCANS})
        join applications using (run_id)
        join limits using (run_id)
        where task_seconds > limits.repeated_time
    """,
    explain=explain,
)
