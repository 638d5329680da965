"""Gives a job the shape that Salt's `highstate` outputter takes."""

from collections.abc import Container

from saltext.reconcile.judge.state_runs.states import SEPARATOR, States, comment_of, find_states, identify, run_order
from saltext.reconcile.model.document import Document
from saltext.reconcile.model.job import Job, Judged, MinionResult
from saltext.reconcile.views import sanitize
from saltext.reconcile.views.table import NOT_REACHED

_MAX_LINES = 400
_MAX_WIDTH = 2000
_MAX_DEPTH = 40


def as_highstate(job: Job) -> Document:
    """Whatever is not a state run, such as a function's return or a minion's silence, is shown as one state."""
    data: dict[str, States] = {}
    for minion, entry in job.minions.items():
        data[_unused(sanitize.name(minion), data)] = _states(entry, job.function)
    # The job may have more to say than its minions: a budget, fail_on, a target that matched nobody.
    all_pass = all(entry.passed for entry in job.minions.values())
    if job.notes or not data or all_pass != (job.retcode == 0):
        comment = " ".join([_verdict(job), *map(sanitize.line, job.notes)])
        result = None if job.status == "running" else job.retcode == 0
        data[_unused(f"job {sanitize.name(job.jid)}", data)] = _as_state("verdict", result, comment, 0)
    return {"data": data, "outputter": "highstate", "retcode": job.retcode}


def _unused(name: str, taken: Container[str]) -> str:
    """Long names may be the same once cut, and the outputter drops a host named `retcode`."""
    while name in taken or name == "retcode":
        name += "'"
    return name


def _verdict(entry: Judged) -> str:
    rule = f" by {sanitize.name(entry.policy)}" if entry.policy else ""
    word = NOT_REACHED if isinstance(entry, MinionResult) and entry.not_reached else entry.status
    return f"{word}{rule}" + (f": {sanitize.line(entry.reason)}" if entry.reason else "")


def _as_state(name: str, result: bool | None, comment: str, position: int) -> States:
    state: dict[str, object] = {"result": result, "comment": comment, "changes": {}, "__run_num__": position}
    return {SEPARATOR.join(("reconcile", name, name, "verdict")): state}


def _states(entry: MinionResult, fun: str) -> States:
    value, passed = entry.value_or(), entry.passed
    found = find_states(value) or {}
    states: States = {}
    for tag, state in found.items():
        states[_unused(_tag(tag, state), states)] = _state(state)
    if states and passed == all(state["result"] is not False for state in states.values()):
        return states
    shown = "" if states or value is None else sanitize.block(value, _MAX_LINES, _MAX_WIDTH)
    result = None if entry.status == "running" else passed
    last = max(map(run_order, states.values()), default=-1)
    return states | _as_state(_word(fun), result, f"{_verdict(entry)}\n{shown}".strip(), last + 1)


def _word(text: object) -> str:
    return sanitize.name(text, 500).replace(SEPARATOR, "_| -")


def _tag(tag: str, state: dict[str, object]) -> str:
    known = identify(tag, state)
    module, _, function = (known["state"] or "").rpartition(".")
    return SEPARATOR.join(map(_word, (module, known["id"], known["name"], function)))


def _state(state: dict[str, object]) -> dict[str, object]:
    """The outputter does not check a state's shape, so it is corrected here."""
    changes = state.get("changes")
    shaped = {
        **state,
        "result": None if state["result"] is None else bool(state["result"]),
        "comment": comment_of(state),
        "changes": changes if isinstance(changes, dict) else {"changes": changes} if changes else {},
        "__run_num__": run_order(state),
    }
    if not isinstance(state.get("duration"), (int, float)):
        shaped.pop("duration", None)
    if not (isinstance(warnings := state.get("warnings"), list) and all(isinstance(each, str) for each in warnings)):
        shaped.pop("warnings", None)
    return {sanitize.name(key, 2000): _sanitized(each, 1) for key, each in shaped.items()}


def _sanitized(value: object, depth: int) -> object:
    if isinstance(value, str) and len(value) <= _MAX_WIDTH and value.isprintable():
        return value
    if depth > _MAX_DEPTH:
        return sanitize.CUT
    if isinstance(value, dict):
        return {sanitize.name(key, 2000): _sanitized(each, depth + 1) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_sanitized(each, depth + 1) for each in value]
    return sanitize.block(value, _MAX_LINES, _MAX_WIDTH) if isinstance(value, (str, bytes)) else value
