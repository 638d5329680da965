"""Repeats the probes of the other masters on a shared ledger, for minions that have failed over to this one.

Only the probe for all of a minion's jobs is repeated. So a minion that is still working is `running`, and
one that never got the job, because it was attached elsewhere, ends as `offline` and not as `lost`.
"""

import time
from collections import defaultdict

import salt.client

from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.probes import probes

_QUESTION_SECONDS = 60


class ProbeRelay:
    def __init__(self, config: MasterConfig) -> None:
        self._config = config
        self._reader = Reader(config.ledger_path, None, config.options.postgres)
        self._seen: set[ProbeAnswer] = set()

    def tick(self) -> None:
        if not probes.relays(self._config):
            return
        since = time.time() - _QUESTION_SECONDS
        asked = set(self._reader.shared(lambda shared: shared.probe_answers(probes.QUESTION, since)) or ())
        fresh, self._seen = [each for each in asked - self._seen if each.jids != self._config.name], asked
        answers = self._reader.probe_answers("", since) if fresh else {}
        unanswered = defaultdict(list)
        for question in fresh:
            if question.minion not in answers or answers[question.minion].probe < question.probe:
                unanswered[question.probe].append(question.minion)
        for jid, minions in unanswered.items():
            # Under the same jid, so that a minion that is attached to both masters answers once.
            with salt.client.LocalClient(mopts=dict(self._config.opts)) as client:
                client.pub(
                    sorted(minions), probes.ALL_JOBS, tgt_type="list", jid=jid, nocache=True, **{probes.REPEATED: True}
                )
