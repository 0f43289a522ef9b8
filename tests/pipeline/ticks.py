"""Dagster's sensors and jobs, on one instance and in this process."""

import dagster as dg

from spark_analyzer_assets import hours
from spark_analyzer_assets.defs.build import build_definitions


class Location:
    """The definitions as they were loaded at one moment."""

    def __init__(self, fleet, instance):
        self.definitions, self.instance = build_definitions(fleet.deployment()), instance
        self._cursors = {}

    def tick(self, name):
        repository = self.definitions.get_repository_def()
        loaded = {"repository_def": repository, "resources": repository.get_top_level_resources()}
        with dg.build_sensor_context(self.instance, self._cursors.get(name), **loaded) as context:
            result = repository.get_sensor_def(name).evaluate_tick(context)
        self._cursors[name] = result.cursor
        return result

    def execute(self, job, hour=None, **options):
        return self.definitions.resolve_job_def(job).execute_in_process(
            partition_key=hour and hours.partition_key(hour), instance=self.instance, raise_on_error=False, **options
        )

    def checks(self, job, hour=None):
        return {check.check_name: check for check in self.execute(job, hour).get_asset_check_evaluations()}
