"""Judges a whole return: a function's, a state run's or a compound command's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from saltext.reconcile.contracts import Contract
from saltext.reconcile.declarations.options import Option
from saltext.reconcile.declarations.run import Run
from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.calls.by_contract import contract_of, with_contract
from saltext.reconcile.judge.calls.functions import OK, read_function, used_up_its_timeout, with_missed_failure
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import MARK, read_audit, read_mark, read_verdict, unmarked
from saltext.reconcile.judge.observed_runs import for_return, noting_a_problem
from saltext.reconcile.judge.relays import read_relay, relays_one_state_run
from saltext.reconcile.judge.state_runs.declared import as_declared, declared_run
from saltext.reconcile.judge.state_runs.empty_runs import read_empty_run
from saltext.reconcile.judge.state_runs.module_states import by_policies_for_calls, read_module_run
from saltext.reconcile.judge.state_runs.quiet_states import states_for_rules
from saltext.reconcile.judge.state_runs.skipped_work import Part, hold_skipped_work, rescue
from saltext.reconcile.judge.state_runs.states import (
    STATE_RUNS,
    HasOption,
    States,
    find_states,
    is_quiet,
    orchestration_data,
    read_state,
    run_order,
)
from saltext.reconcile.model.evidence import Evidence
from saltext.reconcile.model.returns import Arguments, Return, is_dry_run, read_arguments
from saltext.reconcile.model.status import SILENT, Verdict, together
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision, Rulebook
from saltext.reconcile.text import as_text, brief

_CHANGED = Verdict("changed", changed=True)
_DROPPED = "dropped-states"
_DISABLED = ("False", "Disabled")
_RUNS = frozenset(f"{prefix}{fun}" for prefix in ("", "runner.") for fun in STATE_RUNS)


class Call(NamedTuple):
    """One function of a compound command."""

    # Where its value is in the return: the function's name, or its position.
    key: str | int
    ret: Return
    judgement: "Judgement"


@dataclass(frozen=True, slots=True)
class Judgement:
    """The verdict on a whole return, and how it was reached."""

    verdict: Verdict
    # The results that were evaluated, in run order. A state that passed and that no rule could fit is left out.
    parts: Sequence[Part] = ()
    calls: Sequence[Call] = ()
    # Whether a rule applied, here or before the return reached us.
    ruled: bool = False
    dry_run: bool = False
    # The statuses of the states that were left out.
    quiet: tuple[str, ...] = ()
    # For a state run, its declarations. No file is read until they are asked a question.
    declared: Run | None = field(default=None, compare=False)

    def all_parts(self) -> list[Part]:
        return [*self.parts, *(part for call in self.calls for part in call.judgement.parts)]

    def statuses(self) -> set[str]:
        """The status of every result, including those that a worse one outranks."""
        found = {self.verdict.status, *self.quiet, *(part.verdict.status for part in self.parts)}
        return found.union(*(call.judgement.statuses() for call in self.calls))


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
        return _judge_run(ret, arguments, states, book, run_context, thorough)

    contract = contract_of(ret, book)
    result, earlier = _read_return(ret, arguments, contract, run_context), ret.relayed
    if contract:
        result = with_contract(contract, result, ret, arguments, book)
        if contract.relay:
            inner = partial(_verdict_on, book, run_context)
            result, forgiven = read_relay(contract, result, ret, arguments, book, run_context, inner)
            earlier = earlier or forgiven
    decision = decide(result, book, run_context, earlier)
    verdict = decision.verdict
    part = Part(None, result, decision, verdict)
    return Judgement(verdict, [part], ruled=verdict.policy is not None, dry_run=is_dry_run(ret.fun, arguments))


def decide(result: Result, book: Rulebook, run_context: RunContext, earlier: Verdict | None = None) -> Decision:
    """The decision on one result. A verdict given `earlier` stands, unless a master policy says failed."""
    decision = book.decide(result, run_context.today)
    if earlier is None or not book.active:
        return decision
    rule = decision.rule
    # Whoever judged it earlier saw what has since been trimmed or masked.
    if rule and rule.origin == "master" and rule.outcome == "failed" and not rule.unconfirmed:
        return decision
    return Decision(earlier, rescues=() if earlier.passed else decision.rescues)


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
    if used_up_its_timeout(ret, arguments, run_context.took):
        return replace(result, known_fault="silent-timeout", retcode=None)
    if ret.fun in _RUNS and isinstance(value, dict) and (value.get("result"), value.get("comment")) == _DISABLED:
        return replace(result, known_fault="disabled")
    if ret.fun in _RUNS:
        data = orchestration_data(value)
        if data == {} and ret.code in (1, 2):
            return read_empty_run(result, declared_run(ret, arguments, {}, run_context), run_context, ret.daemonless)
        if data is not value and isinstance(data, list):
            result = replace(result, retcode=None, texts=("\n".join(map(as_text, data)),))
            failure = salt_errors.read_state_errors(data)
            # On a minion, an orchestration's only retcode is the one inside its return.
            return with_missed_failure(result, failure) if ret.salt_passed else replace(result, salt_verdict=failure)
    return result


def _judge_run(
    ret: Return, arguments: Arguments, states: States, book: Rulebook, run_context: RunContext, thorough: bool
) -> Judgement:
    job = Result(ret.minion, ret.fun, arguments.texts(), None, OK)
    dry_run = is_dry_run(ret.fun, arguments)
    run = declared_run(ret, arguments, states, run_context)
    parts: list[Part] = []
    quiet_changes = False
    watched = states.keys() if thorough or dry_run else states_for_rules(states, job, book)
    # This test rules out most states of a run, so it is kept cheap.
    notable = [
        (tag, state)
        for tag, state in states.items()
        if state["result"] is not True or state.get("changes") or MARK in state or tag in watched
    ]
    for tag, state in notable:
        if tag not in watched and is_quiet(tag, state) and MARK not in state:
            quiet_changes = quiet_changes or bool(state.get("changes"))
            continue
        has_option = _options_of(run, tag, state)
        result = read_state(job, tag, unmarked(state), has_option, dry_run)
        result = read_module_run(result, ret, book, run_context, has_option)
        earlier = ((book.with_audit and read_audit(state)) or read_mark(state)) if MARK in state else None
        if earlier and earlier.status in SILENT and not tag.startswith("salt_|-"):
            earlier = earlier._replace(status="failed")  # Only a step can lack a return.
        if ret.salt_passed and not result.salt_verdict.passed and earlier is None:
            result = _passed_by_salt(result, run.lets_fail(as_declared(tag, state)))
        decision = decide(result, book, run_context, earlier)
        if earlier is None:
            decision = by_policies_for_calls(decision, result, ret, book, run_context, has_option)
        parts.append(Part(tag, result, decision, decision.verdict, earlier if book.active else None))

    parts.sort(key=lambda part: run_order(part.result.value))
    if any(part.decision.rescues for part in parts):
        parts = rescue(parts, states)
    if any(part.forgiven_here for part in parts):
        parts = hold_skipped_work(parts, states, run, run_context, dry_run)

    # The first of the worst states gives the reason, so it names the cause and not a state that was skipped.
    verdict = together([*(part.verdict for part in parts), _CHANGED if quiet_changes else OK])
    ruled = any(part.verdict.policy is not None or part.verdict != part.result.salt_verdict for part in parts)
    if verdict.passed and (failure := _for_dropped_states(job, run, book, run_context)):
        verdict, ruled = failure._replace(changed=verdict.changed), True
    elif verdict.passed and not ret.salt_passed and all(_arrived_passing(part) for part in parts):
        reason = f"No state failed, and yet the job's retcode is {ret.code}."
        verdict = verdict._replace(status="failed", policy=None, reason=reason)
    elif not verdict.passed and not ruled and _salt_reports_success(ret):
        decision = book.shipped_decision(
            replace(job, salt_verdict=verdict, known_fault="reported-failure"), run_context.today
        )
        verdict, ruled = verdict._replace(policy=decision.verdict.policy), decision.rule is not None
    verdict = noting_a_problem(verdict, ret)
    dry_run = dry_run or any(part.result.value["result"] is None for part in parts)
    return Judgement(
        verdict, parts, ruled=ruled, dry_run=dry_run, quiet=("changed",) if quiet_changes else (), declared=run
    )


def _salt_reports_success(ret: Return) -> bool:
    """A scheduled job always says that it succeeded, and a runner that passes on a state run has no retcode."""
    return ret.success is True or (ret.code == 0 and ret.fun.startswith("runner."))


def _options_of(run: Run, tag: str, state: dict[str, Any]) -> HasOption:
    def has_option(option: Option) -> Evidence:
        return run.tree.option(as_declared(tag, state), option)

    return has_option


def _for_dropped_states(job: Result, run: Run, book: Rulebook, run_context: RunContext) -> Verdict | None:
    """The verdict on a run from which Salt left out states that were written."""
    if not book.has_builtin(_DROPPED) or not (why := run_context.find_dropped(run.job)):
        return None
    result = replace(job, known_fault="dropped-states", detail=f"The cause: {why}.")
    return book.shipped_decision(result, run_context.today).verdict


def was_cut_short(ret: Return, judgement: Judgement, run_context: RunContext) -> bool:
    """Whether a state run would stay red for skipped work, even with each of its failed states forgiven."""
    run_context = for_return(run_context, ret)
    states = find_states(ret.value) or {}
    forgiven = [part._replace(verdict=OK) for part in judgement.parts if part.tag and not part.verdict.passed]
    arguments = read_arguments(ret.args)
    run = declared_run(ret, arguments, states, run_context)
    held = hold_skipped_work(forgiven, states, run, run_context, is_dry_run(ret.fun, arguments))
    return not all(part.verdict.passed for part in held)


def _arrived_passing(part: Part) -> bool:
    return (part.earlier or part.result.salt_verdict).passed


def _passed_by_salt(result: Result, excused: bool) -> Result:
    """A state failed in a job that Salt passed. That is right only after `onfail_stop: False`."""
    failure = result.salt_verdict
    result = replace(
        result, salt_verdict=failure._replace(status="warning", reason=f"{failure.reason} Salt passed the job.")
    )
    return result if excused else with_missed_failure(result, failure)


def _judge_compound(ret: Return, book: Rulebook, run_context: RunContext, thorough: bool) -> Judgement:
    """Salt keys the values of a compound command by function, or with `multifunc_ordered` by position."""

    def pick(values: object, key: str | int) -> Any:
        if isinstance(values, dict):
            return values.get(key)
        return values[key] if isinstance(values, list) and isinstance(key, int) and key < len(values) else None

    names = [brief(name) for name in ret.fun]
    # By name, a function that is given twice keeps only its last return.
    positions = range(len(names)) if isinstance(ret.value, list) else {n: i for i, n in enumerate(names)}.values()
    keys: dict[str | int, int] = {
        position if isinstance(ret.value, list) else names[position]: position for position in positions
    }
    if not keys or not _failures_are_per_function(ret, keys):
        flags = ret.success.values() if isinstance(ret.success, dict) else ret.success
        success = all(flag is not False for flag in flags) if isinstance(ret.success, (dict, list)) else ret.success
        return judge(replace(ret, fun=",".join(names), success=success), book, run_context, thorough=thorough)
    repeats = len(keys) < len(names)
    calls = []
    for key, position in keys.items():
        value, retcode = pick(ret.value, key), pick(ret.retcode, key)
        # A function that raised returns a traceback. It has no retcode, unless an earlier call of it left one.
        stale = repeats and pick(ret.success, key) is False
        raised = (retcode is None or stale) and isinstance(value, str) and value.startswith(salt_errors.TRACEBACK)
        success = False if raised else pick(ret.success, key)
        args, out = pick(ret.args, position), "traceback" if raised else None
        single = Return(ret.minion, names[position], args, value, retcode, success, out, daemonless=ret.daemonless)
        calls.append(Call(key, single, judge(single, book, run_context, thorough=thorough)))
    verdict = together(call.judgement.verdict for call in calls)
    if ret.relayed and book.active and verdict.policy is None:
        verdict = ret.relayed
    ruled, dry_run = any(call.judgement.ruled for call in calls), any(call.judgement.dry_run for call in calls)
    return Judgement(verdict, calls=calls, ruled=ruled, dry_run=dry_run)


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
