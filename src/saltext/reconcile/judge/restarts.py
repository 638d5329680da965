"""Judges a minion that gave a step no return, by the policies that have `restarted_within`."""

from dataclasses import replace

from saltext.reconcile.model.status import MISSING, Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.policy.rules import Rule


def restart_policies(step: Result, minion: str, silence: Verdict, book: Rulebook, today: str) -> list[Rule]:
    """List the policies that lack only the minion's restart, the winner first. `step` is the step's job."""
    if silence.status not in MISSING:
        return []
    result = replace(step, minion=minion, salt_verdict=silence, no_return=True)
    return [rule for rule in book.fitting_policies(result, silence.status, today) if "restarted_within" in rule.when]


def longest_wait(policies: list[Rule]) -> int:
    return max((rule.when["restarted_within"] for rule in policies), default=0)


def judge_restart(silence: Verdict, policies: list[Rule], after: float | None) -> Verdict:
    """`after` is the seconds from sending the job to the minion's next start, or None if no start was seen."""
    for rule in policies:
        if after is not None and after <= rule.when["restarted_within"]:
            reason = f"{rule.reason} It started again {after:.0f} seconds after the job was sent."
            return Verdict(rule.outcome, rule.name, reason, rule.outcome == "changed", rule.reboot)
    if not policies:
        return silence
    name = max(policies, key=lambda rule: rule.when["restarted_within"]).name
    late = f"It did not start again within the {longest_wait(policies)} seconds that {name} allows."
    return silence._replace(reason=f"{silence.reason or ''} {late}".strip())
