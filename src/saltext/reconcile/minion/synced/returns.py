"""Marks where each kind of job starts, and adds the minion side's report to its return."""

from __future__ import annotations

import contextlib
import inspect
import os
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import salt.utils.args

from . import calls, errors, payload, record
from . import job as jobs
from .job import REPORT
from .process import shared

EXCEPTION = "The minion function caused an exception"
# The master sends these while it waits. They change nothing, so they need not reach the disk before they start.
_POLLS = ("saltutil.find_job", "saltutil.running", "test.ping")


def receive(original: Callable[..., object], minion: Any, data: Any) -> Any:
    """The daemon calls this for each job that targets it, in the order of their arrival, before it starts or queues."""
    with jobs.guarded("recording a job"):
        if shared.copy.path and os.path.exists(shared.copy.path):
            record.keep(minion.opts, data["jid"])
        elif shared.record_intact:
            record.discard(minion.opts)
    return original(minion, data)


def begin_published(
    minion: Any, fun: Any, fun_args: object, _: Any, __: Any, data: Any, *___: Any, **____: Any
) -> None:
    record.check_for_job(minion.opts, data["jid"])
    if fun not in _POLLS:
        record.write_to_disk(minion.opts)
    jobs.begin(minion.opts, fun, fun_args)


def begin_proxied(_: object, proxy: Any, __: object, data: Any) -> None:
    jobs.begin(proxy.opts, data["fun"], data["arg"])


def begin_scheduled(schedule: Any, _: Any, fun: object, data: Any, *__: Any, **___: Any) -> None:
    jobs.begin(schedule.opts, fun, [*data.get("args", ()), data.get("kwargs") or {}])


def begin_call(caller: Any) -> None:
    opts = caller.opts
    jobs.begin(opts, opts["fun"], salt.utils.args.parse_input(opts["arg"], no_parse=opts.get("no_parse")))


def adopt_job() -> None:
    """Find a job whose start no hook has seen: the highstate that syncs this code, or a proxy minion's job."""
    starts: dict[tuple[str, str], Callable[..., None]] = {
        ("salt.minion", "_execute_job_function"): begin_published,
        ("salt.utils.schedule", "handle_func"): begin_scheduled,
        ("salt.cli.caller", "call"): begin_call,
        ("proxy", "thread_return"): begin_proxied,
    }
    for function, begin in starts.items():
        if not jobs.is_running() and (arguments := arguments_of(*function)):
            begin(*arguments)


def arguments_of(module: str, function: str) -> list[Any] | None:
    """The arguments of a function of Salt's, if this thread is inside it. `module` is the end of its module's name."""
    frame = inspect.currentframe()
    while frame and not (frame.f_code.co_name == function and str(frame.f_globals.get("__name__")).endswith(module)):
        frame = frame.f_back
    return (
        [frame.f_locals.get(each) for each in frame.f_code.co_varnames[: frame.f_code.co_argcount]] if frame else None
    )


def published(original: Callable[..., Any], /, *args: object, **kwargs: Any) -> Any:
    """Salt calls this for each function of a published job, in a process or a thread that ends with the job."""
    with jobs.guarded("starting a job"):
        begin_published(*args, **kwargs)
    with _watching_errors():
        value = original(*args, **kwargs)
    _note_errors(value)
    return value


def _watching_errors() -> contextlib.AbstractContextManager[None]:
    started = getattr(shared.thread, "started", None)
    return errors.watching(started["fun"], started.setdefault("errors", {})) if started else contextlib.nullcontext()


def _note_errors(value: object) -> None:
    """The job's function has returned `value`."""
    with jobs.guarded("noting a function's errors"):
        started = getattr(shared.thread, "started", {})
        if (found := started.pop("errors", None)) and (job := jobs.current()):
            job.evidence.note_errors(found, started["fun"], value)


def scheduled(original: Callable[..., Any], schedule: Any, /, *args: object, **kwargs: Any) -> Any:
    with jobs.guarded("starting a scheduled job"):
        begin_scheduled(schedule, *args, **kwargs)
    try:
        with _watching_errors():
            return original(schedule, *args, **kwargs)
    finally:
        with jobs.guarded("ending a scheduled job"):
            record.note_proc_time(schedule.opts)
            jobs.end()  # The daemon's own thread may have run it.


def fire_event(original: Callable[..., object], bus: Any, data: object, tag: Any, *args: Any, **kwargs: Any) -> Any:
    """A scheduled job hands its return to the daemon as an event."""
    if tag == "__schedule_return":
        _prepare(data)
    return original(bus, data, tag, *args, **kwargs)


