"""Corrects the return of a runner, a wheel call or a job of the master's own schedule."""

import contextvars
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded

if TYPE_CHECKING:
    from saltext.reconcile.model.returns import Return


class _Running:
    """A runner in progress. `data` is the mapping that Salt fills in, caches and then fires as its event."""

    def __init__(self, opts: Mapping[str, Any], context: Mapping[str, Any]) -> None:
        self.opts, self.context = opts, context
        self.data: dict[str, Any] = {}
        self.finished = False


_CURRENT: contextvars.ContextVar[_Running | None] = contextvars.ContextVar("reconcile_runner", default=None)


def current_jid() -> str | None:
    running = _CURRENT.get()
    return running.data.get("jid") if running else None


def current_job(config: MasterConfig) -> "Return":
    """The runner that this code runs under, without its return."""
    from saltext.reconcile.model.returns import Return

    running = _CURRENT.get()
    data = running.data if running else {}
    return Return(config.id, data.get("fun", "runner.state.orchestrate"), data.get("fun_args", ()))


def low(original: Callable[..., object], self: Any, *args: Any, **kwargs: Any) -> object:
    token = _CURRENT.set(_Running(self.opts, getattr(self, "context", {})))
    try:
        return original(self, *args, **kwargs)
    finally:
        _CURRENT.reset(token)


def fire_event(original: Callable[..., object], self: Any, data: Any, tag: Any) -> object:
    running = _CURRENT.get()
    if running and isinstance(data, dict) and {"jid", "fun", "user"} <= data.keys():
        if tag == "new" and not running.data:
            _start(running, data)
        elif tag == "ret":
            _finish(running, data)
    return original(self, data, tag)


def store_job(original: Callable[..., object], opts: Any, load: Any, *args: Any, **kwargs: Any) -> object:
    running = _CURRENT.get()
    if running and load.get("return") is running.data:
        _finish(running, running.data)
    return original(opts, load, *args, **kwargs)


def _start(running: _Running, data: dict[str, Any]) -> None:
    running.data = data
    if data["fun"].startswith("runner.state."):
        with guarded(running.opts, "runners", f"recording the start of {data['fun']}"):
            from saltext.reconcile.master import runner_jobs

            runner_jobs.start(MasterConfig.of(running.opts), data, os.getpid())


def _finish(running: _Running, data: dict[str, Any]) -> None:
    if running.finished:
        return
    running.finished = True
    with guarded(running.opts, "runners", f"judging {data['fun']}"):
        value = data.get("return")
        if not data["fun"].startswith("runner.reconcile."):
            from saltext.reconcile.master import runner_jobs

            runner_jobs.finish(MasterConfig.of(running.opts), data, bool(running.context.get("retcode")))
        elif isinstance(value, dict) and "retcode" in value:
            data["success"] = value["retcode"] == 0


def scheduled(
    original: Callable[..., object], self: Any, parallel: Any, func: Any, data: Any, jid: Any = None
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
        _start(running, {"jid": jid, "fun": f"runner.{func}", "fun_args": args, "schedule": data.get("name")})
        return original(self, parallel, func, data, jid)
    finally:
        _CURRENT.reset(token)


def schedule_return(
    original: Callable[..., object], self: Any, data: Any, tag: Any, *args: Any, **kwargs: Any
) -> object:
    running = _CURRENT.get()
    if tag == "__schedule_return" and running and "schedule" in running.data:
        ours = {**running.data, **{key: data[key] for key in ("return", "retcode", "success") if key in data}}
        _finish(running, ours)
        data.update((key, ours[key]) for key in ("return", "retcode", "success", "reconcile") if key in ours)
    return original(self, data, tag, *args, **kwargs)
