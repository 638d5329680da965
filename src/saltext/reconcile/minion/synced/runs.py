"""Notes what a state run was made of, so that the master need not guess it from the SLS files."""

from __future__ import annotations

import contextvars
import fnmatch
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import salt.template

from . import errors
from . import job as jobs
from .evidence import as_list, tag_of
from .process import shared

_OUR_FILE = "_grains/saltext_reconcile.py"
# While a highstate syncs the custom modules: the master's list of files, by saltenv and prefix.
_LISTS: contextvars.ContextVar[dict[tuple[str, str], Any] | None] = contextvars.ContextVar("lists", default=None)


def load_dynamic(original: Callable[..., object], highstate: Any, matches: object) -> Any:
    token = _LISTS.set({} if shared.speed_ups else None)
    try:
        return original(highstate, matches)
    finally:
        _LISTS.reset(token)


def file_list(original: Callable[..., Any], client: Any, saltenv: str = "base", prefix: str = "") -> Any:
    """Salt fetches the whole list for each of some 19 kinds of module. Fetching it once pays for our own requests."""
    lists = _LISTS.get()
    if lists is None:
        return original(client, saltenv, prefix)
    listed = lists.get((saltenv, prefix)) or original(client, saltenv, prefix)
    if _OUR_FILE in (listed or ()):  # Without it, the master has turned the minion side off.
        lists[saltenv, prefix] = listed
    return listed


def compile_template(original: Callable[..., object], path: Any, *args: Any, **kwargs: Any) -> Any:
    """Salt takes a file whose renderer is not available for an empty one."""
    rendered = original(path, *args, **kwargs)
    with jobs.guarded("checking a file's renderer"):
        could_hold_states = not rendered and isinstance(path, str) and os.path.isfile(path) and os.path.getsize(path)
        if could_hold_states and not salt.template.template_shebang(path, *args[:4], "") and (job := jobs.current()):
            sls = args[5] if len(args) > 5 else kwargs.get("sls", "")
            where = f"the SLS {sls}" if sls else os.path.basename(path)
            cause = f"{where} names a renderer that the minion lacks, and Salt took the file for an empty one"
            job.evidence.dropped.append((sls, cause))
    return rendered


def call_high(original: Callable[..., object], engine: Any, high: Any, *args: Any, **kwargs: Any) -> Any:
    job = None
    # `watching` ends the tracing of a function that starts a state run.
    with errors.watching("state.high", {}), jobs.keeping_the_channel():
        with jobs.guarded("starting a state run"):
            if engine.opts.get("__role") != "master" and (job := jobs.current()):
                job.terms()  # Asking later would count toward the first state's duration.
                job.evidence.dropped = _dropped(high, job.evidence.dropped)
                job.evidence.failed_grains = dict(engine.opts["grains"].get(errors.FAILED_GRAINS) or {})
        results = original(engine, high, *args, **kwargs)
    with jobs.guarded("ending a state run"):
        if job and isinstance(results, dict):
            job.evidence.results.update(results)
            job.evidence.dropped += _left_out(engine, results)
    return results


def _left_out(engine: object, results: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Salt 3008 says nothing of a disabled state, and no Salt tells that `state.soft_kill` has cut a run short."""
    for tag in getattr(engine, "disabled", {}).keys() - results.keys():
        module, state_id, *_, function = tag.split("_|-")
        yield "", f"state.disable has turned {module}.{function} off, so Salt left out the state {state_id}"
    states = {tag_of(low): low["__id__"] for low in vars(engine).pop("reconcile_chunks", ())}
    if len(results) < len(states) and all(each.get("result") is not False for each in results.values()):
        first = next(state_id for tag, state_id in states.items() if tag not in results)
        yield "", f"the run was stopped before the state {first}, as state.soft_kill does"


def compile_high_data(original: Callable[..., Any], engine: Any, *args: object, **kwargs: Any) -> Any:
    compiled = original(engine, *args, **kwargs)
    with jobs.guarded("noting the compiled states"):
        if engine.opts.get("__role") != "master" and (job := jobs.current()):
            chunks = compiled[0] if isinstance(compiled, tuple) else compiled  # Salt 3008 gives the errors too.
            engine.reconcile_chunks = chunks
            job.evidence.chunks = [*(job.evidence.chunks or ()), *chunks]
            job.evidence.failhard = bool(engine.opts.get("failhard"))
    return compiled


def _dropped(high: Mapping[str, Any], files: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Salt leaves out an id that starts with two underscores. Nothing that is excluded was meant to run."""
    excludes = [each if isinstance(each, dict) else {"sls": each} for each in high.get("__exclude__") or ()]
    found = list(files)
    for name, body in high.items():
        hidden = str(name).startswith("__") and name != "__extend__" and _is_state(body)
        if hidden and {"id": name} not in excludes and not _lends_arguments(name, high):
            sls = str(body.get("__sls__") or "")
            where = f" in the SLS {sls}" if sls else ""
            found.append((sls, f"the id {name}{where} starts with __, so Salt left it out"))
    globs = [str(each["sls"]) for each in excludes if "sls" in each]
    return [each for each in found if not any(fnmatch.fnmatch(each[0], glob) for glob in globs)]


def _lists_in(body: object) -> list[list[Any]]:
    values = body.items() if isinstance(body, dict) else ()
    return [each for key, each in values if isinstance(each, list) and not str(key).startswith("__")]


def _is_state(body: object) -> bool:
    return any(isinstance(each, str) for arguments in _lists_in(body) for each in arguments)


def _lends_arguments(name: str, high: Mapping[str, object]) -> bool:
    """Such an id is also a way to hold arguments for a YAML alias or for `use`, and then it is not meant to run."""
    own = [each for arguments in _lists_in(high[name]) for each in (arguments, *arguments)]
    if any(isinstance(each, dict) and "use_in" in each for each in own):
        return True
    parts = {id(part) for each in own for part in _containers(each)}
    for other, body in high.items():
        for arguments in _lists_in(body) if other != name else ():
            for each in (arguments, *arguments):
                used = as_list(each.get("use", ())) if isinstance(each, dict) else ()
                if any(name in (target.values() if isinstance(target, dict) else [target]) for target in used):
                    return True
                if any(id(part) in parts for part in _containers(each)):
                    return True
    return False


def _containers(argument: object) -> list[Any]:
    """An alias repeats the very same list or mapping."""
    values = argument.values() if isinstance(argument, dict) else ()
    return [each for each in (argument, *values) if isinstance(each, (dict, list))]
