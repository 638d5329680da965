"""Puts a judgement into the values that Salt's consumers read, and takes it out again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import Any

from saltext.reconcile.judge.marks import MARK, marked, unmarked
from saltext.reconcile.judge.returns import Judgement
from saltext.reconcile.judge.state_runs.skipped_work import Part
from saltext.reconcile.judge.state_runs.states import States, find_states, orchestration_data, with_states
from saltext.reconcile.model.returns import STATE_FAILURE, Return
from saltext.reconcile.policy.rules import Rule


def rewrite(ret: Return, judgement: Judgement) -> Return:
    """`ret` as Salt's consumers should see it. What does not change is shared with `ret`, which is left alone."""
    if not judgement.ruled:
        return ret
    if judgement.calls:
        return _rewrite_compound(ret, judgement)
    passed = judgement.verdict.passed
    if part := judgement.of_function:
        value, failure = _function_value(ret.value, part.decision.rule, passed), 1
    else:
        value, failure = with_states(ret.value, _marked_states(ret.value, judgement.parts), passed), STATE_FAILURE
    # The `salt` command takes a negative retcode for success.
    code = ret.code if ret.code >= 0 else 128 - ret.code if ret.code > -128 else 1
    return replace(ret, value=value, retcode=0 if passed else code or failure, success=passed)


def _function_value(value: object, rule: Rule | None, passed: bool) -> object:
    value = value if rule is None or rule.returns is None else rule.returns
    if isinstance(value, dict) and value.get("outputter") == "highstate" and "retcode" in value:
        return {**value, "retcode": int(not passed)}
    return value


def _marked_states(value: object, parts: Sequence[Part]) -> States:
    states = dict(orchestration_data(value))
    for part in parts:
        state = part.result.value
        if part.tag is not None and part.verdict != (part.earlier or part.result.salt_verdict):
            inner = {"changes": {"ret": _marked_states(state["changes"]["ret"], part.inner)}} if part.inner else {}
            states[part.tag] = marked(state, part.verdict, **inner)
    return states


def _rewrite_compound(ret: Return, judgement: Judgement) -> Return:
    def copied(values: object) -> Any:
        if isinstance(ret.value, dict):
            return dict(values) if isinstance(values, dict) else {}
        given = values if isinstance(values, list) else []
        return given + [None] * (len(ret.fun) - len(given))

    values, retcodes, successes = copied(ret.value), copied(ret.retcode), copied(ret.success)
    for key, single, verdict in judgement.calls:
        if verdict.ruled:
            single = rewrite(single, verdict)
            values[key], retcodes[key], successes[key] = single.value, single.retcode, single.success
    return replace(ret, value=values, retcode=retcodes, success=successes)


def restore(value: Any, compound: bool = False) -> Any:
    """`value` with each state as Salt first gave it. It is `value` itself if none was rewritten."""
    if compound and isinstance(value, (dict, list)):
        return (
            [*map(restore, value)] if isinstance(value, list) else {key: restore(each) for key, each in value.items()}
        )
    with suppress(TypeError):  # The quick way for a plain run without marks.
        if isinstance(value, dict) and not any(map(dict.__contains__, value.values(), repeat(MARK))):
            return value
    states = find_states(value)
    if not states or not any(MARK in state for state in states.values()):
        return value
    raw = {tag: unmarked(state) for tag, state in states.items()}
    return with_states(value, raw, all(state["result"] is not False for state in raw.values()))


def first_said(ret: Return) -> Return:
    """`ret` as it would have arrived had nobody rewritten its states on the way."""
    value = restore(ret.value)
    if value is ret.value:
        return ret
    failed = any(state["result"] is False for state in (find_states(value) or {}).values())
    retcode = (ret.code or STATE_FAILURE) if failed else 0
    return replace(ret, value=value, retcode=retcode, success=ret.success if ret.success is None else not failed)
