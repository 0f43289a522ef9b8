"""What tells a run that many people share, and who ran what on it."""

import re
from collections.abc import Mapping

_SERVER_NAME = re.compile(r"(?i)thrift jdbc|spark connect server|kyuubi_(user|group|server|connection)")
# A job's properties that name its user, on Databricks and Kyuubi.
USER_KEYS = ("user", "kyuubi.session.user", "spark.kyuubi.session.user")
DATABRICKS_JOB = "spark.databricks.job.id"
DATABRICKS_NOTEBOOK = "spark.databricks.notebook.path"
# The tasks of one run of a job have the same parent.
DATABRICKS_RUN_KEYS = ("spark.databricks.job.parentRunId", "spark.databricks.job.runId")


def is_shared(name: str, settings: Mapping[str, str]) -> bool:
    """A server, or an all-purpose cluster. A server under another name shows by its statements."""
    return settings.get("spark.databricks.clusterSource") in ("UI", "API") or bool(_SERVER_NAME.match(name))


def first_of(settings: Mapping[str, str] | None, keys: tuple[str, ...]) -> str | None:
    return next(filter(None, map((settings or {}).get, keys)), None)
