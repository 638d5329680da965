"""Applies a function's contract to its return. Every job, step, runner and `module.run` call comes through here."""

from dataclasses import replace
from typing import cast

from saltext.reconcile.contracts import Contract, Failure, contract_for
from saltext.reconcile.judge.calls.functions import salt_error
from saltext.reconcile.model.returns import TRIMMED, Arguments, Return
from saltext.reconcile.policy.contracts.model import RULE
from saltext.reconcile.policy.result import KnownFault, Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.text import listing

LOOKUP_RULE = "lookup-retcode"
# The name of that rule in verdicts.
BY_LOOKUP = f"builtin:{LOOKUP_RULE}"
FETCH_RULE = "failed-fetch"


def contract_of(ret: Return, book: Rulebook) -> Contract | None:
    """The function's contract, narrowed to the Salt series and the provider where those were observed."""
    series, provider = (ret.observed.series, ret.observed.provider) if ret.observed else (None, None)
    if own := book.contracts.get(ret.fun):
        return own.for_series(series)
    return contract_for(ret.fun, series, provider)


def with_contract(
    contract: Contract, result: Result, ret: Return, arguments: Arguments, book: Rulebook, *, all_arguments: bool = True
) -> Result:
    """`result` with the known fault that the contract finds. Without `all_arguments`, some of them are not known."""
    if ret.value == TRIMMED:
        return result
    # A fault that has been found already is a failure too, and keeps its rule.
    if result.known_fault in (None, "leaked-retcode"):
        if ret.observed and ret.observed.failed_fetches and contract.is_judged_by(FETCH_RULE):
            detail = f"The master's log has the errors for {listing(ret.observed.failed_fetches)}."
            return replace(result, known_fault="failed-fetch", detail=detail)
        if failure := _failure(contract, ret, arguments, all_arguments):
            fault = cast(KnownFault, failure.rule + ("-crash" if failure.crashed else ""))
            return replace(result, known_fault=fault, detail=failure.reason)
    return result if ret.salt_passed else _without_leaked_retcode(contract, result, ret, arguments, book)


def _failure(contract: Contract, ret: Return, arguments: Arguments, all_arguments: bool) -> Failure | None:
    failure = contract.failure(ret.value, *arguments) if contract.can_fail else None
    if failure is None or (not ret.salt_passed and salt_error(ret)):
        return None
    known = all_arguments and TRIMMED not in arguments.positional
    return failure if known or failure.rule != RULE or contract.fails_whatever_the_arguments(ret.value) else None


def _without_leaked_retcode(
    contract: Contract, result: Result, ret: Return, arguments: Arguments, book: Rulebook
) -> Result:
    # Under `sudo_user`, a text may be salt-call's log and not the function's return.
    if (result.removed and ret.value) or not contract.leaked(ret.code, ret.value, *arguments) or salt_error(ret):
        return result
    # If this rule is off, the result keeps any fault that another rule acts on.
    if result.known_fault and not book.has_builtin(LOOKUP_RULE, ret.fun):
        return result
    return replace(result, known_fault="lookup-retcode", detail=None)
