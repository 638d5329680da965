"""The minion side: the job that this thread runs, and its return on the way out."""

import functools
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import salt.utils.args

from saltext.reconcile.master.faults import guarded
from saltext.reconcile.options import minion_side

if TYPE_CHECKING:
    from saltext.reconcile.minion.job import MinionJob

# Not a context variable: Salt runs each loader function, our executor too, in a copy of the context.
_THREAD = threading.local()


def begin(opts: Mapping[str, Any], fun: Any, args: Any) -> None:
    """Note that this thread starts a job with the minion side on."""
    # Taken now, before a state run merges `pillar=` into it.
    pillar = opts.get("pillar") or {}
    policies = {key: pillar[key] for key in ("reconcile", "_errors") if key in pillar}

    @functools.cache
    def job() -> "MinionJob | None":
        with guarded(opts, "minion", "loading the extension"):
            from saltext.reconcile.minion.job import MinionJob

            return MinionJob(opts, fun, args, policies)
        return None

    _THREAD.job = job


def current_job() -> "MinionJob | None":
    """It is made on first use, so a job that runs no state never loads the policies' code."""
    job: MinionJob | None = _THREAD.job() if hasattr(_THREAD, "job") else None
    return job


def execute_function(
    original: Callable[..., Any], self: Any, fun: Any, fun_args: Any, *args: Any, **kwargs: Any
) -> Any:
    """Salt calls this for each function of a published job."""
    if minion_side(self.opts):
        begin(self.opts, fun, fun_args)
    return original(self, fun, fun_args, *args, **kwargs)


def scheduled(
    original: Callable[..., Any], self: Any, parallel: Any, func: Any, data: Any, *args: Any, **kwargs: Any
) -> Any:
    """The scheduler calls no executors."""
    if self.opts.get("__role") != "master":
        with guarded(self.opts, "minion", "starting a scheduled job"):
            begin(self.opts, func, [*data.get("args", ()), data.get("kwargs") or {}])
    return original(self, parallel, func, data, *args, **kwargs)


def call_state(original: Callable[..., Any], engine: Any, *args: Any, **kwargs: Any) -> Any:
    """All that happens inside Salt's function counts toward the state's `duration`."""
    with guarded(engine.opts, "minion", "loading the policies"):
        if job := current_job():
            job.load_policies()
    return original(engine, *args, **kwargs)


def return_pub(original: Callable[..., Any], self: Any, ret: Any, *args: Any, **kwargs: Any) -> Any:
    with guarded(self.opts, "minion", "checking a return"):
        if isinstance(ret, dict) and "return" in ret and "fun" in ret:
            from saltext.reconcile.minion import salvage

            if ret.get("out") == "nested" and (job := current_job()):
                ret.update(salvage.interrupted_run(ret["fun"], ret["return"], job.applied))
            ret.update(salvage.unserialisable(ret))
    return original(self, ret, *args, **kwargs)


def call(original: Callable[..., Any], self: Any) -> Any:
    """salt-call. It has sent its return by the end of `call`, and the master judges that copy itself."""
    with guarded(self.opts, "minion", "starting salt-call's job"):
        begin(
            self.opts,
            self.opts["fun"],
            salt.utils.args.parse_input(self.opts["arg"], no_parse=self.opts.get("no_parse")),
        )
    try:
        ret = original(self)
    except (Exception, SystemExit) as error:
        # For some exceptions Salt prints a line and exits.
        cause = error.__context__ if isinstance(error, SystemExit) else error
        ret = None
        with guarded(self.opts, "minion", "listing the states that were applied"):
            ret = _interrupted(self, cause) if isinstance(cause, Exception) else None
        if ret is None:
            raise
        return ret
    with guarded(self.opts, "minion", "judging the return of salt-call"):
        if (job := current_job()) and "retcode" in ret:
            from saltext.reconcile.minion import salvage

            sent = not job.masterless and not self.opts.get("no_return_event")
            salvaged = salvage.unserialisable({"fun": self.opts["fun"], **ret}) if sent else {}
            return {**ret, **(salvaged or job.conclude(ret))}
    return ret


def _interrupted(caller: Any, error: Exception) -> dict[str, Any] | None:
    from saltext.reconcile.minion import salvage

    job, opts = current_job(), caller.opts
    text = f"{salvage.EXCEPTION}: {''.join(traceback.format_exception(error))}"
    found = salvage.interrupted_run(opts["fun"], text, job.applied) if job else None
    if not job or not found:
        return None
    ret = {"id": opts["id"], "jid": "req", "fun": opts["fun"], "fun_args": opts["arg"], **found}
    if not job.masterless and not opts.get("no_return_event"):
        with guarded(opts, "minion", "sending the return to the master"):
            caller.return_pub(dict(ret))
    return ret
