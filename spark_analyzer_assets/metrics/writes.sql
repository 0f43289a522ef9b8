with write_nodes as (
    select
        *,
        coalesce(metrics['number of written files'], metrics['number of added data files']) as file_count,
        table_root(regexp_extract(description, '^Execute \w+ (\w+:/[^,]*)', 1)) as path,
        without_catalog(
            coalesce(
                nullif(regexp_extract(description, '(?:^Execute \w+|,) ((?:`[^`]+`\.)*`[^`]+`),', 1), ''),
                regexp_extract(description, 'Write\(table=([^,)]+)', 1)
            )
        ) as table_name
    from plan_nodes
    where file_count is not null
),

-- The command's own segment has no stage where an adaptive plan sits beneath it; the last writing stage is its.
writing_stages as (
    select run_id, execution_id, max(stage_id) as stage_id, sum(task_seconds) as task_seconds
    from stages where output_bytes > 0 group by all
)

select
    run_id,
    execution_id,
    node_id,
    coalesce(writing_stages.stage_id, node_work.stage_id) as stage_id,
    coalesce(table_name, path, format('a write in query {}', execution_id)) as subject,
    coalesce(table_name, path, 'an unnamed write') as subject_key,
    table_name,
    path,
    file_count,
    coalesce(metrics['written output'], metrics['number of added file size (bytes)']) as file_bytes,
    metrics['number of dynamic part'] as partition_count,
    nullif(regexp_extract(write_nodes.description, ', (?:true|false), \[([^\]=]+)\],', 1), '') as partition_columns,
    output_rows,
    coalesce(writing_stages.task_seconds, node_work.task_seconds, unplaced_work.task_seconds, 0) as task_seconds
from write_nodes
left join unplaced_work using (run_id, execution_id)
left join node_work using (run_id, execution_id, node_id)
left join writing_stages using (run_id, execution_id)
