"""Runs a step of an orchestration on the master, and corrects its result before the next step starts."""

import contextlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from saltext.reconcile.judge.budgets import relevant
from saltext.reconcile.judge.marks import HIDDEN_BY_NO_LOG, marked, read_verdict
from saltext.reconcile.judge.orchestrations import DETAIL
from saltext.reconcile.judge.rollup import Rollup, judge_step
from saltext.reconcile.judge.runners import as_runner_return
from saltext.reconcile.judge.running_states import Finished, judge_finished, tag_of
from saltext.reconcile.judge.states import comment_of, find_states
from saltext.reconcile.judge.steps import Member, judge_member
from saltext.reconcile.ledger import entries
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge, job_result
from saltext.reconcile.master.recorder import Recorder, ledger_reader
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict, together
from saltext.reconcile.patches import runners
from saltext.reconcile.patches.clients import Watch, watching
from saltext.reconcile.patches.step_options import ON_MINIONS, ON_THE_MASTER, read_job, read_step
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.text import brief

BUILTIN = "step-result"
# By then the engine has said what became of a silent minion.
_UNPROBED_SECONDS = 60
_REJECTED = re.compile(r"failed on minions: (.*?)(?: Function \S+ ran on |\n|$)")


def run_step(engine: Any, low: Mapping[str, Any], given: Mapping[str, Any], call: Callable[[], Any]) -> Any:
    """`call` runs the state's function with the arguments `given`. Any fault of ours leaves its result as it is."""
    doing = f"judging the step {brief(low.get('__id__'))}"
    run = None
    with guarded(engine.opts, "steps", doing):
        if f"{low['state']}.{low['fun']}" in ON_MINIONS + ON_THE_MASTER:
            run = _StepRun(MasterConfig.of(engine.opts), engine, low, given)
    with watching(run.watch) if run and run.watch.fun else contextlib.nullcontext():
        result = call()
    with guarded(engine.opts, "steps", doing):
        if isinstance(result, dict) and "result" in result:
            return run.finish(result) if run else _finish_local_state(engine.opts, low, result)
    return result


