"""Judges a whole return: a function's, a state run's or a compound command's."""

from dataclasses import replace
from functools import partial

from saltext.reconcile.contracts import Contract
from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.calls.by_contract import contract_of, with_contract
from saltext.reconcile.judge.calls.functions import read_function, timed_out_silently, with_missed_failure
from saltext.reconcile.judge.calls.swallowed_errors import with_swallowed_error
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.judgement import CompoundCall, Judgement, decide
from saltext.reconcile.judge.marks import MARK, read_verdict
from saltext.reconcile.judge.observed_runs import for_return
from saltext.reconcile.judge.relays import read_relay, relays_one_state_run
from saltext.reconcile.judge.runs import StateRunJudge
from saltext.reconcile.judge.state_runs.declared import declared_run
from saltext.reconcile.judge.state_runs.empty_runs import read_empty_run
from saltext.reconcile.judge.state_runs.failed_inputs import with_failed_pillar
from saltext.reconcile.judge.state_runs.skipped_work import Part
from saltext.reconcile.judge.state_runs.states import (
    STATE_RUNS,
    States,
    find_states,
    orchestration_data,
)
from saltext.reconcile.model.returns import Arguments, Return, is_dry_run, read_arguments
from saltext.reconcile.model.status import Verdict, together
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.text import as_text, brief

__all__ = ["Judgement", "judge"]

_DISABLED = ("False", "Disabled")
_RUNS = frozenset(f"{prefix}{fun}" for prefix in ("", "runner.") for fun in STATE_RUNS)


def judge(ret: Return, book: Rulebook, run_context: RunContext, *, thorough: bool = False) -> Judgement:
    """The verdict on `ret`, which is left as it is. If `thorough`, every state gets a part."""
    run_context = for_return(run_context, ret)
    if isinstance(ret.fun, list):
        return _judge_compound(ret, book, run_context, thorough)
    if not (isinstance(ret.fun, str) and ret.fun.isascii()):
        ret = replace(ret, fun=brief(ret.fun))
    arguments = read_arguments(ret.args)
    states = find_states(ret.value)
    # Any function may return a state run. If Salt passed it with failed states in it, they are only data.
    if states and (_runs_states(ret.fun, arguments) or not ret.salt_passed or _none_failed(states)):
        return StateRunJudge(ret, arguments, states, book, run_context).judgement(thorough)

    contract = contract_of(ret, book)
    result, earlier = _read_return(ret, arguments, contract, run_context), ret.relayed
    if result.known_fault == "empty-sls":  # The missing data may be why nothing was rendered.
        result = with_failed_pillar(result, ret, book) or result
    if contract:
        result = with_contract(contract, result, ret, arguments, book)
        if contract.relay:
            inner = partial(_verdict_on, book, run_context)
            result, forgiven = read_relay(contract, result, ret, arguments, book, run_context, inner)
            earlier = earlier or forgiven
    result = with_swallowed_error(result, ret, contract)
    decision = decide(result, book, run_context.today, earlier)
    verdict = decision.verdict
    part = Part(None, result, decision, verdict)
    return Judgement(verdict, [part], ruled=verdict.policy is not None, dry_run=is_dry_run(ret.fun, arguments))


def _verdict_on(book: Rulebook, run_context: RunContext, ret: Return) -> Verdict:
    return judge(ret, book, run_context).verdict


def _runs_states(fun: str, arguments: Arguments) -> bool:
    return fun.startswith(("state.", "runner.state.")) or relays_one_state_run(fun, arguments)


def _none_failed(states: States) -> bool:
    return all(state["result"] is not False for state in states.values())


def _read_return(ret: Return, arguments: Arguments, contract: Contract | None, run_context: RunContext) -> Result:
    value = ret.value
    mark = read_verdict(value.get(MARK)) if isinstance(value, dict) and not ret.salt_passed else None
    if mark and mark.status == "crashed":
        return Result(ret.minion, ret.fun, arguments.texts(), value, mark._replace(policy=None))
    result = read_function(ret, arguments, contract)
    if timed_out_silently(ret):
        return replace(result, known_fault="silent-timeout", retcode=None)
    return _read_stateless_run(result, ret, arguments, run_context) if ret.fun in _RUNS else result


