"""Reads the results of a rollout's check."""

from collections import defaultdict

from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.model.rollout import Pace, Progress
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.storage.lookup import Lookup


def collect(lookup: Lookup, progress: Progress, waiting: list[str]) -> tuple[dict[str, str], list[str]]:
    """Give the results of those `waiting` minions that are through, and the jids that the master has not published."""
    by_jid = defaultdict(list)
    for minion in waiting:
        if minion in progress.check_jids:
            by_jid[progress.check_jids[minion]].append(minion)
    results, unknown = dict[str, str](), []
    for jid, minions in by_jid.items():
        if (check := lookup.job(jid)) and check.info:
            results |= _read_results(lookup, check, minions, progress.plan.pace)
        else:
            unknown.append(jid)
    return results, unknown


def _read_results(lookup: Lookup, check: RecordedJob, minions: list[str], pace: Pace) -> dict[str, str]:
    """For each minion that is through with the check, say why it failed. That is empty if it passed."""
    rows, name = check.current(), f"The check {pace.check}"
    done = [rows[minion] for minion in minions if minion in rows and rows[minion].status != "running"]
    # Salt calls it a success when `service.status`, or a function like it, answers False.
    unruled = {
        row.minion for row in done if row.status in PASSING and (row.policy or "builtin:").startswith("builtin:")
    }
    returns = lookup.returns(check, unruled)
    results = {row.minion: "" for row in done}
    for row in done:
        if row.status not in PASSING or row.status in pace.fail_on:
            results[row.minion] = f"{name} ended as {row.status}. {row.reason or ''}".strip()
        elif row.minion in unruled and row.minion not in returns:
            results[row.minion] = f"{name} gave an answer that neither the ledger nor Salt's job cache has."
        elif row.minion in unruled and returns[row.minion].value is False:
            results[row.minion] = f"{name} returned False."
    return results
