"""A trial: on a master that runs no engine, judges the jobs in Salt's job cache. It writes nothing."""

import contextlib
import functools
import sys
import time
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, Outcome, jid_time, policy_store
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.pillar.compiling import master_pillar
from saltext.reconcile.policy import language
from saltext.reconcile.policy.fields import InvalidError
from saltext.reconcile.policy.held import HeldPolicies
from saltext.reconcile.policy.patterns import glob_matches
from saltext.reconcile.storage import recovery
from saltext.reconcile.storage.job_cache_scan import JobCacheScan
from saltext.reconcile.text import brief, listing

NOTE = "This master runs no engine, so the jobs in Salt's job cache are judged now, by the master's pillar."
# Salt's clients ask the first while they wait. The others would find themselves.
_NO_WORK = ("saltutil.find_job", "runner.reconcile.", "runner.jobs.")
_PROGRESS_SECONDS = 0.2


def read_policies(config: MasterConfig) -> None:
    """Put the policies of the master's pillar in force, in this process alone."""
    store = policy_store(config)
    if not isinstance(store, HeldPolicies):
        return
    pillar, problems = master_pillar(config, store)
    try:
        store.hold(language.validate(pillar.get("reconcile")))
    except InvalidError as error:
        problems += error.lines()
    if problems:
        raise CommandError(
            f"Nothing was judged, since the master's pillar is refused. {problems[0]} "
            "salt-run reconcile.check shows every error.",
            1,
        )


class CachedJob(NamedTuple):
    recorded: RecordedJob
    # These rules applied to any of its results.
    rules: set[str]


class Trial:
    """If it `audits`, each verdict is Salt's, and what the rules say is beside it as in audit mode."""

    def __init__(self, config: MasterConfig, *, audits: bool, watch: Callable[[Outcome], None] | None = None) -> None:
        read_policies(config)
        self._config, self._cache, self._watch = config, JobCacheScan(config), watch
        self._judge = MasterJudge(config, policy_store(config), audits=audits)
        self._unreadable: list[str] = []
        self._error = ""
        self._rewritten = 0
        self.returns = 0

    def notes(self) -> Iterator[str]:
        if self._unreadable:
            yield f"Left out, since they cannot be read ({self._error}): the jobs {listing(self._unreadable, 3)}."
        if self._rewritten:
            yield f"Jobs that an engine has judged already, and that are left out: {self._rewritten:,}."
        if not self._config.opts.get("job_cache") and not self._config.opts.get("ext_job_cache"):
            yield "job_cache is off in the master's config, so Salt keeps no returns to judge."

    def jobs(self, wanted: Filter) -> Generator[CachedJob, None, None]:
        """Yield the jobs of the filter's times and function, the newest first. Each is read only when it is taken."""
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(self._cache.opened())
                times = {jid: jid_time(jid) or 0 for jid in self._cache.jids()}
            except Exception as error:  # Any returner may raise anything.
                raise CommandError(
                    f"Salt's job cache cannot be read: {type(error).__name__}: {brief(error)}", 1
                ) from None
            # A jid that a caller chose shows no time, and its job is not left out for that.
            jids = [jid for jid, at in times.items() if not at or (wanted.since or 0) <= at <= (wanted.until or at)]
            jids.sort(key=times.__getitem__, reverse=True)
            show = stack.enter_context(_progress())
            for number, jid in enumerate(jids, 1):
                try:
                    job = self._job(jid, wanted.fun, functools.partial(show, number, len(jids)))
                except Exception as error:  # One damaged file must not end the trial.
                    self._unreadable.append(jid)
                    self._error = brief(f"{type(error).__name__}: {error}", 200)
                    continue
                if job:
                    yield job

    def _job(self, jid: str, fun: str | None, tick: Callable[[int], None]) -> CachedJob | None:
        tick(self.returns)
        load, job = self._cache.load(jid), CachedJob(RecordedJob(jid), set())
        if not load or str(load.get("fun")).startswith(_NO_WORK):
            return None
        recovery.describe(job.recorded, load, self._config, self._judge)
        if fun is not None and not glob_matches(fun.replace("[", "[[]"), job.recorded.fun):
            return None
        if recovery.is_rewritten(job.recorded, self._config):
            self._rewritten += 1
            return None
        for minion, cached in self._cache.each_return(jid):
            outcome = recovery.judged_now(job.recorded, minion, cached, self._judge)
            job.recorded.add(outcome.record.row)
            job.rules.update(outcome.record.rules)
            self.returns += 1
            if self._watch:
                self._watch(outcome)
            tick(self.returns)
        return job


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[int, int, int], None]]:
    """Give a function that rewrites one line of the terminal, if there is a terminal."""
    terminal, due = sys.stderr is not None and sys.stderr.isatty(), 0.0

    def show(job: int, jobs: int, returns: int) -> None:
        nonlocal due
        if terminal and time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            print(f"\r\x1b[KJudging job {job:,} of {jobs:,}: {returns:,} returns", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if due:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
