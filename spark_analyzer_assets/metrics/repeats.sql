with done as materialized (
    from stages where status = 'COMPLETE' and stage_attempt = 0
),

-- Leaves out what only moves, orders or stores rows, so that two uses of one result look alike.
computing as materialized (
    select
        run_id, execution_id, node_id, last_descendant_id, segment_id, stage_ids, name, output_rows,
        hash(
            name, output_rows, location,
            regexp_replace(description, '@[0-9a-f]+|\$Lambda[$/\w]*|Statistics\(.*|\[id=\d+\]', '', 'g'),
            files_read_of(metrics), bytes_read_of(metrics)
        ) as signature
    from plan_nodes
    where not regexp_matches(
        name,
        'Exchange|Shuffle(Read|Map)|Subquery|Stage$|^AdaptiveSparkPlan'
        || '|^Coalesce|^Execute |^Write|^Overwrite|^AppendData|^CollectLimit|^DeserializeToObject'
    ) and (name like '%Project%' or not is_mover(name))
),

-- A count drops the columns that it does not need, so it is known by the files and rows that it goes through.
traces as materialized (
    select
        run_id, execution_id,
        list(distinct hash(subject, file_count, file_bytes, if(subject is null, name like '%Join%', null), nodes.output_rows))
            as trace,
        first(subject order by file_bytes desc, subject) filter (subject is not null) as source,
        list(distinct subject) as tables
    from computing as nodes
    left join scans using (run_id, execution_id, node_id)
    where nodes.output_rows is not null and (subject is not null or name like '%Join%' or is_filter(name))
    group by run_id, execution_id
),

written_traces as materialized (
    select *, row_number() over (partition by run_id, source order by execution_id) as position
    from traces semi join writes using (run_id, execution_id)
),

-- Against the next twenty writes from its table, so that a long loop does not compare all with all.
previews as (
    select
        look.run_id, look.execution_id, action, look.source, look.tables, min(write.execution_id) as other_execution_id
    from (
        select traces.*, action, unnest(range(next.position, next.position + 20)) as position
        from traces
        join (select run_id, execution_id, action from query_places where action in ('count', 'show'))
            using (run_id, execution_id)
        asof join written_traces as next
            on (next.run_id, next.source) = (traces.run_id, traces.source) and traces.execution_id < next.execution_id
    ) as look
    join written_traces as write using (run_id, source, position)
    where list_has_all(write.trace, look.trace)
    group by look.run_id, look.execution_id, action, look.source, look.tables
),

stage_tops as (
    select
        run_id, execution_id, stage_ids,
        -- A join or a Python function is taken to be the stage's work, whatever is then done with its rows.
        coalesce(min(node_id) filter (regexp_matches(name, 'Join|Python|Pandas')), min(node_id)) as top_id,
        arg_min(last_descendant_id, node_id) filter (regexp_matches(name, 'Join|Python|Pandas')) as heavy_end,
        coalesce(heavy_end, max(last_descendant_id)) as last_id
    from computing
    anti join previews using (run_id, execution_id)
    where len(stage_ids) > 0
    group by run_id, execution_id, segment_id, stage_ids
),

