"""Notes what a state run was made of, so that the master need not guess it from the SLS files."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import salt.template

from . import errors
from . import job as jobs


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
    with jobs.guarded("starting a state run"):
        if engine.opts.get("__role") != "master" and (job := jobs.current()):
            job.terms()  # Asking later would count toward the first state's duration.
            job.evidence.note_dropped_ids(high)
            job.evidence.failed_grains = dict(engine.opts["grains"].get(errors.FAILED_GRAINS) or {})
    with errors.watching("state.high", {}):  # This ends the tracing of a function that starts a state run.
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
