-- Gives each new problem the id that it keeps. The first environment to have a problem gets its base id.
insert into problem_ids by name
with unclaimed as materialized (
    select base_id, environment, source, run_id, rule, subject, ended_at
    from keyed_findings(getvariable('first_hour'), getvariable('as_of'))
    anti join claimed_ids using (base_id, environment)
    where holder is not null
),

-- A problem whose findings all have another key now, as when its job is renamed, hands its id on.
orphans as (
    select problem_id, last_run_id as run_id, rule, subject, ticket
    from problems
    where last_run_id in (select run_id from unclaimed) and problem_id not in (
        select problem_id
        from keyed_findings(getvariable('first_hour'), getvariable('as_of'))
        join claimed_ids using (base_id, environment)
    )
)

select
    base_id,
    arg_min(source, (ended_at, source)) as source,
    coalesce(
        first(orphans.problem_id order by orphans.problem_id is null, ticket is null, orphans.problem_id),
        if(
            base_id not in (select problem_id from problem_ids)
            and row_number() over (partition by base_id order by min(ended_at), environment) = 1,
            base_id,
            id_in_source(base_id, arg_min(source, (ended_at, source)))
        )
    ) as problem_id,
    getvariable('as_of') as claimed_at
from unclaimed
left join orphans using (run_id, rule, subject)
group by base_id, environment;
