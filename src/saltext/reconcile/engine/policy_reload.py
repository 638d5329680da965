"""Reloads policies from pillar, and reports any pillar that it rejects."""

import logging
import time

from saltext.reconcile.master import compound_targets
from saltext.reconcile.master.bus import Bus
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.pillar import compiling, plain_pillar
from saltext.reconcile.policy.store import MASTER, PolicyStore, in_force_after_refusal
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)

ERROR_TAG = "reconcile/policies/error"
# The longest that the master's start waits for its own pillar, and then for its minions'.
_START_TIMEOUT, _START_BUDGET = 15, 5
_TIDY_SECONDS = 3600


def load_before_start(config: MasterConfig, policies: PolicyStore) -> None:
    """Put today's policies in force before the first worker exists."""
    compiling.refresh(config, policies, [MASTER], timeout=_START_TIMEOUT)
    if not policies.refusal(MASTER):
        compiling.refresh(config, policies, _to_read(config, policies), timeout=_START_TIMEOUT, budget=_START_BUDGET)


def _to_read(config: MasterConfig, policies: PolicyStore, *, known: bool = True) -> list[str | None]:
    """List the minions that have policies of their own. Compiling a pillar may cost a request to Vault or the like.

    Of a minion that has not asked for its pillar since the engine was turned on, Salt's data cache tells.
    """
    minions = matching_minions(config) if policies.reads_minions else []
    deadline = time.monotonic() + (_START_BUDGET if known else float("inf"))
    unknown = (minion for minion in minions if not policies.pointer(minion) and time.monotonic() < deadline)
    first = [
        minion for minion, cached in compiling.cached_pillars(config, unknown) if policies.differs_from_master(cached)
    ]
    return [*first, *(minion for minion in minions if known and policies.has_own_policies(minion))]


class PolicyReloader:
    def __init__(self, config: MasterConfig, policies: PolicyStore) -> None:
        self._config, self._policies = config, policies
        # A pillar that was too slow for the master's start gets its full time at once.
        self._next_refresh = 0 if policies.refusal(MASTER) else time.monotonic() + config.options.refresh_seconds
        self._next_tidy = time.monotonic() + _TIDY_SECONDS
        self._stamp: int | None = None
        self._unread: list[str | None] | None = None

    def tick(self) -> None:
        config, policies = self._config, self._policies
        if time.monotonic() >= self._next_refresh:
            stamp, before = plain_pillar.stamp(config.opts), self._stamp
            if stamp is None or stamp != before or policies.refusal(MASTER) or not policies.has_policies(MASTER):
                compiling.refresh(config, policies, [MASTER])
            self._stamp = stamp
            self._note_targets(again=False)
            self._next_refresh = time.monotonic() + config.options.refresh_seconds
        if self._unread is None:  # These did not fit into the master's start.
            self._unread = _to_read(config, policies, known=False)
            self._note_targets(again=True)
        some, self._unread = self._unread[:200], self._unread[200:]
        compiling.refresh(config, policies, [minion for minion in some if not policies.pointer(minion)])
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            policies.tidy(matching_minions(config), time.time() - config.options.keep_days * 86_400)

    def _note_targets(self, *, again: bool) -> None:
        if compound_targets.cache_is_remote(self._config):
            compound_targets.note_from_cache(self._config, self._policies, matching_minions(self._config), again=again)


class PolicyErrorEvents:
    """Logs each refused pillar and fires an event for it, once, whichever process refused it."""

    def __init__(self, config: MasterConfig, policies: PolicyStore) -> None:
        self._config, self._policies = config, policies
        self._bus = Bus(config)
        self._reported: set[tuple[str | None, float]] = set()

    def tick(self) -> None:
        refusals = {(each["minion"], each["at"]): each for each in self._policies.refusals()}
        self._reported &= refusals.keys()
        for key in refusals.keys() - self._reported:
            minion, problems = refusals[key]["minion"], refusals[key]["problems"]
            whose = "the master's pillar" if minion is None else f"the pillar of {brief(minion)}"
            kept = in_force_after_refusal(self._policies.has_policies(minion))
            log.error("reconcile: %s is refused, and %s. %s", whose, kept, brief(" ".join(problems), 2000))
            self._bus.fire(
                ERROR_TAG,
                {"minion": minion, "errors": problems, "revision": self._policies.revision(minion)},
            )
            self._reported.add(key)
