"""Decides whether each step of a resumed orchestration is reused, or on which minions it runs."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from salt.state import STATE_INTERNAL_KEYWORDS

from saltext.reconcile.judge.marks import marked
from saltext.reconcile.judge.orchestration.requisites import ON_CHANGES, Low, Requisites, key_of, read_requisites
from saltext.reconcile.judge.running_states import tag_of
from saltext.reconcile.judge.state_runs.states import States, find_states
from saltext.reconcile.judge.step_returns import ROLLOUT, START_A_JOB
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.job import MinionResult
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.step_records import DETAIL, REUSED, StepResult
from saltext.reconcile.orchestration.earlier_runs import PastStep, Progress
from saltext.reconcile.orchestration.progress import ProgressNotes
from saltext.reconcile.orchestration.steps import StepRun
from saltext.reconcile.text import listing

_LISTENER = "listener_"
_NO_PREVIEW = "The orchestration that it runs does not render."


@dataclass(frozen=True)
class Earlier:
    """What a resume knows of the runs before it."""

    progress: Progress
    # The caller gave `test=True`, so no step is run.
    preview: bool = False
    # By a run's jid and a step's key, these are the changes that the step reported, where its return is still kept.
    changes: Mapping[tuple[str, str], object] = field(default_factory=dict)
    # By the same, these are the return events of minions that returned after the step had given up on them.
    late: Mapping[tuple[str, str], Mapping[str, Mapping[str, Any]]] = field(default_factory=dict)
    # Given the minions where a rollout's work has passed, this runs any check that they missed, and gives who fails it.
    failing_the_check: Callable[[Low, PastStep, Collection[str]], Collection[str]] = lambda *_: ()


@dataclass(frozen=True)
class Plan:
    """What to do with one step."""

    past: PastStep | None = None
    reuse: bool = False
    # Salt calls the step with these arguments in place of the declared ones.
    narrowed: Mapping[str, Any] = field(default_factory=dict)
    # These minions passed it earlier.
    minions: Mapping[str, MinionResult] = field(default_factory=dict)
    # The orchestration that it runs goes on from this.
    nested: Earlier | None = None
    # That orchestration had passed, and is entered only for its gates.
    only_gates: bool = False
    why: str = "It has not run yet."


class Reuse:
    def __init__(self, earlier: Earlier, notes: ProgressNotes) -> None:
        self.earlier, self._notes = earlier, notes
        self._requisites: dict[str, Requisites] = {}
        # Salt keeps the results so far in one mapping, and starts another for the `listen` handlers.
        self._results: dict[int, States] = {}
        self.plans: dict[str, Plan] = {}

    def plan(self, engine: Any, low: Low, running: States | None) -> Plan:
        if running is not None:
            self._results[id(running)] = running
        plan = self.plans[tag_of(low)] = self._decide(engine, low)
        return plan

    def _decide(self, engine: Any, low: Low) -> Plan:
        past = self.earlier.progress.steps.get(key_of(tag_of(low)))
        if past is None:
            again = key_of(tag_of(low)) in self.earlier.progress.ids and self.earlier.progress.start
            return Plan(why="It is the step that start= names, or comes after it.") if again else Plan()
        if past.began.gate:
            return Plan(past, why="A gate is always evaluated again.")
        if past.began.rollback:
            return Plan(past, why="A step that it watches with onfail has failed again.")
        if self._is_set_off(low, past):
            return Plan(past, why="A step that it watches may change something.")
        nested = replace(self.earlier, progress=past.nested) if past.nested else None
        if nested and (not past.passed or nested.progress.start):
            return Plan(past, nested=nested)
        if past.began.digest != self._notes.digest(low):
            return Plan(past, why="Its declaration has changed.")
        if past.ended is None:
            return self._narrow(engine, low, Plan(past, why="It did not finish."))
        if not past.passed:
            return self._narrow(engine, low, Plan(past, why="It did not pass."))
        if not past.ended.ran:
            return Plan(past, why="It did no work last time.")
        if nested and nested.progress.has_gate():
            return Plan(past, nested=nested, only_gates=True)
        return Plan(past, reuse=True)

    def _is_set_off(self, low: Low, past: PastStep) -> bool:
        """Tell whether a step that this one watches has reported changes since this one last ran."""
        if len(self._requisites) < len(self._notes.chunks):
            self._requisites = read_requisites(self._notes.chunks)
        own = {**low, "fun": low.get("sfun", low["fun"])}
        listens = "sfun" in low and not self._notes.is_declared(own)
        if listens:
            own["__id__"] = str(low["__id__"]).removeprefix(_LISTENER)
        requisites = self._requisites.get(tag_of(own), {})
        results = {tag: state for each in self._results.values() for tag, state in each.items()}
        for tag in (tag for kind in ON_CHANGES if (kind == "listen") == listens for tag in requisites.get(kind, ())):
            state = results.get(tag, {})
            if state.get("changes") and (REUSED not in state or self._run_of(state[REUSED]) > past.run):
                return True
        return False

    def _run_of(self, jid: str) -> int:
        return next((step.run for step in self.earlier.progress.steps.values() if step.jid == jid), -1)

    def _narrow(self, engine: Any, low: Low, plan: Plan) -> Plan:
        """Leave out the minions that passed."""
        past, is_rollout = plan.past, f"{low['state']}.{low['fun']}" == ROLLOUT
        # A rollout that was cancelled has failed even if every minion has passed.
        if past is None or (not is_rollout and all(result.passed for result in past.minions.values())):
            return plan
        results = dict(past.minions)
        if late := self.earlier.late.get((past.jid, past.began.key)):
            judge = StepRun(engine, low, low, None).judge
            results |= {minion: judge.judge_late(minion, event) for minion, event in late.items()}
        passed = {minion: _as_reused(result) for minion, result in results.items() if result.passed}
        if is_rollout and low.get("check") and not self.earlier.preview:
            for minion in self.earlier.failing_the_check(low, past, [m for m in passed if not results[m].reused]):
                del passed[minion]
        if not passed:
            return plan
        rest = sorted(results.keys() - passed.keys())
        narrowed: dict[str, Any] = {"tgt": rest, "tgt_type": "list"}
        if low.get("subset"):
            short = int(low["subset"]) - len(passed)
            narrowed |= {"subset": short if 0 < short < len(rest) else None, "tgt": rest if short > 0 else []}
        return replace(plan, narrowed=narrowed, minions=passed)

    def reused_state(self, engine: Any, low: Low, past: PastStep) -> dict[str, Any]:
        """Give the result of a step that is not run again, and record it for this run."""
        assert past.ended is not None
        verdict = past.ended.verdict._replace(changed=past.ended.changed and not self.earlier.preview)
        minions = {minion: _as_reused(result) for minion, result in past.minions.items()}
        statuses = sorted({verdict.status, *(result.status for result in minions.values())})
        result = StepResult(verdict, minions, (), {}, False, statuses)
        if f"{low['state']}.{low['fun']}" in START_A_JOB:
            jids = [past.nested.jid] if past.nested else past.jids
            StepRun(engine, low, low, self._notes.jid).record(result, jids, reused=True)
        changes = (self._changes(past) or _stand_in(past)) if past.ended.has_changes else {}
        state = {"result": True, "changes": changes, "comment": f"Reused from job {past.jid}.", REUSED: past.jid}
        if verdict.policy and verdict.reason and self._notes.config.enforcing:
            state = marked(state, verdict)
        return {**state, DETAIL: write_document(result)}

    def _changes(self, past: PastStep) -> dict[str, Any]:
        changes = self.earlier.changes.get((past.jid, past.began.key))
        return changes if isinstance(changes, dict) else {}

    def with_earlier_work(self, low: Low, plan: Plan, state: dict[str, Any]) -> dict[str, Any]:
        """Add to a step's result what it did in an earlier run, so that its handlers see the whole of it."""
        if plan.past is None:
            return state
        if plan.only_gates and state["result"] is not False:
            inner = find_states(state["changes"].get("return")) or {}
            if not any(each.get("changes") and REUSED not in each for each in inner.values()):
                return {**state, REUSED: plan.past.jid}
        if not plan.minions:
            return state
        earlier = self._changes(plan.past)
        returns = {minion: value for minion, value in earlier.get("ret", {}).items() if minion in plan.minions}
        changes = dict(state.get("changes") or {})
        if returns:
            changes = {**earlier, **changes, "ret": {**returns, **changes.get("ret", {})}}
        elif not changes and (low["fun"] == "function" or any(result.changed for result in plan.minions.values())):
            changes = _stand_in(plan.past)
        note = f"Reused from job {plan.past.jid} for {listing(plan.minions)}."
        return {**state, "changes": changes, "comment": f"{state['comment']} {note}".strip()}

    def previewed_state(self, engine: Any, low: Low, plan: Plan) -> dict[str, Any]:
        """Stand in for a step that would run. It passes with changes, so that the handlers that it may set off show."""
        rest = plan.narrowed.get("tgt")
        if rest == []:
            reason = "Its last minions have returned and passed since, so nothing would be sent."
        else:
            reason = f"Would run{f' on {listing(rest)} only' if rest else ''}. {plan.why}"
        minions = {**plan.minions, **dict.fromkeys(rest or (), MinionResult("drift", None, reason, False, False, None))}
        result = StepResult(Verdict("drift", reason=reason), dict(sorted(minions.items())), (), {}, True, ["drift"])
        if minions:
            StepRun(engine, low, low, self._notes.jid).record(result, [])
        changes = {} if plan.past and plan.past.began.gate else {"test": "It may report changes."}
        state = {"result": True, "changes": changes, "comment": reason, "__state_ran__": False}
        return {**state, DETAIL: write_document(result)}

    def preview_nested(self, engine: Any, low: Low, plan: Plan) -> dict[str, Any]:
        """Under `test=True` Salt's step would not start the runner, so this does."""
        ignored = {"name", "fun", "state", *STATE_INTERNAL_KEYWORDS}
        given = {key: value for key, value in low.items() if key not in ignored} | {"test": True}
        out = engine.functions["saltutil.runner"](low["name"], __env__=low["__env__"], full_return=True, **given)
        passed, changes = bool(out["success"]), {"return": out["return"]}
        state = {"result": passed, "changes": changes, "comment": "Would be resumed.", "__state_ran__": False}
        verdict = Verdict("drift", reason="Would be resumed.") if passed else Verdict("failed", reason=_NO_PREVIEW)
        result = StepResult(verdict, {}, (), {}, True, [verdict.status])
        StepRun(engine, low, low, self._notes.jid).record(result, [out["jid"]])
        return {**self.with_earlier_work(low, plan, state), DETAIL: write_document(result)}


def _as_reused(result: MinionResult) -> MinionResult:
    return msgspec.structs.replace(result, reused=True)


def _stand_in(past: PastStep) -> dict[str, Any]:
    return {"reused": f"It reported changes in job {past.jid}."}