stage_plans as (
    select
        tops.run_id, tops.execution_id, tops.stage_ids,
        hash(list(signature order by below.node_id)) as plan,
        count(*) as plan_size,
        first(scans.subject order by scans.file_bytes desc, scans.subject) filter (scans.subject is not null) as source,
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

-- One computation can take several stages, as when a sort samples its input.
same_plans as (
    select
        run_id, stage_id, 'plan' as kind, source, tables, operator, plan_size, task_seconds as repeated_seconds,
        min(stage_ids[1]) over work as first_stage_id, min(plans.execution_id) over work as other_execution_id
    from (select *, unnest(stage_ids) as stage_id from stage_plans where source is not null) as plans
    join done using (run_id, stage_id)
    window work as (partition by run_id, plan, source)
    qualify stage_ids[1] > first_stage_id
),

rdd_work as materialized (
    from done join stage_lineage using (run_id, stage_id) where len(operators) = 0 and purpose is null
),

shared_rdds as (
    select run_id, stage_id, max(rdd_id) as rdd_id, arg_max(coalesce(trim(scope), name), rdd_id) as operation
    from (
        from stage_rdds semi join rdd_work using (run_id, stage_id)
        where is_computed qualify count(*) over (partition by run_id, rdd_id) > 1
    )
    group by all
),

-- Each use of a DataFrame as an RDD, as in MLlib, makes new RDDs. Those passes are known by what they read.
passes as (
    select
        *,
        if(input_bytes > 0 and not rereads_a_cache, hash(first_operation, input_bytes, input_records), rdd_id) as work_id,
        -- PySpark fuses its functions into the last RDD, so what they share cannot be seen.
        coalesce(operation != first_operation and not is_in_python, false) as shares_work
    from rdd_work
    left join shared_rdds using (run_id, stage_id)
),

same_rdds as (
    select
        run_id, stage_id, 'rdd' as kind, operation as operator,
        coalesce(source_path, first_value(place) over in_order) as source,
        coalesce(source_path, first_value(place_key) over in_order) as source_key,
        min(stage_id) over work as first_stage_id,
        -- What they share costs no more than the quickest pass.
        min(task_seconds) over work as repeated_seconds
    from passes
    where work_id is not null
    window work as (partition by run_id, work_id, planned_tasks), in_order as (work order by stage_id)
    -- Passes that share only their input may do different work, unless they take alike long.
    qualify stage_id > first_stage_id and (
        shares_work
        or task_seconds <= 2 * repeated_seconds and count(*) filter (task_seconds > 0) over work > 2
        or max(task_seconds) over work <= 1.25 * repeated_seconds
    )
),

beneath_caches as (
    select below.run_id, unnest(below.stage_ids) as stage_id
    from plan_nodes as cache
    join plan_nodes as below
        on (below.run_id, below.execution_id) = (cache.run_id, cache.execution_id) and below.node_id = cache.child_ids[1]
    where cache.name like '%InMemoryTableScan%'
),

-- A stage that should have read a cache, and ran what lies behind it.
evictions as (
    select
        done.run_id, done.stage_id, 'evicted' as kind, first_stage_id, source, source_key,
        -- The share that was missing shows in how much of the cache's own input it read again.
        task_seconds * least(
            coalesce(shuffle_read_bytes / nullif(filled_from_bytes, 0), input_records / nullif(filled_from_rows, 0)), 1
        ) as repeated_seconds
    from done
    join stage_lineage using (run_id, stage_id)
    join (select run_id, stage_id, max(rdd_id) as rdd_id from stage_rdds where is_cached group by all) using (run_id, stage_id)
    join (
        select
            run_id, rdd_id, min(stage_id) as first_stage_id,
            arg_min(place, stage_id) as source, arg_min(place_key, stage_id) as source_key
        from (from stage_rdds where is_persisted) join done using (run_id, stage_id) group by all
    ) using (run_id, rdd_id)
    join (
        select
            run_id, stage_id as first_stage_id, planned_tasks as filled_tasks, ended_at as filled_at,
            shuffle_read_bytes as filled_from_bytes, input_records as filled_from_rows
        from done
    ) using (run_id, first_stage_id)
    -- Not where the cache was filled only in part, as by a show(), or was lost with an executor.
    where filled_tasks >= planned_tasks and filled_at <= started_at
        and ((run_id, stage_id) in (from beneath_caches select (run_id, stage_id))
            or execution_id is null and shuffle_read_bytes > 0 and not computes_from_a_shuffle)
        and not exists (
            from executors where executors.run_id = done.run_id and removed_at > filled_at and removed_at < done.ended_at
        )
),

all_kinds as (
    from same_plans
    union all by name from same_rdds
    union all by name from evictions
    union all by name
    select
        run_id, stage_id, 'preview' as kind, source, tables, action as operator, other_execution_id,
        task_seconds as repeated_seconds
    from previews join done using (run_id, execution_id)
    -- A count that fills a cache does work that the write is then spared.
    anti join (select run_id, execution_id from done join stage_lineage using (run_id, stage_id) where has_a_cache)
        using (run_id, execution_id)
)

select
    run_id, stage_id, kind, source as subject, coalesce(source_key, source) as subject_key,
    list_sort(list_distinct(coalesce(tables, []))) as tables, operator, coalesce(plan_size, 0) as plan_size,
    first_stage_id, other_execution_id, repeated_seconds
from all_kinds
qualify row_number() over (partition by run_id, stage_id order by kind, plan_size desc, source) = 1
