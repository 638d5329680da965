"""Judges the calls of a `module.run` state, as far as its result shows them. It has none of their arguments."""

import re
from dataclasses import replace

from saltext.reconcile.declarations.options import Option
from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.calls.by_contract import contract_of, with_contract
from saltext.reconcile.judge.calls.commands import says_timed_out, whole_number
from saltext.reconcile.judge.calls.functions import COMMANDS, read_function, reports_no_success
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
from saltext.reconcile.model.returns import Return, read_arguments
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.redaction import quote
from saltext.reconcile.text import as_text

_MODULE_STATES = ("module.run", "module.wait", "module.mod_watch")
_CODE_ONLY = ("cmd.retcode", "cmd.script_retcode")
_RETURNED_FALSE = re.compile(r"'([^'\n]{1,200})': False")


def read_module_run(
    result: Result, ret: Return, book: Rulebook, run_context: RunContext, has_option: HasOption
) -> Result:
    """`result` with any failure that the changes of a `module.run` state show. Other states come back as they are."""
    calls = _calls_shown(result)
    if ret.daemonless and (calls == {REFRESH: False} or list(calls) == [REFRESH_STAND_IN]):
        return replace(result, known_fault="no-daemon")
    for call, value in calls.items() if result.value["result"] is not False else ():
        inner = _as_job(ret, call, value)
        cause = _inner_failure(inner, call, book, run_context, has_option)
        if cause and not book.leaves_alone(inner.fun):
            may_have_timed_out = value == 1 and not has_option(timeout_reached(result.value, call)).absent
            retcode = whole_number(value) if inner.fun in _CODE_ONLY and not may_have_timed_out else result.retcode
            return replace(result, known_fault="inner-failure", detail=f"{inner.fun}: {cause}", retcode=retcode)
    return result


def _calls_shown(result: Result) -> dict[str, object]:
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

    if inner.fun in _CODE_ONLY:
        return f"it returned {quote(value)}." if value and not may_have("ignore_retcode") else None
    if inner.fun in COMMANDS:
        timed_out = isinstance(value, str) and says_timed_out(value) and may_have("timeout")
        return "it timed out." if timed_out else None
    if reports_no_success(inner.fun, value):
        return "it returned success: False."
    if inner.fun in STATE_RUNS and isinstance(value, list) and value:
        return salt_errors.read_state_errors(value).reason
    # With these arguments, an empty list of files is no failure.
    filters = [f"{name}=*" for name in ("include_pat", "exclude_pat") if value == [] and may_have(name)]
    verdict = book.shipped_decision(_read_call(inner, filters, book), run_context.today).verdict
    return None if verdict.passed else verdict.reason


def _read_call(inner: Return, known_arguments: list[str], book: Rulebook) -> Result:
    arguments = read_arguments(known_arguments)
    result = read_function(inner, arguments)
    contract = contract_of(inner)
    return with_contract(contract, result, inner, arguments, book, all_arguments=False) if contract else result