def return_pub(original: Callable[..., object], sender: Any, ret: Any, *args: Any, **kwargs: Any) -> Any:
    _prepare(ret)
    with jobs.guarded("ending a job"):
        # Salt is about to remove this file. Were the minion killed before it could note that, its record would break.
        if shared.record_intact and hasattr(sender, "proc_dir") and jobs.is_running():
            with contextlib.suppress(OSError):
                os.remove(os.path.join(sender.proc_dir, str(ret.get("jid"))))
        record.note_proc_time(sender.opts)
    try:
        return original(sender, ret, *args, **kwargs)
    finally:
        if jobs.is_running() and isinstance(ret, dict):
            ret.pop(REPORT, None)  # Salt gives this same mapping to the minion's returners.


def _prepare(ret: object) -> None:
    with jobs.guarded("checking a return"):
        adopt_job()
        job = jobs.current()
        if job is None or not (isinstance(ret, dict) and "return" in ret and "fun" in ret):
            return
        _note_errors(ret["return"])
        if ret.get("out") == "nested":
            ret.update(_interrupted(job, ret["return"]))
        size = payload.packed_size(ret["return"])
        if size is None:
            ret.update(_salvaged(job, ret))
        if "resource_id" not in ret:
            ret[REPORT] = report = payload.sendable(job.report(), "", [])
            # The report must not be the cause that Salt trims a return.
            if (size or 0) + (payload.packed_size(report) or 0) > 0.99 * job.opts.get("max_event_size", 1 << 20):
                report["seen"].get("run", {}).pop("states", None)


def _interrupted(job: jobs.MinionJob, message: object) -> dict[str, Any]:
    """The keys of a return to replace, if it tells of an exception and states had run before that."""
    asks = job.applied and isinstance(message, str)
    return (job.ask("interrupted", message=message, applied=job.applied) if asks else None) or {}


def _salvaged(job: jobs.MinionJob, ret: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a return to replace, given that Salt cannot send its value."""

    def explained(fun: str, value: object) -> Any:
        offenders: list[str] = []
        return job.ask("unsendable", of=fun, value=payload.sendable(value, "return", offenders), offenders=offenders)

    value = ret["return"]
    if not isinstance(ret["fun"], list):
        new_value = explained(ret["fun"], value)
        return {} if new_value is None else {"return": new_value, "retcode": 1, "success": False}
    new = {key: ret[key].copy() for key in ("return", "retcode", "success")}
    for key in value if isinstance(value, dict) else range(len(value)):
        fun = key if isinstance(key, str) else ret["fun"][key]
        if payload.packed_size(value[key]) is None and (new_value := explained(fun, value[key])) is not None:
            new["return"][key], new["retcode"][key], new["success"][key] = new_value, 1, False
    return new


def call(original: Callable[..., Any], caller: Any) -> Any:
    """salt-call. It has sent its return by the end of this, and the master judges that copy itself."""
    with jobs.guarded("starting salt-call's job"):
        begin_call(caller)
    try:
        with _watching_errors():
            ret = original(caller)
    except (Exception, SystemExit) as error:
        # For some exceptions Salt prints a line and exits.
        cause = error.__context__ if isinstance(error, SystemExit) else error
        with jobs.guarded("listing the states that were applied"):
            if isinstance(cause, Exception) and (ret := _after_exception(caller, cause)):
                return ret
        raise
    with jobs.guarded("judging the return of salt-call"):
        record.note_proc_time(caller.opts)
        _note_errors(ret.get("return"))
        if (job := jobs.current()) and "retcode" in ret:
            return {**ret, **_concluded(job, {"fun": caller.opts["fun"], "return": None, **ret})}
    return ret


def _is_sent(job: jobs.MinionJob) -> bool:
    return not job.masterless and not job.opts.get("no_return_event")


def _concluded(job: jobs.MinionJob, ret: Mapping[str, object]) -> dict[str, Any]:
    """The keys of salt-call's return to replace."""
    if _is_sent(job) and payload.packed_size(ret["return"]) is None:
        return _salvaged(job, ret)
    args = payload.without_secrets(shared.thread.started["args"])
    seen = {"fun": ret["fun"], "args": args, "value": ret["return"], "code": ret["retcode"]}
    seen["seen"] = job.evidence.report()
    # Under --no-return-event the master gets no value that it can do without.
    if not (job.masterless or _is_sent(job) or job.evidence.chunks is not None or calls.doubtful(job, [seen])):
        return {}
    return job.ask("return", value=ret["return"], retcode=ret["retcode"], seen=seen["seen"]) or {}


def _after_exception(caller: Any, error: Exception) -> dict[str, Any] | None:
    job, opts = jobs.current(), caller.opts
    trace = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    if job is None or not (found := _interrupted(job, f"{EXCEPTION}: {trace}")):
        return None
    ret = {"id": opts["id"], "jid": "req", "fun": opts["fun"], "fun_args": opts["arg"], **found}
    if _is_sent(job):
        with jobs.guarded("sending the return to the master"):
            caller.return_pub(dict(ret))
    return ret
