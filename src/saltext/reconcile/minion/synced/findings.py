"""Checks each state once Salt is done with it, and has the master judge what was found.

That is after the state's `retry` and `check_cmd`, so no finding makes Salt run any work again.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import errors, guards, keywords, outcomes, pending, requisites
from . import job as jobs
from .evidence import Low, names_of, tag_of
from .state_loader import JudgingLoader
from .turn import Turn

# What these states remove is on this host, so they need no connection to look for it.
_LOCAL = frozenset(
    {"alias", "cron", "file", "grains", "group", "host", "pkgrepo", "ssh_auth", "ssh_known_hosts", "user"}
)
_NO_ANSWER = re.compile(
    r"^caught |refused|timed out|unreachable|\bconnect(ing)?\b|connection (error|fail|lost|reset|to)",
    re.IGNORECASE,
)


def call(original: Callable[..., Any], engine: Any, low: Low, *args: Any, **kwargs: Any) -> Any:
    turn = None
    with jobs.guarded("starting to check a state"):
        # Salt calls itself for each further try, and first tries a state for `prereq`.
        is_own = isinstance(engine.states, JudgingLoader) and "retries" not in kwargs and not low.get("__prereq__")
        if is_own and not engine.mocked and (job := jobs.current()) and job.terms() is not None:
            chunks, running = (*args, kwargs.get("chunks"), kwargs.get("running"))[:2]
            turn = Turn(engine, low, chunks, running)
    result = original(engine, low, *args, **kwargs)
    # A `parallel` state that has been started is checked in its own process.
    is_over = isinstance(result, dict) and (not low.get("parallel") or result.get("skip_watch"))
    return _judged(turn, result) if turn and is_over else result


def in_own_process(engine: object, low: Low, result: Any) -> Any:
    """The `retry` of a `parallel` state comes after this, and would run the state again."""
    turn = Turn.of(engine, low)
    return _judged(turn, result) if turn and isinstance(result, dict) and "retry" not in low else result


def watching_lookups(engine: object, low: Low) -> contextlib.AbstractContextManager[None]:
    """An `absent` state passes if it finds nothing, and it finds nothing on a server that does not answer."""
    turn = Turn.of(engine, low) if low.get("fun") == "absent" and low.get("state") not in _LOCAL else None
    if turn is None:
        return contextlib.nullcontext()
    turn.errors.clear()
    return errors.watching(turn.function, turn.errors)


def _judged(turn: Turn, result: dict[str, object]) -> dict[str, Any]:
    with jobs.guarded("checking a state"):
        found: dict[str, str] = {}
        with contextlib.suppress(OSError):  # What this user can't read proves nothing.
            found.update(_findings(turn, result))
        if found and (job := jobs.current()):
            answer = job.ask(
                "state", low=names_of(turn.low), result=result, dry_run=turn.dry_run, seen={"findings": found}
            )
            result = {**result, **(answer or {})}
            if tag_of(turn.low) in job.applied:
                job.applied[tag_of(turn.low)].update(answer or {})
    return result


def _findings(turn: Turn, result: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each is the name of a built-in rule, and a sentence for its reason. The last one of a rule is sent."""
    if result["result"] is False:
        if turn.dry_run:
            yield from (("dry-run-pending", each) for each in pending.would_be_created(turn, result))
        return
    yield from ((outcomes.NO_SOURCE, each) for each in guards.never_started(turn, result))
    yield from ((outcomes.IGNORED, each) for each in requisites.unchecked(turn))
    if not result.get("skip_watch"):
        yield from outcomes.look(turn, result)
        if result["result"] and not result.get("changes"):
            unanswered = (each for each in turn.errors.values() if _NO_ANSWER.search(each))
            yield from (("swallowed-error", f"It found nothing to remove after it {each}") for each in unanswered)
        yield from ((outcomes.IGNORED, each) for each in keywords.misspelt(turn))
