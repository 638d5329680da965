"""`policies`: lists the policies, budgets and presets of every pillar, with their owners, hits and days left."""

import contextlib
import datetime
from collections.abc import Iterator

from msgspec.structs import replace

from saltext.reconcile.commands.admin.status import refusal_lines, refused_pillars
from saltext.reconcile.judge.context import utc_date
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.model.fleet import EXPIRY_NOTICE_DAYS, Waiver, Waivers, timestamp_or_none
from saltext.reconcile.policy.language import PolicySet
from saltext.reconcile.policy.store import MASTER, LostPoliciesError
from saltext.reconcile.storage.recorder import ledger_reader


def policies(config: MasterConfig) -> Waivers:
    with ledger_reader(config) as reader:
        tallies = reader.local(lambda local: local.tallies("rule") | local.tallies("budget")) or {}
        notes = [f"How often each rule applied is not known. {gap}" for gap in reader.gaps.values()]
    listed = []
    for each in _in_pillars(config):
        hits, last = tallies.get(each.name if each.kind == "policy" else f"{each.kind}:{each.name}", (0, None))
        listed.append(replace(each, hits=hits, last_hit=timestamp_or_none(last)))
    listed.sort(key=lambda each: (each.expires or "9999", each.kind == "preset", each.name))
    return Waivers(policy_store(config).revision(MASTER), listed, [*notes, *refusal_lines(refused_pillars(config))])


def expiring(config: MasterConfig) -> list[Waiver]:
    return [each for each in policies(config).policies if each.days_left in range(EXPIRY_NOTICE_DAYS + 1)]


def _in_pillars(config: MasterConfig) -> list[Waiver]:
    """One that several minions have is listed once. A minion's copy of one of the master's is left out."""
    store = policy_store(config)
    owners: dict[str, list[str]] = {}
    for minion in matching_minions(config):
        owners.setdefault(store.revision(minion), []).append(minion)
    found: dict[tuple[object, ...], Waiver] = {}
    for source, revision, minions in [
        ("master", store.revision(MASTER), []),
        *(("minion", *e) for e in owners.items()),
    ]:
        with contextlib.suppress(LostPoliciesError):  # `status` reports it.
            for waiver in _read_set(store.policy_set(revision), source):
                key = waiver.kind, waiver.name, waiver.outcome, waiver.mode, waiver.owner, waiver.expires
                if (known := found.setdefault(key, waiver)).source == "minion":
                    known.minions.extend(minions)
    return [replace(each, minions=sorted(each.minions)) for each in found.values()]


def _read_set(policies: PolicySet, source: str) -> Iterator[Waiver]:
    today = datetime.date.fromisoformat(utc_date())
    # Only the master's pillar supplies budgets.
    for kind, specs in (
        ("policy", policies["policies"]),
        ("budget", policies["budgets"] if source == "master" else {}),
    ):
        for name, spec in specs.items():
            told = {
                key: spec[key] for key in ("outcome", "mode", "reason", "owner", "ticket", "expires") if key in spec
            }
            left = (datetime.date.fromisoformat(spec["expires"]) - today).days if "expires" in spec else None
            yield Waiver(name=name, kind=kind, source=source, days_left=left, **told)
    yield from (Waiver(name=name, kind="preset", source=source) for name, on in policies["presets"].items() if on)
