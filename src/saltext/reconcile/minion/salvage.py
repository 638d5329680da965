"""Saves what can be saved of a job that Salt would report with a bare traceback, or not at all."""

from collections.abc import Mapping
from typing import Any

import salt.payload

from saltext.reconcile.judge.calls.salt_errors import describe_traceback
from saltext.reconcile.judge.marks import MARK, marked
from saltext.reconcile.judge.state_runs.states import States, find_states
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.text import as_text, brief, listing

EXCEPTION = "The minion function caused an exception"
# Exceptions of which Salt sends only the message.
_MESSAGES = ("Passed invalid arguments", "ERROR: ", "ERROR executing ")
_MAX_DEPTH = 200


def interrupted_run(fun: Any, value: Any, applied: States) -> dict[str, Any]:
    """The keys of a return to replace, if `value` tells of an exception and states had run before it."""
    if not applied or not isinstance(value, str) or not value.startswith((EXCEPTION, *_MESSAGES)):
        return {}
    cause = describe_traceback(value) if value.startswith(EXCEPTION) else brief(value.partition("\n")[0])
    names = listing(str(state["__id__"]) for state in applied.values())
    states = _with_crash(fun, applied, value, f"{fun} raised {cause}. These states were applied before that: {names}.")
    return {"return": states, "retcode": 1, "success": False, "out": "highstate"}


def unserialisable(ret: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a return to replace, if its value cannot be sent."""
    value = ret["return"]
    if _sendable(value):
        return {}
    if not isinstance(ret["fun"], list):
        return {"return": _explained(ret["fun"], value), "retcode": 1, "success": False}
    new = {key: ret[key].copy() for key in ("return", "retcode", "success")}
    for key in value if isinstance(value, dict) else range(len(value)):
        if not _sendable(value[key]):
            fun = key if isinstance(key, str) else ret["fun"][key]
            new["return"][key], new["retcode"][key], new["success"][key] = _explained(fun, value[key]), 1, False
    return new


def _explained(fun: str, value: Any) -> Any:
    offenders: list[str] = []
    cleaned = _clean(value, "return", offenders, ())
    reason = f"{fun} ran, and returned what Salt cannot send: {listing(offenders)}. The rest of its return is intact."
    if (states := find_states(cleaned)) and states is cleaned:
        return _with_crash(fun, states, reason, reason)
    return {"error": reason, "partial": cleaned, MARK: Verdict("crashed", reason=reason)._asdict()}


def _with_crash(fun: Any, states: States, comment: str, reason: str) -> States:
    """`states`, and after them one that stands for the crash, so that every reader of a state run sees it."""
    crash = {
        "__id__": "crashed",
        "__run_num__": len(states),
        "name": fun,
        "result": False,
        "changes": {},
        "comment": f"An exception occurred in this state: {comment}",
    }
    numbered = {tag: {"__run_num__": number, **state} for number, (tag, state) in enumerate(states.items())}
    return {**numbered, f"reconcile_|-crashed_|-{fun}_|-job": marked(crash, Verdict("crashed", reason=reason))}


def _sendable(value: Any) -> bool:
    try:
        salt.payload.loads(salt.payload.dumps(value))  # A tuple as a key can be packed, but not unpacked.
    except Exception:
        return False
    return True


def _clean_key(key: Any, path: str, offenders: list[str]) -> Any:
    if _sendable({key: None}):
        return key
    offenders.append(f"a key of {path} (of type {type(key).__name__})")
    return brief(repr(key), 200)


def _clean(value: Any, path: str, offenders: list[str], within: tuple[int, ...]) -> Any:
    """A copy of `value` in which text stands for each part that cannot be sent."""
    kind = type(value).__name__
    if id(value) in within or len(within) > _MAX_DEPTH:
        kind += " that holds itself" if id(value) in within else " nested too deeply"
    elif isinstance(value, Mapping):
        inside = (*within, id(value))
        return {
            _clean_key(key, path, offenders): _clean(each, f"{path}[{brief(repr(key), 60)}]", offenders, inside)
            for key, each in value.items()
        }
    elif isinstance(value, (list, tuple, set)):
        return [_clean(each, f"{path}[{at}]", offenders, (*within, id(value))) for at, each in enumerate(value)]
    elif _sendable(value):
        return value
    offenders.append(f"{path} (of type {kind})")
    return as_text(value) if isinstance(value, str) else f"<{kind}>"
