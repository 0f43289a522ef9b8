-- The spans in which no job ran, with the core time held in each.
create or replace temp table pauses as
-- Spark drops events when its queue is full. A job without an end ended with its last stage.
with inferred_ends as (
    select run_id, jobId, max(ended_at) as last_stage_end
    from (select run_id, jobId, unnest(stageIds) as stage_id from job_documents where completionTime is null)
    join stages using (run_id, stage_id)
    group by all
),

-- A pause is the application's, and any job on it ends one.
job_times as (
    select
        snapshot_id as run_id,
        greatest(epoch_ms(submissionTime), started_at) as job_start,
        least(coalesce(epoch_ms(completionTime), last_stage_end), ended_at) as job_end
    from job_documents
    join run_documents using (run_id)
    left join inferred_ends using (run_id, jobId)
    where submissionTime is not null
    union all
    -- A stage shows that a job ran, even if the job's start was dropped.
    select snapshot_id, greatest(stages.started_at, runs.started_at), least(stages.ended_at, runs.ended_at)
    from stages
    join run_documents as runs using (run_id)
    anti join (select run_id, unnest(stageIds) as stage_id from job_documents) using (run_id, stage_id)
    union all
    select run_id, least(epoch_ms(application.piece.busySince), ended_at), ended_at
    from run_documents where run_id = snapshot_id
),

-- The pause before each job, since the last one that had ended. The run's end closes the last pause.
spans as materialized (
    select
        run_id,
        greatest(
            started_at,
            max(job_end) over (
                partition by run_id order by job_start, job_end rows between unbounded preceding and 1 preceding
            )
        ) as pause_start,
        least(job_start, ended_at) as pause_end,
        pause_start = started_at and coalesce(application.piece.isFirst, application.piece is null) as is_first
    from job_times
    join run_documents using (run_id)
    qualify pause_start < pause_end
),

-- Any session takes a while to start. A longer wait for the first job is the driver's own work.
startups as (
    select run_id, min(added_at) + interval 30 seconds as startup_end from executors where cores > 0 group by run_id
)

select
    run_id, pause_start, pause_end,
    coalesce(sum(cores * overlap_seconds(pause_start, pause_end, added_at, removed_at)), 0) as core_seconds,
    coalesce(
        sum(cores * overlap_seconds(pause_start, least(pause_end, startup_end), added_at, removed_at)) filter (is_first),
        0
    ) as startup_core_seconds
from spans
left join startups using (run_id)
left join executors using (run_id)
group by run_id, pause_start, pause_end;

-- Each pause goes to the stage that ended it, and to the one that it followed.
create or replace temp table stage_pauses as
with moments as materialized (
    select run_id, started_at, ended_at, stage_id, stage_attempt from stages
)

select run_id, stage_id, stage_attempt, sum(before) as before_core_seconds, sum(after) as after_core_seconds
from (
    select pauses.run_id, stage_id, stage_attempt, core_seconds - startup_core_seconds as before, 0 as after
    from pauses
    asof join (
        from moments qualify row_number() over (partition by run_id, started_at order by stage_id, stage_attempt) = 1
    ) as next on next.run_id = pauses.run_id and pause_end <= next.started_at
    union all
    select pauses.run_id, stage_id, stage_attempt, 0, core_seconds - startup_core_seconds
    from pauses
    asof join (
        from moments qualify row_number() over (partition by run_id, ended_at order by stage_id desc, stage_attempt) = 1
    ) as previous on previous.run_id = pauses.run_id and pause_start >= previous.ended_at
)
group by all;
