"""Corrects the return of a runner, a wheel call or a job of the master's own schedule."""

import contextlib
import contextvars
import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from saltext.reconcile.master import callers
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.minion.synced import errors
from saltext.reconcile.minion.synced.process import shared

if TYPE_CHECKING:
    from salt.client.mixins import SyncClientMixin
    from salt.utils.schedule import Schedule

    from saltext.reconcile.model.returns import Observed, Return
    from saltext.reconcile.orchestration.steps import OuterRunner
    from saltext.reconcile.orchestration.watch import Watch
    from saltext.reconcile.patches.orchestration_progress import Orchestration


class _Running:
    """A runner in progress. `data` is the mapping that Salt fills in, caches and then fires as its event."""

    def __init__(self, opts: Mapping[str, object], context: Mapping[str, object]) -> None:
        self.opts, self.context = opts, context
        self.data: dict[str, Any] = {}
        self.finished = False
        self.parent = _CURRENT.get()
        self.outermost = self.parent is None
        # Why each runner failed that this one has run in its own process.
        self.failed_runners: list[str] = []
        self.orchestration: Orchestration | None = None
        # A nested orchestration is resumed with the outer one, so it leaves these to that.
        self.is_nested = bool(self.parent and self.parent.orchestration)
        self.input_recorders: list[Callable[[], None]] = (
            self.parent.input_recorders if self.parent and self.is_nested else []
        )
        self.failed_fetches: list[str] = []
        # The job that a relay such as `salt.execute` publishes.
        self.watch: Watch | None = None
        # What to undo when the runner ends.
        self.cleanup = contextlib.ExitStack()
        # What the runner's functions logged or caught, and what ends the watch for that.
        self.errors: dict[str, str] = {}
        self.watching_errors = self.cleanup.enter_context(contextlib.ExitStack())

    def watch_errors(self, fun: str) -> None:
        self.watching_errors.enter_context(errors.watching(fun, self.errors))

    def observed(self) -> "Observed":
        """What this process saw that the runner's return does not show."""
        from saltext.reconcile.model.returns import Observed, Return

        retcodes: dict[str | None, int] = {None: Return("", "", retcode=self.context.get("retcode")).code}
        silent: set[str] = set()
        if self.watch:
            retcodes.update((name, Return.from_load(event).code) for name, event in self.watch.returns.items())
            # Otherwise the master expects returns from minions that the target does not match.
            if self.opts.get("minion_data_cache", True) and not self.opts.get("order_masters"):
                silent = self.watch.targeted() - self.watch.returns.keys()
        fetches = tuple(self.failed_fetches)
        return Observed(retcodes=retcodes, silent=tuple(sorted(silent)), failed_fetches=fetches, errors=self.errors)


_CURRENT: contextvars.ContextVar[_Running | None] = contextvars.ContextVar("reconcile_runner", default=None)


def current_orchestration() -> "Orchestration | None":
    running = _CURRENT.get()
    return running.orchestration if running else None


def current_job(config: MasterConfig) -> "Return":
    """The runner that this code runs under, without its return."""
    from saltext.reconcile.model.returns import Return

    running = _CURRENT.get()
    data = running.data if running else {}
    return Return(config.id, data.get("fun", "runner.state.orchestrate"), data.get("fun_args", ()))


def current_runner(config: MasterConfig) -> "OuterRunner":
    from saltext.reconcile.orchestration.steps import OuterRunner

    running = _CURRENT.get()
    if running is None:
        return OuterRunner(current_job(config), None, [], [])
    return OuterRunner(current_job(config), running.data.get("jid"), running.failed_runners, running.input_recorders)


def note_failed_fetch(remote: object) -> None:
    if running := _CURRENT.get():
        # A remote's URL may hold a password or a token.
        running.failed_fetches.append(re.sub(r"(?<=://)[^/\s]*@", "", str(remote)))


def is_enabled_for(original: Callable[..., bool], logger: object, level: int) -> bool:
    return errors.is_enabled_for(original, logger, level)


def low(original: Callable[..., object], self: "SyncClientMixin", *args: object, **kwargs: object) -> object:
    running = _Running(self.opts, getattr(self, "context", {}))
    token = _CURRENT.set(running)
    try:
        with running.cleanup:
            return original(self, *args, **kwargs)
    finally:
        _CURRENT.reset(token)


def fire_event(original: Callable[..., object], self: object, data: object, tag: object) -> object:
    running = _CURRENT.get()
    if running and isinstance(data, dict) and {"jid", "fun", "user"} <= data.keys():
        if tag == "new" and not running.data:
            _start(running, data)
        elif tag == "ret":
            _finish(running, data)
    return original(self, data, tag)


def store_job(
    original: Callable[..., object], opts: object, load: Mapping[str, object], *args: object, **kwargs: object
) -> object:
    running = _CURRENT.get()
    if running and load.get("return") is running.data:
        _finish(running, running.data)
        if _is_poll(running.data):
            return None
    return original(opts, load, *args, **kwargs)


