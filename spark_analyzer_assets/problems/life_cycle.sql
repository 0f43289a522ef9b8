-- Follows each problem through its job's runs in the window, and gives it a status.

create or replace temp table window_runs as
select
    run_id, job, coalesce(environment, source) as environment, ended_at, core_seconds, duration_seconds, input_bytes,
    stage_count, last_job_failed, last_job_failed is not true and is_partial is not true as is_comparable
from applications where partition_hour between getvariable('first_hour') and getvariable('as_of');

-- A symptom is not a problem of its own, but a run that has it is not clean of it either.
create or replace temp table sightings as
select
    problem_id, run_id, rule, job, environment, ended_at,
    min(problem_key) as problem_key,
    bool_or(cause_rule is null) as is_cause,
    coalesce(sum(wasted_core_seconds) filter (cause_rule is null), 0) as wasted_core_seconds,
    coalesce(sum(wasted_gib_hours) filter (cause_rule is null), 0) as wasted_gib_hours,
    coalesce(sum(equivalent_core_seconds) filter (cause_rule is null), 0) as waste,
    min(threshold) as threshold
from attributed_findings(getvariable('first_hour'), getvariable('as_of'))
where job is not null or rule = 'small_files_read' or ended_at > getvariable('as_of') - interval 7 days
group by problem_id, run_id, rule, job, environment, ended_at;

create or replace temp table followed as
select
    problem_id, rule, environment,
    arg_max(problem_key, ended_at) as problem_key,
    min(ended_at) as first_seen_at,
    min(threshold) as threshold,
    min(stage_count) as fewest_stages,
    coalesce(list(distinct job order by job) filter (job is not null), []) as jobs
from sightings
join (select run_id, stage_count from window_runs) using (run_id)
where is_cause
group by problem_id, rule, environment;

-- The limits under which each job last had each problem.
create or replace temp table last_limits as
select problem_id, job, run_id, threshold, judged_limits
from (
    select problem_id, rule, job, arg_max(run_id, (ended_at, run_id)) as run_id, arg_max(threshold, ended_at) as threshold
    from sightings group by all
)
left join (from rule_results where partition_hour >= getvariable('first_hour') and outcome = 'found') using (run_id, rule);

create or replace temp table observations as
with chances as (
    select problem_id, rule, problem_key, run_id, job
    from (select *, unnest(jobs) as job from followed where rule != 'small_files_read')
    join window_runs using (job, environment)
    -- A job that stays slow becomes its own yardstick, and that is no fix.
    where ended_at >= first_seen_at and (rule != 'runtime_regression' or duration_seconds <= threshold)
        -- Nor is a run that died before it got to the work.
        and last_job_failed is not true and coalesce(3 * stage_count >= fewest_stages, true)
    union all
    -- A reader of a few files proves nothing, unless they are large or it used to read many.
    select problem_id, rule, problem_key, run_id, job
    from followed
    join (from scans where partition_hour >= getvariable('first_hour')) on subject_key = problem_key
    join window_runs using (run_id, environment)
    where rule = 'small_files_read' and ended_at >= first_seen_at
        and (list_contains(jobs, job) or file_bytes > threshold * file_count)
    group by all
),

-- A finding on another subject can stand for this one too.
unreported as (
    select run_id, rule, without_line_number(unnest(other_subject_keys)) as problem_key
    from findings where partition_hour >= getvariable('first_hour') and len(other_subject_keys) > 0
),

clean as (
    select
        problem_id, unseen.run_id,
        coalesce(
            results.judged_limits != last_limits.judged_limits,
            -- Version 1 did not keep the limits, but a finding's threshold is one of them.
            not list_contains(json_extract_string(results.judged_limits, '$.*'), last_limits.threshold::varchar),
            false
        ) as has_other_limits
    from (
        from chances anti join sightings using (problem_id, run_id) anti join unreported using (run_id, rule, problem_key)
    ) as unseen
    join (
        from rule_results where partition_hour >= getvariable('first_hour') and (outcome = 'clean' or reason is null)
    ) as results using (run_id, rule)
    left join last_limits using (problem_id, job)
)

