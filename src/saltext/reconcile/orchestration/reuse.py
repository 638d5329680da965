"""Decides whether each step of a resumed orchestration is reused, or on which minions it runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import msgspec
from salt.state import STATE_INTERNAL_KEYWORDS

from saltext.reconcile.declarations.dormant import ONFAIL
from saltext.reconcile.judge.marks import marked
from saltext.reconcile.judge.orchestration.requisites import ON_CHANGES, Low, Requisites, read_requisites
from saltext.reconcile.judge.running_states import tag_of
from saltext.reconcile.judge.state_runs.states import States, find_states
from saltext.reconcile.judge.step_returns import ON_MINIONS, ROLLOUT, START_A_JOB
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import MinionResult
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.step_records import DETAIL, REUSED, StepResult
from saltext.reconcile.orchestration.earlier_runs import EarlierRuns, PastStep
from saltext.reconcile.orchestration.progress import ProgressNotes, step_key
from saltext.reconcile.orchestration.step_options import read_job, read_step
from saltext.reconcile.orchestration.steps import StepRun
from saltext.reconcile.text import listing

_LISTENER = "listener_"
_REQUIRING = ("require", "require_any", "watch", "watch_any")
_NO_PREVIEW = "The orchestration that it runs does not render."


class StepSender(Protocol):
    """What the resume asks before it sends a step. Each call is also given the minions that have passed it."""

    # The caller gave `force=True`.
    forced: bool

    def retarget(
        self, work: Work, passed: Collection[str], failed: Collection[str]
    ) -> tuple[list[str], dict[str, object]]: ...

    def why_late(self, work: Work, passed: Collection[str]) -> str | None: ...


@dataclass(frozen=True)
class Earlier:
    """What a resume knows of the runs before it."""

    progress: EarlierRuns
    sends: StepSender
    # The caller gave `test=True`, so no step is run.
    preview: bool = False
    # By a run's jid and a step's key, these are the changes that the step reported, where its return is still kept.
    changes: Mapping[tuple[str, str], object] = field(default_factory=dict)
    # By the same, these are the return events of minions that returned after the step had given up on them.
    late: Mapping[tuple[str, str], Mapping[str, Mapping[str, Any]]] = field(default_factory=dict)
    # By the same, this is the jid of the rollout that the step goes on from.
    rollouts: Mapping[tuple[str, str], str] = field(default_factory=dict)


@dataclass(frozen=True)
class StepPlan:
    """What to do with one step."""

    past: PastStep | None = None
    reuse: bool = False
    # Salt calls the step with these arguments in place of the declared ones.
    narrowed: Mapping[str, Any] = field(default_factory=dict)
    # It then goes to only these minions.
    rest: list[str] | None = None
    # It goes on from the rollout with this jid.
    rollout: str | None = None
    # It runs whole, since it or a step that it requires is declared differently now.
    redeclared: bool = False
    # This says why it must not be sent.
    refusal: str | None = None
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
        self._refusal: str | None = None
        self.plans: dict[str, StepPlan] = {}

    def plan(self, engine: object, low: Low, running: States | None) -> StepPlan:
        if running is not None:
            self._results[id(running)] = running
        try:
            if not self.plans:
                self._refusal = self._why_any_is_late(engine)
            plan = self._decide(engine, low)
            if self._refusal and not plan.reuse:
                plan = replace(plan, refusal=self._refusal)
            elif not plan.reuse and _sends_work(low):
                plan = replace(plan, refusal=self.earlier.sends.why_late(_work_of(engine, low), plan.minions))
        except CommandError as error:
            plan = StepPlan(refusal=str(error))
        self.plans[tag_of(low)] = plan
        return plan

    def _why_any_is_late(self, engine: object) -> str | None:
        """Look at the steps that never ran, so that a refusal comes before the first step does."""
        for low in self._notes.chunks:
            is_new = self._notes.key(low) not in self.earlier.progress.steps and not any(map(low.get, ONFAIL))
            is_known = _sends_work(low) and "__slot__" not in str(low.get("tgt"))
            if is_new and is_known and (why := self.earlier.sends.why_late(_work_of(engine, low), ())):
                return f"No step is run, because of the step {low['__id__']}. {why}"
        return None

    def _decide(self, engine: object, low: Low) -> StepPlan:
        past = self.earlier.progress.steps.get(self._notes.key(low))
        if past is None:
            return self._plan_unknown(low)
        redeclared = self._requires_redeclared(low, past)
        if past.began.gate:
            return StepPlan(past, redeclared=redeclared, why="A gate is always evaluated again.")
        if past.began.rollback:
            return StepPlan(past, redeclared=redeclared, why="A step that it watches with onfail has failed again.")
        if redeclared:
            return StepPlan(past, redeclared=True, why="A step that it requires is declared differently now.")
        if self._is_set_off(low, past):
            return StepPlan(past, why="A step that it watches may change something.")
        nested = replace(self.earlier, progress=past.nested) if past.nested else None
        if nested and (not past.passed or nested.progress.start):
            return StepPlan(past, nested=nested)
        if self._notes.digest(low) != past.began.digest:
            return StepPlan(past, redeclared=True, why="Its declaration has changed.")
        if past.ended is None:
            return self._narrow(engine, low, StepPlan(past, why="It did not finish."))
        if not past.passed:
            return self._narrow(engine, low, StepPlan(past, why="It did not pass."))
        if not past.ended.ran:
            return StepPlan(past, why="It did no work last time.")
        if nested and nested.progress.has_gate():
            return StepPlan(past, nested=nested, only_gates=True)
        return StepPlan(past, reuse=True)

    def _plan_unknown(self, low: Low) -> StepPlan:
        """A step's key holds its id and its name. So a new one may stand in place of one that is no longer declared."""
        progress = self.earlier.progress
        if self._notes.key(low) in progress.ids:
            return (
                StepPlan(why="It is the step that start= names, or comes after it.") if progress.start else StepPlan()
            )
        declared = {self._notes.key(each) for each in self._notes.chunks}
        if any(key not in declared and not step.began.id.startswith(_LISTENER) for key, step in progress.steps.items()):
            return StepPlan(redeclared=True, why="Its declaration has changed.")
        return StepPlan()

    def _requisites_of(self, low: Low) -> Requisites:
        if len(self._requisites) < len(self._notes.chunks):
            self._requisites = read_requisites(self._notes.chunks)
        return self._requisites.get(tag_of(low), {})

    def _requires_redeclared(self, low: Low, past: PastStep) -> bool:
        """An earlier resume may have run the required step anew, and stopped before it came to this one."""
        for tag in (tag for kind in _REQUIRING for tag in self._requisites_of(low).get(kind, ())):
            plan, earlier = self.plans.get(tag), self.earlier.progress.steps.get(step_key(self._notes.config, tag))
            if (plan and plan.redeclared) or (earlier and earlier.began.redeclared and earlier.run > past.run):
                return True
        return False

    def _is_set_off(self, low: Low, past: PastStep) -> bool:
        """Tell whether a step that this one watches has reported changes since this one last ran."""
        own = {**low, "fun": low.get("sfun", low["fun"])}
        listens = "sfun" in low and not self._notes.is_declared(own)
        if listens:
            own["__id__"] = str(low["__id__"]).removeprefix(_LISTENER)
        requisites = self._requisites_of(own)
        results = {tag: state for each in self._results.values() for tag, state in each.items()}
        for tag in (tag for kind in ON_CHANGES if (kind == "listen") == listens for tag in requisites.get(kind, ())):
            state = results.get(tag, {})
            if state.get("changes") and (REUSED not in state or self._run_of(state[REUSED]) > past.run):
                return True
        return False

    def _run_of(self, jid: str) -> int:
        return next((step.run for step in self.earlier.progress.steps.values() if step.jid == jid), -1)

    def _narrow(self, engine: object, low: Low, plan: StepPlan) -> StepPlan:
        """Leave out the minions that passed. The target is evaluated again, so that new minions get the step."""
        past = plan.past
        if past and (rollout := self.earlier.rollouts.get((past.jid, past.began.key))):
            rest = [minion for minion, result in past.minions.items() if not result.passed]
            return replace(plan, rollout=rollout, rest=rest or None)
        if past is None or all(result.passed for result in past.minions.values()):
            return plan
        results = dict(past.minions)
        if late := self.earlier.late.get((past.jid, past.began.key)):
            judge = StepRun(engine, low, low, None).judge
            results |= {minion: judge.judge_late(minion, event) for minion, event in late.items()}
        passed = {minion: _as_reused(result) for minion, result in results.items() if result.passed}
        if not passed:
            return plan
        rest = sorted(results.keys() - passed.keys())
        narrowed: dict[str, object] = {"tgt": rest, "tgt_type": "list"}
        if not low.get("ssh"):  # A roster's hosts have no grains that could have changed the target.
            rest, narrowed = self.earlier.sends.retarget(_work_of(engine, low), passed, rest)
        if low.get("subset"):
            short = int(low["subset"]) - len(passed)
            narrowed["subset"], rest = short if 0 < short < len(rest) else None, rest if short > 0 else []
        return replace(plan, narrowed=narrowed, rest=rest, minions=passed)

    def reused_state(self, engine: object, low: Low, past: PastStep) -> dict[str, Any]:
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

    def with_earlier_work(self, low: Low, plan: StepPlan, state: dict[str, Any]) -> dict[str, Any]:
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

    def previewed_state(self, engine: object, low: Low, plan: StepPlan) -> dict[str, Any]:
        """Stand in for a step that would run. It passes with changes, so that the handlers that it may set off show."""
        rest = plan.rest
        if rest == []:
            reason = "Every minion that its target matches has passed it, so nothing would be sent."
        else:
            reason = f"Would run{f' on {listing(rest)} only' if rest else ''}. {plan.why}"
        minions = {**plan.minions, **dict.fromkeys(rest or (), MinionResult("drift", None, reason, False, False, None))}
        result = StepResult(Verdict("drift", reason=reason), dict(sorted(minions.items())), (), {}, True, ["drift"])
        if minions:
            StepRun(engine, low, low, self._notes.jid).record(result, [])
        changes = {} if plan.past and plan.past.began.gate else {"test": "It may report changes."}
        state = {"result": True, "changes": changes, "comment": reason, "__state_ran__": False}
        return {**state, DETAIL: write_document(result)}

    def preview_nested(self, engine: Any, low: Low, plan: StepPlan) -> dict[str, Any]:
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


def _sends_work(low: Low) -> bool:
    return f"{low['state']}.{low['fun']}" in (*ON_MINIONS, ROLLOUT) and not low.get("ssh")


def _work_of(engine: Any, low: Low) -> Work:
    """Give what a step would send, and to which target. Only the target's slots are resolved."""
    target: dict[str, Any] = {"args": [], "kwargs": {"tgt": low.get("tgt"), "tgt_type": low.get("tgt_type", "glob")}}
    engine.format_slots(target)
    tgt, tgt_type = target["kwargs"].values()
    tgt = [name.strip() for name in tgt.split(",")] if tgt_type == "list" and isinstance(tgt, str) else tgt
    fun, args = read_job(read_step(low, low, engine.opts), low)
    release = {key: low[key] for key in ("pillar", "saltenv", "pillarenv", "exclude") if low.get(key)}
    return Work(tgt, fun, [*args, release] if low["fun"] == "state" else args, str(tgt_type))


def _as_reused(result: MinionResult) -> MinionResult:
    return msgspec.structs.replace(result, reused=True)


def _stand_in(past: PastStep) -> dict[str, Any]:
    return {"reused": f"It reported changes in job {past.jid}."}
