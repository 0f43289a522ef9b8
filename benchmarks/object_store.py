"""What it costs to learn that an object on S3 is no log. The store is a local S3-compatible server."""

import os
from pathlib import Path

from tests.fleet import Fleet
from tests.object_store import LocalS3

from .measuring import row


def measure_stray_object(scratch: Path) -> None:
    with LocalS3() as store:
        store.files.pipe("lake/logs/data.parquet", os.urandom(60 << 20))
        Fleet(scratch / "stray", store.source("lake/logs")).collect()
    row("An object of 60 MiB that is no log", f"{store.served_bytes / 1024:.0f} KiB fetched", "a few KiB")
