"""Runs a step of an orchestration on the master, and has its result corrected before the next step starts."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.judge.orchestration.step_results import BUILTIN, Answers
from saltext.reconcile.judge.running_states import Finished, judge_finished
from saltext.reconcile.judge.step_returns import ON_MINIONS, ROLLOUT, START_A_JOB
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.job import MinionResult
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.targets import is_by_id
from saltext.reconcile.orchestration.steps import StepRun, may_be_queued
from saltext.reconcile.patches import runners
from saltext.reconcile.patches.clients import Watch, watching
from saltext.reconcile.text import brief


def run_step(engine: Any, low: Mapping[str, Any], given: Mapping[str, Any], call: Callable[[], Any]) -> Any:
    """`call` runs the state's function with the arguments `given`. Any fault of ours leaves its result as it is."""
    orchestration = runners.current_orchestration()
    if orchestration is None:
        return _judged(engine, low, given, call, {})
    plan, reuse = orchestration.plan_for(low), orchestration.reuse

    def resumed() -> Any:
        nobody_left = plan is not None and plan.rest == []
        with orchestration.running(low):
            state = {"name": low["name"], "result": True, "changes": {}, "comment": ""} if nobody_left else call()
        return reuse.with_earlier_work(low, plan, state) if reuse and plan else state

    state = _judged(engine, low, given, resumed, plan.minions if plan else {})
    if low.get("parallel"):  # This is a process of its own, and the run may end before it does.
        orchestration.ended(engine, low, state)
    return state


def _judged(
    engine: Any,
    low: Mapping[str, Any],
    given: Mapping[str, Any],
    call: Callable[[], Any],
    reused: Mapping[str, MinionResult],
) -> Any:
    doing = f"judging the step {brief(low.get('__id__'))}"
    run, watch = None, Watch()
    with guarded(engine.opts, "steps", doing):
        if f"{low['state']}.{low['fun']}" in START_A_JOB:
            started = StepRun(engine, low, given, runners.current_jid(), reused)
            run, watch = started, _watch(started)
    with watching(watch) if watch.fun else contextlib.nullcontext():
        runners.take_failed_runners()
        result = call()
    with guarded(engine.opts, "steps", doing):
        if isinstance(result, dict) and "result" in result:
            if run and run.step.state == ROLLOUT:
                return run.finish_rollout(result)
            if run:
                return run.finish(
                    result, _with_unlisted(run, watch, _answers(run, watch, watch.targeted())), watch.jids
                )
            config = MasterConfig.of(engine.opts)
            master, state = MasterJudge.of(config), Finished(low, result, bool(engine.opts.get("test")))
            if (low["state"], low["fun"]) == ("salt", "parallel_runners"):  # Salt drops their retcodes.
                state = state._replace(failed_runners=runners.take_failed_runners())
            return judge_finished(state, runners.current_job(config), master.rulebooks(None)[0], master.run_context())
    return result


def _watch(run: StepRun) -> Watch:
    fun = run.judge.call.fun
    watch = Watch(fun if run.step.state in ON_MINIONS else None)
    if run.judge.rulebook(None).has_builtin(BUILTIN):
        watch.batch.should_stop = functools.partial(_batch_failed, run, watch)
        watch.may_be_queued = functools.partial(_may_be_queued, run) if fun.startswith("state.") else None
    return watch


def _answers(run: StepRun, watch: Watch, expected: set[str]) -> Answers:
    waited = float(run.config.opts["gather_job_timeout"])
    silent = {minion: watch.silence(minion, waited) for minion in expected - watch.returns.keys()}
    return Answers(watch.returns, silent, run.reused)


def _with_unlisted(run: StepRun, watch: Watch, answers: Answers) -> Answers:
    if (
        not watch.jids
        or watch.batch.started
        or is_by_id(*watch.target)
        or not run.judge.rulebook(None).has_builtin(BUILTIN)
    ):
        return answers
    from saltext.reconcile.orchestration.unlisted import await_unlisted  # Most steps only write to the ledger.

    returns, silent = await_unlisted(run.config, watch.jids[-1], {*answers.returns, *answers.silent})
    return Answers({**answers.returns, **returns}, {**answers.silent, **silent}, run.reused)


def _batch_failed(run: StepRun, watch: Watch) -> bool:
    """Tell whether the batches so far have failed the step, however the rest turn out."""
    with guarded(run.config.opts, "steps", f"judging a batch of the step {run.step.id}"):
        returns, silent, reused = _answers(run, watch, watch.batch.given_up)
        waiting = dict.fromkeys([*watch.batch.alive, *watch.batch.skipped], Verdict("running"))
        return run.judge.has_failed(Answers(returns, {**waiting, **silent}, reused))
    return any(watch.batch.retcodes.values())


def _may_be_queued(run: StepRun, jid: str, minion: str) -> bool:
    with guarded(run.config.opts, "steps", f"following the step {run.step.id}"):
        return may_be_queued(run.config, jid, minion)
    return False
