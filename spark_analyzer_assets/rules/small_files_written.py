from ..judging import Bytes, Limits, Number, Row, Rule, Run, Seconds, Wording, limit
from ..judging.blind_spots import UNRECOGNISED_WRITES
from ..judging.remedies import file_count_for
from ..units import counted, format_size


class SmallWriteLimits(Limits):
    files: Number = limit(100, "One write makes more files than this.")
    mean_size: Bytes = limit("3 MiB", "And their mean size is this or less.")
    cost_per_file: Seconds = limit("200ms", "For the waste: the most that writing one file is taken to cost.")


def explain(write: Row, run: Run) -> Wording:
    message = (
        f"A write made {write.file_count:,} files with a mean size of {format_size(write.value)} "
        f"(limit {format_size(write.threshold)})."
    )
    files, partitions = file_count_for(write.file_bytes), write.partition_count or 0
    if partitions > max(write.file_count / 2, files):
        return Wording(
            message,
            f"Its {partitions:,} partitions hold {format_size(write.file_bytes / partitions)} each. "
            "Partition the table more coarsely, or not at all.",
        )
    if partitions > 1:
        columns = write.partition_columns or "the partition columns"
        return Wording(
            message,
            f"Add repartition({columns}) before the write, so that each of its {partitions:,} partitions "
            "is written by one task.",
        )
    return Wording(
        message,
        f"Add repartition({files}) before the write: {format_size(write.file_bytes)} fits in {counted(files, 'file')}.",
    )


RULE = Rule(
    name="small_files_written",
    detects="One write makes many files that are small on average.",
    why="Each file costs a create and a commit now, and an open for every reader from then on.",
    waste="The share of the stage's task time that Spark's own cost model gives to opening files (4 MiB each), "
    "up to `cost_per_file` for each file. What readers lose is under `small_files_read`.",
    unit="bytes",
    limits=SmallWriteLimits,
    needs=("sql",),
    sql="""
        select
            writes.*, file_bytes / file_count as value, limits.mean_size as threshold,
            least(file_count * limits.cost_per_file, task_seconds / (1 + value / (4 * 1024 * 1024)))
                as wasted_core_seconds
        from writes
        join limits using (run_id)
        where file_count > limits.files and value <= threshold
    """,
    blind_spots=f"""
        select run_id, format('stage {{}} wrote files, and Spark does not report how many', stage_id) as reason
        from stages
        anti join (from writes where file_bytes is not null) using (run_id, execution_id)
        where output_bytes > 0 and status = 'COMPLETE'
        union all
        select run_id, format('query {{}} has no recorded end, so its metrics may be missing', execution_id)
        from sql_executions
        where status = 'RUNNING'
        union all
        {UNRECOGNISED_WRITES}
    """,
    explain=explain,
)
