"""Drafts a contract for a function that passed, and whose return looks like the report of a failure."""

import json
import re
from collections.abc import Iterable, Iterator

from saltext.reconcile.commands.policies.stored_returns import Case
from saltext.reconcile.judge.calls.by_contract import contract_of
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.state_runs.module_states import calls_shown
from saltext.reconcile.model.returns import Return
from saltext.reconcile.policy.rulebook import Rulebook

_MAX_SHAPES = 10
_OUTCOME_KEYS = ("res", "result", "success", "ok", "status", "state")
_ERROR_KEYS = ("error", "Error", "errors", "_error", "exception")
_FAILURE = re.compile(r"(?:error|fail(?:ed|ure)?|unable to|could not|cannot|invalid)\b:?", re.I)


def draft_contracts(cases: Iterable[Case], book: Rulebook) -> dict[str, object]:
    """A line for each function that has no contract, with the values by which it seems to have failed."""
    shapes: dict[str, list[object]] = {}
    for call in (call for case in cases if case.raw for call in _calls_that_passed(case.raw, case, book)):
        if contract_of(call, book) is None and (shape := _failure_in(call.value)) is not None:
            known = shapes.setdefault(call.fun, [])
            known += [shape] if shape not in known and len(known) < _MAX_SHAPES else []
    return {fun: {"fails": found[0] if len(found) == 1 else found} for fun, found in sorted(shapes.items())}


def _calls_that_passed(ret: Return, case: Case, book: Rulebook) -> Iterator[Return]:
    """The job's function, each of a compound command, or those that the `module.run` states called."""
    judgement = judge(ret, book, case.run_context)
    for part in (part for part in judgement.all_parts() if part.verdict.passed and part.verdict.policy is None):
        calls = calls_shown(part.result) if part.tag else {part.result.fun: part.result.value}
        for call, value in calls.items():
            if re.fullmatch(r"(?:runner\.|wheel\.)?\w+\.\w+", fun := call.partition(":")[0]):
                yield Return(ret.minion, fun, value=value)


def _failure_in(value: object) -> object:
    """The narrowest description that fits `value`. It quotes only the word that names the failure, and no data."""
    if value is False:
        return False
    if isinstance(value, str):
        return {"starts": found[0]} if (found := _FAILURE.match(value)) else None
    if not isinstance(value, dict):
        return None
    for key in _OUTCOME_KEYS:
        said = value.get(key)
        if said is False or (isinstance(said, str) and _FAILURE.fullmatch(said)):
            return {"query": f"{key} == `{json.dumps(said)}`"}
    return next(({"has": key} for key in _ERROR_KEYS if value.get(key)), None)
