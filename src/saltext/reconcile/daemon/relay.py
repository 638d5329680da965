"""Repeats the probes of the other masters on a shared ledger, for minions that have failed over to this one.

Only the probe for all of a minion's jobs is repeated. So a minion that is still working is `running`, and
one that never got the job, because it was attached elsewhere, ends as `offline` and not as `lost`.
"""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import salt.client

from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import Sighting
from saltext.reconcile.master import fellows, probes
from saltext.reconcile.master.site import Site
from saltext.reconcile.text import brief

# The keyword of a publication that repeats a probe, which must not be repeated in turn.
REPEATED = "reconcile_repeated"
# A question is kept as a sighting with this subject, and the name of the master that asks in place of the jids.
_QUESTION = "?"
_QUESTION_SECONDS = 60


def _relays(site: Site) -> bool:
    # A cluster sends each publication through all of its peers anyway.
    return bool(site.options.postgres) and not site.opts.get("cluster_id") and fellows.has_company(site)


def questions(site: Site, probe: Mapping[str, Any]) -> list[Sighting]:
    """The records that ask the other masters to repeat a probe that this one is publishing."""
    if probe["fun"] != probes.ALL_JOBS or not _relays(site):
        return []
    now = time.time()
    return [Sighting(brief(minion), _QUESTION, brief(probe["jid"]), now, site.name) for minion in probe["minions"]]


class Relay:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._reader = Reader(site.ledger_path, None, site.options.postgres)
        self._seen: set[Sighting] = set()

    def tick(self) -> None:
        if not _relays(self._site):
            return
        since = time.time() - _QUESTION_SECONDS
        asked = set(self._reader.shared(lambda shared: shared.sightings(_QUESTION, since)) or ())
        fresh, self._seen = [each for each in asked - self._seen if each.jids != self._site.name], asked
        answers = self._reader.sightings("", since) if fresh else {}
        unanswered = defaultdict(list)
        for question in fresh:
            if question.minion not in answers or answers[question.minion].probe < question.probe:
                unanswered[question.probe].append(question.minion)
        for jid, minions in unanswered.items():
            # Under the same jid, so that a minion that is attached to both masters answers once.
            with salt.client.LocalClient(mopts=dict(self._site.opts)) as client:
                client.pub(sorted(minions), probes.ALL_JOBS, tgt_type="list", jid=jid, nocache=True, **{REPEATED: True})
