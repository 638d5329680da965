"""Explains a job that Salt would report with a bare traceback, or not at all."""

from collections.abc import Sequence

from saltext.reconcile.judge.calls.salt_errors import describe_traceback
from saltext.reconcile.judge.marks import MARK, marked
from saltext.reconcile.judge.state_runs.states import States, find_states
from saltext.reconcile.minion.synced.returns import EXCEPTION
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.text import brief, listing

# Exceptions of which Salt sends only the message.
_MESSAGES = ("Passed invalid arguments", "ERROR: ", "ERROR executing ")


def interrupted_run(fun: str, message: str, applied: States) -> dict[str, object]:
    """The keys of a return to replace, if `message` tells of an exception that came after the states `applied`."""
    if not message.startswith((EXCEPTION, *_MESSAGES)):
        return {}
    cause = describe_traceback(message) if message.startswith(EXCEPTION) else brief(message.partition("\n")[0])
    names = listing(str(state["__id__"]) for state in applied.values())
    reason = f"{fun} raised {cause}. These states were applied before that: {names}."
    return {"return": _with_crash(fun, applied, message, reason), "retcode": 1, "success": False, "out": "highstate"}


def unsendable(fun: str, cleaned: object, offenders: Sequence[str]) -> object:
    """The return that stands for one which Salt cannot send. In `cleaned`, text has replaced the `offenders`."""
    reason = f"{fun} ran, and returned what Salt cannot send: {listing(offenders)}. The rest of its return is intact."
    if (states := find_states(cleaned)) and states is cleaned:
        return _with_crash(fun, states, reason, reason)
    return {"error": reason, "partial": cleaned, MARK: Verdict("crashed", reason=reason)._asdict()}


def _with_crash(fun: str, states: States, comment: str, reason: str) -> States:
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
