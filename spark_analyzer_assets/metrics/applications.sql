with work as (
    select
        run_id,
        count(*) as stage_count,
        sum(succeeded_tasks + failed_tasks + killed_tasks) as task_count,
        coalesce(sum(cores_per_task * task_seconds) / nullif(sum(task_seconds), 0), 1) as cores_per_task,
        sum(columns(['task_seconds', 'gc_seconds', 'input_bytes', 'output_bytes'])),
        sum(columns(['shuffle_write_bytes', 'disk_spill_bytes']))
    from stages
    group by run_id
),

held as (
    select run_id, sum(cores * lifetime_seconds) as core_seconds, sum(task_seconds) as slot_seconds
    from executors
    group by run_id
),

-- Spark drops events when its queue is full. A job without an end ended with its last stage.
inferred_ends as (
    select run_id, jobId, max(ended_at) as last_stage_end
    from (select run_id, jobId, unnest(stageIds) as stage_id from job_documents where completionTime is null)
    join stages using (run_id, stage_id)
    group by all
),

job_times as (
    select
        run_id,
        greatest(epoch_ms(submissionTime), started_at) as job_start,
        least(coalesce(epoch_ms(completionTime), last_stage_end), ended_at) as job_end
    from job_documents
    join run_documents using (run_id)
    left join inferred_ends using (run_id, jobId)
    where submissionTime is not null
    union all
    -- A stage shows that a job ran, even if the job's start was dropped.
    select run_id, greatest(stages.started_at, runs.started_at), least(stages.ended_at, runs.ended_at)
    from stages
    join run_documents as runs using (run_id)
    anti join (select run_id, unnest(stageIds) as stage_id from job_documents) using (run_id, stage_id)
    union all
    select run_id, ended_at, ended_at from run_documents
),

-- The pause before each job, since the last one that had ended. The run's end closes the last pause.
pauses as materialized (
    select
        run_id,
        greatest(
            started_at,
            max(job_end) over (
                partition by run_id order by job_start, job_end rows between unbounded preceding and 1 preceding
            )
        ) as pause_start,
        least(job_start, ended_at) as pause_end
    from job_times
    join run_documents using (run_id)
    qualify pause_start < pause_end
),

paused as (
    select run_id, sum(seconds_between(pause_start, pause_end)) as driver_only_seconds from pauses group by run_id
),

held_while_paused as (
    select run_id, sum(cores * overlap_seconds(pause_start, pause_end, added_at, removed_at)) as core_seconds
    from pauses
    join executors using (run_id)
    group by run_id
)

select
    run_id,
    application.name as name,
    application.sparkUser as spark_user,
    started_at,
    ended_at,
    seconds_between(started_at, ended_at) as duration_seconds,
    application.hasRecordedEnd as has_recorded_end,
    application.appSparkVersion as spark_version,
    case
        when list_bool_or([key like 'spark.databricks.clusterUsageTags.%' for key in map_keys(settings)])
            then 'databricks'
        when regexp_matches(settings['spark.master'], '^(spark:|local-cluster)') then 'standalone'
        when settings['spark.master'] like 'local%' then 'local'
        when settings['spark.master'] like 'yarn%' then 'yarn'
        when settings['spark.master'] like 'k8s%' then 'kubernetes'
        else 'other'
    end as platform,
    coalesce(
        settings['spark.databricks.clusterSource'] in ('UI', 'API'),
        regexp_matches(
            application.name,
            '(?i)^(spark shell|pysparkshell|sparkr|sparklyr|zeppelin|livy-session-\d+)$'
            || '|^(thrift jdbc|spark connect server|kyuubi_(user|group|server))'
        )
    ) as is_interactive,
    coalesce(last_jobs.status = 'FAILED', false) as last_job_failed,
    coalesce(work.stage_count, 0) as stage_count,
    coalesce(work.task_count, 0) as task_count,
    coalesce(work.task_seconds, 0) as task_seconds,
    coalesce(work.gc_seconds, 0) as gc_seconds,
    greatest(slot_seconds, work.task_seconds, 0) * coalesce(work.cores_per_task, 1) as busy_core_seconds,
    -- Where executors are missing from the record, the run held at least what its tasks used.
    greatest(held.core_seconds, busy_core_seconds) as core_seconds,
    coalesce(paused.driver_only_seconds, 0) as driver_only_seconds,
    coalesce(held_while_paused.core_seconds, 0) as driver_only_core_seconds,
    coalesce(work.input_bytes, 0) as input_bytes,
    coalesce(work.output_bytes, 0) as output_bytes,
    coalesce(work.shuffle_write_bytes, 0) as shuffle_write_bytes,
    coalesce(work.disk_spill_bytes, 0) as disk_spill_bytes,
    len(application.gaps) > 0 as is_partial,
    [{'parts': gap.parts, 'reason': gap.reason} for gap in application.gaps] as gaps,
    link_url || '/history/' || url_encode(application.id)
    || if(application.attemptId = '', '', '/' || url_encode(application.attemptId)) as url
from run_documents
join runs_to_derive using (run_id)
join run_settings using (run_id)
left join work using (run_id)
left join held using (run_id)
left join paused using (run_id)
left join held_while_paused using (run_id)
left join (select run_id, arg_max(status, jobId) as status from job_documents group by run_id) as last_jobs
    using (run_id)
