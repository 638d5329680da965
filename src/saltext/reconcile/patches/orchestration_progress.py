"""Follows an orchestration from step to step. In a resumed one, it answers for the steps that are reused.

It wraps `State.call`, so Salt runs no `unless`, `check_cmd`, `retry` or `parallel` for a reused step.
"""

import contextlib
import contextvars
import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from saltext.reconcile.judge.orchestration.requisites import Low
from saltext.reconcile.judge.running_states import tag_of
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.model.returns import ORCHESTRATIONS
from saltext.reconcile.model.step_records import NESTED, RESUMES
from saltext.reconcile.orchestration.progress import ProgressNotes

if TYPE_CHECKING:
    from saltext.reconcile.orchestration.reuse import Earlier, Reuse, StepPlan


@dataclass
class _Handover:
    """What the next orchestration to start in this context is told."""

    earlier: "Earlier | None"
    # These are the jid of the orchestration that starts it, and the key of the step that does.
    step: tuple[str, str] | None = None
    taken: bool = False


_HANDOVER: contextvars.ContextVar[_Handover | None] = contextvars.ContextVar("reconcile_handover", default=None)


@contextlib.contextmanager
def handing_over(earlier: "Earlier | None", step: tuple[str, str] | None = None) -> Iterator[None]:
    token = _HANDOVER.set(_Handover(earlier, step))
    try:
        yield
    finally:
        _HANDOVER.reset(token)


class Orchestration:
    """One run, from when its runner starts."""

    def __init__(self, config: MasterConfig, jid: str) -> None:
        self.notes, self._opts = ProgressNotes(config, jid), config.opts
        self.reuse: Reuse | None = None
        self._in_step = False
        # The step that is running goes on from the rollout with this jid. The flag is the resume's `force`.
        self.earlier_rollout: tuple[str, bool] | None = None
        handover = _HANDOVER.get()
        if handover is None or handover.taken:
            return
        handover.taken = True
        if handover.earlier:
            from saltext.reconcile.orchestration import reuse

            self.reuse = reuse.Reuse(handover.earlier, self.notes)
        with guarded(self._opts, "steps", "recording the start of an orchestration"):
            if handover.earlier:
                progress, forced = handover.earlier.progress, handover.earlier.sends.forced
                self.notes.note(RESUMES, {"jid": progress.jid, "start": progress.start, "forced": forced})
            if handover.step:
                self.notes.note(NESTED, {"key": handover.step[1], "jid": jid}, handover.step[0])

    def call(self, original: Callable[..., object], engine: Any, low: Any, chunks: Any, running: Any) -> Any:
        if self._in_step:  # The step runs states of its own.
            return original(engine, low, chunks, running)
        doing = "recording the progress of an orchestration"
        with guarded(self._opts, "steps", doing):
            if "sfun" not in low and not self.notes.is_declared(low):
                self.notes.declare(chunks or [low])
        # This is not guarded: Salt's own result of a resumed step would be to run it twice.
        if self.reuse:
            plan = self.reuse.plan(engine, low, running)
            if (answer := self._answer(self.reuse, engine, low, plan)) is not None:
                return answer
            if not low.get("__prereq__"):
                low = {**low, **plan.narrowed}
            self.earlier_rollout = (plan.rollout, self.reuse.earlier.sends.forced) if plan.rollout else None
        if low.get("__prereq__"):
            return original(engine, low, chunks, running)
        with guarded(self._opts, "steps", doing):
            self.notes.began(low, bool(self.reuse and plan.redeclared))
        self._in_step = True
        try:
            state = original(engine, low, chunks, running)
        finally:
            self._in_step = False
        self.ended(engine, low, state)
        return state

    def ended(self, engine: Any, low: Low, state: object) -> None:
        with guarded(self._opts, "steps", "recording the progress of an orchestration"):
            if isinstance(state, dict):
                self.notes.ended(low, state, bool(engine.opts.get("test")))

    def _answer(self, reuse: "Reuse", engine: Any, low: Any, plan: "StepPlan") -> dict[str, Any] | None:
        """Give the step's result if Salt is not to call it."""
        if not (plan.reuse or plan.refusal or reuse.earlier.preview):
            return None
        if low.get("__prereq__"):  # Salt asks whether the step would change anything.
            low["__prereq__"] = False
            return {"name": low["name"], "result": True if plan.reuse else None, "changes": {}, "comment": ""}
        if plan.reuse and plan.past:
            state = reuse.reused_state(engine, low, plan.past)
        elif plan.refusal:
            state = {"result": False, "changes": {}, "comment": plan.refusal}
        elif plan.nested:
            with self.running(low):
                state = reuse.preview_nested(engine, low, plan)
        else:
            state = reuse.previewed_state(engine, low, plan)
        engine._State__run_num += 1
        return {
            **state,
            "name": low["name"],
            "__id__": low["__id__"],
            "__sls__": low.get("__sls__"),
            "__run_num__": engine._State__run_num - 1,
            "start_time": datetime.datetime.now().astimezone().time().isoformat(),
            "duration": 0.0,
        }

    def plan_for(self, low: Low) -> "StepPlan | None":
        return self.reuse.plans.get(tag_of(low)) if self.reuse else None

    def running(self, low: Low) -> contextlib.AbstractContextManager[None]:
        """Tell the orchestration that this step starts, if it starts one, where it belongs and what it resumes."""
        if not _runs_orchestration(low):
            return contextlib.nullcontext()
        plan = self.plan_for(low)
        return handing_over(plan.nested if plan else None, (self.notes.jid, self.notes.key(low)))


def _runs_orchestration(low: Low) -> bool:
    return (low["state"], low["fun"]) == ("salt", "runner") and f"runner.{low['name']}" in ORCHESTRATIONS
