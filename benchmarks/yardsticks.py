"""What the product is measured against."""

import io
import subprocess
import sys
from pathlib import Path

import msgspec
import requests
import zstandard

_CALLS = (
    "stages?withSummaries=true&quantiles=0.0,0.5,1.0",
    "sql?details=true&planDescription=true&offset=0&length=100000",
    *("jobs", "allexecutors", "environment"),
)
_PEER_SCRIPT = """
import pathlib, sys, time
from spark_advisor_parser import parse_event_log
files = sorted(pathlib.Path(sys.argv[1]).iterdir())
started = time.perf_counter()
stages = sum(len(parse_event_log(file).stages) for file in files)
print(time.perf_counter() - started if stages else "")
"""


def baseline(url: str) -> None:
    """The five REST calls for each application, one application after another."""
    with requests.Session() as session:
        for application in session.get(f"{url}/api/v1/applications?status=completed").json():
            for call in _CALLS:
                session.get(f"{url}/api/v1/applications/{application['id']}/{call}").json()


def bare_pass(folder: Path) -> None:
    """Decompresses, skips task-start lines, decodes the rest, and keeps nothing."""
    decode = msgspec.json.Decoder().decode
    for path in folder.iterdir():
        with path.open("rb") as file:
            expanded = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            for line in io.BufferedReader(expanded, 1 << 18):
                if not line.startswith(b'{"Event":"SparkListenerTaskStart"'):
                    decode(line)


def peer_programs() -> Path | None:
    """The folder of spark-advisor's programs, in an environment of its own. None where there is no Python 3.12."""
    environment, uv = Path(sys.prefix) / "peer", Path(sys.executable).with_name("uv")
    programs = environment / "bin"
    if not (programs / "spark-advisor").exists():
        steps = (
            ["venv", "--quiet", "--clear", "--no-python-downloads", "--python", ">=3.12", environment],
            ["pip", "install", "--quiet", "--compile-bytecode", "--python", programs / "python", "spark-advisor-cli"],
        )
        if any(subprocess.run([uv, *step]).returncode for step in steps):
            return None
    return programs


def peer_seconds(folder: Path) -> float | None:
    programs = peer_programs()
    return programs and float(subprocess.check_output([programs / "python", "-c", _PEER_SCRIPT, folder]))
