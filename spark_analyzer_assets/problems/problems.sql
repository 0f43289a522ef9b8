-- Puts each problem's status beside its totals, its latest finding and, for small files, their writer.
with totals as (
    select
        problem_id,
        count(*) as run_count,
        max(ended_at) as last_seen_at,
        max_by(run_id, (ended_at, run_id), 3) as recent_run_ids,
        -- A job that did not run this week is spread over the weeks since it was first seen.
        if(
            last_seen_at > getvariable('as_of') - interval 7 days,
            null,
            epoch(getvariable('as_of') - min(ended_at)) / (7 * 86400)
        ) as weeks,
        sum(columns(['wasted_core_seconds', 'wasted_gib_hours', 'waste'])) as 'all_\0',
        sum(columns(['wasted_core_seconds', 'wasted_gib_hours', 'waste']))
            filter (ended_at > getvariable('as_of') - interval 7 days) as 'week_\0',
        arg_max(waste, (ended_at, run_id)) as last_waste
    from sightings
    where is_cause
    group by problem_id
),

daily as (
    select problem_id, list({'day': day, 'equivalent_core_seconds': waste} order by day) as daily_waste
    from (select problem_id, ended_at::date as day, round(sum(waste), 1) as waste from sightings where is_cause group by all)
    group by problem_id
),

recent as materialized (
    select *, row_number() over (partition by problem_id, run_id order by equivalent_core_seconds desc, subject) as rank
    from attributed_findings(getvariable('first_hour'), getvariable('as_of'))
    semi join (select problem_id, unnest(recent_run_ids) as run_id from totals) using (problem_id, run_id)
    where cause_rule is null
),

links as (
    select
        problem_id,
        list({'app_id': app_id, 'ended_at': ended_at, 'url': url} order by ended_at desc, run_id) as recent_runs
    from recent where rank = 1 group by problem_id
),

latest as materialized (
    select recent.* from recent join totals using (problem_id) where rank = 1 and run_id = recent_run_ids[1]
),

read_tables as materialized (
    select problem_id, problem_key, environment, any_value(path) as path
    from latest
    left join (from scans where partition_hour >= getvariable('first_hour')) using (run_id, subject)
    where rule = 'small_files_read' and problem_key != 'an unnamed scan'
    group by all
),

-- A table can be read by name and written by path. Of several writers, the one with the most files is to blame.
-- A name means another table in another environment, but a full path is the same everywhere.
writers as (
    select problem_id, job, arg_max(name, ended_at) as name, arg_max(owner, ended_at) as owner
    from (select problem_id, environment, unnest(list_distinct([problem_key, path])) as place from read_tables) as read
    join (
        select run_id, file_count, unnest(list_distinct([subject_key, path])) as place
        from writes where partition_hour >= getvariable('first_hour') and file_bytes < 32 * 1024 * 1024 * file_count
    ) using (place)
    join (from applications where partition_hour >= getvariable('first_hour')) as runs using (run_id)
    where runs.environment = read.environment or place like '%://%'
    group by problem_id, job
    qualify row_number() over (
        partition by problem_id order by bool_or(runs.environment = read.environment) desc, sum(file_count) desc, job
    ) = 1
),

shared_names as (
    select job from window_runs where job is not null group by job having count(distinct environment) > 1
)

select
    statuses.*,
    read_tables.problem_id is not null as is_table,
    read_tables.path as table_path,
    writers.name as writer_name,
    if(is_table, coalesce(writers.job, 'table:' || latest.problem_key), latest.job) as job,
    if(is_table, writers.owner, latest.owner) as owner,
    latest.is_interactive and not is_table as is_interactive,
    if(is_table, followed.jobs, null) as reader_jobs,
    latest.rule, latest.subject, latest.problem_key as subject_key, latest.app_name, latest.run_id as last_run_id,
    latest.environment,
    coalesce(latest.job in (from shared_names), false) as shares_job_name,
    (select any_value(judged_limits) from last_limits where (problem_id, run_id) = (latest.problem_id, latest.run_id))
        as judged_limits,
    latest.value, latest.threshold, latest.unit, latest.message, latest.advice, latest.url, latest.evidence,
    latest.started_at as last_run_started_at,
    last_waste as last_equivalent_core_seconds,
    first_seen_at, last_seen_at, run_count, recent_runs, daily_waste,
    if(has_ended, 0, coalesce(week_wasted_core_seconds, all_wasted_core_seconds / weeks))
        as weekly_wasted_core_seconds,
    if(has_ended, 0, coalesce(week_wasted_gib_hours, all_wasted_gib_hours / weeks)) as weekly_wasted_gib_hours,
    if(has_ended, 0, coalesce(week_waste, all_waste / weeks)) as weekly_equivalent_core_seconds
from statuses
join followed using (problem_id)
join totals using (problem_id)
join latest using (problem_id)
join links using (problem_id)
join daily using (problem_id)
left join read_tables using (problem_id)
left join writers using (problem_id)
order by weekly_equivalent_core_seconds desc, problem_id
