-- Version 3. These columns are null in rows whose snapshots were gone by the time of the upgrade.

alter table executors add column block_manager_bytes bigint;  -- The heap that its block manager had for Spark's pool.

alter table stages add column cores_per_task double;  -- From its resource profile, else spark.task.cpus.
alter table stages add column reads_cache boolean;  -- Whether its input came from a cache, and not from files.

alter table scans add column table_format varchar;  -- delta, iceberg, hudi or stream_sink. Null for plain files.

alter table writes add column table_format varchar;  -- delta or iceberg. Null for plain files.
alter table writes add column fewest_files bigint;  -- Files written or, where those are not counted, tasks that wrote.
update writes set fewest_files = file_count;

alter table joins add column left_is_table boolean;  -- Whether the left side is that table's own rows, filtered at most.
alter table joins add column right_is_table boolean;  -- The same for the right side.
alter table joins add column is_splittable boolean;  -- Whether adaptive execution can split a hot key of its larger side.

alter table errors add column memory_area varchar;  -- As memory_kind, but with direct and native told from off_heap.
update errors set memory_area = memory_kind;

alter table problems add column last_week_equivalent_core_seconds double;  -- Its waste in the week up to last_seen_at.
update problems set last_week_equivalent_core_seconds = weekly_equivalent_core_seconds;
