"""Keeps the shelf fresh, and makes each refusal heard."""

import logging
import time
from typing import Any

from saltext.reconcile.master import pillar
from saltext.reconcile.master.bus import Bus
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)

ERROR_TAG = "reconcile/policies/error"
# The longest that the master's start waits for its own pillar, and then for its minions'.
_START_PATIENCE, _START_BUDGET = 15, 5
_TIDY_SECONDS = 3600


def load_before_start(config: MasterConfig) -> None:
    """Put today's policies in force before the first worker exists."""
    pillar.refresh(config, policy_store(config), [MASTER], patience=_START_PATIENCE)
    if not policy_store(config).refusal(MASTER):
        minions = sorted(pillar.matching_minions(config), key=lambda minion: bool(policy_store(config).pointer(minion)))
        pillar.refresh(config, policy_store(config), [*minions], patience=_START_PATIENCE, budget=_START_BUDGET)


class PolicyReloader:
    def __init__(self, config: MasterConfig) -> None:
        self._config = config
        # A pillar that was too slow for the master's start gets its full time at once.
        self._next_refresh = (
            0 if policy_store(config).refusal(MASTER) else time.monotonic() + config.options.refresh_seconds
        )
        self._next_tidy = time.monotonic() + _TIDY_SECONDS
        self._unknown: list[str | None] | None = None

    def tick(self) -> None:
        config = self._config
        if time.monotonic() >= self._next_refresh:
            pillar.refresh(config, policy_store(config), [MASTER])
            self._next_refresh = time.monotonic() + config.options.refresh_seconds
        if self._unknown is None:
            self._unknown = [*pillar.matching_minions(config)]
        # Minions that have not asked for their pillar since the engine was turned on.
        some, self._unknown = self._unknown[:50], self._unknown[50:]
        pillar.refresh(
            config, policy_store(config), [minion for minion in some if not policy_store(config).pointer(minion)]
        )
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            policy_store(config).tidy(pillar.matching_minions(config), time.time() - config.options.keep_days * 86_400)


class PolicyErrorEvents:
    """Logs and fires each refusal once, whichever process noted it."""

    def __init__(self, config: MasterConfig) -> None:
        self._config = config
        self._bus = Bus(config)
        self._told: set[tuple[Any, float]] = set()

    def tick(self) -> None:
        refusals = {(each["minion"], each["at"]): each for each in policy_store(self._config).refusals()}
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
                ERROR_TAG,
                {"minion": minion, "errors": problems, "revision": policy_store(self._config).revision(minion)},
            )
            self._told.add(key)
