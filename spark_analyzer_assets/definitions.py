"""The Dagster code location, for the home folder that SPARK_ANALYZER_HOME names."""

from .defs.build import build_definitions
from .deployment import Deployment, SourceFlags
from .home import Home

defs = build_definitions(Deployment.unattended(Home.locate(), SourceFlags.from_environment()))
