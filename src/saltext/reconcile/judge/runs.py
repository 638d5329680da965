"""Judges a state run: each state that needs it, then what the states did to each other, then the run as a whole."""

from dataclasses import replace

from saltext.reconcile.declarations.options import Option
from saltext.reconcile.declarations.sls_file import REQUISITE_KEYS
from saltext.reconcile.judge.calls.functions import OK, with_missed_failure
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.judgement import Judgement, decide
from saltext.reconcile.judge.marks import MARK, StateResult, read_audit, read_mark, unmarked
from saltext.reconcile.judge.observed_runs import for_return, noting_a_problem
from saltext.reconcile.judge.state_runs.declared import as_declared, declared_run
from saltext.reconcile.judge.state_runs.failed_inputs import noting_failed_grains, with_failed_pillar
from saltext.reconcile.judge.state_runs.module_states import by_policies_for_calls, calls_shown, read_module_run
from saltext.reconcile.judge.state_runs.quiet_states import states_for_rules
from saltext.reconcile.judge.state_runs.skipped_work import Part, hold_skipped_work, rescue
from saltext.reconcile.judge.state_runs.states import States, find_states, is_quiet, label, read_state, run_order
from saltext.reconcile.model.evidence import Evidence
from saltext.reconcile.model.returns import STATE_FAILURE, Arguments, Return, is_dry_run, read_arguments
from saltext.reconcile.model.status import SILENT, Verdict, together
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision, Rulebook

_CHANGED = Verdict("changed", changed=True)
_DROPPED = "dropped-states"
_HIGHSTATES = ("state.highstate", "state.apply")
# A `module.run` state passes none of these keys to its function.
_NO_ARGUMENTS = REQUISITE_KEYS | {"name", "order"}


