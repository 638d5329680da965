"""The mark that a rewritten state carries: its verdict, and how to get back what Salt first said.

The mark travels with the state, so the job cache, a master above and the ledger all hold the raw values,
and a state that has been judged is not judged again.
"""

from collections.abc import Mapping
from typing import Any

from saltext.reconcile.model.status import RANK, Verdict
from saltext.reconcile.text import brief

# What Salt returns for one state. A minion sent it, so any value may be of any type.
StateResult = dict[str, Any]

MARK = "__reconcile__"
HIDDEN_BY_NO_LOG = "The details are hidden by no_log."


def _note(mark: Mapping[str, object]) -> str:
    by = f" by {mark['policy']}" if mark.get("policy") else ""
    return f"Reconciled as {mark['status']}{by}: {mark['reason']}"


def marked(state: StateResult, verdict: Verdict, **replaced: object) -> StateResult:
    """A copy of the raw `state` that says `verdict`, with any other keys `replaced`."""
    result = (None if state.get("result") is None else True) if verdict.passed else False
    mark: dict[str, object] = verdict._asdict()
    new = {**state, "result": result, **replaced, MARK: mark}
    mark["raw"] = {key: state[key] for key in ("result", MARK, *replaced) if key in state}
    comment = state.get("comment")
    # A comment is not copied into the mark, where `no_log` would not mask it.
    if isinstance(comment, str):
        new["comment"] = f"{comment}\n{_note(mark)}"
    elif isinstance(comment, list):
        new["comment"] = [*comment, _note(mark)]
    return new


def with_audit(state: StateResult, verdict: Verdict) -> StateResult:
    """A copy of `state` that keeps its result, and tells the master what an audited rule would have given it."""
    return {**state, MARK: {**state.get(MARK, {}), "audit": verdict._asdict()}}


def read_audit(state: StateResult) -> Verdict | None:
    """The verdict that `with_audit` noted, if it would turn the state's result."""
    verdict = read_verdict(state[MARK].get("audit")) if isinstance(state[MARK], dict) else None
    return verdict if verdict and verdict.passed == (state.get("result") is False) else None


def read_verdict(mark: object) -> Verdict | None:
    """The verdict in a mapping that came from another host, if it is well formed."""
    if not isinstance(mark, dict) or not isinstance(mark.get("status"), str) or mark["status"] not in RANK:
        return None
    policy, reason = mark.get("policy"), mark.get("reason")
    if not isinstance(reason, str) or not isinstance(policy, (str, type(None))):
        return None
    return Verdict(
        mark["status"],
        policy and brief(policy),
        brief(reason, 5000),
        bool(mark.get("changed")),
        bool(mark.get("reboot")),
    )


def read_mark(state: StateResult) -> Verdict | None:
    """The verdict that `state` already has. A mark that contradicts the state's result is ignored."""
    verdict = read_verdict(state.get(MARK))
    if verdict is None or not isinstance(state[MARK].get("raw"), dict):
        return None
    return verdict if verdict.passed == (state.get("result") is not False) else None


def unmarked(state: StateResult) -> StateResult:
    """`state` as Salt first gave it."""
    if MARK not in state or read_mark(state) is None:
        return state
    mark = state[MARK]
    raw = {key: value for key, value in state.items() if key != MARK}
    raw.update((key, value) for key, value in mark["raw"].items() if key in ("result", "changes", MARK))
    comment = state.get("comment")
    if isinstance(comment, str):
        raw["comment"] = comment.removesuffix(f"\n{_note(mark)}")
    elif isinstance(comment, list) and comment[-1:] == [_note(mark)]:
        raw["comment"] = comment[:-1]
    return raw
