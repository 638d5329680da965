"""Judges a relay, such as `salt.execute` or `publish.publish`, by the returns that it passes on."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from saltext.reconcile.contracts import Contract, Relayed, contract_for
from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.calls.by_contract import contract_of
from saltext.reconcile.judge.calls.commands import whole_number
from saltext.reconcile.judge.calls.functions import COMMANDS, OK, reports_failure, salt_error, with_missed_failure
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.runners import as_runner_return
from saltext.reconcile.judge.state_runs.states import STATE_RUNS, find_states, orchestration_data
from saltext.reconcile.model.returns import STATE_FAILURE, Arguments, Observed, Return
from saltext.reconcile.model.status import Verdict, together
from saltext.reconcile.packing import pack
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.text import as_flag, brief, listing

RULE = "relay"
_NO_RETURN = Verdict("failed", reason="The minion did not return.")

# Gives the verdict that a return would get as a job.
JudgeInner = Callable[[Return], Verdict]


def published_function(fun: str, arguments: Arguments) -> str | None:
    """The function that a relay sends to minions, itself or through other relays."""
    while (contract := contract_for(fun)) and contract.relay and (inner := contract.inner_call(*arguments)):
        if contract.relay.minions:
            return inner.fun
        fun, arguments = inner.fun, Arguments(inner.positional, inner.keywords)
    return None


def relays_one_state_run(fun: str, arguments: Arguments) -> bool:
    """Whether the return is that of a state run which the relay made in its own process."""
    contract = contract_for(fun)
    inner = contract.inner_call(*arguments) if contract and _shares_retcode(contract) else None
    return inner is not None and inner.fun in STATE_RUNS


def fingerprint(source: str, value: object) -> str:
    """Identifies what a relay got from a minion or a function, so that another process can say that it failed."""
    return hashlib.sha256(pack((source, value))).hexdigest()


def read_relay(
    contract: Contract,
    result: Result,
    ret: Return,
    arguments: Arguments,
    book: Rulebook,
    run_context: RunContext,
    judge: JudgeInner,
) -> tuple[Result, Verdict | None]:
    """`result` with any failure that the relay dropped, and the inner verdict if that forgives the relay's retcode."""
    verdicts = _InnerJudge(contract, ret, book, run_context, judge).verdicts(arguments)
    if not ret.salt_passed:
        if not _shares_retcode(contract) or not book.has_builtin(RULE, ret.fun) or salt_error(ret):
            return result, None
        verdict = together(each for _, each in verdicts)
        return result, verdict if verdict.passed and verdict.policy else None
    failed = [] if result.known_fault else [each for each in verdicts if _counts_against(*each, book)]
    return _with_inner_failures(result, failed) if failed else result, None


def _counts_against(inner: Relayed, verdict: Verdict, book: Rulebook) -> bool:
    return not verdict.passed and bool(verdict.policy or verdict is _NO_RETURN or not book.leaves_alone(inner.fun))


def _with_inner_failures(result: Result, failed: list[tuple[Relayed, Verdict]]) -> Result:
    worst = together(verdict for _, verdict in failed)
    inner = next(inner for inner, verdict in failed if verdict.reason == worst.reason)
    minions = [each.minion for each, _ in failed if each.minion is not None]
    detail = f"{brief(inner.fun, 100)}{f' on {listing(minions)}' if minions else ''}: {worst.reason}"
    if result.fun.startswith("runner.salt.") and any(_is_failed_run(each) for each, _ in failed):
        return with_missed_failure(result, Verdict("failed", reason=detail))
    return replace(result, known_fault="relay-crash" if worst.status == "crashed" else "relay", detail=detail)


def _shares_retcode(contract: Contract) -> bool:
    """Whether the relay calls an execution function itself, so that this function's retcode becomes its own."""
    return contract.relay is not None and contract.relay.to == "module" and not contract.relay.minions


