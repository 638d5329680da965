"""Runs one try of an orchestration's step, and corrects and records its result before the next step starts."""

import contextlib
import functools
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import msgspec
from salt.state import State

from saltext.reconcile.judge.marks import marked
from saltext.reconcile.judge.orchestration.requisites import Low
from saltext.reconcile.judge.orchestration.step_results import BUILTIN, Answers, StepJudge
from saltext.reconcile.judge.running_states import Finished, judge_finished, tag_of
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.judge.step_returns import ON_MINIONS, ROLLOUT, START_A_JOB
from saltext.reconcile.ledger import entries
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge, jid_time, job_result
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.job import Job, JudgedWithFlags, MinionResult
from saltext.reconcile.model.returns import ORCHESTRATIONS, Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.step_records import DETAIL, INPUTS, REUSED, StepNote, StepResult
from saltext.reconcile.model.targets import is_by_id
from saltext.reconcile.orchestration.progress import step_key
from saltext.reconcile.orchestration.restarts import Restarts, policies_for
from saltext.reconcile.orchestration.step_options import read_job, read_step
from saltext.reconcile.orchestration.watch import Watch, watching
from saltext.reconcile.storage.recorder import Recorder, ledger_reader
from saltext.reconcile.text import brief

# By then the engine has said what became of a silent minion.
_UNPROBED_SECONDS = 60
# The pillars of this many minions stand for the release that a step which passed has applied.
_SAMPLE = 3
# A state's result, as Salt's state engine takes it.
SaltResult = dict[str, Any]


class OuterRunner(NamedTuple):
    """The runner that a step runs under."""

    job: Return
    jid: str | None
    # Each runner that fails under this one adds why.
    failed_runners: list[str]
    # Each `salt.state` step that passes adds what records its inputs. That is done only if the orchestration fails.
    input_recorders: list[Callable[[], None]]


def run(
    engine: State,
    low: Low,
    given: Mapping[str, object],
    call: Callable[[], SaltResult],
    runner: OuterRunner,
    reused: Mapping[str, MinionResult],
) -> SaltResult:
    """Any fault of ours leaves the result of `call` as it is."""
    doing, name = f"judging the step {brief(low.get('__id__'))}", f"{low['state']}.{low['fun']}"
    step = None
    with guarded(engine.opts, "steps", doing):
        step = StepRun(engine, low, given, runner.jid, reused) if name in START_A_JOB else None
    runner.failed_runners.clear()
    with watching(step.watch) if step and step.watch.fun else contextlib.nullcontext():
        result = call()
    with guarded(engine.opts, "steps", doing):
        if not isinstance(result, dict) or "result" not in result:
            return result
        if step:
            return step.finish_rollout(result) if name == ROLLOUT else step.finish(result, runner.input_recorders)
        config = MasterConfig.of(engine.opts)
        master, state = MasterJudge.of(config), Finished(low, result, bool(engine.opts.get("test")))
        if name == "salt.parallel_runners":  # Salt drops their retcodes.
            state = state._replace(failed_runners=list(runner.failed_runners))
        book, _ = master.rulebooks(None, master.occasion(jid_time(runner.jid or "")))
        return judge_finished(state, runner.job, book, master.run_context())
    return result


