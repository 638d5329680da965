"""Judges the calls of a `module.run` state, as far as its result shows them. It has none of their arguments."""

import re
from dataclasses import replace

from saltext.reconcile.declarations.options import Option
from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.calls.by_contract import contract_of, with_contract
from saltext.reconcile.judge.calls.commands import says_timed_out, whole_number
from saltext.reconcile.judge.calls.functions import CODE_ONLY, COMMANDS, read_function, reports_no_success
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.state_runs.states import (
    CHECKED,
    REFRESH,
    REFRESH_STAND_IN,
    STATE_RUNS,
    HasOption,
    comment_of,
    timeout_reached,
)
from saltext.reconcile.model.returns import TRIMMED, Return, read_arguments
from saltext.reconcile.model.status import PASSING, RANK
from saltext.reconcile.policy.patterns import any_glob
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision, Rulebook
from saltext.reconcile.policy.rules import Rule
from saltext.reconcile.redaction import quote
from saltext.reconcile.text import as_text

_MODULE_STATES = ("module.run", "module.wait", "module.mod_watch")
# Without the command's line, these may be the exit code of a shell, a wrapper or a timeout.
_MAY_NOT_BE_ITS_OWN = (1, 2, 124, 125, 126, 127, 137, 143, 9009)
_RETURNED_FALSE = re.compile(r"'([^'\n]{1,200})': False")


def read_module_run(
    result: Result, ret: Return, book: Rulebook, run_context: RunContext, has_option: HasOption
) -> Result:
    """`result` with any failure that the changes of a `module.run` state show. Other states come back as they are."""
    calls = calls_shown(result)
    if ret.daemonless and (calls == {REFRESH: False} or list(calls) == [REFRESH_STAND_IN]):
        return replace(result, known_fault="no-daemon")
    for call, value in calls.items() if result.value["result"] is not False else ():
        inner = _as_job(ret, call, value)
        cause = _inner_failure(inner, call, book, run_context, has_option)
        if cause and not book.leaves_alone(inner.fun):
            may_have_timed_out = value == 1 and not has_option(timeout_reached(result.value, call)).absent
            retcode = whole_number(value) if inner.fun in CODE_ONLY and not may_have_timed_out else result.retcode
            return replace(result, known_fault="inner-failure", detail=f"{inner.fun}: {cause}", retcode=retcode)
    return result


def by_policies_for_calls(
    decision: Decision, result: Result, ret: Return, book: Rulebook, run_context: RunContext, has_option: HasOption
) -> Decision:
    """The decision on a `module.run` state, once the policies that name one of its functions have been tried."""
    calls = calls_shown(result) if book.policy_layers else None
    if not calls:
        return decision
    rules = {call: _policy_for(_as_job(ret, call, value), result, book, run_context) for call, value in calls.items()}
    fitting = sorted(filter(None, rules.values()), key=lambda rule: -RANK[rule.outcome])
    if not fitting:
        return decision
    if fitting[0].outcome in PASSING:
        # A policy for the state itself comes first, and each call that failed needs a policy of its own.
        others = ((_as_job(ret, call, value), call) for call, value in calls.items() if rules[call] is None)
        uncovered = any(_inner_failure(*each, book, run_context, has_option) for each in others)
        by_policy = decision.rule is not None and decision.rule.origin in ("master", "minion")
        if by_policy or uncovered or not (result.salt_verdict.passed or _shows_what_it_rejected(result)):
            return decision
    return Decision(fitting[0].verdict(result), fitting[0])


def _policy_for(inner: Return, state: Result, book: Rulebook, run_context: RunContext) -> Rule | None:
    """The policy that would decide the call as a job, among those that name its function."""
    said = inner.value if isinstance(inner.value, dict) else {}
    code = whole_number(inner.value if inner.fun in CODE_ONLY else said.get("retcode"))
    inner = replace(inner, retcode=code or int(said.get("result") is False), success=None)
    result = _read_call(inner, [], book)
    if inner.fun in COMMANDS and (code is None or code in _MAY_NOT_BE_ITS_OWN):
        result = replace(result, retcode=None)
    status = book.shipped_decision(result, run_context.today).verdict.status
    rules = (rule for rule in book.fitting_policies(result, status, run_context.today) if "rescued_by" not in rule.when)
    rule = next((each for each in rules if _names_the_call(each, inner.fun, state.fun)), None)
    if rule and rule.outcome in PASSING:
        # Nothing is forgiven while a policy that would forbid it needs the call's arguments.
        first, *_ = book.fitting_policies(replace(result, args=(TRIMMED,)), status, run_context.today) or [rule]
        return None if first.unconfirmed else rule
    return rule


def _names_the_call(rule: Rule, call: str, job: str) -> bool:
    """A glob that fits the job's own function has had its turn, on the state."""
    return any(any_glob((each,), call) and not any_glob((each,), job) for each in rule.match.get("fun", ()))


def _shows_what_it_rejected(result: Result) -> bool:
    return "ret" in (result.value.get("changes") or ()) or bool(_RETURNED_FALSE.fullmatch(comment_of(result.value)))


def calls_shown(result: Result) -> dict[str, object]:
    """Each call's return. The new syntax keeps none that it rejected, and names a False in its comment."""
    if result.state not in _MODULE_STATES or CHECKED in (comment := comment_of(result.value)):
        return {}
    if found := _RETURNED_FALSE.fullmatch(comment):
        return {found[1]: False}
    changes = result.value.get("changes")
    if not isinstance(changes, dict):
        return {}
    if "ret" in changes:
        return {result.name or "": changes["ret"]}
    return {as_text(call): value for call, value in changes.items()}


def _as_job(ret: Return, call: str, value: object) -> Return:
    return replace(ret, fun=call.partition(":")[0], value=value, retcode=0, success=True, called_by_state=True)


def _inner_failure(
    inner: Return, call: str, book: Rulebook, run_context: RunContext, has_option: HasOption
) -> str | None:
    """Why one call failed. Salt passed it, so its word stands wherever an option may make it right."""
    value = inner.value

    def may_have(name: str) -> bool:
        return not has_option(Option(name, call)).absent

    if inner.fun in CODE_ONLY:
        return f"it returned {quote(value)}." if value and not may_have("ignore_retcode") else None
    if inner.fun in COMMANDS:
        timed_out = isinstance(value, str) and says_timed_out(value) and may_have("timeout")
        return "it timed out." if timed_out else None
    if reports_no_success(contract_of(inner, book), value):
        return "it returned success: False."
    if inner.fun in STATE_RUNS and isinstance(value, list) and value:
        return salt_errors.read_state_errors(value).reason
    # With these arguments, an empty list of files is no failure.
    filters = [f"{name}=*" for name in ("include_pat", "exclude_pat") if value == [] and may_have(name)]
    verdict = book.shipped_decision(_read_call(inner, filters, book), run_context.today).verdict
    return None if verdict.passed else verdict.reason


def _read_call(inner: Return, known_arguments: list[str], book: Rulebook) -> Result:
    arguments = read_arguments(known_arguments)
    contract = contract_of(inner, book)
    result = read_function(inner, arguments, contract)
    return with_contract(contract, result, inner, arguments, book, all_arguments=False) if contract else result
