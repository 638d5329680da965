"""The evaluator: which of the rules in force decides a result."""

import copy
import functools
from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from saltext.reconcile.model.status import PASSING, STATUSES, Verdict
from saltext.reconcile.policy import fields as f
from saltext.reconcile.policy import language, shipped
from saltext.reconcile.policy.contracts.model import Contract
from saltext.reconcile.policy.contracts.own import own_contracts
from saltext.reconcile.policy.evidence import NEVER_RETURNED
from saltext.reconcile.policy.index import Index
from saltext.reconcile.policy.language import PolicySet, Switch
from saltext.reconcile.policy.occasion import UNKNOWN_OCCASION, Occasion
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rules import Origin, Rule

EMPTY: PolicySet = {key: {} for key in language.SECTIONS}

# Shipped rules have a few keys that policies lack. docs/contributing.md describes them.
_TRUSTED_PATTERN = f.Field(str, {})  # Tests compile these, so that start-up need not.
_SHIPPED_RULE = f.table(
    {
        **language.POLICY,
        "match": f.table(
            {
                "tool": f.GLOBS,
                **language.MATCH,
                "not_fun": f.GLOBS,
                "not_args": f.GLOBS,
                "subcommand": f.table({"names": f.GLOBS, "after": f.GLOBS}),
                "words": f.many(f.GLOBS),
                "not_words": f.GLOBS,
                "argv": _TRUSTED_PATTERN,
            }
        ),
        "when": f.table(
            {
                "known_fault": f.GLOBS,
                **language.WHEN,
                **dict.fromkeys(("query", "output", "stderr", "not_output"), _TRUSTED_PATTERN),
            }
        ),
        "outcome": f.choice(*STATUSES),
        "returns": f.ANYTHING,
        "changed": f.FLAG,
    }
)


class Decision(NamedTuple):
    verdict: Verdict
    # The rule behind the verdict, if any.
    rule: Rule | None = None
    # Policies that outrank it and lack only their rescue, best first.
    rescues: tuple[Rule, ...] = ()


