"""`lookup_jid`: a job's document, from the ledger and from Salt's job cache."""

import time
from collections.abc import Collection, Iterable
from typing import Any

from saltext.reconcile.judge.rewrite import restore
from saltext.reconcile.ledger.document import Document, document, targets
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import RETURNED, RecordedJob, Row, unpack_body
from saltext.reconcile.master import recovery
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.job_cache import JobCache
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.master.recorder import ledger_reader
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import EXIT_NOT_FOUND, PASSING
from saltext.reconcile.packing import unpack
from saltext.reconcile.text import brief, listing

_CACHING_SECONDS = 5
_JUDGED_NOW = "judged now, from Salt's job cache and by today's policies"


class Lookup:
    """Reads jobs. Use it in a `with` block."""

    def __init__(self, config: MasterConfig, ext_source: str | None = None) -> None:
        self.config = config
        self.reader: Reader = ledger_reader(config)
        self.cache = JobCache(config, ext_source)
        self._notes: list[str] = []

    def __enter__(self) -> "Lookup":
        return self

    def __exit__(self, *_: object) -> None:
        self.reader.close()

    def job(self, jid: str) -> RecordedJob | None:
        """What the ledger has of the job, and where it lacks something, what the job cache has."""
        self._notes = []
        job = self.reader.job(jid)
        if job is None or not job.info:
            job = self._from_cache(job or RecordedJob(jid))
        # salt-ssh caches an answer for a host that it could not reach, too.
        elif not job.info.get("ssh") and self._may_lack_verdicts(job):
            self._add_unrecorded(job)
        return job

    def _may_lack_verdicts(self, job: RecordedJob) -> bool:
        posts = HealthFile.of(self.config).read()
        lost_since = posts.get("ledger_lost", {}).get("at", 0) > job.started
        return bool(posts["unrecorded"] or lost_since or not HealthFile.of(self.config).engine_alive())

    def load(self, jid: str) -> dict[str, Any]:
        """The publication as Salt's job cache has it. Empty if that has forgotten it, or cannot be read."""
        return self._cached(self.cache.load, jid)

    def _cached(self, read: Any, *args: Any) -> dict[str, Any]:
        try:
            return dict(read(*args))
        except Exception as error:  # Any returner may raise anything.
            self._notes.append(f"Salt's job cache cannot be read: {brief(error)}")
            return {}

    def _from_cache(self, job: RecordedJob) -> RecordedJob | None:
        load, returns = self.load(job.jid), self._cached(self.cache.returns, job.jid)
        if not load and not returns and not job.rows:
            return None
        # A return for a job that is unknown here leaves a load that names no target.
        if load and ("tgt" in load or not job.rows):
            recovery.describe(job, load, self.config)
        recorded = {row.minion for row in job.rows.values() if row.phase >= RETURNED}
        posts = HealthFile.of(self.config).read()
        # Since then the cache holds rewritten results, and a policy could forgive the retcode that another gave.
        rewritten = "enforced_since" in posts and not 0 < job.started < posts["enforced_since"]
        for minion in returns.keys() - recorded:
            if rewritten:
                row = recovery.unrecorded(job, minion, returns[minion], self.config).row
            else:
                ret = recovery.cached_return(job, minion, returns[minion])
                row = recovery.doubted(MasterJudge.of(self.config).judge_return(job.jid, ret).record.row, ret)
            job.rows[minion, row.phase] = row._replace(at=job.started)
        if returns.keys() - recorded or not job.rows:
            how = "shown as Salt's job cache has it" if rewritten else _JUDGED_NOW
            self._notes.append(
                f"The ledger has no record of this job. It is {how}, and nobody probes its silent minions."
            )
            if posts.get("ledger_lost", {}).get("at", 0) > job.started:
                self._notes.append(posts["ledger_lost"]["message"])
            if posts["unrecorded"]:
                self._notes.append(
                    f"{posts['unrecorded']} verdicts could not be recorded, and this job's may be among them."
                )
        return job

    def _add_unrecorded(self, job: RecordedJob) -> None:
        rows = job.current()
        silent = [minion for minion in targets(job) if minion not in rows or rows[minion].phase < RETURNED]
        cached = self._cached(self.cache.returns, job.jid, silent) if silent else {}
        # A verdict is recorded before its return is cached, so one that came just now is there on a second look.
        if cached and (again := self.reader.job(job.jid)):
            job.rows.update(again.rows)
        for minion in cached.keys() - {row.minion for row in job.rows.values() if row.phase >= RETURNED}:
            job.rows[minion, RETURNED] = recovery.unrecorded(job, minion, cached[minion], self.config).row

    def document(self, job: RecordedJob, fail_on: Collection[str] = ()) -> Document:
        """The document of the job that `job` last gave, without returns."""
        doc = document(job, time.time(), self.reader.job, fail_on)
        doc["notes"] += self._notes
        doc["partial"] = bool(self.reader.gaps)
        doc["notes"] += [f"This view is partial. {gap}" for gap in self.reader.gaps.values()]
        if lost := [
            m for m, entry in doc["minions"].items() if (entry["reason"] or "").startswith(recovery.UNRECORDED)
        ]:
            doc["notes"].append(
                f"No verdict was recorded for {listing(lost)}. Their results are those in Salt's job cache."
            )
        if doc["outstanding"] and not HealthFile.of(self.config).engine_alive():
            doc["notes"].append("The engine is not running, so silent minions are not being probed.")
        return doc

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
        """The returns that are still to be had, as Salt's consumers got them or, if `raw`, as Salt first gave them."""
        rows = {minion: row for minion, row in job.current().items() if row.phase >= RETURNED}
        wanted = list(rows) if minions is None else [minion for minion in minions if minion in rows]
        bodies = self.reader.bodies(job.jid) if wanted else {}
        cached = self._await_cached(job.jid, [rows[minion] for minion in wanted if minion not in bodies])
        found = {}
        for minion in wanted:
            if minion in bodies:
                ret = recovery.cached_return(job, minion, {})
                ret.value, ret.out = unpack_body(bodies[minion])
            elif minion in cached:
                ret = recovery.cached_return(job, minion, cached[minion])
            else:
                continue
            row = rows[minion]
            extra = unpack(row.extra) if row.extra else {}
            ret.retcode, ret.success = extra.get("retcode", row.retcode), None
            if raw:
                ret.retcode = extra.get("raw_retcode", row.raw_retcode)
                ret.value = extra.get("raw_return", restore(ret.value, isinstance(ret.fun, list)))
                ret.success = extra.get("raw_success")
            found[minion] = ret
        return found

    def _await_cached(self, jid: str, rows: list[Row]) -> dict[str, Any]:
        """Salt caches a return just after we have recorded its verdict, so one that has only now come is waited for."""
        cached: dict[str, Any] = {}
        known = len(self._notes)
        while rows:
            cached |= self._cached(self.cache.returns, jid, [row.minion for row in rows])
            rows = [row for row in rows if row.minion not in cached and abs(time.time() - row.at) < _CACHING_SECONDS]
            if not rows or not self.config.opts.get("job_cache") or len(self._notes) > known:
                break
            time.sleep(0.05)
        return cached

    def add_returns(self, job: RecordedJob, doc: Document, which: str = "all", raw: bool = False) -> None:
        """Put `all` returns into the document, the `notable` ones (rewritten or not passing), or `none`."""
        entries = doc["minions"]
        notable = (minion for minion, entry in entries.items() if entry["policy"] or entry["status"] not in PASSING)
        wanted = list(entries if which == "all" else notable if which == "notable" else ())
        known = len(self._notes)
        returns = self.returns(job, wanted, raw=raw)
        for minion in wanted:
            entries[minion]["return"] = returns[minion].value if minion in returns else None
        if gone := [minion for minion in wanted if minion not in returns and entries[minion]["returned"] is not None]:
            doc["notes"] += self._notes[known:]
            doc["notes"].append(
                f"The returns of {listing(gone)} are in neither the ledger nor this master's job cache. "
                "Their verdicts are kept. With keep_returns: all, the ledger keeps every return."
            )
        for entry in entries.values() if raw else ():
            entry["retcode"] = entry["raw_retcode"]


def find_document(config: MasterConfig, jid: str) -> Document | None:
    with Lookup(config) as lookup:
        job = lookup.job(jid)
        return lookup.document(job) if job else None
