-- Names each query and stage as its owner would know it, and gives it a key that survives edits of the job.

-- The file and line of the first frame that is not a library's.
create or replace temp macro line_in_frames(frames) as [
    regexp_extract(frame, '\(([^()]+:\d+)\)$', 1)
    for frame in string_split(frames, chr(10))
    if regexp_matches(frame, ':[1-9]\d*\)$') and not is_library_frame(frame)
][1];

-- A call site in Scala or Java may be a library's, so those come from the frames.
create or replace temp macro line_in_call_site(site) as
case when not regexp_matches(site, '/pyspark/|<unknown>') then
    nullif(regexp_extract(site, '^\S+ at (?:.*[/\\])?([^/\\]+\.(?:py|R):\d+|<[\w -]+>:\d+)$', 1), '')
end;

create or replace temp macro action_in(site) as [
    case
        when call in ('csv', 'json', 'parquet', 'orc', 'text', 'load', 'table') then 'read'
        when call = 'showString' then 'show'
        when call = 'javaToPython' then 'conversion to an RDD'
        when call not in ('', 'run', 'call', 'wrapper', 'sql', 'start') then regexp_replace(call, 'ToPython$', '')
    end
    for call in [regexp_extract(site, '^([a-z]\w*) at .*:\d+$', 1)]
][1];

-- Not SQL, code or an id: those say little, and may hold data.
create or replace temp macro as_label(text) as
case when length(text) <= 80 and regexp_full_match(text, '[a-zA-Z[:^ascii:]][\w .:/[:^ascii:]-]+') and not regexp_matches(
    text, '(?i) at \S+:\d+$|[0-9a-f]{8}-|[0-9a-f]{12}|^(select|insert|create|merge|with|update|delete|cache|set|alter) '
) then text end;

-- A key that is an expression may hold data too.
create or replace temp macro as_columns(keys) as list_transform(
    [regexp_replace(regexp_replace(keys, 'cast\((\w+) as \w+\)', '\1', 'g'), ' (ASC|DESC) NULLS \w+', '', 'g')],
    lambda plain: if(
        length(plain) <= 120 and regexp_full_match(plain, '[\w, .[:^ascii:]-]*') and not contains(plain, '_grouping'),
        nullif(plain, ''), 'an expression'
    )
)[1];

create or replace temp macro without_counters(text) as
regexp_replace(text, '(^|[[:punct:] ])\d+($|[[:punct:] ])', '\1*\2', 'g');

create or replace temp table query_places as
with queries as materialized (
    select run_id, id as execution_id, coalesce(rootExecutionId, id) as root_id, description, details from sql_documents
),

written as (
    select run_id, execution_id, min(subject) as target, min(subject_key) as target_key
    from (
        select run_id, execution_id, subject, subject_key from writes where coalesce(table_name, path) is not null
        union all
        -- A write that failed has counted no files.
        select run_id, execution_id, written_path(description) as path, path
        from plan_nodes anti join writes using (run_id, execution_id) where name like 'Execute Insert%' and path is not null
    )
    group by all
),

-- A command such as MERGE runs several queries for one write.
written_by_root as (
    select run_id, root_id, min(target) as target, min(target_key) as target_key
    from written join queries using (run_id, execution_id) group by all
),

read as (
    select
        run_id, execution_id, first(subject order by file_bytes desc, subject) as source,
        -- Which table is the largest can change from run to run.
        array_to_string(list_sort(list(distinct subject_key))[:3], ', ') as source_key
    from scans where coalesce(table_name, path) is not null and format is distinct from 'delta_log' group by all
),

called as (
    select
        run_id, execution_id,
        arg_max(action_in(name), stage_id) as action, arg_max(line_in_call_site(name), stage_id) as line
    from stages group by all
),

grouped as (
    select run_id, execution_id, min(as_label(jobGroup)) as job_group, min(streamId) is not null as is_of_stream
    from execution_jobs join job_documents using (run_id, jobId) group by all
)

select
    run_id, execution_id, source,
    coalesce(is_of_stream, false) as is_of_stream,
    coalesce(action_in(description), called.action) as action,
    coalesce(line_in_call_site(description), line_in_frames(details), called.line) as line,
    -- A stream's description starts with its name.
    coalesce(as_label(if(is_of_stream, split_part(description, chr(10), 1), description)), job_group) as label,
    coalesce(written.target, root.target) as target,
    coalesce('the write of ' || coalesce(written.target, root.target), 'the query "' || label || '"') as title,
    coalesce('the write of ' || coalesce(written.target_key, root.target_key), title) as title_key,
    coalesce(action_in(description), called.action, 'query') as doing,
    'the ' || doing || if(source is null, '', if(doing = 'query', ' on ', ' of ')) as opening,
    coalesce(title, opening || coalesce(source, '')) as place,
    coalesce(title_key, opening || coalesce(source_key, '')) as place_key
from queries
left join written using (run_id, execution_id)
left join written_by_root as root using (run_id, root_id)
left join read using (run_id, execution_id)
left join called using (run_id, execution_id)
left join grouped using (run_id, execution_id);

