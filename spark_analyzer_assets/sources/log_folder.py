"""A folder of event logs as a source: local, or at any fsspec address."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import fsspec

from .. import hours
from ..redaction import without_secrets
from ..settings.fields import Secret
from ..settings.sources import CollectSettings, SourceSettings
from .event_log.layout import Log, group_into_logs
from .event_log.reader import ReadOptions, read_stored
from .failures import RunUnreadable, SourceUnavailable
from .folder_walk import Entry, walk
from .snapshot import PackedSnapshot
from .workers import in_worker_process

_EXTRAS = {
    "s3": "s3",
    "gs": "gcs",
    "gcs": "gcs",
    "abfs": "azure",
    "abfss": "azure",
    "az": "azure",
    "hdfs": "hdfs",
}
# The signature of a folder that could not be listed.
UNLISTED = "unlisted"


@dataclass(frozen=True)
class ListedLog:
    log: Log
    # Changes when a file is added, grows or is rewritten.
    signature: str
    modified_at: datetime
    error: str | None = None


def _revealed(option: Any) -> Any:
    if not isinstance(option, dict):
        return option
    if list(option) == ["env"]:
        return Secret(env=option["env"]).reveal()
    return {key: _revealed(value) for key, value in option.items()}


def _written_at(entry: Entry) -> datetime:
    """A copy can lose its time, and must not be passed over as too old for that."""
    return entry.modified_at if entry.modified_at and entry.modified_at >= hours.EARLIEST else hours.now()


def _listed(log: Log, files: dict[str, Entry]) -> ListedLog:
    described = [(path, (files[path].size, files[path].modified_at)) for path in log.files]
    signature = hashlib.sha1(repr(described).encode()).hexdigest()[:16]
    return ListedLog(log, signature, max(_written_at(files[path]) for path in log.files))


class LogFolder:
    def __init__(self, settings: SourceSettings, collect: CollectSettings) -> None:
        self.settings = settings
        self._options = ReadOptions.of(collect)
        self._address = str(settings.event_logs).replace("s3a://", "s3://", 1)

    @cached_property
    def _location(self) -> tuple[Any, str]:
        options = _revealed(self.settings.storage_options)
        filesystem, root = fsspec.url_to_fs(self._address, use_listings_cache=False, **options)
        return filesystem, root

    def list_logs(self) -> list[ListedLog]:
        """Listed once per object, so that a run over many hours walks the folder once."""
        if isinstance(self._listing, SourceUnavailable):
            raise self._listing
        return self._listing

    @cached_property
    def _listing(self) -> list[ListedLog] | SourceUnavailable:
        try:
            entries = list(walk(*self._location))
        except ImportError as error:
            extra = _EXTRAS.get(self._address.partition("://")[0])
            hint = f'in the checkout, pip install ".[{extra}]"' if extra else error
            return SourceUnavailable(f"{self._address} needs another package: {hint}")
        except Exception as error:  # Each store's library raises its own kinds.
            return SourceUnavailable(f"cannot list {self._address}: {without_secrets(str(error))}")
        files = {entry.path: entry for entry in entries if not entry.error}
        return [_listed(log, files) for log in group_into_logs(files)] + [
            ListedLog(Log(entry.path, "single", (entry.path,)), UNLISTED, _written_at(entry), entry.error)
            for entry in entries
            if entry.error
        ]

    def fetch(self, listed: ListedLog) -> list[PackedSnapshot]:
        if listed.error:
            raise RunUnreadable(listed.error)
        filesystem, root = self._location
        try:
            return in_worker_process(read_stored, filesystem, listed.log, self._options)
        except RunUnreadable:
            raise
        except Exception as error:
            cause = without_secrets(f"{type(error).__name__}: {error}")
        try:
            filesystem.info(root)
        except Exception:
            raise SourceUnavailable(f"cannot read {self._address}: {cause}") from None
        raise RunUnreadable(f"{listed.log.path}: {cause}")
