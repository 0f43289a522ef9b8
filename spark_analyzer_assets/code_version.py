"""Digests of the code behind stored results, so that a release which changes it has them worked out again."""

import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
METRIC_CODE = ("metrics", "memory", "simulation", "platforms", "identity/names.py", "sources/works.py", "units.py")
RULE_CODE = (*METRIC_CODE, "rules", "judging", "comparing")


@cache
def code_digest(parts: tuple[str, ...]) -> str:
    digest = hashlib.sha1()
    for part in (_PACKAGE / name for name in parts):
        for file in sorted(part.iterdir()) if part.is_dir() else [part]:
            if file.suffix in (".py", ".sql", ".csv"):
                digest.update(file.read_bytes())
    return digest.hexdigest()
