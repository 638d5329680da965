"""Every function of Salt's that the minion side wraps, and the code that wraps them. It changes no file of Salt's."""

from __future__ import annotations

import functools
import importlib
import inspect
import logging
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from . import calls, errors, guards, record, requisites, returns, runs, states
from . import job as jobs
from .process import GRAIN, Copy, is_masterless, shared

log = logging.getLogger(__name__)


class Hook(NamedTuple):
    # Salt's function, as `module:Class.function`.
    target: str
    # It gets Salt's function, and then the arguments.
    wrapper: Callable[..., Any]
    # The target's parameters, in each release of Salt that has others. Any other function is left alone.
    signatures: tuple[str, ...]
    purpose: str


_JOB = "self function_name function_args executors opts data"
HOOKS = (
    Hook("salt.minion:Minion._handle_decoded_payload", returns.receive, ("self data",), "records each job's jid"),
    Hook(
        "salt.minion:Minion._execute_job_function",
        returns.published,
        (_JOB, f"{_JOB} functions", f"{_JOB} functions executor_loader"),
        "marks where a published job starts",
    ),
    Hook(
        "salt.minion:Minion._return_pub",
        returns.return_pub,
        ("self ret ret_cmd timeout", "self ret ret_cmd timeout sync"),
        "adds its report to a return, and saves what it can of one that Salt would lose",
    ),
    Hook(
        "salt.utils.schedule:Schedule.handle_func",
        returns.scheduled,
        ("self multiprocessing_enabled func data jid",),
        "marks where a scheduled job starts",
    ),
    Hook(
        "salt.utils.event:SaltEvent.fire_event",
        returns.fire_event,
        ("self data tag timeout",),
        "adds its report to a scheduled job's return",
    ),
    Hook("salt.state:BaseHighState.load_dynamic", runs.load_dynamic, ("self matches",), "marks a highstate's sync"),
    Hook(
        "salt.fileclient:RemoteClient.file_list",
        runs.file_list,
        ("self saltenv prefix",),
        "with the speed-ups, fetches the list of files once for that sync",
    ),
    Hook(
        "salt.state:compile_template",
        runs.compile_template,
        ("template renderers default blacklist whitelist saltenv sls input_data context **kwargs",),
        "sees a file that is dropped for want of its renderer",
    ),
    Hook(
        "salt.state:State.call_high",
        runs.call_high,
        ("self high orchestration_jid",),
        "asks the master for its terms, and sees an id that is dropped",
    ),
    Hook(
        "salt.state:State.compile_high_data",
        runs.compile_high_data,
        ("self high orchestration_jid",),
        "sees each state's requisites and options",
    ),
    Hook("salt.state:State.requisite_in", requisites.requisite_in, ("self high",), "sees a requisite that is dropped"),
    # Salt's own decorator hides this function's parameters.
    Hook(
        "salt.state:State.call",
        states.call_state,
        ("*args **kwargs",),
        "checks what a state ignored or left undone, and sees one that raised",
    ),
    Hook("salt.state:State._run_check", guards.run_check, ("self low", "self low_data"), "sees a guard fail to start"),
    Hook("salt.state:State._load_states", states.load_states, ("self",), "reaches a result before requisites do"),
    Hook(
        "salt.utils.functools:call_function",
        calls.call_function,
        ("fun *passed_args **passed_kwargs", "salt_function *args **kwargs"),
        "sees each call of a `module.run` state, with its exit code",
    ),
    Hook("salt.state:State.format_slots", calls.format_slots, ("self cdata",), "sees the call in each slot"),
    Hook(
        "salt.state:State.call_parallel",
        states.call_parallel,
        ("self cdata low inject_globals", "self cdata low"),
        "moves `check_cmd` into the process of a `parallel` state",
    ),
    Hook(
        "salt.state:State._run_check_cmd",
        states.run_check_cmd,
        ("self low", "self low_data"),
        "reaches the result of a state that has `check_cmd`",
    ),
    Hook(
        "salt.client.mixins:SyncClientMixin.low",
        calls.run_runner,
        ("self fun low print_event full_return",),
        "sees the errors and the retcode of a runner that `saltutil.runner` runs",
    ),
    Hook(
        "salt.utils.timed_subprocess:TimedProc.run",
        calls.run_command,
        ("self",),
        "sees a command that is killed at its timeout",
    ),
    Hook("logging:Logger.isEnabledFor", errors.is_enabled_for, ("self level",), "sees each error that is logged"),
    Hook("salt.cli.caller:BaseCaller.call", returns.call, ("self",), "sets salt-call's exit code by the verdict"),
    Hook("salt.cli.caller:ZeroMQCaller.return_pub", returns.return_pub, ("self ret",), "adds its report to a return"),
)


