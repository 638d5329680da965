"""Notes what a state run was made of, so that the master need not guess it from the SLS files."""

from __future__ import annotations

import contextvars
import os
from collections.abc import Callable
from typing import Any

import salt.template

from . import errors
from . import job as jobs

# While a highstate syncs the custom modules: the master's list of files, by saltenv and prefix.
_LISTS: contextvars.ContextVar[dict[tuple[str, str], Any] | None] = contextvars.ContextVar("lists", default=None)


def load_dynamic(original: Callable[..., Any], highstate: Any, matches: Any) -> Any:
    token = _LISTS.set({})
    try:
        return original(highstate, matches)
    finally:
        _LISTS.reset(token)


def file_list(original: Callable[..., Any], client: Any, saltenv: str = "base", prefix: str = "") -> Any:
    """Salt fetches the whole list for each of some 19 kinds of module. Fetching it once pays for our own requests."""
    lists = _LISTS.get()
    if lists is None:
        return original(client, saltenv, prefix)
    if not lists.get((saltenv, prefix)):
        lists[saltenv, prefix] = original(client, saltenv, prefix)
    return lists[saltenv, prefix]


def compile_template(original: Callable[..., Any], path: Any, *args: Any, **kwargs: Any) -> Any:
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


def call_high(original: Callable[..., Any], engine: Any, high: Any, *args: Any, **kwargs: Any) -> Any:
    job = None
    # `watching` ends the tracing of a function that starts a state run.
    with errors.watching("state.high", {}), jobs.keeping_the_channel():
        with jobs.guarded("starting a state run"):
            if engine.opts.get("__role") != "master" and (job := jobs.current()):
                job.terms()  # Asking later would count toward the first state's duration.
                job.evidence.note_dropped_ids(high)
                job.evidence.failed_grains = dict(engine.opts["grains"].get(errors.FAILED_GRAINS) or {})
        results = original(engine, high, *args, **kwargs)
    if job and isinstance(results, dict):
        job.evidence.results.update(results)
    return results


def compile_high_data(original: Callable[..., Any], engine: Any, *args: Any, **kwargs: Any) -> Any:
    compiled = original(engine, *args, **kwargs)
    with jobs.guarded("noting the compiled states"):
        if engine.opts.get("__role") != "master" and (job := jobs.current()):
            chunks = compiled[0] if isinstance(compiled, tuple) else compiled  # Salt 3008 gives the errors too.
            job.evidence.chunks = [*(job.evidence.chunks or ()), *chunks]
            job.evidence.failhard = bool(engine.opts.get("failhard"))
    return compiled