create or replace temp table stage_operators as
with described as (
    select
        nodes.run_id, unnest(stage_ids) as stage_id, nodes.node_id, scans.subject as source, scans.file_bytes,
        case
            when regexp_matches(name, 'Window') and name not like '%GroupLimit%' then 1
            when is_shuffle_join(name) then 2
            when regexp_matches(name, 'NestedLoop|Cartesian') then 3
            when regexp_matches(name, 'Agg|GroupsIn') and not regexp_matches(description, '(?i)partial|keys?=\[\]') then 5
            when coalesce(table_name, path) is not null and format is distinct from 'delta_log' then 4
            when regexp_matches(description, '^\w*Sort \[.*\], true') then 6
        end as rank,
        -- The REST API gives a plan's long form, in which a list has its length before it.
        as_columns(regexp_extract(description, '(?:^\S+ |keys?=|[Kk]eys \[\d+\]: )\[([^\]]*)\](?:[^:]|$)', 1))
            as keys,
        case rank
            when 1 then 'the Window' || coalesce(
                ' over ' || as_columns(regexp_extract(description, '(?i)windowspecdefinition\((.*?),? ?\w*specifiedwindowframe', 1)), ''
            )
            when 2 then 'the join' || coalesce(' on (' || keys || ')', '')
            when 3 then 'the join without keys'
            when 4 then 'the read of ' || scans.subject
            when 5 then 'the aggregation by (' || keys || ')'
            when 6 then 'the sort' || coalesce(' by (' || keys || ')', '')
        end as operator,
        if(rank = 4, 'the read of ' || scans.subject_key, operator) as operator_key
    from plan_nodes as nodes
    left join scans using (run_id, execution_id, node_id)
    where operator is not null
)

select run_id, stage_id, operator, operator_key, if(rank = 4, source, null) as source
from described
qualify row_number() over (partition by run_id, stage_id order by rank, file_bytes desc, node_id) = 1;

-- Spark's own passes over the input, which no plan shows.
create or replace temp table stage_purposes as
with text_scans as (
    select run_id, subject, subject_key, file_bytes, execution_id from scans where format in ('csv', 'json', 'xml')
),

purposes as (
    select
        run_id, stage_id, input_bytes,
        case
            when job_description like 'Listing leaf files and directories%' then 'listing'
            when execution_id is null and input_bytes > 0 and shuffle_write_bytes + output_bytes = 0 and (
                regexp_matches(name, '^(csv|json|xml) at ')
                or regexp_matches(name, '^(load|sql|createTable) at ') and regexp_matches(first_operation, '(?i)scan text|binaryFile')
            ) then 'schema_inference'
            when list_bool_or([is_broadcast(operator) for operator in operators])
                or regexp_matches(job_description, '^broadcast exchange') then 'broadcast'
        end as purpose,
        regexp_extract(job_description, '<br/>(\w+:/[^,\s]*)', 1) as first_listed
    from stages
    join (select run_id, stageId as stage_id, attemptId as stage_attempt, job_description from stage_documents)
        using (run_id, stage_id, stage_attempt)
    left join stage_lineage using (run_id, stage_id)
    where stage_attempt = 0 and purpose is not null
)

select
    purposes.run_id, stage_id, purpose,
    case purpose
        when 'listing' then nullif(table_root(regexp_replace(first_listed, '/[^/]*/?$', '')), '')
        -- The files are named by the query that then reads as many bytes.
        when 'schema_inference' then min(subject)
    end as source
from purposes
left join text_scans on text_scans.run_id = purposes.run_id and purpose = 'schema_inference'
    and input_bytes between 0.95 * file_bytes and 1.1 * file_bytes
group by purposes.run_id, stage_id, purpose, first_listed;

create or replace temp table stage_places as
with parts as (
    select
        run_id, stage_id, sum(stages.task_seconds) over (partition by run_id, stage_id) as task_seconds,
        coalesce(queries.line, line_in_call_site(stages.name), line_in_frames(details)) as line,
        coalesce(as_label(job_description), as_label(job_group)) as job_label,
        case purpose
            when 'listing' then 'the listing of ' || coalesce(purposes.source, 'files')
            when 'schema_inference' then 'the schema inference' || coalesce(' of ' || purposes.source, '')
        end as own_pass,
        'the ' || coalesce(action_in(stages.name), 'RDD work') || coalesce(' of ' || source_path, '')
        || coalesce(', in "' || job_label || '"', '') as rdd_work,
        coalesce(
            operator,
            case when input_partitioning like '%REPARTITION%' then 'the work after the repartition' end
        ) as part,
        -- "The read of sales, in the count of sales" says it twice.
        title is null and operators.source = queries.source as is_whole_query,
        coalesce(own_pass, if(is_whole_query, null, part || ', in ' || queries.place), queries.place, rdd_work) as text,
        without_counters(coalesce(
            own_pass,
            coalesce(coalesce(operator_key, part) || ', in ', '') || queries.place_key,
            rdd_work || coalesce(' after ' || left(operations, 200), '')
        )) as shared_key
    from stages
    join (
        select run_id, stageId as stage_id, attemptId as stage_attempt, details, job_description, job_group
        from stage_documents
    ) using (run_id, stage_id, stage_attempt)
    left join query_places as queries using (run_id, execution_id)
    left join stage_operators as operators using (run_id, stage_id)
    left join stage_purposes as purposes using (run_id, stage_id)
    left join stage_lineage using (run_id, stage_id)
    qualify row_number() over (partition by run_id, stage_id order by stage_attempt) = 1
),

-- Lines that do the same are told apart by their order, which an edit above them does not change.
numbered as (
    select
        *,
        dense_rank() over (
            partition by run_id, shared_key
            order by split_part(line, ':', 1), try_cast(regexp_extract(line, '\d+$') as bigint)
        ) as position
    from parts
)

select
    run_id, stage_id,
    left(text, 400) || coalesce(', at ' || line, '') as place,
    left(shared_key, 600) || if(position > 1, ' #' || position, '') as place_key,
    task_seconds
from numbered;
