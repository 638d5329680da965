"""Joins the states of a return to their declarations."""

from collections.abc import Mapping
from typing import Any

from saltext.reconcile.declarations.job import Job, State
from saltext.reconcile.declarations.run import Run
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.states import SEPARATOR, States
from saltext.reconcile.model.returns import Arguments, Return

_LISTENER = "listener_"
# A `parallel` state keeps this comment if `failhard` ends the run before its process does.
_UNFINISHED = ("Started in a separate process", "Waiting to be started in a separate process, max_parallel hit")
_CAN_BE_TERSE = ("state.apply", "state.sls", "state.highstate", "state.test")


def declared_run(ret: Return, arguments: Arguments, states: States, run_context: RunContext) -> Run:
    """Nothing is read until the run is asked a question."""

    def list_states() -> list[State]:
        finished = (each for each in states.items() if each[1].get("comment") not in _UNFINISHED)
        return [as_declared(tag, state) for tag, state in finished if not runs_at_the_end(tag)]

    return Run(Job(ret.fun, arguments, ret.minion, list_states, _started(states, run_context)), run_context.read_tree)


def as_declared(tag: str, state: Mapping[str, Any]) -> State:
    """The state that a result came from. For `listen`, Salt runs a copy of the state under another id."""
    module, _, rest = tag.partition(SEPARATOR)
    rest, _, function = rest.rpartition(SEPARATOR)
    state_id, _, name = rest.partition(SEPARATOR)
    state_id = state_id.removeprefix(_LISTENER) if function == "mod_watch" else state_id
    return State(module, state_id, name, sls if isinstance(sls := state.get("__sls__"), str) else "")


def runs_at_the_end(tag: str) -> bool:
    """Whether it is a call that Salt makes after all states, even when `failhard` has ended the run."""
    return tag.endswith("_|-mod_beacon") or (tag.endswith("_|-mod_watch") and f"{SEPARATOR}{_LISTENER}" in tag)


def may_be_terse(job: Job, states: States) -> bool:
    """Whether the states that passed without changes may have been left out. `state_data` is the minion's to set."""
    if job.fun.startswith(("state.", "runner.state.")) and job.fun not in _CAN_BE_TERSE:
        return False
    return job.arguments.flag("terse") or all(not state["result"] or state.get("changes") for state in states.values())


def _started(states: States, run_context: RunContext) -> float | None:
    """A job that a minion starts has no jid yet, so it is dated by how long its states took."""
    published, arrived = run_context.published, run_context.arrived
    if arrived is None or (published is not None and published <= arrived):
        return published
    durations = (state.get("duration") for state in states.values())
    return arrived - sum(each for each in durations if isinstance(each, (int, float)) and 0 < each < 1e12) / 1000
