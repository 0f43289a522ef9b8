"""What each asset is for. In the Dagster UI, "run" and "job" mean Dagster's own, so Spark's are named in full."""

from ..warehouse.tables import TABLES

PURPOSES = {name: table.purpose for name, table in TABLES.items() if table.purpose} | {
    "published_database": "spark_analyzer.duckdb, the copy of the tables to query with SQL. It is replaced atomically.",
    "tickets": "The Jira issues that are opened for costly problems, and closed once the fix is proven.",
    "daily_digest": "Tells each owner their top problems, and the platform team the totals, once a day.",
    "fleet_report": "report.html: the fleet's waste and problems, in one file to forward that works offline.",
    "retention": "Frees disk space: removes Spark Analyzer's own data and Dagster runs that are past their time.",
}