def _read_stateless_run(result: Result, ret: Return, arguments: Arguments, run_context: RunContext) -> Result:
    """A state function returned no states: it was disabled, had none to run, or could not compile them."""
    value, data = ret.value, orchestration_data(ret.value)
    if isinstance(value, dict) and (value.get("result"), value.get("comment")) == _DISABLED:
        return replace(result, known_fault="disabled")
    if data == {} and ret.code in (1, 2):
        return read_empty_run(result, declared_run(ret, arguments, {}, run_context), run_context, ret.daemonless)
    if data is value or not isinstance(data, list):
        return result
    result = replace(result, retcode=None, texts=("\n".join(map(as_text, data)),))
    failure = salt_errors.read_state_errors(data)
    # On a minion, an orchestration's only retcode is the one inside its return.
    return with_missed_failure(result, failure) if ret.salt_passed else replace(result, salt_verdict=failure)


def _judge_compound(ret: Return, book: Rulebook, run_context: RunContext, thorough: bool) -> Judgement:
    """Salt keys the values of a compound command by function, or with `multifunc_ordered` by position."""
    names = [brief(name) for name in ret.fun]
    # By name, a function that is given twice keeps only its last return.
    keys: dict[str | int, int] = {at if isinstance(ret.value, list) else name: at for at, name in enumerate(names)}
    if not keys or not _failures_are_per_function(ret, keys):
        return judge(_as_one_function(ret, names), book, run_context, thorough=thorough)
    calls = []
    for key, position in keys.items():
        single = _one_of_compound(ret, key, position, repeats=len(keys) < len(names))
        calls.append(CompoundCall(key, single, judge(single, book, run_context, thorough=thorough)))
    verdict = together(call.judgement.verdict for call in calls)
    if ret.relayed and book.active and verdict.policy is None:
        verdict = ret.relayed
    ruled, dry_run = any(call.judgement.ruled for call in calls), any(call.judgement.dry_run for call in calls)
    return Judgement(verdict, calls=calls, ruled=ruled, dry_run=dry_run)


def _as_one_function(ret: Return, names: list[str]) -> Return:
    flags = ret.success.values() if isinstance(ret.success, dict) else ret.success
    success = all(flag is not False for flag in flags) if isinstance(ret.success, (dict, list)) else ret.success
    return replace(ret, fun=",".join(names), success=success)


def _one_of_compound(ret: Return, key: str | int, position: int, repeats: bool) -> Return:
    def pick(values: object, at: str | int) -> object:
        if isinstance(values, dict):
            return values.get(at)
        return values[at] if isinstance(values, list) and isinstance(at, int) and at < len(values) else None

    value, retcode, success = pick(ret.value, key), pick(ret.retcode, key), pick(ret.success, key)
    single = Return(ret.minion, brief(ret.fun[position]), pick(ret.args, position), value, retcode, success)
    # A function that raised returns a traceback. It has no retcode, unless an earlier call of it left one.
    may_have_raised = retcode is None or (repeats and success is False)
    if may_have_raised and isinstance(value, str) and value.startswith(salt_errors.TRACEBACK):
        single = replace(single, success=False, out="traceback")
    observed = ret.observed and ret.observed._replace(run=None)
    return replace(single, daemonless=ret.daemonless, observed=observed)


def _failures_are_per_function(ret: Return, keys: dict[str | int, int]) -> bool:
    """Whether every failure that a compound return reports belongs to one of its functions."""

    def fits(values: object, passes: bool) -> bool:
        if isinstance(values, dict):
            return isinstance(ret.value, dict) and values.keys() <= keys.keys()
        if isinstance(values, list):
            return isinstance(ret.value, list) and len(values) <= len(keys)
        return passes

    shaped = isinstance(ret.value, (dict, list))
    return shaped and fits(ret.retcode, not ret.retcode) and fits(ret.success, ret.success is not False)
