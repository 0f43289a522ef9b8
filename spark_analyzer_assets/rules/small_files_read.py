from ..judging import Bytes, Limits, Number, Row, Rule, Run, Seconds, Tracking, Wording, limit
from ..judging.blind_spots import INPUT_OUTSIDE_SQL, UNRECOGNISED_SCANS
from ..judging.remedies import file_count_for
from ..units import counted, format_size


class SmallReadLimits(Limits):
    files: Number = limit(100, "One scan reads more files than this.")
    mean_size: Bytes = limit("3 MiB", "And their mean size is this or less.")
    cost_per_file: Seconds = limit("100ms", "For the waste: the most that opening one file is taken to cost.")


def explain(scan: Row, run: Run) -> Wording:
    message = (
        f"A scan read {scan.file_count:,} files with a mean size of {format_size(scan.value)} "
        f"(limit {format_size(scan.threshold)})."
    )
    files = file_count_for(scan.file_bytes)
    if scan.format == "delta":
        return Wording(message, f"Run OPTIMIZE on {scan.subject}; what was read fits in {counted(files, 'file')}.")
    if scan.format == "iceberg":
        return Wording(message, f"Call rewrite_data_files on {scan.subject}; this fits in {counted(files, 'file')}.")
    if (scan.partition_count or 0) > max(scan.file_count / 2, files):
        return Wording(
            message,
            f"Its {scan.partition_count:,} partitions hold {format_size(scan.file_bytes / scan.partition_count)} "
            "each, so compacting them will not help. Partition the table more coarsely, or not at all.",
        )
    files = max(files, scan.partition_count or 0)
    by_partition = " by its partition columns" if (scan.partition_count or 0) > 1 else ""
    return Wording(
        message,
        f"Compact {scan.subject}: rewrite these {format_size(scan.file_bytes)} as {counted(files, 'file')}, with "
        f"repartition({files}){by_partition}, and have the job that writes it do the same.",
    )


RULE = Rule(
    name="small_files_read",
    detects="One scan reads many files that are small on average. Delta's own log files do not count.",
    why="Each file costs a listing, an open and a footer read, whatever it holds.",
    waste="The share of the stage's task time that Spark's own cost model gives to opening files (4 MiB each), "
    "up to `cost_per_file` for each file.",
    unit="bytes",
    limits=SmallReadLimits,
    needs=("sql",),
    # A reader of a few files proves nothing, unless they are large or it used to read many.
    tracking=Tracking(groups_by="table", proof="had_it_before or file_bytes > threshold * file_count"),
    sql="""
        select
            scans.*, file_bytes / file_count as value, limits.mean_size as threshold,
            least(file_count * limits.cost_per_file, task_seconds / (1 + value / (4 * 1024 * 1024)))
                as wasted_core_seconds
        from scans
        join limits using (run_id)
        where file_count > limits.files and value <= threshold and format is distinct from 'delta_log'
    """,
    blind_spots=f"""
        select
            run_id,
            format('Spark reports no file sizes for {{}}', subject) || case
                when format = 'hive' then '; it does for Parquet and ORC with spark.sql.hive.convertMetastoreParquet '
                    || 'and convertMetastoreOrc on, and for data source tables'
                when format in ('parquet', 'orc', 'csv', 'json', 'avro', 'text') and file_count is null
                    then '; it does for the formats in spark.sql.sources.useV1SourceList'
                else ''
            end as reason
        from scans
        join limits using (run_id)
        where file_count is null or (file_bytes is null and file_count > limits.files)
        union all
        select run_id, format('query {{}} has no recorded end, so its metrics may be missing', execution_id)
        from sql_executions
        where status = 'RUNNING'
        union all
        {INPUT_OUTSIDE_SQL}
        union all
        {UNRECOGNISED_SCANS}
    """,
    explain=explain,
)
