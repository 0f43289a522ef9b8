"""Fetches a source's backlog without the warehouse's lock, and stores it batch by batch."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

from filelock import FileLock

from .. import hours
from ..redaction import without_secrets
from ..settings.sources import CollectSettings
from ..sources.clock import clock_fault
from ..sources.failures import DownloadRefused, RunUnreadable, SourceUnavailable
from ..sources.history_server.server import HistoryServer, ListedAttempt
from ..sources.log_folder import ListedLog, LogFolder
from ..sources.snapshot import PackedSnapshot
from ..sources.workers import WORKER_COUNT
from ..warehouse.connection import Warehouse
from ..warehouse.rows import fetch_value
from .backlog import Backlog, Listed, Source, listing, still_wanted, to_refresh
from .ledger import Fetched, Ledger, Wanted
from .listings import note_listing

# A batch bounds both the memory that a big hour takes and the work that a crash loses.
_BATCH_BYTES = 32 << 20
_BATCH_RUNS = 1000
_MANY_FAILURES = 10


@dataclass
class Collection:
    """What one pass over one source did. `outage` says why the source could not be read."""

    source: str
    stored: int = 0
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    outage: str | None = None
    is_mostly_failing: bool = False


class Collector:
    def __init__(self, warehouse: Warehouse, source: Source, settings: CollectSettings) -> None:
        self._warehouse = warehouse
        self.source = source
        self._settings = settings
        # What this process has fetched, so that a run over many hours spends one try on each log.
        self._tried: set[tuple[str, str]] = set()

    def backlog(self, start: datetime | None, end: datetime | None, *, refresh: bool = False) -> Backlog:
        listed = listing(self.source, start, end)
        with self._warehouse.connect() as db:
            note_listing(db, self.source)
            return listed if refresh else still_wanted(db, self.source, listed, self._settings)

    def collect(
        self,
        start: datetime | None,
        end: datetime | None,
        *,
        refresh: bool = False,
        spaced: bool = False,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Collection:
        """`spaced` holds back runs that have only just failed, so that their tries outlast a short fault."""
        source = self.source
        result = Collection(source.settings.name)
        try:
            all_listed = listing(source, start, end)
        except SourceUnavailable as error:
            result.outage = str(error)
            return result
        listed = [(wanted, item) for wanted, item in all_listed if (wanted.origin, wanted.tried_as) not in self._tried]
        if all_listed and not listed:
            return result
        # Any hour's run reads all of a folder's new logs, so runs side by side take turns.
        turn = FileLock(self._warehouse.file.with_name("folders.lock"))
        with turn if isinstance(source, LogFolder) else nullcontext():
            with self._warehouse.connect() as db:
                note_listing(db, source)
                backlog = to_refresh(db, source, listed, start, end) if refresh else []
                refreshed = {wanted.origin for wanted, _ in backlog}
                fresh = still_wanted(db, source, listed, self._settings, spaced=spaced)
                backlog += [(wanted, item) for wanted, item in fresh if wanted.origin not in refreshed]
            self._tried.update((wanted.origin, wanted.tried_as) for wanted, _ in listed)
            if backlog:
                self._store(backlog, result, on_progress)
        result.is_mostly_failing = len(result.failures) > max(len(all_listed) / 2, _MANY_FAILURES)
        return result

    def _store(self, backlog: Backlog, result: Collection, on_progress: Callable[[int, int], None]) -> None:
        paths = {item.log.path for item in self.source.list_logs()} if isinstance(self.source, LogFolder) else None
        ledger = Ledger(result.source, paths)
        batch: list[Fetched] = []
        batch_bytes = 0
        try:
            for done, fetched in enumerate(self._fetch_all(backlog), 1):
                on_progress(done, len(backlog))
                if fetched.error:
                    result.failures.append(f"{fetched.wanted.app_id}: {fetched.error}")
                batch.append(fetched)
                batch_bytes += sum(len(snapshot.zstd_json) for snapshot in fetched.snapshots)
                if batch_bytes >= _BATCH_BYTES or len(batch) >= _BATCH_RUNS:
                    with self._warehouse.connect() as db:
                        ledger.record(db, batch)
                    batch, batch_bytes = [], 0
        except SourceUnavailable as error:
            result.outage = str(error)
        with self._warehouse.connect() as db:
            # One refusal may be one application's ACL. With nothing ever collected it is the server's,
            # and must not use up the runs' tries.
            refused = [fetched for fetched in batch if fetched.is_refused]
            ever_collected = fetch_value(db, "select 1 from collected_runs where source = ?", [result.source])
            if refused and not ever_collected and not any(fetched.snapshots for fetched in batch):
                result.outage = refused[0].error
            else:
                ledger.record(db, batch)
        result.stored, result.warnings = ledger.stored, ledger.warnings

    def _fetch_all(self, backlog: Backlog) -> Iterator[Fetched]:
        """A few at a time, each worker finishing one application before it starts the next."""
        is_server = isinstance(self.source, HistoryServer)
        width = self.source.settings.concurrency if is_server else 2 * WORKER_COUNT
        waiting = iter(backlog)
        with ThreadPoolExecutor(width) as threads:
            running = {threads.submit(self._fetch, *entry) for entry in islice(waiting, 2 * width)}
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
                running |= {threads.submit(self._fetch, *entry) for entry in islice(waiting, len(done))}

    def _fetch(self, wanted: Wanted, item: Listed) -> Fetched:
        try:
            snapshots = self._snapshots(item)
        except SourceUnavailable:
            raise
        except RunUnreadable as error:
            if isinstance(item, ListedLog) and item.log.is_marked_running:
                # Spark may not have flushed the start yet, or has renamed the file since the listing.
                quiet_at = item.modified_at + self._settings.quiet_period
                if hours.now() < quiet_at:
                    return Fetched(wanted, quiet_at=quiet_at)
            return Fetched(wanted, error=without_secrets(str(error)), is_refused=isinstance(error, DownloadRefused))
        except OSError:
            raise  # This machine's fault, such as a full disk, which must not use up the run's tries.
        except Exception as error:  # Whatever one run holds, it must not stop the others.
            return Fetched(wanted, error=without_secrets(f"{type(error).__name__}: {error}"))
        fetched = Fetched(wanted)
        for snapshot in snapshots:
            run, now = snapshot.application, hours.now()
            quiet_at = run.ended_at + self._settings.quiet_period
            if fault := clock_fault(run.started_at, run.ended_at):
                fetched.wanted = replace(wanted, app_id=run.id, attempt_id=run.attempt_id)
                fetched.error = f"{wanted.origin}: {fault}"
            elif not run.has_recorded_end and now < quiet_at:
                fetched.quiet_at = quiet_at
            elif now < hours.hour_of(run.ended_at):
                # Its clock is a little ahead of ours, and its hour has not begun.
                fetched.quiet_at = hours.hour_of(run.ended_at)
            else:
                fetched.snapshots.append(snapshot)
        return fetched

    def _snapshots(self, item: Listed) -> list[PackedSnapshot]:
        if isinstance(self.source, HistoryServer):
            assert isinstance(item, ListedAttempt)
            return self.source.fetch(item)
        assert isinstance(item, ListedLog)
        return self.source.fetch(item)