class StepRun:
    """`engine` is Salt's `State`, `low` the step's low chunk, and `given` the arguments of the step's function."""

    def __init__(
        self,
        engine: State,
        low: Low,
        given: Mapping[str, Any],
        jid: str | None,
        reused: Mapping[str, MinionResult] | None = None,
    ) -> None:
        # A resume does not send the step to these minions, which passed it earlier.
        self.reused = reused or {}
        self.config = config = MasterConfig.of(engine.opts)
        self.jid, self.tag, self.started = jid, tag_of(low), time.time()
        self._given = given
        self.step = read_step(low, given, config.opts)
        fun, args = read_job(self.step, given)
        master, test = MasterJudge.of(config), given.get("fail_function")
        self._rulebooks = functools.partial(master.rulebooks, occasion=master.occasion(self.started, may_wait=True))
        self.restarts = Restarts(config)
        self.judge = StepJudge(
            self.step,
            Return(config.id, fun, args, daemonless=bool(given.get("ssh")) and self.step.state in ON_MINIONS),
            self.step.around(job_result(fun, args)),
            lambda minion: self._rulebooks(minion)[0],
            master.run_context()._replace(published=self.started),
            dry_run=bool(engine.opts.get("test") or given.get("test")),
            no_log=bool(low.get("no_log")),
            has_syndics=bool(config.opts.get("order_masters")),
            fail_function=(test, lambda value: engine.functions[test](value)) if test else None,
        )
        self.watch = Watch(fun if self.step.state in ON_MINIONS else None)
        self.watch.batch.may_restart, self.watch.batch.pause = self._may_restart, self._await_restarts
        if self.judge.rulebook(None).has_builtin(BUILTIN):
            self.watch.batch.should_stop = self._batch_failed
            self.watch.may_be_queued = self._may_be_queued if fun.startswith("state.") else None

    def _silent(self, expected: set[str]) -> dict[str, Verdict]:
        waited = float(self.config.opts["gather_job_timeout"])
        return {minion: self.watch.silence(minion, waited) for minion in expected - self.watch.returns.keys()}

    def _may_restart(self, minions: list[str]) -> bool:
        with guarded(self.config.opts, "steps", f"reading the policies of the step {self.step.id}"):
            return bool(policies_for(self.judge, dict.fromkeys(minions, Verdict("offline"))))
        return False

    def _await_restarts(self) -> None:
        with guarded(self.config.opts, "steps", f"waiting for a restart in the step {self.step.id}"):
            self.restarts.judged(self.judge, Answers({}, self._silent(self.watch.batch.given_up)), self.watch.jids)

    def _batch_failed(self) -> bool:
        """Tell whether the batches so far have failed the step, however the rest turn out."""
        batch = self.watch.batch
        with guarded(self.config.opts, "steps", f"judging a batch of the step {self.step.id}"):
            waiting = dict.fromkeys([*batch.alive, *batch.skipped], Verdict("running"))
            so_far = Answers(self.watch.returns, waiting | self._silent(batch.given_up), self.reused)
            return self.judge.has_failed(self.restarts.judged(self.judge, so_far, self.watch.jids))
        return any(batch.retcodes.values())

    def _may_be_queued(self, jid: str, minion: str) -> bool:
        """Salt's probe misses a state run that waits for another. The engine's probe tells it from one that is lost."""
        with guarded(self.config.opts, "steps", f"following the step {self.step.id}"):
            health = HealthFile.of(self.config)
            with ledger_reader(self.config) as reader:
                job = reader.job(jid)
                faulty = reader.gaps or any(fault["lasting"] for fault in health.faults().values())
            if job and not faulty and health.engine_alive():
                row = job.current().get(minion)
                return row.status == "running" if row else time.time() - job.started < _UNPROBED_SECONDS
        return False

    def _answers(self) -> Answers:
        """Salt's client knows neither the minions that the master's cache lacks nor those of a syndic that is down."""
        watch = self.watch
        returns, silent = watch.returns, self._silent(watch.targeted())
        may_be_more = watch.jids and not watch.batch.started and (watch.syndics or not is_by_id(*watch.target))
        if may_be_more and self.judge.rulebook(None).has_builtin(BUILTIN):
            from saltext.reconcile.orchestration.unlisted import await_unlisted  # Most steps only write to the ledger.

            more_returns, more_silent = await_unlisted(self.config, watch.jids[-1], {*returns, *silent})
            returns, silent = {**returns, **more_returns}, silent | more_silent
        return Answers(returns, silent, self.reused)

    def finish(self, state: SaltResult, input_recorders: list[Callable[[], None]]) -> SaltResult:
        """Give the result that Salt should act on in place of its own `state`."""
        answers = self._answers()
        result = self.judge.result(self.restarts.judged(self.judge, answers, self.watch.jids), state)
        if result is None:
            return state
        rulebooks = self._rulebooks
        if rulebooks(None)[1] is not None:
            auditor = replace(self.judge, rulebook=lambda minion: rulebooks(minion)[1] or rulebooks(minion)[0])
            auditor = replace(auditor, nested=self._audit_of_nested(state))
            audit = auditor.result(self.restarts.judged(auditor, answers, self.watch.jids, wait=False), state)
            result = msgspec.structs.replace(result, audit=audit)
        for minion in self.restarts.after.keys() & answers.silent.keys():
            after = self.restarts.after[minion]
            result.minions[minion] = msgspec.structs.replace(result.minions[minion], restarted_after=round(after, 1))
        self.record(result, self.watch.jids or ([str(state["__jid__"])] if "__jid__" in state else []), REUSED in state)
        self._record_inputs(result, answers, input_recorders)

        verdict, dry_run = result.verdict, self.judge.dry_run
        # A failure is marked too, since Salt's own comment names the host at most.
        if self.config.enforcing and (verdict.policy or not verdict.passed):
            forgiven = verdict.passed and state["result"] is False
            # Salt lists a minion that failed among the changes, which must not set off `onchanges`.
            idle = forgiven and self.step.state == "salt.state" and not verdict.changed and not dry_run
            # The mark keeps the changes that it replaces, where `no_log` would not mask them.
            state = marked(state, verdict, **({"changes": {}} if idle and not self.judge.no_log else {}))
            if forgiven and dry_run:
                state["result"] = None
        return {**state, DETAIL: write_document(result)}

    def _record_inputs(self, result: StepResult, answers: Answers, later: list[Callable[[], None]]) -> None:
        """A resume must know what the minions went by that passed the step."""
        passed = [minion for minion, each in result.minions.items() if each.passed]
        if not (self.jid and passed and self.step.state == "salt.state") or self.judge.dry_run:
            return
        passed = passed[:_SAMPLE] if result.verdict.passed else passed
        returns = [answers.returns[m] for m in passed if m in answers.returns] or answers.returns.values()
        states = (state for each in returns for state in (find_states(each.get("return")) or {}).values())
        ran = {str(state["__sls__"]) for state in states if state.get("__sls__")}
        config, jid, tag, given, started = self.config, self.jid, self.tag, self._given, self.started
        doing = f"recording the inputs of the step {self.step.id}"

        def record() -> None:
            from saltext.reconcile.orchestration.inputs import read_inputs

            with guarded(config.opts, "steps", doing):
                key = step_key(config, tag)
                inputs = read_inputs(config, key, given, ran, [] if given.get("ssh") else passed, started)
                Recorder.of(config).record(entries.note(jid, INPUTS, key, write_document(inputs)))

        if result.verdict.passed:
            later.append(record)
        else:
            record()

    def finish_rollout(self, state: SaltResult) -> SaltResult:
        """A rollout has judged its minions already, so its verdicts are the step's."""
        from saltext.reconcile.storage.lookup import find_job  # Most orchestrations only write to the ledger.

        job = find_job(self.config, state["__jid__"]) if "__jid__" in state else None
        if job is None:
            return state
        result = _rollout_result(job, state)
        verdict = result.verdict
        attempts = (each for minion in job.minions.values() if not minion.reused for each in minion.attempts or ())
        self.record(
            result, [*dict.fromkeys([job.jid, *(each.jid for each in sorted(attempts, key=lambda each: each.at))])]
        )
        return {
            **(marked(state, verdict) if self.config.enforcing and not verdict.passed else state),
            DETAIL: write_document(result),
        }

    def _audit_of_nested(self, state: SaltResult) -> Verdict | None:
        """A nested orchestration's return does not show what the audited rules would have made of its steps."""
        if self.judge.call.fun not in ORCHESTRATIONS or "__jid__" not in state:
            return None
        with ledger_reader(self.config) as reader:
            job = reader.job(str(state["__jid__"]))
        audits = [row.details().audit for row in job.current().values()] if job else []
        return next((Verdict(*audit) for audit in audits if audit), None)

    def record(self, result: StepResult, jids: list[str], reused: bool = False) -> None:
        if self.jid is None:
            return
        audit = result.audit.verdict if result.audit else result.verdict
        declared: dict[str, Any] = asdict(self.step) | {"fail_minions": sorted(self.step.fail_minions)}
        note = StepNote(
            *result.verdict,
            **declared,
            tag=self.tag,
            key=step_key(self.config, self.tag),
            reused=reused,
            jids=jids,
            minions=result.minions,
            statuses=result.statuses,
            overspent=result.overspent,
            started=round(self.started, 3),
            duration=round(time.time() - self.started, 3),
            audit=JudgedWithFlags(*audit) if audit != result.verdict else None,
        )
        key = f"{self.started} {self.tag}"
        Recorder.of(self.config).record(entries.note(self.jid, "step", key, write_document(note)))


def _rollout_result(job: Job, state: SaltResult) -> StepResult:
    kept = ("within_budget", "reused", "not_reached")
    minions = {
        minion: MinionResult(*each.verdict, each.raw_retcode, **{name: getattr(each, name) for name in kept})
        for minion, each in job.minions.items()
    }
    verdict = job.verdict
    if not state["result"] and (verdict.passed or verdict.status == "running"):
        verdict = Verdict("failed", reason=state["comment"], changed=verdict.changed)
    statuses = sorted({verdict.status, *(each.status for each in minions.values())})
    overspent = tuple(job.overspent or ())
    result = StepResult(verdict, dict(sorted(minions.items())), overspent, {}, False, statuses)
    if job.audit and job.audit.passed != job.passed:
        audited = Verdict(job.audit.status, job.audit.policy, job.audit.reason, verdict.changed)
        result = msgspec.structs.replace(result, audit=msgspec.structs.replace(result, verdict=audited))
    return result
