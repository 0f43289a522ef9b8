-- Version 6. From here on a row of applications is a workload, and run_id is its id in every table.
-- A batch run is one workload. whole_runs.py puts the others together again for publishing.

alter table collected_runs add column whole_run_id varchar;  -- For one hour's piece of a long-lived run: that run.
alter table collected_runs add column covers_from timestamp;  -- Where the snapshot starts.
alter table collected_runs add column covers_to timestamp;  -- Where it ends.
alter table collected_runs add column digest varchar;  -- Of the snapshot, so that an unchanged hour is not stored again.

alter table event_logs add column read_at timestamp;  -- When it was last read.

-- One row per run whose log may still grow.
create table open_runs (
    source varchar not null,  -- The source's name.
    path varchar not null,  -- As in event_logs, but without .inprogress.
    read_at timestamp not null,  -- When it was last read.
    checkpoint blob not null,  -- Where that read stopped, and what it knew, as JSON compressed with zstd.
    app_id varchar not null,  -- Spark's application id.
    is_running boolean not null  -- False once the log has been quiet for so long that it counts as finished.
);

alter table applications add column kind varchar;  -- application, statement or stream.
alter table applications add column whole_run_id varchar;  -- The run that it is part of. Null if it is all of it.
alter table applications add column snapshot_id varchar;  -- The snapshot that it is from, and that one's application row.
alter table applications add column is_hour boolean;  -- Whether it is one hour of something that goes on.
alter table applications add column ends_run boolean;  -- Whether the run ended with its snapshot.
alter table applications add column hosts varchar;  -- On an application row: statements or streams, if it is there for those.
alter table applications add column lent_core_seconds double;  -- On such a row: what it held that is charged to others.
alter table applications add column workload_name varchar;  -- What a statement or a stream is known by.
alter table applications add column named_by varchar;  -- What that is: dbt, databricks_job, notebook, tag, text or query.
alter table applications add column is_sql boolean;  -- Whether it is a statement written in SQL.
alter table applications add column gib_hours double;  -- Memory held, times how long.
alter table applications add column cost double;  -- The price of its core time and memory, if the settings give one.
update applications set
    kind = 'application', snapshot_id = run_id, is_hour = false, ends_run = true, lent_core_seconds = 0, is_sql = false;
update applications set gib_hours = held
from (
    select run_id, sum(coalesce(node_bytes, container_bytes, heap_bytes) * process_seconds) / 2^30 / 3600 as held
    from memory group by run_id
) as memory
where memory.run_id = applications.run_id;

alter table problem_ids add column is_of_whole_runs boolean;  -- Whether the row is from before there were workloads.
update problem_ids set is_of_whole_runs = true;

-- One row per Structured Streaming query and hour.
create table streams (
    run_id varchar not null,  -- Source, application id and attempt id in one value, for joins.
    source varchar not null,  -- The source's name.
    app_id varchar not null,  -- Spark's application id.
    attempt_id varchar not null,  -- Spark's attempt id, or the empty string.
    partition_hour timestamp not null,  -- The UTC hour.
    stream_id varchar,  -- The query's id, which stays the same for as long as its checkpoint does.
    sources varchar[],  -- Spark's description of each source.
    sink varchar,  -- And of the sink.
    sink_path varchar,  -- The folder of a file sink.
    trigger_seconds double,  -- From spark.analyzer.trigger, else from when its batches start. Null if that does not show.
    age_seconds double,  -- How long it had been running by the end of the hour.
    state_operators varchar[],  -- The operators that keep state, such as dedupe. The one with most comes first.
    has_watermark boolean,  -- Whether it has a watermark.
    has_removed_state boolean,  -- Whether the one with most state has removed any since the query started.
    unremoved_seconds double,  -- For how long that one has removed none.
    is_mid_batch boolean,  -- Whether a batch was running when the hour ended.
    error varchar  -- Why it stopped, if it failed.
);

-- One row per progress event of a streaming query.
create table stream_batches (
    run_id varchar not null,  -- Source, application id and attempt id in one value, for joins.
    source varchar not null,  -- The source's name.
    app_id varchar not null,  -- Spark's application id.
    attempt_id varchar not null,  -- Spark's attempt id, or the empty string.
    partition_hour timestamp not null,  -- The UTC hour in which the batch ended.
    stream_id varchar,  -- The query's id.
    batch_id bigint,  -- The batch's number.
    started_at timestamp,  -- When its trigger fired.
    duration_seconds double,  -- How long it took.
    has_run boolean,  -- False for a trigger that found nothing to do, which only Spark before 3.5 reports.
    input_rows bigint,  -- Rows read.
    output_rows bigint,  -- Rows written, where the sink counts them.
    state_rows bigint,  -- Rows of state afterwards.
    state_bytes bigint,  -- Their size in memory.
    removed_state_rows bigint,  -- Rows of state that it removed.
    late_rows bigint,  -- Rows dropped for being behind the watermark.
    backlog double,  -- What was left unread. Null where the source does not say.
    backlog_unit varchar  -- offsets, for the Kafka partition that is furthest behind; else bytes or files.
);
