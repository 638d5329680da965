"""Joins the states of a return to their declarations."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from saltext.reconcile.declarations.job import State, StateJob
from saltext.reconcile.declarations.library import Dates
from saltext.reconcile.declarations.run import DeclaredRun
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.state_runs.states import SEPARATOR, States, run_order
from saltext.reconcile.model.returns import PARALLEL_UNFINISHED, Arguments, Return

_LISTENER = "listener_"
# States that run in parallel take less time than the sum of their durations.
_MAX_SECONDS_SINCE_RENDERING = 1.0
_MAX_MILLISECONDS = 1e12
_CAN_BE_TERSE = ("state.apply", "state.sls", "state.highstate", "state.test")


def declared_run(ret: Return, arguments: Arguments, states: States, run_context: RunContext) -> DeclaredRun:
    """Nothing is read until the run is asked a question."""
    return DeclaredRun(
        StateJob(ret.fun, arguments, ret.minion, _Returned(ret.minion, ret.fun, arguments, states, run_context)),
        run_context.read_tree,
    )


@dataclass
class _Returned:
    minion: str
    fun: str
    arguments: Arguments
    results: States
    run_context: RunContext

    @functools.cached_property
    def states(self) -> list[State]:
        # A `parallel` state stays unfinished if `failhard` ends the run before its process does.
        finished = (each for each in self.results.items() if each[1].get("comment") not in PARALLEL_UNFINISHED)
        return [as_declared(tag, state) for tag, state in finished if not runs_at_the_end(tag)]

    @functools.cached_property
    def sls_names(self) -> frozenset[str]:
        try:
            names = set(self._each("__sls__"))
        except TypeError:  # A list or a mapping, which is no name.
            names = {as_declared(*each).sls for each in self.results.items()}
        return frozenset(name for name in names if name and isinstance(name, str))

    @functools.cached_property
    def complete(self) -> bool:
        if self.fun == "state.sls_id" or may_be_terse(self.fun, self.arguments, self.results):
            return False
        # `failhard` ends a run at a state that failed.
        failures = [state for state in self.results.values() if state["result"] is False]
        return not failures or ran_after(max(map(run_order, failures)), self.results)

    @functools.cached_property
    def dates(self) -> Dates:
        """A job that this master did not publish has no known start, so it is dated by how long its states took."""
        published, arrived = self.run_context.published, self.run_context.arrived
        if arrived is None:
            return Dates(published)
        seconds = self._milliseconds() / 1000
        started = published if published is not None and published <= arrived else arrived - seconds
        return Dates(started, arrived - min(seconds, _MAX_SECONDS_SINCE_RENDERING))

    @property
    def requested(self) -> Sequence[tuple[str, str]]:
        published = self.run_context.published
        return () if published is None else self.run_context.requested_since(self.minion, published)

    def _milliseconds(self) -> float:
        with contextlib.suppress(TypeError, OverflowError):
            if 0 <= (total := sum(filter(None, self._each("duration")))) < _MAX_MILLISECONDS:
                return float(total)
        durations = (each for each in self._each("duration") if isinstance(each, (int, float)))
        return sum(each for each in durations if 0 < each < _MAX_MILLISECONDS)

    def _each(self, key: str) -> Iterator[Any]:
        """With `map`, the loop over a highstate runs in C."""
        return map(dict.get, self.results.values(), repeat(key))


def as_declared(tag: str, state: Mapping[str, object]) -> State:
    """The state that a result came from. For `listen`, Salt runs a copy of the state under another id."""
    module, _, rest = tag.partition(SEPARATOR)
    rest, _, function = rest.rpartition(SEPARATOR)
    state_id, _, name = rest.partition(SEPARATOR)
    state_id = state_id.removeprefix(_LISTENER) if function == "mod_watch" else state_id
    return State(module, state_id, name, sls if isinstance(sls := state.get("__sls__"), str) else "")


def runs_at_the_end(tag: str) -> bool:
    """Whether it is a call that Salt makes after all states, even when `failhard` has ended the run."""
    return tag.endswith("_|-mod_beacon") or (tag.endswith("_|-mod_watch") and f"{SEPARATOR}{_LISTENER}" in tag)


def ran_after(order: int, states: States, listeners: bool = False) -> bool:
    """Whether the run went on after the state with this number. The last states mostly come last in a return."""
    later = (tag for tag, state in reversed(states.items()) if run_order(state) > order)
    return any(listeners or not runs_at_the_end(tag) for tag in later)


def may_be_terse(fun: str, arguments: Arguments, states: States) -> bool:
    """Whether the states that passed without changes may have been left out. `state_data` is the minion's to set."""
    if fun.startswith(("state.", "runner.state.")) and fun not in _CAN_BE_TERSE:
        return False
    return arguments.flag("terse") or all(not state["result"] or state.get("changes") for state in states.values())
