"""What advice needs to know about a run, so that it names only what would change something there."""

import re
from dataclasses import dataclass, replace

from ..memory.budget import Role
from ..memory.catalogue import Catalogue
from ..memory.sizing import Sizer
from ..units import parse_size
from ..warehouse.records import Application
from ..warehouse.rows import Row


@dataclass(frozen=True)
class Run:
    application: Application
    # The application's settings. For a hit in a query, that query's own lie over them.
    settings: dict[str, str]
    memory: dict[str, Row]
    catalogue: Catalogue
    container_limit_bytes: int | None

    def in_query(self, execution: Row) -> "Run":
        adaptive = {"spark.sql.adaptive.enabled": "true"} if execution.is_adaptive else {}
        return replace(self, settings=self.settings | execution.settings | adaptive)

    @property
    def platform(self) -> str:
        return self.application.platform

    @property
    def on_databricks(self) -> bool:
        return self.platform == "databricks"

    def since(self, major: int, minor: int = 0) -> bool:
        """A log that does not name its version is taken to be recent."""
        version = re.match(r"(\d+)\.(\d+)", self.application.spark_version or "")
        return not version or (int(version[1]), int(version[2])) >= (major, minor)

    def is_on(self, key: str, default: bool = False) -> bool:
        return self.settings.get(key, str(default)).strip().lower() == "true"

    def size(self, key: str, default: int) -> int:
        try:
            return parse_size(self.settings[key])
        except (KeyError, ValueError):
            return default

    def number(self, key: str, default: int) -> int:
        value = self.settings.get(key, "").strip()
        return int(value) if value.isdecimal() else default

    @property
    def is_adaptive(self) -> bool:
        by_default = self.since(3, 2) or self.on_databricks
        return self.since(3) and self.is_on("spark.sql.adaptive.enabled", by_default)

    @property
    def task_role(self) -> Role:
        """The process that runs tasks."""
        return "driver" if self.platform == "local" else "executor"

    @property
    def cores_per_executor(self) -> int:
        memory = self.memory.get(self.task_role)
        return max(memory.cores if memory else 1, 1)

    @property
    def mean_cores(self) -> float:
        return self.application.core_seconds / max(self.application.duration_seconds, 1)

    def sizer(self, role: Role) -> Sizer:
        node_type = self.memory[role].node_type if role in self.memory else None
        return Sizer(role, self.platform, self.settings, node_type, self.catalogue, self.container_limit_bytes)
