-- Version 5.

-- One row per run and number of cores that it was replayed on. A run without tasks, or with gaps in them, has none.
create table what_if (
    run_id varchar not null,  -- Source, application id and attempt id in one value, for joins.
    source varchar not null,  -- The source's name.
    app_id varchar not null,  -- Spark's application id.
    attempt_id varchar not null,  -- Spark's attempt id, or the empty string.
    partition_hour timestamp not null,  -- The UTC hour in which the run ended.
    cores bigint,  -- The most cores that it would hold.
    executors bigint,  -- Those in executors of its own size, if they divide. In local mode each core counts as one.
    duration_seconds double,  -- How long it would take.
    core_seconds double,  -- The core time that it would hold.
    own_cores bigint,  -- The most cores that it really held.
    floor_seconds double,  -- The duration that no number of cores beats.
    error double  -- By what share a replay at its own size missed its duration. Past 0.15, ignore the run's rows.
);

alter table problems add column clean_runs_needed bigint;  -- While it looks fixed: the clean runs that will prove it.
comment on column problems.core_seconds_before is
    'Once it is or looks fixed: the median core time of the last completed runs that had it. Null if none compare.';
