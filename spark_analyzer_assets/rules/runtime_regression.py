from ..judging import Limits, Number, Picture, Row, Rule, Run, Seconds, Tracking, Wording, limit
from ..settings.fields import Decimal
from ..units import format_duration, format_size

TUNING_PREFIXES = (
    *("spark.executor.", "spark.driver.", "spark.sql.", "spark.memory.", "spark.dynamicAllocation."),
    *("spark.default.", "spark.cores.", "spark.task.", "spark.databricks.workerNodeTypeId"),
    *("spark.databricks.clusterUsageTags.clusterWorkers", "spark.databricks.clusterUsageTags.sparkVersion"),
)


class RegressionLimits(Limits):
    min_duration: Seconds = limit("5m", "The run takes longer than this.")
    interquartile_ranges: Decimal = limit(3, "It is over this many interquartile ranges above the upper quartile.")
    median_ratio: Decimal = limit(1.5, "And it takes at least this many times the median.")
    earlier_runs: Number = limit(10, "The job has at least this many earlier runs. The last 30 are compared.")


def changed_settings(before: dict[str, str], after: dict[str, str]) -> list[str]:
    keys = sorted(key for key in before | after if key.startswith(TUNING_PREFIXES))
    return [
        f"{key} from {before.get(key, 'unset')} to {after.get(key, 'unset')}"
        for key in keys
        if before.get(key) != after.get(key)
    ]


def explain(hit: Row, run: Run) -> Wording:
    changes, steps = [], []
    if hit.input_bytes > 1.25 * hit.median_input_bytes:
        changes.append(f"its input grew from {format_size(hit.median_input_bytes)} to {format_size(hit.input_bytes)}")
        steps.append("Check whether the larger input is meant, or a filter was lost.")
    if settings := changed_settings(hit.usual_settings or run.settings, run.settings):
        changes.append(f"settings changed ({'; '.join(settings[:5])})")
        steps.append("Try the earlier settings again.")
    if hit.usual_spark_version != run.application.spark_version:
        changes.append(f"Spark changed from {hit.usual_spark_version} to {run.application.spark_version}")
    extra_seconds = hit.value - hit.median_seconds
    if (hit.stage_growth_seconds or 0) > extra_seconds / 4:
        changes.append(f"{hit.grown_stage} took {format_duration(hit.stage_growth_seconds)} longer")
        steps.append(f"Compare {hit.grown_stage} with the run {hit.usual_app_id}.")
    if hit.driver_growth_seconds > extra_seconds / 4:
        changes.append(f"{format_duration(hit.driver_growth_seconds)} more passed with no job running")
        steps.append("Look in the driver's log for what it waited on.")
    return Wording(
        f"The run took {format_duration(hit.value)}, against a median of {format_duration(hit.median_seconds)} "
        f"(limit {format_duration(hit.threshold)}). "
        + (f"What changed: {'; '.join(changes)}." if changes else "Its input and settings are as before."),
        " ".join(steps) or f"Compare it with the run {hit.usual_app_id}, and check how busy the cluster was.",
    )


RULE = Rule(
    name="runtime_regression",
    detects="A run takes far longer than its job's earlier runs did.",
    why="A job that slows down misses its deadline long before it fails.",
    waste="The core time held beyond the job's median, less what the run's other findings already count.",
    unit="seconds",
    limits=RegressionLimits,
    reads_history=True,
    # A job that stays slow becomes its own yardstick, and that is no fix.
    tracking=Tracking(proof="duration_seconds <= threshold"),
    sql="""
        with slow as materialized (
            select
                applications.*, usual.* exclude (run_id),
                greatest(
                    upper_quartile + limits.interquartile_ranges * (upper_quartile - lower_quartile),
                    limits.median_ratio * median_seconds,
                    limits.min_duration
                ) as threshold
            from applications
            join usual using (run_id)
            join limits using (run_id)
            where usual.earlier_runs >= limits.earlier_runs and not is_interactive
                and duration_seconds > upper_quartile + limits.interquartile_ranges * (upper_quartile - lower_quartile)
                and duration_seconds >= limits.median_ratio * median_seconds
                and duration_seconds > limits.min_duration
        ),

        -- The last earlier run of the usual length.
        compared as materialized (
            select slow.run_id, arg_max(history, (history.ended_at, history.run_id)) as usual_run
            from slow
            join history
                on (history.job, history.environment) = (slow.job, slow.environment)
                and history.ended_at < slow.ended_at
            where history.duration_seconds <= upper_quartile
            group by slow.run_id
        ),

        stage_times as materialized (
            select
                run_id, name, operators,
                sum(duration_seconds) as seconds, arg_max(subject, duration_seconds) as subject
            from warehouse.main.stages
            where partition_hour
                in (select partition_hour from slow union select usual_run.partition_hour from compared)
            group by run_id, name, operators
        ),

        grown as (
            select
                compared.run_id,
                max(now.seconds - coalesce(before.seconds, 0)) as stage_growth_seconds,
                arg_max(now.subject, now.seconds - coalesce(before.seconds, 0)) as grown_stage
            from compared
            join stage_times as now using (run_id)
            left join stage_times as before
                on (before.run_id, before.name, before.operators) = (usual_run.run_id, now.name, now.operators)
            where usual_run.run_id in (select run_id from stage_times)
            group by compared.run_id
        ),

        counted as (
            select run_id, sum(wasted_core_seconds) as seconds
            from findings
            where partition_hour in (select partition_hour from slow) and rule != 'runtime_regression'
            group by run_id
        )

        select
            slow.run_id, 'the run time' as subject, duration_seconds as value, threshold, median_seconds,
            input_bytes, median_input_bytes, stage_growth_seconds, grown_stage,
            driver_only_seconds - usual_run.driver_only_seconds as driver_growth_seconds,
            usual_run.app_id as usual_app_id,
            usual_run.spark_version as usual_spark_version,
            before.settings as usual_settings,
            core_seconds - median_core_seconds - coalesce(counted.seconds, 0) as wasted_core_seconds
        from slow
        join compared using (run_id)
        left join grown using (run_id)
        left join counted using (run_id)
        left join (
            from warehouse.main.run_settings where partition_hour in (select usual_run.partition_hour from compared)
        ) as before on before.run_id = usual_run.run_id
    """,
    blind_spots="""
        select
            run_id,
            if(
                job is null,
                'the run is not known to belong to a job; set spark.analyzer.job',
                format('it takes {} earlier runs of its job to tell', limits.earlier_runs::integer)
            ) as reason
        from applications
        join limits using (run_id)
        left join usual using (run_id)
        where duration_seconds > limits.min_duration and not is_interactive
            and coalesce(usual.earlier_runs, 0) < limits.earlier_runs
    """,
    explain=explain,
    picture=Picture(
        "Duration", "seconds", {"Median before": "median_seconds", "Limit": "threshold", "This run": "value"}
    ),
)
