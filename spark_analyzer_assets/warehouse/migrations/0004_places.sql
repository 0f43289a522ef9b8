-- Version 4. These columns are null in rows whose snapshots were gone by the time of the upgrade.

alter table executors add column host varchar;  -- The machine or pod that it ran on.

alter table stages add column place varchar;  -- What its owner knows it as: an operator, a write, a line of their code.
alter table stages add column place_key varchar;  -- The same, without what changes between runs or with an edit.
alter table stages add column purpose varchar;  -- listing, schema_inference or broadcast, where it is Spark's own pass.
alter table stages add column narrow_core_seconds double;  -- The part of its idle time on cores that it had no task for.
alter table stages add column pause_before_core_seconds double;  -- Core time held while the driver worked before it.
alter table stages add column pause_after_core_seconds double;  -- The same for the pause that followed it.
alter table stages add column lost_seconds double;  -- Task time that failed, or whose result was lost or never used.
alter table stages add column shuffle_wait_seconds double;  -- Task time spent fetching and writing shuffles.
alter table stages add column input_records bigint;  -- Rows read from files, or batches from a cache.
alter table stages add column shuffled_rows bigint;  -- The rows in the shuffles that it reads, where its plan shows them.
alter table stages add column result_bytes bigint;  -- What its tasks sent to the driver.
alter table stages add column fills_unread_cache boolean;  -- Whether it filled a cache that nothing read afterwards.
alter table stages add column slow_executor_id varchar;  -- An executor on which equal tasks took over twice as long.
alter table stages add column slow_executor_ratio double;  -- How many times as long.
alter table stages add column slow_executor_seconds double;  -- The task time that this added.
update stages set place = subject, place_key = name, lost_seconds = failed_task_seconds;
comment on column stages.subject is 'Its id and its place.';
comment on column stages.idle_core_seconds is
    'The part of it that no stage used. Stages that ran side by side share that equally.';

alter table sql_executions add column place varchar;  -- What its owner knows it as.
alter table sql_executions add column place_key varchar;  -- The same, without what changes between runs or with an edit.
alter table sql_executions add column action varchar;  -- The call that started it, such as count, where the log has it.
alter table sql_executions add column is_of_stream boolean;  -- Whether a streaming query ran it.

alter table scans add column estimated_file_count bigint;  -- For a Hive or v2 scan without file_count: from its tasks.
alter table scans add column estimated_file_bytes bigint;  -- What those tasks read.
alter table scans add column unpruned_column varchar;  -- A partition column that is filtered only after the read.
alter table scans add column unpruned_by varchar;  -- What kept that filter from pruning: udf, cast or expression.
alter table scans add column kept_rows bigint;  -- The rows that passed that filter.

alter table writes add column is_append boolean;  -- Whether it added to what was there.

alter table applications add column startup_core_seconds double;  -- The part of driver_only_core_seconds that is start-up.
alter table applications add column failure varchar;  -- Why it failed, if its last job or query did, or its exit code says so.

-- One row per stage that did again what another stage of the run did.
create table repeats (
    run_id varchar not null,  -- Source, application id and attempt id in one value, for joins.
    source varchar not null,  -- The source's name.
    app_id varchar not null,  -- Spark's application id.
    attempt_id varchar not null,  -- Spark's attempt id, or the empty string.
    partition_hour timestamp not null,  -- The UTC hour in which the run ended.
    stage_id bigint,  -- Spark's stage id.
    kind varchar,  -- plan or rdd; preview, for a count or show before a write; or evicted, for what fell out of a cache.
    subject varchar,  -- The largest table that the work reads, else the place where it was first done.
    subject_key varchar,  -- The same, as a key.
    tables varchar[],  -- All tables that it reads.
    operator varchar,  -- The last operator of the shared work, or a preview's action.
    plan_size bigint,  -- How many operators a repeated plan has.
    first_stage_id bigint,  -- The stage that did the work first.
    other_execution_id bigint,  -- The query that did the work first, or the write that follows a preview.
    repeated_seconds double  -- The task time that the repeat took.
);

-- One row per run and category of core time. A run's rows add up to its core_seconds; an empty category has none.
create table core_time (
    run_id varchar not null,  -- Source, application id and attempt id in one value, for joins.
    source varchar not null,  -- The source's name.
    app_id varchar not null,  -- Spark's application id.
    attempt_id varchar not null,  -- Spark's attempt id, or the empty string.
    partition_hour timestamp not null,  -- The UTC hour in which the run ended.
    category varchar,  -- One of those in core-time.md.
    core_seconds double  -- The core time in it.
);

alter table problem_ids add column keyed_on_call_sites_until timestamp;  -- For a row of version 3 or before: its last run.
alter table problem_ids add column split_from varchar;  -- The problem, keyed on a call site, that this was part of.
update problem_ids set keyed_on_call_sites_until = (select max(ended_at) from applications);