def _finish_local_state(opts: Mapping[str, Any], low: Mapping[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    config = MasterConfig.of(opts)
    state = Finished(low, result, bool(opts.get("test")))
    return judge_finished(
        state,
        runners.current_job(config),
        MasterJudge.of(config).rulebooks(None)[0],
        MasterJudge.of(config).run_context(),
    )


class _StepRun:
    def __init__(self, config: MasterConfig, engine: Any, low: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self.config, self.low, self.given, self.functions = config, low, given, engine.functions
        self.dry_run = bool(engine.opts.get("test") or given.get("test"))
        self.started, self.probe_seconds = time.time(), float(config.opts["gather_job_timeout"])
        self.run_context = MasterJudge.of(config).run_context()
        self.step = step = read_step(low, given, config.opts)
        fun, args = read_job(step, given)
        self.job = step.around(job_result(fun, args))
        self.watch = Watch(fun if step.state in ON_MINIONS else None)
        self._judged: dict[tuple[str, bool], Member] = {}
        if MasterJudge.of(config).rulebooks(None)[0].has_builtin(BUILTIN):
            self.watch.batch.should_stop = self._really_failed
            self.watch.may_be_queued = self._may_be_queued if fun.startswith("state.") else None

    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        detail = self._detail(result, audit=False)
        if detail is None:  # Nothing ran: a dry run, a wrong argument, a target that matched nobody.
            return result
        verdict: Verdict = detail["verdict"]
        if MasterJudge.of(self.config).rulebooks(None)[1] is not None:
            detail["audit"] = self._detail(result, audit=True)
        self._note(result, detail)

        # A failure is marked too, since Salt's own comment names the host at most.
        if self.config.enforcing and (verdict.policy or not verdict.passed):
            forgiven = verdict.passed and result["result"] is False
            # Salt lists a minion that failed among the changes, which must not set off `onchanges`.
            idle = forgiven and self.step.state == "salt.state" and not verdict.changed and not self.dry_run
            # The mark keeps the changes that it replaces, where `no_log` would not mask them.
            result = marked(result, verdict, **({"changes": {}} if idle and not self.low.get("no_log") else {}))
            if forgiven and self.dry_run:
                result["result"] = None
        return {**result, DETAIL: detail}

    def _detail(self, result: dict[str, Any], audit: bool) -> dict[str, Any] | None:
        members = self._members(result, audit)
        if not members:
            return None
        if self.low.get("no_log"):
            members = {minion: _without_output(member) for minion, member in members.items()}
        book = self._book(None, audit)
        ruling = self._ruling(members, audit)
        verdict = ruling.verdict
        salt_passed = result["result"] is not False
        if verdict.passed != salt_passed:
            by_rule = verdict.policy or any(member.verdict.policy for member in members.values())
            by_author = verdict.status == "warning" and bool(self.watch.returns)
            if not by_rule and not (book.has_builtin(BUILTIN) and (salt_passed or by_author)):
                # Nothing accounts for the difference, so Salt's word stands.
                reason = f"Salt passed it. {verdict.reason}" if salt_passed else brief(comment_of(result))
                ruling = Rollup(verdict)
                verdict = Verdict("warning" if salt_passed else "failed", None, reason, verdict.changed)
            elif verdict.policy is None:
                verdict = verdict._replace(policy=f"builtin:{BUILTIN}")
        red = (m for m, member in members.items() if not member.verdict.passed and m not in self.step.fail_minions)
        minions = members if self.step.state in ON_MINIONS else {}
        return {
            "verdict": verdict,
            "minions": {minion: self._entry(minion, each) | ruling.excuses(minion) for minion, each in minions.items()},
            "overspent": ruling.allowance.overspent,
            "rescues": {minion: members[minion].rescues for minion in red},
            "dry_run": self.dry_run or any(member.dry_run for member in members.values()),
            "statuses": sorted({status for member in members.values() for status in member.statuses}),
        }

    def _entry(self, minion: str, member: Member) -> dict[str, Any]:
        event = self.watch.returns.get(minion, {})
        raw_retcode = event["reconcile"]["raw_retcode"] if "reconcile" in event else event.get("retcode")
        return {**member.verdict._asdict(), "raw_retcode": raw_retcode}

    def _note(self, result: dict[str, Any], detail: dict[str, Any]) -> None:
        jid = runners.current_jid()
        if jid is None:
            return
        step = {
            "tag": tag_of(self.low),
            **self.step.described(),
            **detail["verdict"]._asdict(),
            "jids": self.watch.jids or ([str(result["__jid__"])] if "__jid__" in result else []),
            "minions": detail["minions"],
            "statuses": detail["statuses"],
            "overspent": detail["overspent"],
            "started": round(self.started, 3),
            "duration": round(time.time() - self.started, 3),
        }
        if detail.get("audit") and detail["audit"]["verdict"] != detail["verdict"]:
            step["audit"] = detail["audit"]["verdict"]._asdict()
        Recorder.of(self.config).record(entries.note(jid, "step", f"{self.started} {step['tag']}", step))

    def _book(self, minion: str | None, audit: bool) -> Rulebook:
        book, trial = MasterJudge.of(self.config).rulebooks(minion)
        return trial if audit and trial else book

    def _ruling(self, members: Mapping[str, Member], audit: bool, hopeful: bool = False) -> Rollup:
        budgets = relevant(self._book(None, audit).budgets, self.job, self.run_context.today)
        verdicts = {minion: member.verdict for minion, member in members.items()}
        if self.step.state in ON_MINIONS:
            return judge_step(self.step, verdicts, budgets, hopeful)
        return Rollup(together(verdicts.values()))

    def _really_failed(self) -> bool:
        """Whether the batches so far have failed the step, however the rest turn out."""
        with guarded(self.config.opts, "steps", f"judging a batch of the step {self.step.id}"):
            watch = self.watch
            hoped = Member(Verdict("running"))
            members = dict.fromkeys([*watch.batch.alive, *watch.batch.skipped], hoped)
            members |= {minion: self._member(minion, False) for minion in watch.returns}
            members |= {
                m: Member(watch.silence(m, self.probe_seconds)) for m in watch.batch.given_up if m not in watch.returns
            }
            return not self._ruling(members, False, hopeful=True).verdict.passed
        return any(self.watch.batch.retcodes.values())

    def _may_be_queued(self, jid: str, minion: str) -> bool:
        """Salt's probe misses a state run that waits for another. The engine's tells it from one that is lost."""
        with (
            guarded(self.config.opts, "steps", f"following the step {self.step.id}"),
            ledger_reader(self.config) as reader,
        ):
            job = reader.job(jid)
            faulty = reader.gaps or any(fault["lasting"] for fault in HealthFile.of(self.config).faults().values())
            if job is not None and not faulty and HealthFile.of(self.config).engine_alive():
                row = job.current().get(minion)
                return row.status == "running" if row else time.time() - job.started < _UNPROBED_SECONDS
        return False

    def _members(self, result: dict[str, Any], audit: bool) -> dict[str, Member]:
        if self.step.state in ON_THE_MASTER:
            return self._runner_members(result, audit)
        watch = self.watch
        silent = {
            minion: watch.silence(minion, self.probe_seconds) for minion in watch.targeted() - watch.returns.keys()
        }
        members = {minion: Member(verdict, statuses=frozenset([verdict.status])) for minion, verdict in silent.items()}
        members |= {minion: self._member(minion, audit) for minion in watch.returns}
        # Salt may know of a failure that we do not: `fail_function` is the step's own test of each return.
        found = _REJECTED.search(comment_of(result))
        for minion in found[1].split(", ") if found else ():
            if minion in watch.returns and members[minion].verdict.passed:
                members[minion] = self._rejected(watch.returns[minion], members[minion])
        return dict(sorted(members.items()))

    def _rejected(self, event: Mapping[str, Any], member: Member) -> Member:
        """A minion that we pass and Salt's step does not."""
        test = self.given.get("fail_function")
        if (
            test
            and event["return"] is not False
            and not (event.get("retcode") and self.functions[test](event["return"]))
        ):
            return Member(Verdict("failed", reason=f"Its return did not pass the fail_function {test}."))
        return member if member.verdict.policy else Member(Verdict("failed", reason="Salt's step rejected its return."))

    def _member(self, minion: str, audit: bool) -> Member:
        if (minion, audit) not in self._judged:
            event = self.watch.returns[minion]
            ret = replace(Return.from_load(event), daemonless=bool(self.given.get("ssh")))
            rewritten = event.get("reconcile")
            if rewritten and isinstance(ret.fun, str) and not find_states(ret.value):
                # States carry their own marks. For a function, judging starts again from its first retcode.
                # A master below may have judged it by a policy that this one has never seen.
                relayed = read_verdict(rewritten) if self.config.opts.get("order_masters") else None
                ret = replace(ret, retcode=rewritten["raw_retcode"], success=None, relayed=relayed)
            self._judged[minion, audit] = judge_member(self.step, ret, self._book(minion, audit), self.run_context)
        return self._judged[minion, audit]

    def _runner_members(self, result: dict[str, Any], audit: bool) -> dict[str, Member]:
        changes = result.get("changes")
        if not isinstance(changes, dict) or "return" not in changes:
            return {}
        fun, args = read_job(self.step, self.given)
        ret = as_runner_return(Return(self.config.id, fun, args, changes["return"], 0, result["result"]))
        return {self.config.id: judge_member(self.step, ret, self._book(None, audit), self.run_context)}


def _without_output(member: Member) -> Member:
    """A policy's reason is its author's text. Any other may quote the return."""
    verdict = member.verdict
    quotes = verdict.reason and (verdict.policy is None or verdict.policy.startswith("builtin:"))
    return member._replace(verdict=verdict._replace(reason=HIDDEN_BY_NO_LOG)) if quotes else member