class _InnerJudge(NamedTuple):
    """Judges the returns that one relay passes on."""

    contract: Contract
    ret: Return
    book: Rulebook
    run_context: RunContext
    judge: JudgeInner

    def verdicts(self, arguments: Arguments) -> Iterator[tuple[Relayed, Verdict]]:
        ret, relay = self.ret, self.contract.relay
        yield from ((inner, self._verdict(inner)) for inner in self.contract.relayed(ret.value, *arguments))
        # Some relays leave out a minion that gave no return.
        if ret.observed and relay and relay.minions and (call := self.contract.inner_call(*arguments)):
            for minion in ret.observed.silent:
                if not isinstance(ret.value, dict) or ret.value.get(minion, False) is False:
                    yield Relayed(minion, *call, None, None), _NO_RETURN

    def _verdict(self, inner: Relayed) -> Verdict:
        ret, relay = self.ret, self.contract.relay
        args = [*inner.positional, {**inner.keywords, "__kwarg__": True}]
        job = Return(inner.minion or ret.minion, inner.fun, args, inner.value)
        code = ret.observed.retcodes.get(inner.minion, inner.retcode) if ret.observed else inner.retcode
        if _shares_retcode(self.contract):
            job = replace(job, observed=ret.observed, daemonless=ret.daemonless)
            return self._as_job(job, inner, code if ret.fun.startswith("runner.") else ret.code)
        if relay and relay.to == "mine":  # The value is not the inner function's.
            return OK if "mine_function" in inner.keywords else self._failure_seen(inner) or OK
        if code == 0:
            return OK  # The master has judged that minion's return, by that minion's own policies.
        if inner.minion and code in (1, None) and not contract_of(job, self.book) and _failed_for_its_data(inner.value):
            return self.judge(job)
        verdict = self._from_elsewhere(job, inner, code)
        return (verdict.passed and code is None and self._failure_seen(inner)) or verdict

    def _from_elsewhere(self, job: Return, inner: Relayed, code: int | None) -> Verdict:
        """The verdict on what a minion, a runner or a wheel function returned."""
        if isinstance(inner.value, str) and inner.value.startswith("Minion did not return"):
            return _NO_RETURN
        if inner.minion is not None:
            return self._as_job(job, inner, code)
        passed_orchestration = orchestration_data(inner.value) is not inner.value and not inner.value["retcode"]
        job = replace(job, retcode=code or 0, observed=self.ret.observed and Observed(errors=self.ret.observed.errors))
        return OK if passed_orchestration else self.judge(as_runner_return(job))

    def _as_job(self, job: Return, inner: Relayed, code: int | None) -> Verdict:
        return self.judge(replace(job, retcode=code or _retcode_by_value(inner, contract_of(job, self.book))))

    def _failure_seen(self, inner: Relayed) -> Verdict | None:
        reason = self.run_context.inner_failure(self.ret, inner)
        return Verdict("failed", reason=reason) if reason else None


def _is_failed_run(inner: Relayed) -> bool:
    failed_states = any(state["result"] is False for state in (find_states(inner.value) or {}).values())
    return inner.fun in STATE_RUNS and (failed_states or isinstance(inner.value, list))


def _failed_for_its_data(value: object) -> bool:
    """Whether Salt gave a job retcode 1 only because the data that it returned has a key `result` or `success`."""
    if not isinstance(value, dict) or value.get("retcode") or reports_failure(None, value):
        return False
    return not (value.get("result", True) and value.get("success", True))


def _retcode_by_value(inner: Relayed, contract: Contract | None) -> int:
    """The retcode that the function had as a job, as far as its value shows that."""
    fun, value = inner.fun, inner.value
    if _is_failed_run(inner):
        return STATE_FAILURE
    if isinstance(value, str):
        # A file or a command's output can start with ERROR too, so only the messages that name the function count.
        named = fun in value[:200] or value.startswith("The minion function caused an exception")
        return int(named and salt_errors.read_error(value, fun) is not None)
    if fun in COMMANDS and not as_flag(inner.keywords.get("ignore_retcode")):
        code = value.get("retcode") if isinstance(value, dict) and "pid" in value else value
        return (whole_number(code) or 0) if fun.endswith(("retcode", "_all", "script", "chroot")) else 0
    return int(reports_failure(contract, value))