class StateRunJudge:
    def __init__(self, ret: Return, arguments: Arguments, states: States, book: Rulebook, context: RunContext) -> None:
        self._ret, self._states, self._book, self._context = ret, states, book, context
        self._job = Result(ret.minion, ret.fun, arguments.texts(), None, OK)
        self._dry_run = is_dry_run(ret.fun, arguments)
        self._run = declared_run(ret, arguments, states, context)

    def judgement(self, thorough: bool) -> Judgement:
        """If `thorough`, every state gets a part."""
        parts, quiet_changes = self._judge_states(thorough)
        if any(part.decision.rescues for part in parts):
            parts = rescue(parts, self._states)
        if any(part.forgiven_here for part in parts):
            parts = hold_skipped_work(parts, self._states, self._run, self._context, self._dry_run)
        # The first of the worst states gives the reason, so it names the cause and not a state that was skipped.
        verdict = together([*(part.verdict for part in parts), _CHANGED if quiet_changes else OK])
        verdict, ruled = self._as_a_whole(verdict, parts)
        return Judgement(
            noting_failed_grains(noting_a_problem(verdict, self._ret), self._ret),
            parts,
            ruled=ruled,
            dry_run=self._dry_run or any(part.result.value["result"] is None for part in parts),
            quiet=("changed",) if quiet_changes else (),
            declared=self._run,
        )

    def _judge_states(self, thorough: bool) -> tuple[list[Part], bool]:
        """A part for each state that a rule could fit, in run order, and whether any other state had changes."""
        states = self._states
        watched = states.keys() if thorough or self._dry_run else states_for_rules(states, self._job, self._book)
        # This test rules out most states of a run, so it is kept cheap.
        notable = [
            (tag, state)
            for tag, state in states.items()
            if state["result"] is not True or state.get("changes") or MARK in state or tag in watched
        ]
        parts = [
            self._judge_state(tag, state)
            for tag, state in notable
            if tag in watched or MARK in state or not is_quiet(tag, state)
        ]
        parts.sort(key=lambda part: run_order(part.result.value))
        return parts, len(parts) < len(notable)

    def _judge_state(self, tag: str, state: StateResult) -> Part:
        ret, book, context = self._ret, self._book, self._context

        def has_option(option: Option) -> Evidence:
            return self._run.tree.option(as_declared(tag, state), option)

        result = read_state(self._job, tag, unmarked(state), has_option, self._dry_run)
        result = read_module_run(result, ret, book, context, has_option)
        if earlier := self._earlier_verdict(tag, state):
            decision = decide(result, book, context.today, earlier)
            stands = book.active and not (earlier.passed and state["result"] is False)  # An audit changed nothing.
            return Part(tag, result, decision, decision.verdict, earlier if stands else None)
        if ret.salt_passed and not result.salt_verdict.passed:
            result = _passed_by_salt(result, self._run.lets_fail(as_declared(tag, state)))
        decision = by_policies_for_calls(book.decide(result, context.today), result, ret, book, context, has_option)
        if decision.rule is None and (inner := self._inner_highstate(tag, result)):
            if inner.verdict.passed and inner.ruled:
                return Part(tag, result, Decision(inner.verdict), inner.verdict, inner=inner.parts)
            reason = f"{label(result)} failed: {inner.verdict.reason}"
            result = replace(result, salt_verdict=result.salt_verdict._replace(reason=reason))
            decision = decision._replace(verdict=result.salt_verdict)
        return Part(tag, result, decision, decision.verdict)

    def _inner_highstate(self, tag: str, result: Result) -> Judgement | None:
        """Judge the highstate in a failed `module.run`. Only the old syntax keeps it, and it must have no arguments."""
        if result.name not in _HIGHSTATES or result.salt_verdict.status != "failed" or not self._book.active:
            return None
        states, state = find_states(calls_shown(result).get(result.name)), as_declared(tag, result.value)
        if not states or self._run.tree.blind_spot(state).unknown:
            return None
        if any(each.key not in _NO_ARGUMENTS for each in self._run.tree.arguments(state)):
            return None
        ret = replace(self._ret, fun=result.name, args=[], value=states, retcode=STATE_FAILURE, success=False)
        return StateRunJudge(ret, read_arguments([]), states, self._book, self._context).judgement(False)

    def _earlier_verdict(self, tag: str, state: StateResult) -> Verdict | None:
        """The verdict that the minion side, or a master below this one, gave the state."""
        earlier = ((self._book.with_audit and read_audit(state)) or read_mark(state)) if MARK in state else None
        if earlier and earlier.status in SILENT and not tag.startswith("salt_|-"):
            return earlier._replace(status="failed")  # Only a step can lack a return.
        return earlier

    def _as_a_whole(self, verdict: Verdict, parts: list[Part]) -> tuple[Verdict, bool]:
        """Set the states' verdict against what else is known of the run. Also gives whether any rule applied."""
        ret = self._ret
        ruled = any(part.verdict.policy is not None or part.verdict != part.result.salt_verdict for part in parts)
        if not verdict.passed:
            if ruled or not _salt_reports_success(ret):
                return verdict, ruled
            missed = self._by_shipped_rules(replace(self._job, salt_verdict=verdict, known_fault="reported-failure"))
            return verdict._replace(policy=missed.policy), missed.policy is not None
        lacking = with_failed_pillar(self._job, ret, self._book)
        if failure := self._by_shipped_rules(lacking) if lacking else self._for_dropped_states():
            return failure._replace(changed=verdict.changed), True
        if not ret.salt_passed and all((part.earlier or part.result.salt_verdict).passed for part in parts):
            reason = f"No state failed, and yet the job's retcode is {ret.code}."
            return verdict._replace(status="failed", policy=None, reason=reason), ruled
        return verdict, ruled

    def _for_dropped_states(self) -> Verdict | None:
        """The verdict on a run from which Salt left out states that were written."""
        if not self._book.has_builtin(_DROPPED, self._job.fun) or not (
            why := self._context.find_dropped(self._run.job)
        ):
            return None
        return self._by_shipped_rules(replace(self._job, known_fault="dropped-states", detail=f"The cause: {why}."))

    def _by_shipped_rules(self, result: Result) -> Verdict:
        return self._book.shipped_decision(result, self._context.today).verdict


def was_cut_short(ret: Return, judgement: Judgement, run_context: RunContext) -> bool:
    """Whether a state run would stay red for skipped work, even with each of its failed states forgiven."""
    run_context = for_return(run_context, ret)
    states = find_states(ret.value) or {}
    forgiven = [part._replace(verdict=OK) for part in judgement.parts if part.tag and not part.verdict.passed]
    arguments = read_arguments(ret.args)
    run = declared_run(ret, arguments, states, run_context)
    held = hold_skipped_work(forgiven, states, run, run_context, is_dry_run(ret.fun, arguments))
    return not all(part.verdict.passed for part in held)


def _salt_reports_success(ret: Return) -> bool:
    """A scheduled job always says that it succeeded, and a runner that passes on a state run has no retcode."""
    return ret.success is True or (ret.code == 0 and ret.fun.startswith("runner."))


def _passed_by_salt(result: Result, excused: bool) -> Result:
    """A state failed in a job that Salt passed. That is right only after `onfail_stop: False`."""
    failure = result.salt_verdict
    warning = failure._replace(status="warning", reason=f"{failure.reason} Salt passed the job.")
    result = replace(result, salt_verdict=warning)
    return result if excused else with_missed_failure(result, failure)
