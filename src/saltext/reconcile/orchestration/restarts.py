"""Waits for the minions that gave a step no return to start again, where a policy has `restarted_within`."""

import time
from collections.abc import Mapping, Sequence

from saltext.reconcile.judge.orchestration.step_results import Answers, StepJudge
from saltext.reconcile.judge.restarts import judge_restart, longest_wait, restart_policies
from saltext.reconcile.ledger.records import RETURNED
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.rules import Rule
from saltext.reconcile.probes.probes import STARTED
from saltext.reconcile.storage.recorder import ledger_reader

_POLL_SECONDS = 0.5


def policies_for(judge: StepJudge, silent: Mapping[str, Verdict]) -> dict[str, list[Rule]]:
    """Give the policies that would wait for each of these minions, leaving out the minions that have none."""
    today = judge.run_context.today
    found = {m: restart_policies(judge.job, m, silence, judge.rulebook(m), today) for m, silence in silent.items()}
    return {minion: policies for minion, policies in found.items() if policies}


class Restarts:
    """Follows one try of one step. The master records the start event of each minion, and this reads those records."""

    def __init__(self, config: MasterConfig) -> None:
        self._config = config
        # These are the seconds from sending the job to each minion's next start.
        self.after: dict[str, float] = {}

    def judged(self, judge: StepJudge, answers: Answers, jids: Sequence[str], *, wait: bool = True) -> Answers:
        """Give `answers` with the policies' verdicts on the silent minions. An audit must not `wait`."""
        policies = policies_for(judge, answers.silent)
        if not policies:
            return answers
        sent = self._follow(jids, {minion: longest_wait(found) * wait for minion, found in policies.items()})
        verdicts = {m: judge_restart(answers.silent[m], policies[m], self.after.get(m)) for m in sent}
        return answers._replace(silent={**answers.silent, **verdicts})

    def _follow(self, jids: Sequence[str], limits: Mapping[str, float]) -> dict[str, float]:
        """Wait until each minion has started again or its limit is over. Gives what `_sent` then gives."""
        sent = self._sent(jids, limits)
        waiting = {minion: at for minion, at in sent.items() if minion not in self.after}
        with ledger_reader(self._config) as reader:
            while waiting:
                now, starts = time.time(), reader.probe_answers(STARTED, min(waiting.values()))
                self.after |= {m: starts[m].at - at for m, at in waiting.items() if m in starts and starts[m].at > at}
                waiting = {m: at for m, at in waiting.items() if m not in self.after and now < at + limits[m]}
                time.sleep(_POLL_SECONDS if waiting else 0)
        still_silent = self._sent(jids, limits)
        self.after = {m: after for m, after in self.after.items() if m in still_silent or m not in sent}
        return still_silent

    def _sent(self, jids: Sequence[str], minions: Mapping[str, float]) -> dict[str, float]:
        """Give the time when each of the minions was sent the job, unless it has since returned a failure."""
        sent: dict[str, float] = {}
        with ledger_reader(self._config) as reader:
            for job in filter(None, map(reader.job, jids)):
                failed = {m for m, row in job.current().items() if row.phase >= RETURNED and not row.verdict.passed}
                sent |= {m: at for m, at in job.targets().items() if at and m in minions and m not in failed}
        return sent
