"""Answers what a resumed orchestration asks before it sends a step: whom the target matches now, and what is newer."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from saltext.reconcile.commands.sending.run import find_targets
from saltext.reconcile.ledger.records import JobInfo
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.model.targets import BY_ID, as_compound
from saltext.reconcile.model.work_kinds import WorkKind
from saltext.reconcile.sending import publishing, rules
from saltext.reconcile.sending.newer_work import newer_work
from saltext.reconcile.storage.lookup import Lookup


@dataclass
class StepSends:
    lookup: Lookup
    # The run that is resumed started at this time, and these jobs are its own.
    since: float
    own: Collection[str]
    forced: bool
    started: float = field(default_factory=time.time)

    def retarget(self, work: Work, passed: Collection[str]) -> tuple[list[str], dict[str, object]]:
        """Give the minions that the step's target matches now, less those that passed, and a target for just those.

        Those that answered the ping have just found that it matches. A silent one must find that when it gets the step.
        """
        try:
            targets = find_targets(self.lookup, work)
        except CommandError as error:
            if error.retcode != EXIT_NOT_FOUND:
                raise
            return [], {"tgt": [], "tgt_type": "list"}
        rest = sorted({*targets.minions, *targets.missing}.difference(passed))
        if work.tgt_type in BY_ID or set(rest).isdisjoint(targets.skipped):
            return rest, {"tgt": rest, "tgt_type": "list"}
        words = as_compound(*publishing.expanded_target(self.lookup.config, work))
        # Salt's client splits a compound target at each space, even one within a grain's value.
        words = [word.replace(" ", r"\x20" if word[0] in "PJE" else "?") for word in words]
        return rest, {"tgt": [f"L@{','.join(rest)}", "and", "(", *words, ")"], "tgt_type": "compound"}

    def why_late(self, work: Work, passed: Collection[str]) -> str | None:
        """Say why the step must not be sent, if newer work of its kind was aimed at one of its minions."""
        if self.forced:
            return None
        config = self.lookup.config
        info = JobInfo.unpack(MasterJudge.of(config).job_record("", work.fun, work.args).info)
        kind = WorkKind.of(work.fun, info.args, info.digests)
        newer = newer_work(self.lookup.reader, work.fun, kind, self.since, self.own, self.started)
        minions = set(matching_minions(config, work.tgt, work.tgt_type) if newer else ()).difference(passed)
        objections = (rules.not_late(newer.get(minion), None) for minion in sorted(minions))
        return next(
            (f"It was not sent. {each.reason} To send it anyway, add force=True." for each in objections if each), None
        )
