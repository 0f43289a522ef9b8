with scan_nodes as (
    select
        *,
        -- "Scan parquet web.clicks", "BatchScan parquet s3://lake/clicks", or "BatchScan lake.web.clicks"
        regexp_extract(name, '^\w*Scan(?: (\w+)(?: |$))?(.*)', ['format', 'target']) as named,
        regexp_extract(location, '\[([^,\]]*)(,?)', ['first', 'more']) as paths,
        coalesce(
            metrics['number of files read'],
            metrics['files read'],
            metrics['number of result data files'],
            metrics['number of scanned data files'],
            metrics['number of files']
        ) as file_count
    from plan_nodes
    where
        regexp_matches(name, '^(Photon|Gpu)?(Batch)?Scan\b')
        and (location is not null or regexp_matches(name, '(?i)BatchScan|Scan (hive|parquet|orc|csv|json|text|avro)'))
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
        when location like 'DeltaLog%' or path like '%/_delta_log%' then 'delta_log'
        when regexp_matches(location, '^\w*(Delta|Tahoe)') then 'delta'
        when metrics['total data file size (bytes)'] is not null then 'iceberg'
        else lower(nullif(named.format, ''))
    end as format,
    file_count,
    coalesce(metrics['size of files read'], metrics['total data file size (bytes)']) as file_bytes,
    coalesce(metrics['number of partitions read'], metrics['partitions read']) as partition_count,
    nullif(partition_filters, '[]') as partition_filters,
    output_rows,
    coalesce(node_work.task_seconds, unplaced_work.task_seconds, 0) as task_seconds
from located
left join unplaced_work using (run_id, execution_id)
left join node_work using (run_id, execution_id, node_id)
-- A plan that runs again counts rows, but reported its files the first time.
qualify file_count is not null or name like '%Batch%' or count(file_count) over (partition by run_id, subject) = 0