def _is_poll(data: Mapping[str, Any]) -> bool:
    """`salt-reconcile` asks for a summary hundreds of times in a long job, which would fill `jobs.list_jobs`."""
    return data["fun"] == "runner.reconcile.lookup_jid" and any(
        isinstance(each, dict) and each.get("returns") == "summary" for each in data.get("fun_args", ())
    )


def _start(running: _Running, data: dict[str, Any]) -> None:
    running.data = data
    if running.outermost and "user" in data and not callers.is_local(running.opts):
        running.cleanup.enter_context(callers.serving(data["user"]))
    if data["fun"].startswith("runner.state."):
        with guarded(running.opts, "runners", f"recording the start of {data['fun']}"):
            from saltext.reconcile.local_jobs import runner_jobs
            from saltext.reconcile.model.returns import ORCHESTRATIONS
            from saltext.reconcile.patches.orchestration_progress import Orchestration

            if data["fun"] in ORCHESTRATIONS:
                running.orchestration = Orchestration(MasterConfig.of(running.opts), data["jid"])
            runner_jobs.start(MasterConfig.of(running.opts), data, os.getpid(), running.outermost)
    elif not data["fun"].startswith("runner.reconcile."):
        with guarded(running.opts, "runners", f"reading the contract of {data['fun']}"):
            _watch_inner_work(running, data["fun"], data.get("fun_args"))


def _watch_inner_work(running: _Running, fun: str, args: object) -> None:
    """Watch the job that a relay publishes, the fetches that an update makes, or the errors that a runner meets."""
    from saltext.reconcile.contracts import contract_for

    if (contract := contract_for(fun)) is None:
        running.watch_errors(fun)
        return  # Most runners have none, and start without waiting for the judge's imports.
    from saltext.reconcile.judge.calls.by_contract import FETCH_RULE
    from saltext.reconcile.judge.relays import published_function
    from saltext.reconcile.model.returns import read_arguments
    from saltext.reconcile.orchestration.watch import Watch, watching
    from saltext.reconcile.patches import install, table

    if published := published_function(fun, read_arguments(args)):
        running.watch = Watch(published)
        running.cleanup.enter_context(watching(running.watch))
    elif contract.is_judged_by(FETCH_RULE):
        install.install(table.GIT_FETCHES)
    elif (inner := contract.inner_call(*read_arguments(args))) and contract.relay and contract.relay.to == "module":
        running.watch_errors(inner.fun)


def _finish(running: _Running, data: dict[str, Any]) -> None:
    if running.finished:
        return
    running.finished = True
    with guarded(running.opts, "runners", f"judging {data['fun']}"):
        running.watching_errors.close()
        value, failure = data.get("return"), None
        if not data["fun"].startswith("runner.reconcile."):
            from saltext.reconcile.local_jobs import runner_jobs

            chunks = running.orchestration.notes.chunks if running.orchestration else ()
            failure = runner_jobs.finish(MasterConfig.of(running.opts), data, running.observed(), chunks)
            if minion_job := getattr(shared.thread, "started", None):  # The job is a minion's `saltutil.runner`.
                minion_job["runners"][data["fun"]] = failure
        elif isinstance(value, dict) and "retcode" in value:
            data["success"] = value["retcode"] == 0
        if failure or data.get("success") is False or data.get("retcode"):
            _after_failure(running, data["fun"], failure or f"See job {data['jid']}.")


def _after_failure(running: _Running, fun: str, why: str) -> None:
    if running.parent:
        running.parent.failed_runners.append(f"{fun.removeprefix('runner.')} failed. {why}")
    for record in () if running.is_nested else running.input_recorders:
        record()


def scheduled(
    original: Callable[..., object],
    self: "Schedule",
    parallel: bool,
    func: str,
    data: Mapping[str, Any],
    jid: str | None = None,
) -> object:
    """The master's scheduler calls a runner directly, and tells of it only in a `__schedule_return` event."""
    if self.opts.get("__role") != "master":
        return original(self, parallel, func, data, jid)
    import salt.utils.jid

    jid = jid or salt.utils.jid.gen_jid(self.opts)
    running = _Running(self.opts, {})
    args = [*data.get("args", ()), *([data["kwargs"]] if data.get("kwargs") else ())]
    token = _CURRENT.set(running)
    try:
        with running.cleanup:
            _start(running, {"jid": jid, "fun": f"runner.{func}", "fun_args": args, "schedule": data.get("name")})
            return original(self, parallel, func, data, jid)
    finally:
        _CURRENT.reset(token)


def schedule_return(
    original: Callable[..., object], self: object, data: dict[str, object], tag: object, *args: object, **kwargs: object
) -> object:
    running = _CURRENT.get()
    if tag == "__schedule_return" and running and "schedule" in running.data:
        ours = dict(running.data)
        ours.update((key, data[key]) for key in ("return", "retcode", "success") if key in data)
        _finish(running, ours)
        data.update((key, ours[key]) for key in ("return", "retcode", "success", "reconcile") if key in ours)
    return original(self, data, tag, *args, **kwargs)
