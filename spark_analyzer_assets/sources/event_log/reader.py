"""Reads a log's files in their true order, keeping all that is readable."""

import gc
import io
import posixpath
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import IO, TYPE_CHECKING, Any

import msgspec

from ...units import format_size
from ..failures import RunUnreadable
from ..privacy import Privacy
from ..snapshot import PackedSnapshot, pack
from .codecs import DAMAGE, expand
from .events import DatabricksPartHeader
from .layout import Log, group_into_logs, part_number
from .query_tally import MAX_PLAN_DEPTH, TOO_DEEP
from .replay import Replay

if TYPE_CHECKING:
    from ...settings.sources import CollectSettings

Opener = Callable[[str], IO[bytes]]
_privacy = cache(Privacy)
_PEEK_BYTES = 2048
_MOST_PEEKS_IN_A_ZIP = 3


@dataclass(frozen=True)
class ReadOptions:
    max_line_bytes: int
    max_log_bytes: int
    keep_settings: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: "CollectSettings") -> "ReadOptions":
        return cls(settings.max_line_size, settings.max_log_size, tuple(settings.keep_settings))

    @property
    def privacy(self) -> Privacy:
        return _privacy(self.keep_settings)


def read_stored(filesystem: Any, log: Log, options: ReadOptions) -> list[PackedSnapshot]:
    """A log in a folder. A stray file gives no snapshot, and costs a few KiB."""
    open_file = partial(filesystem.open, mode="rb")
    # An object store would otherwise read ahead by up to 50 MiB.
    peek = partial(open_file, block_size=_PEEK_BYTES)
    if not log.path.endswith(".zip"):
        return read_log(log, open_file, options, peek)
    with peek(log.path) as archive:
        if not zipfile.is_zipfile(archive) or not _holds_a_log(archive):
            return []
    with open_file(log.path) as archive:
        return read_archive(archive, options)


def _holds_a_log(archive: IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(archive) as files:
            logs = group_into_logs(files.namelist())
            return any(log.is_named_like_a_log for log in logs) or any(
                _starts_with_an_event(log.path, files.open) for log in logs[:_MOST_PEEKS_IN_A_ZIP]
            )
    except zipfile.BadZipFile:
        return True  # Reading it names the damage.


def read_archive(archive: str | IO[bytes], options: ReadOptions) -> list[PackedSnapshot]:
    """The zip file that a History Server hands out."""
    try:
        with zipfile.ZipFile(archive) as files:
            logs = group_into_logs(files.namelist())
            return [snapshot for log in logs for snapshot in read_log(log, files.open, options)]
    except (zipfile.BadZipFile, zlib.error) as error:
        raise RunUnreadable(f"the zip file is damaged: {error}") from None


def read_log(log: Log, open_file: Opener, options: ReadOptions, peek: Opener | None = None) -> list[PackedSnapshot]:
    """`peek` opens a file of which only the start is read."""
    peek = peek or open_file
    is_surely_a_log = log.is_named_like_a_log and (log.kind != "single" or log.named_id)
    if not is_surely_a_log and not _starts_with_an_event(log.path, peek):
        if log.is_named_like_a_log:
            raise RunUnreadable(
                f"{log.path}: it is damaged or no event log, since it does not start with a Spark event"
            )
        return []
    # Each level of a plan is two levels of JSON, and the decoder counts them against Python's limit.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * MAX_PLAN_DEPTH + 500))
    # A replay builds no cycles, and looking for them among its objects takes a tenth of the time.
    gc.disable()
    try:
        return [_replay(log, parts, open_file, options) for parts in _attempts(log, peek)]
    except RecursionError:
        raise RunUnreadable(f"{log.path}: {TOO_DEEP}") from None
    except RunUnreadable as error:
        raise RunUnreadable(f"{log.path}: {error}") from None
    finally:
        gc.enable()


def _starts_with_an_event(path: str, open_file: Opener) -> bool:
    return b'"Event"' in _first_line(path, open_file)[:20]


def _first_line(path: str, open_file: Opener) -> bytes:
    try:
        with open_file(path) as file:
            return next(expand(path, file, _PEEK_BYTES), b"").partition(b"\n")[0]
    except DAMAGE:
        return b""


def _attempts(log: Log, open_file: Opener) -> list[dict[int, str]]:
    """Each attempt's files, numbered from 1."""
    if log.kind == "single":
        return [{1: log.path}]
    if log.kind == "rolled":
        # A compacted file stands for its own number and all before it.
        compacted = max((part_number(path) for path in log.files if path.endswith(".compact")), default=0)
        return [{part_number(path): path for path in log.files if part_number(path) >= compacted}]
    contexts: defaultdict[int | None, dict[int, str]] = defaultdict(dict)
    headless = []
    for path in log.files:
        try:
            header = msgspec.json.decode(_first_line(path, open_file), type=DatabricksPartHeader)
            contexts[header.context_id][header.rollover_number + 1] = path
        except (msgspec.DecodeError, ValueError):
            headless.append(path)
    attempts = list(contexts.values()) or [{}]
    # Without its header a part's place follows from its name: by date, and the undated one last.
    by_date = sorted(headless, key=lambda path: ("-" not in posixpath.basename(path), path))
    free_numbers = (number for number in range(1, len(log.files) + 1) if number not in attempts[-1])
    for path in by_date:
        attempts[-1][next(free_numbers)] = path
    return attempts


def _replay(log: Log, parts: dict[int, str], open_file: Opener, options: ReadOptions) -> PackedSnapshot:
    replay = Replay(options.privacy)
    first = min(parts)
    if parts[first].endswith(".compact"):
        replay.note_damage("the History Server compacted the log, which removes finished jobs")
    elif first > 1:
        replay.note_damage("the log's first part is missing")
    if missing := max(parts) - first + 1 - len(parts):
        replay.note_damage(f"{missing:,} of the log's parts are missing")
    lines = _LineSplitter(options)
    for _, path in sorted(parts.items()):
        try:
            with open_file(path) as file:
                for batch in lines.split(expand(path, file)):
                    replay.feed(batch)
        except DAMAGE as error:
            replay.note_damage(f"{posixpath.basename(path)} is damaged: {error}")
    return pack(replay.snapshot(log.named_id), options.privacy)


class _LineSplitter:
    """Cuts chunks into lines, and refuses a line or a log past its limit before holding more of it."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._log_bytes = 0

    def split(self, chunks: Iterator[bytes]) -> Iterator[list[bytes]]:
        unfinished: list[bytes] = []
        unfinished_bytes = 0
        for chunk in filter(None, chunks):
            lines = io.BytesIO(chunk).readlines()
            self._log_bytes += len(chunk)
            self._check(unfinished_bytes + len(lines[0]))
            tail = None if lines[-1].endswith(b"\n") else lines.pop()
            if lines:
                lines[0] = b"".join([*unfinished, lines[0]])
                unfinished, unfinished_bytes = [], 0
                yield lines
            if tail:
                unfinished.append(tail)
                unfinished_bytes += len(tail)
        if unfinished:
            yield [b"".join(unfinished)]

    def _check(self, line_bytes: int) -> None:
        limits = self._options
        if line_bytes > limits.max_line_bytes:
            raise RunUnreadable(f"a line is over {format_size(limits.max_line_bytes)} (collect.max_line_size)")
        if self._log_bytes > limits.max_log_bytes:
            raise RunUnreadable(f"it expands to over {format_size(limits.max_log_bytes)} (collect.max_log_size)")