class Layer:
    """Rules from one source, indexed."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self.index = Index(self.rules)
        self.audits = any(rule.mode == "audit" for rule in self.rules)
        self.targets = {target for rule in self.rules for target in rule.match.get("target", ())}
        self.has_windows = any(rule.during for rule in self.rules)

    @functools.cached_property
    def quiet_index(self) -> Index:
        """The rules that could fit a state that passed and ran no command."""
        return Index(
            rule
            for rule in self.rules
            if not {"command", "tool"} & rule.match.keys()
            and not {"retcode", "known_fault", "rescued_by", "restarted_within"} & rule.when.keys()
            and not PASSING.isdisjoint(rule.when.get("status", PASSING))
        )


class Policies:
    """One validated policy set, compiled."""

    def __init__(self, spec: PolicySet, origin: Origin = "master") -> None:
        self.spec = spec
        self.layer = Layer(Rule.of(name, origin, policy) for name, policy in spec["policies"].items())
        self.contracts = own_contracts(spec.get("contracts", {}), f"the {origin}'s pillar")


@functools.lru_cache(maxsize=32)
def _shipped_layer(origin: Origin, names: tuple[str, ...]) -> Layer:
    files = {name: shipped.preset(name) if origin == "preset" else shipped.builtins()[name] for name in names}
    return Layer(
        Rule.of(f"{origin}:{name}", origin, _SHIPPED_RULE.read(rule))
        for name, file in files.items()
        for rule in file["rules"]
    )


class Rulebook:
    """The rules in force for one minion: the master's policies, its own, presets and built-in rules."""

    def __init__(
        self, master: Policies | None, own: PolicySet | None = None, *, revision: str = "", with_audit: bool = False
    ) -> None:
        """With no `master` set there are no rules at all, and Salt's word stands."""
        self.revision = revision
        self.active = master is not None
        self._master, self._own, self.with_audit = master, own, with_audit
        self._replaced: frozenset[str] = frozenset()
        self.budgets: Mapping[str, Any] = {}
        self.policy_layers: list[Layer] = []
        self.shipped_layers: list[Layer] = []
        # The site's own contracts, by function.
        self.contracts: Mapping[str, Contract] = {}
        self._builtins: Mapping[str, Switch] = {}
        self._has_exceptions = False
        # `on` sets this. Until then, `during` and most targets are unknown.
        self.occasion = UNKNOWN_OCCASION
        if master is not None:
            self._add_policies(master, own or EMPTY)
            self._add_shipped_rules(master.spec, own or EMPTY)

    def _add_policies(self, master: Policies, own: PolicySet) -> None:
        theirs = master.spec["policies"]
        # A fleet may have thousands of books, so none keeps a copy of what the master has too.
        differing = {name: policy for name, policy in own["policies"].items() if policy != theirs.get(name)}
        lines = {} if own.get("contracts") == master.spec.get("contracts") else own.get("contracts", {})
        self._own = {**own, "policies": differing, "budgets": {}, "contracts": lines}
        allowed = {name: each for name, each in differing.items() if not self._forces_failure(theirs.get(name))}
        mine = Policies({**EMPTY, "policies": allowed, "contracts": lines}, "minion")
        self._replaced = frozenset(rule.name for rule in mine.layer.rules if self._counts(rule.mode))
        self.budgets = {name: spec for name, spec in master.spec["budgets"].items() if self._counts(spec.get("mode"))}
        self.policy_layers = [layer for layer in (master.layer, mine.layer) if layer.rules]
        self.contracts = ChainMap(mine.contracts, master.contracts) if lines else master.contracts

    def _add_shipped_rules(self, master: PolicySet, own: PolicySet) -> None:
        presets = {**master["presets"], **own["presets"]}
        builtins = {**dict.fromkeys(shipped.builtin_names(), True), **master["builtins"], **own["builtins"]}
        self._builtins = builtins
        # The layer has every built-in rule that is not off. Audits and switches for a function are tested later.
        self._has_exceptions = any(switch == "audit" or "." in name for name, switch in builtins.items())
        by_rule = {name: builtins[name] for name in shipped.builtin_names()}
        shipped_switches: dict[Origin, Mapping[str, Switch]] = {"preset": presets, "builtin": by_rule}
        self.shipped_layers = [
            _shipped_layer(origin, names)
            for origin, switches in shipped_switches.items()
            if (names := tuple(sorted(name for name, on in switches.items() if on)))
        ]

    def _counts(self, mode: str | None) -> bool:
        return self.with_audit or mode != "audit"

    def _forces_failure(self, policy: Mapping[str, str] | None) -> bool:
        return policy is not None and policy["outcome"] == "failed" and self._counts(policy.get("mode"))

    @functools.cached_property
    def trial(self) -> "Rulebook | None":
        """This book with its audited policies, budgets and built-in rules in force, or None if it has none."""
        if self._master is None or self.with_audit:
            return None
        budgets = self._master.spec["budgets"]
        audits = any(layer.audits for layer in self.policy_layers) or "audit" in self._builtins.values()
        if len(budgets) == len(self.budgets) and not audits:
            return None
        return Rulebook(self._master, self._own, revision=self.revision, with_audit=True)

    def in_audit_mode(self) -> "Rulebook":
        """All of its rules, as an engine in audit mode tries them. They take what the minion side has audited too."""
        book = copy.copy(self.trial or self)
        book.with_audit = True
        return book

    @functools.cached_property
    def targets(self) -> set[str]:
        """Every `target` of its policies and budgets, audited ones too."""
        budgets = self._master.spec["budgets"].values() if self._master else ()
        of_budgets = {target for budget in budgets for target in budget["match"].get("target", ())}
        return of_budgets.union(*(layer.targets for layer in self.policy_layers))

    @functools.cached_property
    def needs_occasion(self) -> bool:
        budgets = self._master.spec["budgets"].values() if self._master else ()
        windows = any("during" in each for each in budgets) or any(layer.has_windows for layer in self.policy_layers)
        return windows or bool(self.targets)

    def on(self, occasion: Occasion) -> "Rulebook":
        """The same rules, for the results of one job."""
        if not self.needs_occasion:
            return self
        trial, book = self.trial, copy.copy(self)
        book.__dict__.update(occasion=occasion, trial=trial and trial.on(occasion))
        return book

    def builtin_switch(self, name: str, *functions: str | None) -> tuple[str, Switch]:
        """The key of `builtins` that governs a rule for the results of these functions, and its value.

        A rule that is off is off for all functions. Otherwise a function outranks its module, and that the rule.
        """
        if self._has_exceptions and self._builtins[name] and (key := self._key_for(functions)):
            return key, self._builtins[key]
        return name, self._builtins.get(name, False)

    def _key_for(self, functions: Iterable[str | None]) -> str | None:
        keys = (key for fun in functions if fun for key in (fun.lower(), fun.lower().rpartition(".")[0] + ".*"))
        return next((key for key in keys if "." in key and key in self._builtins), None)

    def has_builtin(self, name: str, *functions: str | None) -> bool:
        return self._is_on(self.builtin_switch(name, *functions)[1])

    def leaves_alone(self, fun: str) -> bool:
        """Whether `builtins` keeps every built-in rule from judging this function, also where another one calls it."""
        key = self._key_for((fun,)) if self._has_exceptions else None
        return key is not None and not self._is_on(self._builtins[key])

    def _is_on(self, switch: Switch) -> bool:
        return switch is True or (switch == "audit" and self.with_audit)

    def in_force(self, rule: Rule) -> bool:
        return self._counts(rule.mode) and not (rule.origin == "master" and rule.name in self._replaced)

    def shipped_decision(self, result: Result, today: str) -> Decision:
        """What `result` gets without policies: from a preset, else a built-in rule, else Salt."""
        status = result.salt_verdict.status
        for layer in self.shipped_layers:
            rules = layer.index.candidates(result)
            if rules and self._has_exceptions and rules[0].origin == "builtin":
                functions = result.state, result.fun
                rules = [rule for rule in rules if self.has_builtin(rule.name.removeprefix("builtin:"), *functions)]
            if rules and (fitting := _fitting(rules, result, status, today, self.occasion)):
                rule = min(fitting, key=lambda rule: rule.precedence)
                return Decision(rule.verdict(result), rule)
        return Decision(result.salt_verdict)

    def fitting_policies(self, result: Result, status: str, today: str) -> list[Rule]:
        """The policies that fit `result`, winner first, counting any rescue as done."""
        rules = [rule for layer in self.policy_layers for rule in layer.index.candidates(result) if self.in_force(rule)]
        fitting = _fitting(rules, result, status, today, self.occasion) if rules else rules
        if len(fitting) > 1:
            fitting.sort(key=lambda rule: rule.precedence)
            masters = [rule for rule in fitting if rule.origin == "master"]
            if masters and masters[0].outcome == "failed":
                return masters
            if any(rule.outcome == "failed" for rule in masters):
                return [rule for rule in fitting if rule.origin == "master" or rule.outcome == "failed"]
        return fitting

    def decide(self, result: Result, today: str) -> Decision:
        """The verdict on `result`. `today` is an ISO date."""
        fallback = self.shipped_decision(result, today)
        policies = self.fitting_policies(result, fallback.verdict.status, today) if self.policy_layers else None
        return choose(policies, result, fallback) if policies else fallback