def start(release: str, path: str, opts: Mapping[str, object]) -> dict[str, Any]:
    """Salt calls this through the synced file, as a process starts and when it loads the grains. It gives one grain."""
    is_new = shared.copy is None or shared.copy.release != release
    if is_masterless(opts) or opts.get("__role") == "master" or not install(Copy(release, path)):
        return {}
    record.check_for_a_break(opts)
    returns.adopt_job()
    # Only the daemon runs this function, which it does after a sync.
    if not jobs.is_running() and returns.arguments_of("salt.minion", "module_refresh"):
        record.keep(opts)
    if is_new and jobs.is_running() and opts.get("grains_cache"):
        _have_daemon_load_grains(opts)
    return {GRAIN: {"release": release, "record": record.current_id(opts)}}


def _have_daemon_load_grains(opts: Mapping[str, object]) -> None:
    """The highstate that synced this code fills the grains cache, and the daemon would take its grains from there."""
    import salt.utils.event

    with (
        jobs.guarded("telling the daemon of a sync"),
        salt.utils.event.get_event("minion", opts=opts, listen=False) as bus,
    ):
        bus.fire_event({"force_refresh": True}, "module_refresh")


def install(copy: Copy, *, replace: bool = True) -> bool:
    """Wrap all of the functions, or none if one is not as we know it. `replace` takes over from any other copy."""
    # salt-call has imported its module by now, and the daemon has no need of it.
    hooks = [each for each in HOOKS if not each.target.startswith("salt.cli.") or "salt.cli.caller" in sys.modules]
    new = [each for each in hooks if each.target not in shared.wrapped]
    if why := next(filter(None, map(mismatch, new)), None):
        log.error("reconcile: the minion side is off, since %s. The master alone judges this minion's returns.", why)
        return False
    if replace or shared.copy is None:
        shared.copy, shared.hooks = copy, {each.target: each.wrapper for each in HOOKS}
    for hook in new:
        _wrap(hook.target)
    return True


def mismatch(hook: Hook) -> str | None:
    try:
        parameters = inspect.signature(getattr(*_locate(hook.target))).parameters.values()
    except Exception as error:  # Importing may raise anything.
        return f"{hook.target} can't be patched: {error!r}"
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    found = " ".join(stars.get(each.kind, "") + each.name for each in parameters)  # type: ignore[call-overload]
    return None if found in hook.signatures else f"{hook.target} takes ({found}) in this Salt"


def _locate(target: str) -> tuple[object, str]:
    module, _, path = target.partition(":")
    *classes, name = path.split(".")
    return functools.reduce(getattr, classes, importlib.import_module(module)), name


def _wrap(target: str) -> None:
    """A function is wrapped once in a process. Each call goes to the wrapper of the release that serves the job."""
    if target in shared.wrapped:
        return
    owner, name = _locate(target)
    original = getattr(owner, name)

    @functools.wraps(original)
    def patched(*args: object, **kwargs: Any) -> Any:
        wrapper = getattr(shared.thread, "hooks", shared.hooks).get(target)
        return wrapper(original, *args, **kwargs) if wrapper else original(*args, **kwargs)

    shared.wrapped.add(target)
    setattr(owner, name, patched)


def never_started(opts: Mapping[str, object], sent: Mapping[str, float], own_jid: object) -> list[str]:
    """See the execution function of this name."""
    ids, lacking = record.lacking(opts, sent, own_jid)
    question = {"release": shared.copy.release, "about": "record", "ids": ids}
    reply = (jobs.send(opts, question) if lacking else None) or {}
    since = reply.get("reconcile", {}).get("answer")
    return [jid for jid in lacking if since is not None and since < sent[jid]]
