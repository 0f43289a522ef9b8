with scan_nodes as (
    select
        *,
        -- "Scan parquet web.clicks", "BatchScan parquet s3://lake/clicks", or "BatchScan lake.web.clicks"
        regexp_extract(after_scan_word(name), '^(?:(\w+)(?: |$))?(.*)', ['format', 'target']) as named,
        regexp_extract(location, '\[([^,\]]*)(,?)', ['first', 'more']) as paths,
        files_read_of(metrics) as file_count
    from plan_nodes
    where
        (
            is_batch_scan(name)
            or is_file_scan(name) and (
                location is not null or regexp_matches(after_scan_word(name), '(?i)^(hive|parquet|orc|csv|json|text|avro)')
            )
        )
        -- Without metrics it did not run: it is under a filled cache, or was planned and never needed.
        and cardinality(metrics) > 0
),

located as (
    select
        *,
        case
            -- Several paths that are not partitions are files or days, and their folder is the subject.
            when paths.more = ',' and table_root(paths.first) = paths.first
                then regexp_replace(paths.first, '/[^/]*$', '')
            else coalesce(table_root(paths.first), table_root(regexp_extract(named.target, '\w+:/.*')))
        end as path,
        coalesce(location like 'DeltaLog%' or path like '%/_delta_log%', false) as is_delta_log,
        format_read(location, name, metrics) as table_format,
        if(named.target like '%/%', null, without_catalog(trim(named.target))) as table_name
    from scan_nodes
)

select
    run_id,
    execution_id,
    node_id,
    node_work.stage_id,
    coalesce(table_name, path, format('a scan in query {}', execution_id)) as subject,
    coalesce(table_name, path, 'an unnamed scan') as subject_key,
    table_name,
    path,
    case
        when is_delta_log then 'delta_log'
        when table_format in ('delta', 'iceberg') then table_format
        else lower(nullif(named.format, ''))
    end as format,
    if(is_delta_log, null, table_format) as table_format,
    file_count,
    bytes_read_of(metrics) as file_bytes,
    partitions_read_of(metrics) as partition_count,
    nullif(partition_filters, '[]') as partition_filters,
    output_rows,
    coalesce(node_work.task_seconds, unplaced_work.task_seconds, 0) as task_seconds
from located
left join unplaced_work using (run_id, execution_id)
left join node_work using (run_id, execution_id, node_id)
-- A plan that runs again counts rows, but reported its files the first time.
qualify file_count is not null or is_batch_scan(name) or count(file_count) over (partition by run_id, subject) = 0
