"""Runs a rollout's check on the minions where its work has passed."""

from collections import defaultdict

from msgspec.structs import replace

from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.rollout import Kind, Pace
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.sending.sends import Sends
from saltext.reconcile.storage.lookup import Lookup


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
        results = read_results(self._lookup, recorded, minions, self._pace)
        self._sends.note_each(Kind.CHECK_FAILED, {minion: why for minion, why in results.items() if why})
        self._sends.note_each(Kind.CHECK_PASSED, {minion: why for minion, why in results.items() if not why})


def read_results(lookup: Lookup, check: RecordedJob, minions: list[str], pace: Pace) -> dict[str, str | None]:
    """For each minion that is through with the check, say why it failed, or give None."""
    rows, name = check.current(), f"The check {pace.check}"
    done = [rows[minion] for minion in minions if minion in rows and rows[minion].status != "running"]
    # Salt calls it a success when `service.status`, or a function like it, answers False.
    unruled = {
        row.minion for row in done if row.status in PASSING and (row.policy or "builtin:").startswith("builtin:")
    }
    returns = lookup.returns(check, unruled)
    results: dict[str, str | None] = dict.fromkeys(row.minion for row in done)
    for row in done:
        if row.status not in PASSING or row.status in pace.fail_on:
            results[row.minion] = f"{name} ended as {row.status}. {row.reason or ''}".strip()
        elif row.minion in unruled and row.minion not in returns:
            results[row.minion] = f"{name} gave an answer that neither the ledger nor Salt's job cache has."
        elif row.minion in unruled and returns[row.minion].value is False:
            results[row.minion] = f"{name} returned False."
    return results
