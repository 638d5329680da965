"""Finds a function that met an error, and then returned nothing in place of failing."""

from dataclasses import replace

from saltext.reconcile.contracts import Contract
from saltext.reconcile.model.returns import Return
from saltext.reconcile.policy.result import Result
from saltext.reconcile.redaction import quote

RULE = "swallowed-error"
_NOTHING: tuple[object, ...] = ("", b"", [], (), {})


def with_swallowed_error(result: Result, ret: Return, contract: Contract | None) -> Result:
    """`result` with the error that was observed under the function. A contract outranks this, unless it asks for it."""
    error = ret.observed.errors.get(ret.fun.removeprefix("runner.")) if ret.observed else None
    if error is None or result.known_fault or not ret.salt_passed or (contract and not contract.is_judged_by(RULE)):
        return result
    if ret.value is None or ret.value is False or ret.value in _NOTHING:
        returned = repr(ret.value)
    elif isinstance(ret.value, dict) and ret.value.get("res") is False:
        returned = "res: False"
    else:
        return result
    return replace(result, known_fault="swallowed-error", detail=f"It returned {returned} after it {quote(error)}")
