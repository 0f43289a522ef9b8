-- Version 2. The comment after an added column becomes its description. upgrading.py has this step's Python.

alter table sources add column environment varchar;  -- As last set in the settings. Null if it is its own.
alter table sources add column listed_address varchar;  -- Its address when it could last be listed.
alter table sources add column running_runs bigint;  -- Attempts that a server last listed as not finished.
alter table sources add column left_out_runs bigint;  -- Runs or logs that are too old for the sensor to collect.
alter table sources add column left_out_counted_at timestamp;  -- When those were counted.

alter table hours add column derived_with varchar;  -- A digest of the code and settings behind the metric tables.
alter table hours add column derived_within varchar;  -- DuckDB's memory limit when they were made.
alter table hours add column source_faults varchar[];  -- What was wrong with the sources at the last collection.
alter table hours add column unmet_expectations map(varchar, varchar[]);  -- By table, what its last check found.
alter table hours add column needs_showing boolean;  -- Whether Dagster's history lacks the hour's stored results.

alter table collected_runs add column has_recorded_start boolean;  -- Whether the log has an application-start event.
alter table collected_runs add column cluster_id varchar;  -- On Databricks, its cluster. Two can give out one id.
alter table collected_runs add column snapshot_version integer;  -- The format of its snapshot.
alter table collected_runs add column unavailable struct(parts varchar[], reason varchar)[];  -- What its route lacks.
update collected_runs set has_recorded_start = not is_partial, snapshot_version = 1;
update collected_runs set cluster_id = settings['spark.databricks.clusterUsageTags.clusterId']
from run_settings where run_settings.run_id = collected_runs.run_id;

alter table applications add column environment varchar;  -- Its source's environment, else the source's name.
update applications set environment = source;

comment on column run_settings.varying is 'Job properties that have several values, or that only some jobs set.';

alter table stages add column parent_stage_ids bigint[];  -- The stages whose shuffles it reads. Needs the part lineage.
alter table findings add column other_subject_keys varchar[];  -- Where else the run may have the fault, unreported.
alter table rule_results add column judged_limits varchar;  -- The limits that were applied, as a JSON object.

alter table problems add column environment varchar;  -- Where its runs are from. Only runs from there can fix it.
alter table problems add column shares_job_name boolean;  -- Whether another environment has a job of this name.
alter table problems add column last_run_id varchar;  -- The last run that had it.
alter table problems add column judged_limits varchar;  -- The limits that were applied to that run, as a JSON object.
alter table problems add column input_bytes_before double;  -- Once fixed: the median input of the last runs that had it.
alter table problems add column input_bytes_after double;  -- The same for the clean runs that followed.
comment on table problems is 'One row per environment, recurring job, rule and subject.';
comment on column problems.problem_id is 'Its id, which stays the same in later releases.';
comment on column problems.status is
    'new, ongoing, worse or relapsed while it is open. It ends as fixed, or as within_limit if only its limit changed.';
comment on column problems.core_seconds_before is
    'Once fixed: the median core time of the last completed runs that had it. Null if none can be compared.';

update problems set last_run_id = runs.run_id, environment = runs.source
from applications as runs
where (runs.app_id, runs.ended_at) = (problems.recent_runs[1].app_id, problems.recent_runs[1].ended_at);

-- One row per problem that has been seen in a source, so that it keeps its id and with it its ticket.
create table problem_ids (
    base_id varchar not null,  -- A digest of job, rule and subject key.
    source varchar not null,  -- The source in which it was seen. The row holds for all of that source's environment.
    problem_id varchar not null,  -- The base id, unless another environment had taken it or the job was renamed.
    claimed_at timestamp not null  -- When the row was made.
);

-- Version 1 merged a job's problems across sources. The source that wasted most of late keeps the id.
insert into problem_ids by name
with sightings as (
    select
        left(md5(to_json([
            if(rule = 'small_files_read' and subject_key != 'an unnamed scan', '', job),
            rule,
            regexp_replace(subject_key, '(\.(py|scala|java|kt|R)|>):\d+$', '\1')
        ])), 16) as base_id,
        findings.source, ended_at, equivalent_core_seconds,
        ended_at > max(ended_at) over (partition by base_id) - interval 7 days as is_recent
    from findings join applications using (run_id)
    where job is not null or (rule = 'small_files_read' and subject_key != 'an unnamed scan')
)
select
    base_id, source, max(ended_at) as claimed_at,
    if(
        row_number() over (
            partition by base_id order by sum(equivalent_core_seconds) filter (is_recent) desc nulls last, source
        ) = 1,
        base_id,
        left(md5(to_json([base_id, source])), 16)
    ) as problem_id
from sightings
group by base_id, source;

-- What is split off has been announced already, and stays muted if its ticket was declined.
insert into announced by name
select replace(news, base_id, problem_id) as news, announced_at
from announced join problem_ids on base_id = regexp_extract(news, '\b[0-9a-f]{16}\b')
where problem_id != base_id;

insert into tickets by name
select ids.problem_id, state, owner, attempted_at, state_since, []::varchar[] as told
from tickets join problem_ids as ids on base_id = tickets.problem_id
where ids.problem_id != base_id and state = 'wont_do';

-- Version 1 dropped one of two Databricks clusters with the same application id. Such logs are read again.
delete from event_logs
where path like '%/eventlog' and (source, path) not in (select (source, origin) from collected_runs);

-- One row per fault of the pipeline that has yet to go into an alert.
create table pending_troubles (
    what varchar not null,  -- What failed.
    detail varchar not null,  -- Why.
    hour timestamp  -- The hour that it failed for, if any.
);

alter table announced rename column news to dedup_key;
alter table tickets rename column told to dedup_keys;
