"""Has the master judge a state as it finishes, so that requisites, `retry` and `failhard` act on the verdict."""

from __future__ import annotations

import functools
import inspect
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

import salt.utils.platform

from . import calls, findings, payload, returns
from . import job as jobs
from .evidence import Low, function_of, names_of, options_of, tag_of
from .state_loader import JudgingLoader

_COMMANDS = ("check_cmd", "onlyif", "unless")
_QUOTES = re.compile(r"""["'\\^`]""")


def load_states(original: Callable[..., object], engine: Any) -> Any:
    loaded = original(engine)
    with jobs.guarded("loading the states"):
        returns.adopt_job()
        # The master judges a runner's steps itself, and a resource under its own id.
        elsewhere = engine.opts.get("__role") == "master" or engine.opts.get("resource_type")
        if jobs.is_running() and getattr(engine, "states_loader", None) == "states" and not elsewhere:
            engine.states = JudgingLoader(engine, _run_and_check)
    return loaded


def call_state(original: Callable[..., object], engine: Any, low: Low, *args: object, **kwargs: Any) -> Any:
    return findings.call(functools.partial(_call_and_judge, original), engine, low, *args, **kwargs)


def _call_and_judge(original: Callable[..., object], engine: Any, low: Low, *args: object, **kwargs: Any) -> Any:
    """A state can fail without a result from its function, which may have raised an exception, or may not exist."""
    engine.reconcile_judged = low.get("__prereq__") or low.get("parallel")
    result = original(engine, low, *args, **kwargs)
    with jobs.guarded("judging a state"):
        is_left = not engine.reconcile_judged and isinstance(engine.states, JudgingLoader)
        if is_left and isinstance(result, dict) and result.get("result") is False and (job := jobs.current()):
            return _judged(job, engine, low, result, {}) if job.terms() is not None else result
    return result


def _run_and_check(engine: object, low: Low, call: Callable[[], Any]) -> Any:
    with findings.watching_lookups(engine, low):
        result = _run_state(engine, low, call)
    return findings.in_own_process(engine, low, result) if low.get("parallel") else result


def _run_state(engine: Any, low: Low, call: Callable[[], Any]) -> Any:
    job = None
    with jobs.guarded("starting a state"):
        job = jobs.current()
    if job is None:
        return call()
    if job.terms() is None:
        with job.observing():
            return call()
    # Each command leaves its exit code here. The state run sets the job's own when it ends.
    context = engine.state_con
    before = context.pop("retcode", 0)
    slots, began = getattr(engine, "reconcile_slots", ()), time.monotonic()
    new_syntax, old_syntax = calls.watching(job, context, low.get("state") == "module"), calls.watching_old_syntax(low)
    try:
        with job.observing() as evidence, new_syntax as made, old_syntax as found:
            result = call()
    finally:
        code = context.get("retcode")
        context.setdefault("retcode", before)
    with jobs.guarded("judging a state"):
        if not isinstance(result, dict) or "result" not in result:
            return result
        if found and "ret" in (result.get("changes") or ()):
            evidence.note_errors(found, low["name"], result["changes"]["ret"])
        facts = {"code": code, "seen": evidence.report(), "duration": (time.monotonic() - began) * 1000}
        facts["slots"] = calls.doubtful(job, slots) if slots else []
        if low.get("state") == "module":
            facts["calls"] = [_without_copy(each, result) for each in made]
            if not made and "ret" in (result.get("changes") or ()):  # This is the old syntax.
                facts["provider"] = calls.provider_of(engine.functions.get(low.get("name")))
        if _check_is_ours(engine, low):
            facts["check"] = "passed" if _run_own_check(engine, low) else "failed"
        elif "check_cmd" in low and not low.get("parallel") and not _takes_check_cmd(engine, low):
            engine.reconcile_unchecked = tag_of(low), result
            return result
        return _judged(job, engine, low, result, facts)
    return result


def _without_copy(call: dict[str, object], result: Mapping[str, Any]) -> dict[str, Any]:
    """`module.run` keeps in its changes the returns that it accepts."""
    changes = result["changes"].items() if isinstance(result.get("changes"), dict) else ()
    kept = next((key for key, value in changes if value is call["value"]), None)
    return call if kept is None else {**call, "value": None, "kept": kept}