def _fitting(rules: list[Rule], result: Result, status: str, today: str, occasion: Occasion) -> list[Rule]:
    """The rules that are seen to fit, and the failing ones that cannot be ruled out where that matters."""
    fitting: list[Rule] = []
    unknown: list[tuple[Rule, str]] = []
    for rule in rules:
        fit = rule.fits(result, status, today, occasion)
        if fit.seen:
            fitting.append(rule)
        elif fit.unknown and rule.outcome not in PASSING:
            unknown.append((rule, fit.why))
    if not unknown:
        return fitting
    could_pass = any(rule.outcome in PASSING for rule in fitting) if fitting else status in PASSING
    if not could_pass:
        return fitting
    # Nothing is forgiven while a rule that would forbid it cannot be checked. What Salt passed fails only
    # if evidence was taken out of it, and only by a rule that the user turned on.
    if result.salt_verdict.passed:
        unknown = [(rule, why) for rule, why in unknown if rule.origin != "builtin" and why != NEVER_RETURNED]
    return fitting + [rule.unchecked(why) for rule, why in unknown]


def choose(policies: list[Rule], result: Result, fallback: Decision) -> Decision:
    """The first of `policies` that needs no rescue, or else `fallback`."""
    for position, rule in enumerate(policies):
        if "rescued_by" not in rule.when:
            return Decision(rule.verdict(result), rule, tuple(policies[:position]))
    return fallback._replace(rescues=tuple(policies)) if policies else fallback


NO_RULES = Rulebook(None)
