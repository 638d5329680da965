"""Keeps the shelf fresh, and makes each refusal heard."""

import logging
import time
from typing import Any

from saltext.reconcile.daemon.bus import Bus
from saltext.reconcile.master import pillar
from saltext.reconcile.master.shelf import MASTER
from saltext.reconcile.master.site import Site
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)

ERROR_TAG = "reconcile/policies/error"
# The longest that the master's start waits for its own pillar, and then for its minions'.
_START_PATIENCE, _START_BUDGET = 15, 5
_TIDY_SECONDS = 3600


def load_before_start(site: Site) -> None:
    """Put today's policies in force before the first worker exists."""
    pillar.refresh(site, [MASTER], patience=_START_PATIENCE)
    if not site.shelf.refusal(MASTER):
        minions = sorted(pillar.matching_minions(site), key=lambda minion: bool(site.shelf.pointer(minion)))
        pillar.refresh(site, [*minions], patience=_START_PATIENCE, budget=_START_BUDGET)


class Refresher:
    def __init__(self, site: Site) -> None:
        self._site = site
        # A pillar that was too slow for the master's start gets its full time at once.
        self._next_refresh = 0 if site.shelf.refusal(MASTER) else time.monotonic() + site.options.refresh_seconds
        self._next_tidy = time.monotonic() + _TIDY_SECONDS
        self._unknown: list[str | None] | None = None

    def tick(self) -> None:
        site = self._site
        if time.monotonic() >= self._next_refresh:
            pillar.refresh(site, [MASTER])
            self._next_refresh = time.monotonic() + site.options.refresh_seconds
        if self._unknown is None:
            self._unknown = [*pillar.matching_minions(site)]
        # Minions that have not asked for their pillar since the engine was turned on.
        some, self._unknown = self._unknown[:50], self._unknown[50:]
        pillar.refresh(site, [minion for minion in some if not site.shelf.pointer(minion)])
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            site.shelf.tidy(pillar.matching_minions(site), time.time() - site.options.keep_days * 86_400)


class Crier:
    """Logs and fires each refusal once, whichever process noted it."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._bus = Bus(site)
        self._told: set[tuple[Any, float]] = set()

    def tick(self) -> None:
        refusals = {(each["minion"], each["at"]): each for each in self._site.shelf.refusals()}
        self._told &= refusals.keys()
        for key in refusals.keys() - self._told:
            minion, problems = refusals[key]["minion"], refusals[key]["problems"]
            whose = "the master's pillar" if minion is None else f"the pillar of {brief(minion)}"
            log.error(
                "reconcile: %s is refused, and its last good policies stay in force: %s",
                whose,
                brief(" ".join(problems), 2000),
            )
            self._bus.fire(
                ERROR_TAG, {"minion": minion, "errors": problems, "revision": self._site.shelf.revision(minion)}
            )
            self._told.add(key)