def _judged(
    job: jobs.MinionJob, engine: Any, low: Low, result: dict[str, Any], facts: dict[str, object]
) -> dict[str, Any]:
    engine.reconcile_judged, dry_run = True, bool(engine.opts.get("test"))
    if _is_doubtful(result, facts) or is_watched(job.terms(), low, result, facts.get("code")):
        declared = {**options_of(low), **names_of(low)}
        if calls.has_old_syntax(low):  # The declaration holds the function's arguments.
            own = {key: low[key] for key in low if key not in _COMMANDS and not str(key).startswith("__")}
            declared = {**payload.without_secrets(own), **names_of(low)}
        result = {**result, **(job.ask("state", low=declared, result=result, dry_run=dry_run, **facts) or {})}
    if not dry_run and not low.get("no_log"):
        job.applied[tag_of(low)] = {"__id__": low.get("__id__"), "__sls__": low.get("__sls__"), **result}
    return result


def is_watched(terms: Any, low: Low, result: Mapping[str, Any], last_code: object) -> bool:
    """Whether a rule might turn the result of this state, going by its names and its exit code."""
    names = f"{low['state']}.{function_of(low)} {low.get('__id__')} {low.get('name')} {low.get('__sls__')}"
    names = _QUOTES.sub("", names).lower()
    if result["result"] is not False:
        return any(word in names for word in terms["fails"])
    changes = result.get("changes")
    code = changes.get("retcode") if isinstance(changes, dict) and changes else low.get("stateful") and last_code
    # Windows codes come signed or unsigned.
    codes = (code, code + 2**32, code - 2**32) if isinstance(code, int) else ()
    found = [ranges for word, ranges in terms["forgives"].items() if word in names]
    return None in found or any(first <= each <= last for ranges in found for first, last in ranges for each in codes)


def _is_doubtful(result: Mapping[str, object], facts: Mapping[str, Any]) -> bool:
    """Whether a built-in rule may turn the result, whatever the state is called."""
    if any(facts.get(key) for key in ("calls", "slots", "seen")) or "provider" in facts:
        return True
    if result["result"] is False:
        return facts.get("check") == "passed"
    changes = result.get("changes")
    return facts.get("check") == "failed" or (isinstance(changes, dict) and changes.get("retcode", 0) != 0)


def call_parallel(
    original: Callable[..., object], engine: Any, cdata: object, low: Low, *args: Any, **kwargs: Any
) -> Any:
    """Salt runs a `parallel` state's `check_cmd` as the state starts, and drops the answer. We run it afterwards."""
    with jobs.guarded("reading a state's check_cmd"):
        # A process that is spawned and not forked does not know its job.
        forks = not salt.utils.platform.spawning_platform()
        job = jobs.current() if "check_cmd" in low and forks and not engine.opts.get("test") else None
        is_judged = job and isinstance(engine.states, JudgingLoader) and (job.terms() or {}).get("parallel_checks")
        if is_judged and not _takes_check_cmd(engine, low):
            engine.reconcile_parallel = {*getattr(engine, "reconcile_parallel", ()), tag_of(low)}
    return original(engine, cdata, low, *args, **kwargs)


def run_check_cmd(original: Callable[..., Any], engine: Any, low: Low) -> Any:
    """Salt updates the state's result with what this gives, so a state that has a check is judged here."""
    if low.get("reconcile_finished"):
        return original(engine, low)
    if _check_is_ours(engine, low):
        return {}
    checked = original(engine, low)
    with jobs.guarded("judging a state"):
        tag, result = vars(engine).pop("reconcile_unchecked", (None, None))
        if tag == tag_of(low) and (job := jobs.current()):
            return _judged(job, engine, low, {**result, **checked}, {"check": "decided"})
    return checked


def _check_is_ours(engine: object, low: Low) -> bool:
    return "check_cmd" in low and tag_of(low) in getattr(engine, "reconcile_parallel", ())


def _run_own_check(engine: Any, low: Low) -> bool:
    commands = low["check_cmd"] if isinstance(low["check_cmd"], str) else list(low["check_cmd"])
    return bool(engine._run_check_cmd({**low, "check_cmd": commands, "reconcile_finished": True})["result"])


def _takes_check_cmd(engine: Any, low: Low) -> bool:
    """A state such as `file.managed` runs its `check_cmd` itself, on a temporary file."""
    function = engine.states[f"{low['state']}.{low['fun']}"]
    has_own = f"{low['state']}.mod_run_check_cmd" in engine.states
    return has_own and "check_cmd" in inspect.signature(function).parameters
