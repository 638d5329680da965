"""Answers what a resumed orchestration asks before it sends a step: whom the target matches now, and what is newer."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

from saltext.reconcile.commands.sending.targets import NoMatchError, Targets, find_targets
from saltext.reconcile.ledger.records import JobInfo, RecordedJob
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.targets import as_compound, is_by_id
from saltext.reconcile.model.work_kinds import WorkKind
from saltext.reconcile.orchestration.earlier_runs import read_progress
from saltext.reconcile.sending import publishing, rules
from saltext.reconcile.sending.newer_work import newer_work
from saltext.reconcile.sending.review import interview
from saltext.reconcile.sending.rules import Heard
from saltext.reconcile.storage.lookup import Lookup


@dataclass
class StepSends:
    lookup: Lookup
    # This is the run that is resumed, when the first run started, the jids of their jobs, and the jid of the new run.
    resumed: RecordedJob
    asked_at: float
    own: Collection[str]
    jid: str
    forced: bool

    def retarget(
        self, work: Work, passed: Collection[str], failed: Collection[str]
    ) -> tuple[list[str], dict[str, object]]:
        """Give the minions that the step is still owed to, and a target for just those.

        One that failed is left out only if it says itself that the target has ceased to match it.
        """
        targets = Targets([])
        with contextlib.suppress(NoMatchError):
            targets = find_targets(self.lookup, work)
        rest, silent = {*targets.minions, *targets.missing, *failed}.difference(passed), set(targets.skipped)
        if not is_by_id(*publishing.expanded_target(self.lookup.config, work)):
            heard, _ = interview(self.lookup, self.resumed, work, set(failed).difference(targets.minions), {})
            rest -= {minion for minion, answer in heard.items() if answer is Heard.NO_MATCH}
            silent |= {minion for minion, answer in heard.items() if answer is not Heard.MATCHES}
            if rest & silent:  # They must find out whether it matches them when they get the step.
                return sorted(rest), {"tgt": self._narrowed(work, rest), "tgt_type": "compound"}
        return sorted(rest), {"tgt": sorted(rest), "tgt_type": "list"}

    def _narrowed(self, work: Work, minions: Collection[str]) -> list[str]:
        """Salt's client splits a compound target at each space, even one within a grain's value."""
        words = as_compound(*publishing.expanded_target(self.lookup.config, work))
        words = [word.replace(" ", r"\x20" if word[0] in "PJE" else "?") for word in words]
        return [f"L@{','.join(sorted(minions))}", "and", "(", *words, ")"]

    def why_late(self, work: Work, passed: Collection[str]) -> str | None:
        """Say why the step must not be sent, if newer work of its kind was aimed at one of its minions."""
        if self.forced:
            return None
        config = self.lookup.config
        info = JobInfo.unpack(MasterJudge.of(config).job_record("", work.fun, work.args).info)
        kind = WorkKind.of(work.fun, info.args, info.digests)
        reader = self.lookup.reader
        so_far = read_progress(self.lookup, run).own_jids if (run := reader.job(self.jid)) else ()
        newer = newer_work(reader, work.fun, kind, self.asked_at, {*self.own, *so_far})
        late = {m: objection for m in newer.keys() - {*passed} if (objection := rules.not_late(newer[m], None))}
        if overtaken := self._matching(work, late):
            return f"It was not sent. {late[min(overtaken)].reason} To send it anyway, add force=True."
        return None

    def _matching(self, work: Work, minions: Collection[str]) -> set[str]:
        """Name the minions among these that the target matches. The master's cache speaks only for silent ones."""
        config = self.lookup.config
        listed = set(matching_minions(config, work.tgt, work.tgt_type) if minions else ()).intersection(minions)
        if is_by_id(*publishing.expanded_target(config, work)):
            return listed
        heard, _ = interview(self.lookup, self.resumed, work, minions, {})
        return {m for m in minions if heard[m] is Heard.MATCHES or (m in listed and heard[m] is not Heard.NO_MATCH)}
