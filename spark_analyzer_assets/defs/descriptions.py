"""What each asset is for. In the Dagster UI, "run" and "job" mean Dagster's own, so Spark's are named in full."""

PURPOSES = {
    "raw_snapshots": "What was collected from each Spark application that ended in the hour. The rest is built on it.",
    "applications": "Each Spark application's owner, duration and core time. Start here, and join the rest on run_id.",
    "run_settings": "Each Spark application's settings, so that advice names only what would change something.",
    "executors": "When each executor came and went, and its memory peaks. It shows what an application held.",
    "plan_nodes": "The operators in each SQL query's plan, in which rules look for repeated work and Python UDFs.",
    "stages": "Each Spark stage's task times, bytes and idle cores, in which rules look for skew and spill.",
    "sql_executions": "Each SQL query's text, duration and settings. It ties stages to the query that ran them.",
    "scans": "The files and partitions that each query read, in which rules look for small files and missing filters.",
    "writes": "The files that each query wrote. It shows who makes small files, and who owns a table.",
    "joins": "Each join's strategy, keys and sizes, in which rules look for missed broadcasts and exploding joins.",
    "errors": "Why tasks, stages and executors failed. It tells a lack of memory from other failures.",
    "memory": "What the driver and executors were given and what they used, from which memory advice is worked out.",
    "findings": "What each Spark application wasted, why, and how to fix it. Each rule has a check here, hour by hour.",
    "rule_results": "Whether each rule found something, found nothing or could not look, so that no gap is hidden.",
    "problems": "Findings that recur in one Spark job, followed until they end. Alerts and tickets speak of these.",
    "published_database": "spark_analyzer.duckdb, the copy of the tables to query with SQL. It is replaced atomically.",
    "tickets": "The Jira issues that are opened for costly problems, and closed once the fix is proven.",
    "daily_digest": "Tells each owner their top problems, and the platform team the totals, once a day.",
    "fleet_report": "report.html: the fleet's waste and problems, in one file to forward that works offline.",
    "retention": "Frees disk space: removes Spark Analyzer's own data and Dagster runs that are past their time.",
}
