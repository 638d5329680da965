"""Starts a job once, and asks the master about it until it has settled.

No request waits on the master, so each is as short as a runner can be, and any of them can be lost.
"""

import datetime
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from saltext.reconcile.client.api import Api, ApiError, LoginRefused, NotSent, read_answer
from saltext.reconcile.client.console import tell
from saltext.reconcile.commands.jobs.report_files import write_reports
from saltext.reconcile.model.document import Document
from saltext.reconcile.model.errors import CommandError, Unconfirmed
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.text import listing
from saltext.reconcile.views.wording import worded

_MAX_PAUSE = 15
# A job whose start was not confirmed is looked for this long, while the master answers that it has no such job.
_SEARCH_SECONDS = 30
# More tries with a password that has been changed could lock the account.
_MAX_REFUSED_LOGINS = 3
# Some CI systems end a job that prints nothing for long.
_QUIET_SECONDS = 60


def _unknown(jid: str, why: str) -> Unconfirmed:
    return Unconfirmed(jid, why, "salt-reconcile lookup")


class _NoSuchJob(CommandError):
    pass


@dataclass(frozen=True)
class Wanted:
    """How long the caller waits, and what it wants to see. The fields are arguments of `lookup_jid`."""

    # None sets no time limit.
    wait: float | None
    fail_on: Sequence[str] = ()
    returns: str = "all"
    report: object = None
    # These are its further arguments, such as `raw`.
    more: dict[str, object] = field(default_factory=dict)


def new_jid() -> str:
    return f"{datetime.datetime.now(datetime.timezone.utc):%Y%m%d%H%M%S%f}"


class Follower:
    """Follows one job. `patience` is how many seconds in a row it goes on without an answer."""

    def __init__(self, api: Api, wanted: Wanted, patience: float) -> None:
        self._api, self._wanted, self._patience = api, wanted, patience
        self._jid = ""
        self._started = self._printed = time.monotonic()
        self._progress = ""
        self._told: set[str] = set()
        # This says why the start was not confirmed, until the job has been seen.
        self._doubt: str | None = None

    def start(self, send: Callable[[str], str], chosen: str | None = None) -> Job:
        """`send` starts the job under the jid that it is given, and returns the jid that the master knows it by."""
        self._jid = chosen or new_jid()
        # Asking first also shows that the caller will be able to read the result.
        if self._exists() and not chosen:
            raise NotSent(f"The master has a job {self._jid} already. Check this host's clock, and try again.")
        tell(f"Job {self._jid}")
        try:
            try:
                self._learn_jid(send(self._jid))
            except NotSent:
                raise
            except ApiError as error:
                self._doubt = str(error)
                tell(f"The start was not confirmed, so the job is looked up and not sent again. {error}")
            return self._follow(None)
        except KeyboardInterrupt:
            raise _unknown(self._jid, f"Interrupted. Job {self._jid} may still be running.") from None

    def look_up(self, jid: str) -> Job:
        self._jid = jid
        job = self._ask("summary" if self._wanted.wait else self._wanted.returns)
        try:
            return self._follow(job) if self._wanted.wait else self._with_reports(job)
        except KeyboardInterrupt:
            raise _unknown(jid, f"Interrupted. Job {jid} may still be running.") from None

    def _exists(self) -> bool:
        try:
            self._ask("summary")
        except _NoSuchJob:
            return False
        return True

    def _learn_jid(self, jid: str) -> None:
        if jid != self._jid:
            self._jid = jid
            tell(f"Salt's own jid for it is {jid}. A lookup takes either.")

    def _ask(self, returns: str) -> Job:
        wanted = self._wanted
        more = wanted.more if returns == wanted.returns else {}
        document = self._api.runner(
            "reconcile.lookup_jid", jid=self._jid, fail_on=list(wanted.fail_on), returns=returns, **more
        )
        return _read_job(document)

    def _left(self) -> float:
        return math.inf if self._wanted.wait is None else self._started + self._wanted.wait - time.monotonic()

    def _pause(self, since: float) -> None:
        """Each request costs the master a process, so they become rarer as the wait goes on."""
        time.sleep(max(min(max((time.monotonic() - since) / 5, 0.5), _MAX_PAUSE, self._left()), 0))

    def _follow(self, job: Job | None) -> Job:
        self._started = time.monotonic()
        job = job or self._insist("summary")
        self._learn_jid(job.jid)
        self._doubt = None
        while not job.settled and self._left() > 0:
            self._show_progress(job)
            self._pause(self._started)
            job = self._insist("summary")
        try:
            job = self._insist(self._wanted.returns)
        except Unconfirmed as error:
            if not job.settled:
                raise
            job = job.with_notes(f"The verdict is final, but the minions' results could not be read. {error}")
        if not job.settled and self._wanted.wait:
            who = f" with {listing(job.outstanding, 20)} outstanding" if job.outstanding else ""
            job = job.with_notes(
                f"The wait of {self._wanted.wait:g} seconds ran out{who}. The job goes on. "
                f"Look it up with: salt-reconcile lookup {job.jid} wait=600"
            )
        return self._with_reports(job)

    def _insist(self, returns: str) -> Job:
        """Ask until the master gives the job. Raises Unconfirmed when the patience or the wait runs out."""
        began, refused = time.monotonic(), 0
        searching_since: float | None = None
        while True:
            try:
                return self._ask(returns)
            except CommandError as error:
                now, absent = time.monotonic(), isinstance(error, _NoSuchJob)
                refused += isinstance(error, LoginRefused)
                searching_since = (searching_since or now) if absent and self._doubt else None
                searched = searching_since is not None and now - searching_since >= _SEARCH_SECONDS
                if searched or now - began >= self._patience or self._left() <= 0 or refused >= _MAX_REFUSED_LOGINS:
                    raise _unknown(self._jid, self._why_unknown(error)) from None
                if not absent:
                    self._tell_progress(f"{error} Trying again.")
            self._pause(began)

    def _why_unknown(self, error: CommandError) -> str:
        cause = "The master has no record of it so far." if isinstance(error, _NoSuchJob) else str(error)
        if self._doubt is None:
            return f"Job {self._jid} was started, and its result cannot be read. {cause}"
        causes = " ".join(dict.fromkeys([self._doubt, cause]))
        return f"It is not known whether job {self._jid} was started. {causes}"

    def _show_progress(self, job: Job) -> None:
        for note in job.notes:
            if note not in self._told:
                self._told.add(note)
                tell(f"Note: {note}")
        if job.function.startswith("runner."):
            done = [f"{step.id} {step.status}" for step in job.steps[-3:]]
            self._tell_progress(f"Running. Latest steps: {', '.join(done)}." if done else "Running.")
        else:
            counts = ", ".join(f"{count} {status}" for status, count in worded(job.summary, job.not_reached).items())
            self._tell_progress(f"{counts}. Waiting for {listing(job.outstanding) or 'the master'}.")

    def _tell_progress(self, text: str) -> None:
        now = time.monotonic()
        if text != self._progress or now - self._printed >= _QUIET_SECONDS:
            self._progress, self._printed = text, now
            tell(f"[{now - self._started:.0f} s] {text}")

    def _with_reports(self, job: Job) -> Job:
        if self._wanted.report is None:
            return job
        again = f"salt-reconcile lookup {job.jid} report=..."
        return write_reports(job, self._wanted.report, lambda: self._insist("report"), again)


def _read_job(document: Document) -> Job:
    if "error" in document:
        message, retcode = str(document["error"]), document["retcode"]
        raise (_NoSuchJob if retcode == EXIT_NOT_FOUND else CommandError)(message, retcode)
    return read_answer(document, Job)
