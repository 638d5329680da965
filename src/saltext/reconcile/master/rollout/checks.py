"""Runs a rollout's check on the minions where its work has passed."""

from collections import defaultdict

from msgspec.structs import replace

from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.master.rollout.sends import Sends
from saltext.reconcile.model.rollout import Kind
from saltext.reconcile.model.status import PASSING


class Checks:
    def __init__(self, lookup: Lookup, sends: Sends) -> None:
        self._lookup, self._sends, self._pace = lookup, sends, sends.order.plan.pace
        self._name = f"The check {self._pace.check}"
        # This process has not seen the master take the checks with these jids.
        self._unconfirmed = set(sends.progress.check_jids.values())

    def collect(self, waiting: list[str]) -> bool:
        """Record the results of the checks that were sent to these minions. Returns whether there are any such."""
        by_jid = defaultdict(list)
        for minion in self._sends.progress.check_jids.keys() & waiting:
            by_jid[self._sends.progress.check_jids[minion]].append(minion)
        for jid, minions in by_jid.items():
            self._read(jid, sorted(minions))
        return bool(by_jid)

    def send(self, minions: list[str]) -> None:
        if self._sends.may_send(minions):
            self._sends.note(Kind.CHECK_SENT, minions, jid := self._sends.new_jid())
            self._publish(jid, minions)

    def _publish(self, jid: str, minions: list[str]) -> None:
        sends, work = self._sends, self._sends.order.work
        self._unconfirmed.add(jid)
        check = replace(work, fun=self._pace.check, args=work.check_args, extra={})
        refused = set(minions) - sends.publish(check, jid, sends.same_hosts(minions))
        reason = f"{self._name} was not sent, since its key has been deleted or replaced."
        sends.note_each(Kind.CHECK_FAILED, dict.fromkeys(sorted(refused), reason))
        self._unconfirmed.discard(jid)

    def _read(self, jid: str, minions: list[str]) -> None:
        recorded = self._lookup.job(jid)
        if recorded is None or not recorded.info:
            if jid in self._unconfirmed and self._sends.may_send(minions):
                self._publish(jid, minions)
            return
        rows, failures = recorded.current(), {}
        done = [rows[minion] for minion in minions if minion in rows and rows[minion].status != "running"]
        # Salt calls it a success when `service.status`, or a function like it, answers False.
        unruled = {
            row.minion for row in done if row.status in PASSING and (row.policy or "builtin:").startswith("builtin:")
        }
        returns = self._lookup.returns(recorded, unruled)
        for row in done:
            if row.status not in PASSING or row.status in self._pace.fail_on:
                failures[row.minion] = f"{self._name} ended as {row.status}. {row.reason or ''}".strip()
            elif row.minion in unruled and row.minion not in returns:
                failures[row.minion] = f"{self._name} gave an answer that neither the ledger nor Salt's job cache has."
            elif row.minion in unruled and returns[row.minion].value is False:
                failures[row.minion] = f"{self._name} returned False."
        self._sends.note_each(Kind.CHECK_FAILED, failures)
        self._sends.note_each(Kind.CHECK_PASSED, {row.minion: None for row in done if row.minion not in failures})
