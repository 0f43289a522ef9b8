-- Beside the runs in scope, a rule that reads history sees their jobs' earlier runs, and what was usual in them.
create or replace temp table history as
select
    run_id, app_id, job, environment, partition_hour, ended_at, spark_version,
    duration_seconds, driver_only_seconds, core_seconds, input_bytes
from warehouse.main.applications
where partition_hour between getvariable('history_start') and getvariable('history_end')
    and job in (select job from applications);

create or replace temp table usual as
with numbered as materialized (
    select *, row_number() over (partition by job, environment order by ended_at, run_id) as position from history
),

judged as (
    select run_id, job, environment, ended_at, position from numbered where run_id in (select run_id from applications)
),

earlier as (
    select judged.run_id, before.* exclude (run_id)
    from (select *, unnest(range(position - 30, position)) as earlier_position from judged) as judged
    join numbered as before
        on (before.job, before.environment, before.position) = (judged.job, judged.environment, earlier_position)
    where before.ended_at > judged.ended_at - getvariable('history_length')
)

select
    run_id,
    count(earlier.position) as earlier_runs,
    quantile_cont(duration_seconds, 0.25) as lower_quartile,
    median(duration_seconds) as median_seconds,
    quantile_cont(duration_seconds, 0.75) as upper_quartile,
    median(core_seconds) as median_core_seconds,
    median(input_bytes) as median_input_bytes
from judged
left join earlier using (run_id)
group by run_id;
