"""Looks a job up in the ledger, and in Salt's job cache where the ledger lacks something."""

import dataclasses
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import (
    ALIAS,
    RELAYED,
    RETURNED,
    STAND_IN,
    RecordedJob,
    Row,
    is_redacted,
    unpack_body,
)
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.job_cache import Cached, JobCache
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.storage.cached_returns import cached_return, cached_value
from saltext.reconcile.storage.recorder import ledger_reader
from saltext.reconcile.text import brief, listing

T = TypeVar("T")
_CACHING_SECONDS = 5
_JUDGED_NOW = "judged now, from Salt's job cache and by today's policies"


class Lookup:
    """Reads jobs. Use it in a `with` block."""

    def __init__(self, config: MasterConfig, ext_source: str | None = None) -> None:
        self.config = config
        self.reader: Reader = ledger_reader(config)
        self.cache = JobCache(config, ext_source)
        self.health = HealthFile.of(config)
        self._notes: list[str] = []
        # With the engine, the policies are stored. Without it, they are read from pillar when a job needs them.
        self._has_policies = config.configured

    def __enter__(self) -> "Lookup":
        return self

    def __exit__(self, *_: object) -> None:
        self.reader.close()

    def job(self, jid: str) -> RecordedJob | None:
        """Read the job's records, and fill in from the job cache what they lack."""
        self._notes = []
        job = self.reader.job(jid)
        if job and not job.info and not job.rows and (aliases := job.noted(ALIAS)):
            job = self.reader.job(jid := aliases[0][1])
        if job is None or not job.info:
            job = self._from_cache(job or RecordedJob(jid))
        # salt-ssh caches an answer for a host that it could not reach, too.
        elif not job.info.ssh and self._may_lack_verdicts(job):
            self._add_unrecorded(job)
            rollouts.attach(job, self._retry)
        return job

    def _retry(self, jid: str) -> RecordedJob | None:
        if job := self.reader.job(jid):
            self._add_unrecorded(job)
        return job

    def _may_lack_verdicts(self, job: RecordedJob) -> bool:
        lost = self.health.read()["unrecorded"] or self._ledger_lost_since(job)
        return bool(lost or "peers" in self.reader.gaps or not self.health.engine_alive())

    def _ledger_lost_since(self, job: RecordedJob) -> str | None:
        lost = self.config.control.read().get("ledger_lost")
        return lost["message"] if lost and lost["at"] > job.started else None

    def load(self, jid: str) -> dict[str, Any]:
        """Read the publication from Salt's job cache. It is empty if the cache has forgotten it or cannot be read."""
        return self._cached(self.cache.load, jid)

    def _cached(self, read: Callable[..., dict[str, T]], *args: object) -> dict[str, T]:
        try:
            return dict(read(*args))
        except Exception as error:  # Any returner may raise anything.
            self._notes.append(f"Salt's job cache cannot be read: {brief(error)}")
            return {}

    def _from_cache(self, job: RecordedJob) -> RecordedJob | None:
        # Most lookups judge nothing, and need none of this code.
        from saltext.reconcile.master.judging import MasterJudge
        from saltext.reconcile.storage import recovery, trial

        load, returns = self.load(job.jid), self._cached(self.cache.returns, job.jid)
        if not load and not returns and not job.rows:
            return None
        if not self._has_policies:
            trial.read_policies(self.config)
            self._has_policies = True
        # A return for a job that is unknown here leaves a load that names no target.
        if load and ("tgt" in load or not job.rows):
            recovery.describe(job, load, self.config)
        unrecorded = returns.keys() - {row.minion for row in job.rows.values() if row.phase >= RETURNED}
        rewritten, master = recovery.is_rewritten(job, self.config), MasterJudge.of(self.config)
        for minion in unrecorded:
            if rewritten:
                row = recovery.unrecorded(job, minion, returns[minion], self.config).row._replace(at=job.started)
            else:
                row = recovery.judged_now(job, minion, returns[minion], master).record.row
            job.rows[minion, row.phase] = row
        if not (self.config.configured or rewritten):
            self._notes.append(f"{trial.NOTE} Salt's own result is unchanged.")
        elif unrecorded or not job.rows:
            self._notes += self._why_unrecorded(job, "shown as Salt's job cache has it" if rewritten else _JUDGED_NOW)
        return job

    def _why_unrecorded(self, job: RecordedJob, how: str) -> Iterator[str]:
        yield (
            "The ledger has no record of this job. "
            f"It is {how}, and nothing checks on the minions that have not returned."
        )
        if message := self._ledger_lost_since(job):
            yield message
        if unrecorded := self.health.read()["unrecorded"]:
            yield f"{unrecorded} verdicts could not be recorded, and this job's may be among them."

    def _add_unrecorded(self, job: RecordedJob) -> None:
        from saltext.reconcile.storage import recovery

        rows = job.current()
        silent = [minion for minion in job.targets() if minion not in rows or rows[minion].phase < RETURNED]
        cached = job.without_untrusted(self._cached(self.cache.returns, job.jid, silent)) if silent else {}
        # A verdict is recorded before its return is cached, so one that came just now is there on a second look.
        if cached and (again := self.reader.job(job.jid)):
            job.rows.update(again.rows)
        for minion in cached.keys() - {row.minion for row in job.rows.values() if row.phase >= RETURNED}:
            job.rows[minion, RETURNED] = recovery.unrecorded(job, minion, cached[minion], self.config).row

    def build_job(self, recorded: RecordedJob, fail_on: Collection[str] = ()) -> Job:
        """Build the job that was last read, without returns, and note whatever limits this view of it."""
        job = build_job(recorded, time.time(), self.reader.job, fail_on)
        notes = [*self._notes, *self.gap_notes()]
        recovered = [row for row in recorded.rows.values() if row.flags & STAND_IN]
        if lost := [row.minion for row in recovered if (row.minion, RELAYED) not in recorded.rows]:
            notes.append(f"No verdict was recorded for {listing(lost)}. Their results are those in Salt's job cache.")
        if job.outstanding and not self.health.engine_alive():
            notes.append(
                "The engine is not running, so nothing checks on the minions that have not returned. "
                "Run salt-run reconcile.status."
            )
        return replace(job.with_notes(*notes), partial=bool(self.reader.gaps))

    def gap_notes(self) -> list[str]:
        return [f"This view is partial. {gap}" for gap in self.reader.gaps.values()]

    def require(self, jid: str) -> RecordedJob:
        job = self.job(jid)
        if job is None:
            gaps = "".join(f" {gap}" for gap in (*self.reader.gaps.values(), *self._notes))
            raise CommandError(
                f"No job {jid} is in the ledger or in Salt's job cache. "
                f"salt-run reconcile.list_jobs shows the latest.{gaps}",
                EXIT_NOT_FOUND,
            )
        return job

    def returns(
        self, job: RecordedJob, minions: Iterable[str] | None = None, *, raw: bool = False
    ) -> dict[str, Return]:
        """Load the returns that are still kept, as Salt's consumers got them or, if `raw`, as Salt first gave them."""
        from saltext.reconcile.judge.rewrite import restore

        found = {}
        for own, row, stored in self._stored(job, minions, raw):
            if isinstance(stored, bytes):
                value, out = unpack_body(stored)
                ret = dataclasses.replace(cached_return(own, row.minion, {}), value=value, out=out)
            else:
                ret = cached_return(own, row.minion, stored)
            details = row.details()
            if raw:
                first = details.raw_return
                value = restore(ret.value, isinstance(ret.fun, list)) if first is ... else first
                found[row.minion] = dataclasses.replace(
                    ret, value=value, retcode=details.raw_retcode, success=details.raw_success
                )
            else:
                found[row.minion] = dataclasses.replace(ret, retcode=details.retcode, success=None)
        return found

    def _values(self, job: RecordedJob, minions: Iterable[str], raw: bool) -> dict[str, object]:
        """Give only the value of each return, which for a large job takes a fraction of the time."""
        if raw:
            return {minion: ret.value for minion, ret in self.returns(job, minions, raw=True).items()}
        return {
            row.minion: unpack_body(stored)[0] if isinstance(stored, bytes) else cached_value(own, stored)
            for own, row, stored in self._stored(job, minions, raw)
        }

    def _stored(
        self, job: RecordedJob, minions: Iterable[str] | None, raw: bool
    ) -> Iterator[tuple[RecordedJob, Row, bytes | Cached]]:
        """Yield each return as its body in the ledger or its entry in the job cache. A retry is a job of its own."""
        verdicts = job.verdicts()
        rows = [row for row in map(verdicts.get, verdicts if minions is None else minions) if row]
        for jid, retry in job.retries.items():
            retried = [row.minion for row in rows if row.jid == jid and row.phase >= RETURNED]
            yield from self._stored(retry, retried, raw)
        rows = [row for row in rows if row.phase >= RETURNED and row.jid not in job.retries]
        stored = self._best_copies(job, rows, raw) if rows else {}
        yield from ((job, row, stored[row.minion]) for row in rows if row.minion in stored)

    def _best_copies(self, job: RecordedJob, rows: list[Row], raw: bool) -> Mapping[str, bytes | Cached]:
        """The ledger's copy of a return is used, unless it is redacted and Salt's job cache still has the exact one."""
        bodies = self.reader.bodies(job.jid)
        redacted = {row.minion for row in rows if row.minion in bodies and is_redacted(bodies[row.minion])}
        # An `ext_job_cache` holds only what Salt first said.
        may_restore = not self.config.options.redact_returns and (raw or not self.config.opts.get("ext_job_cache"))
        exact = job.without_untrusted(dict.fromkeys(redacted)) if may_restore else {}
        cached = self._await_cached(job.jid, [row for row in rows if row.minion not in bodies or row.minion in exact])
        if redacted := redacted - cached.keys():
            self._notes.append(f"The returns of {listing(redacted)} are the ledger's, with their secrets redacted.")
        return {**bodies, **cached}

    def _await_cached(self, jid: str, rows: list[Row]) -> dict[str, Cached]:
        """Salt caches a return just after we have recorded its verdict, so one that has only now come is waited for."""
        cached: dict[str, Cached] = {}
        known = len(self._notes)
        while rows:
            cached |= self._cached(self.cache.returns, jid, [row.minion for row in rows])
            rows = [row for row in rows if row.minion not in cached and abs(time.time() - row.at) < _CACHING_SECONDS]
            if not rows or not self.config.opts.get("job_cache") or len(self._notes) > known:
                break
            time.sleep(0.05)
        return cached

    def with_returns(self, recorded: RecordedJob, job: Job, raw: bool = False) -> Job:
        """Add the return of each minion that `job` lists."""
        known = len(self._notes)
        returns = self._values(recorded, job.minions, raw)
        job = job.with_notes(*self._notes[known:])
        if gone := [
            minion for minion, each in job.minions.items() if minion not in returns and each.returned is not None
        ]:
            job = job.with_notes(
                f"The returns of {listing(gone)} are in neither the ledger nor this master's job cache. "
                "Their verdicts are kept. With keep_returns: all, the ledger keeps every return.",
            )
        minions = {m: replace(each, value=returns.get(m)) for m, each in job.minions.items()}
        return replace(job, minions=minions)


def find_job(config: MasterConfig, jid: str) -> Job | None:
    with Lookup(config) as lookup:
        recorded = lookup.job(jid)
        return lookup.build_job(recorded) if recorded else None
