"""Waits for a job, with a progress line on a terminal, until it settles, time runs out or it is interrupted."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping
from types import FrameType

from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.job import Job
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import listing

# This is long enough for a master to be restarted.
_UNFOLLOWED_SECONDS = 300


class Waiter:
    def __init__(self, seconds: float | None, opts: Mapping[str, object]) -> None:
        self._seconds = seconds
        # A pipeline that is cancelled sends SIGTERM. Any process but our own command must still end on that.
        own_command = opts.get("__cli") == "salt-run" and str(opts.get("fun")).startswith("reconcile.")
        self._signals = (signal.SIGINT, signal.SIGTERM) if own_command else (signal.SIGINT,)
        self._started = self._woke = time.monotonic()
        self.interrupted = False
        # This says why the wait ended early, if it did.
        self.notes: list[str] = []
        self._followed = 0.0
        self._previous: dict[int, Callable[[int, FrameType | None], object] | int | None] = {}
        self._terminal = sys.stderr is not None and sys.stderr.isatty()
        self._shown = False

    def __enter__(self) -> "Waiter":
        if self._seconds != 0 and threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._interrupt) for number in self._signals}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
        if self._shown:
            sys.stderr.write("\r\x1b[K")

    def _interrupt(self, _number: int, _frame: FrameType | None) -> None:
        self.interrupted = True

    @property
    def waits(self) -> bool:
        return self._seconds != 0

    @property
    def over(self) -> bool:
        """Tell whether the wait was interrupted or the time has run out. A wait of 0 seconds reads the job once."""
        return self.interrupted or bool(self._seconds and time.monotonic() - self._started >= self._seconds)

    def goes_on(self, job: Job, followed: bool = True) -> bool:
        """Pause and return True, or return False if the wait is over.

        `followed` says whether an engine is running. Without one, a dead minion would be waited for for ever.
        """
        elapsed = time.monotonic() - self._started
        if job.settled or self._seconds == 0:
            return False
        if followed:
            self._followed = elapsed
        abandoned = self._seconds is None and elapsed - self._followed > _UNFOLLOWED_SECONDS
        if self.over or abandoned:
            limit = self._seconds or _UNFOLLOWED_SECONDS
            why = "Interrupted" if self.interrupted else f"The wait of {limit:g} seconds ran out"
            who = f" with {listing(job.outstanding, 20)} outstanding" if job.outstanding else ""
            hint = f"{why}{who}. The job goes on. Look it up with: salt-run reconcile.lookup_jid {job.jid} wait=600"
            self.notes.append(hint)
            if self.interrupted:
                sys.stderr.write(f"\n{hint}\n")
            return False
        if self._terminal:
            from saltext.reconcile.views.wording import worded  # The views are slow to import.

            counts = ", ".join(f"{count} {status}" for status, count in worded(job.summary, job.not_reached).items())
            sys.stderr.write(f"\r\x1b[K{job.jid}  {elapsed:.0f}s  {counts}")
            sys.stderr.flush()
            self._shown = True
        # A large job takes longer to read, and is read less often.
        time.sleep(min(max(0.05, elapsed / 20, 3 * (time.monotonic() - self._woke)), 1))
        self._woke = time.monotonic()
        return True


def wait_for_job(
    lookup: Lookup, jid: str, seconds: float | None, fail_on: Collection[str] = ()
) -> tuple[RecordedJob, Job]:
    """Give the job once it has settled, or as it stands when the wait ends. None sets no time limit."""
    with Waiter(seconds, lookup.config.opts) as waiter:
        while True:
            recorded = lookup.require(jid)
            job = lookup.build_job(recorded, fail_on)
            if not waiter.goes_on(job, job.settled or lookup.health.engine_alive()):
                return recorded, job.with_notes(*waiter.notes)