select
    problem_id, run_id, job, ended_at, core_seconds, duration_seconds, input_bytes, is_comparable,
    is_found, is_cause, waste, has_other_limits
from (
    select problem_id, run_id, true as is_found, is_cause, waste, false as has_other_limits
    from sightings semi join followed using (problem_id)
    union all
    select problem_id, run_id, false, false, 0, has_other_limits from clean
)
join window_runs using (run_id);

create or replace temp table statuses as
with numbered as materialized (
    select *, row_number() over (partition by problem_id order by ended_at, run_id) as position from observations
),

found as (
    select
        *,
        position - lag(position) over (partition by problem_id order by position) > getvariable('clean_runs')
            as is_relapse
    from numbered where is_found
),

episodes as (
    select
        problem_id,
        max(position) as last_found,
        coalesce(bool_or(is_relapse), false) as has_relapsed,
        coalesce(max(position) filter (is_relapse), 1) as episode_start
    from found group by problem_id
),

-- The episode's last runs, newest first: enough to tell how long its waste has stood at double.
recent as (
    select
        problem_id,
        min(ended_at) as episode_started_at,
        max(ended_at) as episode_last_at,
        max_by(waste, position, 20) filter (is_cause) as wastes,
        max_by(ended_at, position, 20) filter (is_cause) as times
    from numbered
    join episodes using (problem_id)
    where is_found and position >= episode_start
    group by problem_id
),

since as (
    select
        problem_id,
        count(*) as clean_run_count,
        max(ended_at) filter (position = last_found + getvariable('clean_runs')) as ended_since,
        bool_or(has_other_limits) filter (position <= last_found + getvariable('clean_runs')) as has_other_limits
    from numbered
    join episodes using (problem_id)
    where position > last_found
    group by problem_id
),

-- Like with like: whole, completed runs of one job. Of a table's readers, it is the one that lost most.
savings as (
    select
        problem_id,
        list_median(max_by(core_seconds, position, 5) filter (is_found)) as core_seconds_before,
        list_median(max_by(duration_seconds, position, 5) filter (is_found)) as duration_seconds_before,
        list_median(max_by(input_bytes, position, 5) filter (is_found)) as input_bytes_before,
        list_median(min_by(core_seconds, position, 5) filter (position > last_found)) as core_seconds_after,
        list_median(min_by(duration_seconds, position, 5) filter (position > last_found)) as duration_seconds_after,
        list_median(min_by(input_bytes, position, 5) filter (position > last_found)) as input_bytes_after
    from numbered
    join episodes using (problem_id)
    semi join (from since where ended_since is not null and not has_other_limits) using (problem_id)
    where position >= episode_start and is_comparable and job is not null
    group by problem_id, job
    having bool_or(is_found) and bool_or(position > last_found)
    qualify row_number() over (partition by problem_id order by sum(waste) desc, job) = 1
),

doubling as (
    select
        *,
        -- Against the median of the ten runs before, and by a core-minute at least.
        [
            coalesce(wastes[i] >= greatest(2 * list_median(wastes[i + 1:i + 10]), list_median(wastes[i + 1:i + 10]) + 60), false)
            for i in range(1, 12)
        ] as is_doubled,
        coalesce(list_position(is_doubled, false), 12) - 1 as worse_runs
    from recent
)

select
    problem_id,
    case
        when ended_since is not null then if(has_other_limits, 'within_limit', 'fixed')
        when worse_runs > 0 then 'worse'
        -- Under a day, so that a daily job's second run makes it ongoing even if it comes a little early.
        when episode_last_at >= episode_started_at + interval 20 hours then 'ongoing'
        when has_relapsed then 'relapsed'
        else 'new'
    end as status,
    ended_since is not null as has_ended,
    coalesce(ended_since, if(status = 'worse', times[worse_runs], episode_started_at)) as status_since,
    episode_started_at,
    has_relapsed,
    coalesce(clean_run_count, 0) as clean_run_count,
    savings.* exclude (problem_id)
from episodes
join doubling using (problem_id)
left join since using (problem_id)
left join savings using (problem_id);
