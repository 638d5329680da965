"""Finds the presets that are not turned on, and that know a command which a trial has seen."""

from collections import Counter, defaultdict

from saltext.reconcile.commands.policies.near_misses import all_shipped
from saltext.reconcile.judge.context import utc_date
from saltext.reconcile.master.judging import Outcome
from saltext.reconcile.model.readiness import FittingPreset
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.policy.rules import match_misses
from saltext.reconcile.redaction import quote


class PresetHints:
    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._examples: dict[str, tuple[bool, str, str]] = {}

    def see(self, outcome: Outcome, book: Rulebook) -> None:
        """Take a return as Salt judged it. `book` has the rules of the master's pillar."""
        for part in outcome.judgement.all_parts():
            if part.result.command or part.result.known_fault:
                self._see(part.result, outcome.record.row.jid, book)

    def _see(self, result: Result, jid: str, book: Rulebook) -> None:
        presets, today = all_shipped().shipped_layers[0], utc_date()
        rules = presets.index.candidates(result)
        names = {
            rule.name for rule in rules if "tool" in rule.match and not any(match_misses(rule.match, result, True))
        }
        would_be = all_shipped().shipped_decision(result, today).verdict if rules else result.salt_verdict
        if str(would_be.policy).startswith("preset:"):
            names.add(str(would_be.policy))
        for name in names.difference(rule.name for layer in book.shipped_layers for rule in layer.rules):
            now = book.decide(result, today)
            by_policy = now.rule is not None and now.rule.origin == "master"
            turns = would_be.policy == name and would_be.passed != now.verdict.passed and not by_policy
            self._counts[name].update(["results", *["turn_green" if would_be.passed else "turn_red"] * turns])
            if name not in self._examples or turns > self._examples[name][0]:
                self._examples[name] = turns, quote(result.command.text if result.command else result.fun, 100), jid

    def answer(self) -> list[FittingPreset]:
        found = [
            FittingPreset(
                name.removeprefix("preset:"), n["results"], n["turn_green"], n["turn_red"], *self._examples[name][1:]
            )
            for name, n in self._counts.items()
        ]
        return sorted(found, key=lambda each: (-each.turn_green - each.turn_red, -each.results, each.preset))
