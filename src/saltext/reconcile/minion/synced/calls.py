"""Sees the execution functions that a state calls, in `module.run` and in slots, with their exit codes."""

from __future__ import annotations

import contextlib
import contextvars
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from salt.exceptions import TimedProcTimeoutError

from . import errors, payload
from . import job as jobs
from .process import shared

# While a `module.run` state is between its calls: its job, Salt's context, and the calls so far.
_CALLS: contextvars.ContextVar[tuple[jobs.MinionJob, Any, list[dict[str, Any]]] | None]
_CALLS = contextvars.ContextVar("calls", default=None)
_SLOT = "__slot__:"
_READS_RETCODE = re.compile(r"\)\s*\.retcode\b")


@contextlib.contextmanager
def watching(job: jobs.MinionJob, context: Any, active: bool) -> Iterator[list[dict[str, Any]]]:
    calls: list[dict[str, Any]] = []
    token = _CALLS.set((job, context, calls) if active else None)
    try:
        yield calls
    finally:
        _CALLS.reset(token)


def call_function(original: Callable[..., Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`module.run` keeps no call's exit code, and drops each return that it takes for a failure."""
    if (watch := _CALLS.get()) is None:
        return original(function, *args, **kwargs)
    job, context, calls = watch
    with watching(job, context, active=False):
        calls.append(_observe(job, context, function, [*args, kwargs], lambda: original(function, *args, **kwargs)))
    return calls[-1]["value"]


@contextlib.contextmanager
def watching_old_syntax(low: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    """In its old syntax, `module.run` calls the function in its `name` directly."""
    found: dict[str, str] = {}
    with errors.watching(low.get("name"), found) if has_old_syntax(low) else contextlib.nullcontext():
        yield found


def has_old_syntax(low: Mapping[str, Any]) -> bool:
    return low.get("state") == "module" and not any("." in str(key) for key in low)


def run_runner(original: Callable[..., Any], client: Any, fun: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`saltutil.runner` runs a runner in the minion's own process, where the master cannot watch it."""
    if not jobs.is_running():
        return original(client, fun, *args, **kwargs)
    found: dict[str, str] = {}
    with errors.watching(fun, found):
        value = original(client, fun, *args, **kwargs)
    with jobs.guarded("noting a runner's result"):
        if job := jobs.current():
            job.evidence.note_errors(found, fun, value)
            job.evidence.runner_code = getattr(client, "context", {}).get("retcode")
    return value


def run_command(original: Callable[..., Any], process: Any) -> Any:
    """`cmd.run_stderr` and `hide_output` drop Salt's message about a timeout."""
    try:
        return original(process)
    except TimedProcTimeoutError:
        with jobs.guarded("noting a timeout"):
            # A highstate that has yet to sync must not be tied to this release.
            fun = getattr(shared.thread, "started", {}).get("fun")
            if (hasattr(shared.thread, "job") or str(fun).startswith("cmd.")) and (job := jobs.current()):
                job.evidence.timed_out = True
        raise


def provider_of(function: object) -> str:
    """The name of the source file that a loaded function comes from."""
    return str(getattr(function, "__module__", "")).rpartition(".")[2]


def _observe(
    job: jobs.MinionJob, context: Any, function: Any, args: Sequence[object], call: Callable[[], Any]
) -> dict[str, Any]:
    context.pop("retcode", None)
    fun = getattr(function, "name", "")
    found: dict[str, str] = {}
    with job.observing() as evidence, errors.watching(fun, found):
        value = call()
    seen = {"fun": fun, "args": (), "value": value, "code": context.get("retcode")}
    with jobs.guarded("noting a call"):
        evidence.note_errors(found, fun, value)
        seen["seen"] = {**evidence.report(), "provider": provider_of(function)}
        seen["args"] = payload.arguments_for(function, args)
    return seen


class _SlotFunctions:
    """Stands in for the loader of execution functions while Salt fills a state's slots."""

    def __init__(self, job: jobs.MinionJob, functions: Any, context: Any) -> None:
        self._job, self._functions, self._context = job, functions, context
        self.calls: list[dict[str, Any]] = []

    def __contains__(self, name: str) -> bool:
        if name in self._functions:
            return True
        # Salt gives the state the slot's own text. This is what a job of that function would return.
        self.calls.append({"fun": name, "args": (), "value": f"'{name}' is not available.", "code": 254})
        return False

    def __getitem__(self, name: str) -> Callable[..., Any]:
        function = self._functions[name]

        def call(*args: Any, **kwargs: Any) -> Any:
            seen = _observe(self._job, self._context, function, [*args, kwargs], lambda: function(*args, **kwargs))
            self.calls.append({**seen, "fun": name})
            return seen["value"]

        return call


def format_slots(original: Callable[..., object], engine: Any, cdata: Mapping[str, Any]) -> object:
    """Salt fills the slots just before it calls the state. It also fills those of `unless`, which have no `full`."""
    engine.reconcile_slots, slots, job = (), [], None
    with jobs.guarded("looking for slots"):
        slots = list(_slots([cdata["args"], cdata["kwargs"]], depth=5)) if "full" in cdata else []
        job = jobs.current() if slots else None
    if job is None or job.terms() is None:
        return original(engine, cdata)
    functions = engine.functions
    engine.functions = watched = _SlotFunctions(job, functions, engine.state_con)
    try:
        return original(engine, cdata)
    finally:
        engine.functions = functions
        # A slot that ends in `.retcode` asks for the exit code, so that function's failure is its answer.
        asking = [slot for slot in slots if _READS_RETCODE.search(slot)]
        engine.reconcile_slots = [each for each in watched.calls if not any(f":{each['fun']}(" in s for s in asking)]


def _slots(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        if value.startswith(_SLOT):
            yield value
    elif depth and isinstance(value, (list, dict)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _slots(each, depth - 1)


def doubtful(job: jobs.MinionJob, calls: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A slot often fetches a secret. So a call that shows no failure is sent only if a rule needs to read its value."""
    quiet = [each for each in calls if not _shows_failure(each)]
    named = [{"fun": each["fun"], "args": each["args"]} for each in quiet]
    needed = (job.ask("values", calls=named) or ()) if quiet else ()
    return [each for each in calls if _shows_failure(each)] + [quiet[position] for position in needed]


def _shows_failure(call: Mapping[str, Any]) -> bool:
    said = call["value"] if isinstance(call["value"], dict) else {}
    met_an_error = any(key in call.get("seen", ()) for key in ("errors", "timed_out"))
    return bool(call["code"]) or met_an_error or said.get("result") is False or said.get("success") is False
