"""`check`: validates policies, runs their examples, and warns of likely mistakes."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from saltext.reconcile.commands.arguments import read_flag
from saltext.reconcile.commands.policies import lint
from saltext.reconcile.commands.policies.near_misses import misses_of
from saltext.reconcile.commands.policies.pillar_files import read_files, read_master_pillar
from saltext.reconcile.commands.policies.reevaluate import RecordingRulebook
from saltext.reconcile.commands.policies.unmatched import unmatched_names
from saltext.reconcile.contracts.extensions import from_extensions
from saltext.reconcile.judge.context import utc_date
from saltext.reconcile.judge.examples import try_example
from saltext.reconcile.master.compound_targets import MinionData, Nodegroups, includes
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.model.answers import Check, Problem
from saltext.reconcile.model.evidence import ABSENT, SEEN, Evidence
from saltext.reconcile.policy import language
from saltext.reconcile.policy.fields import Values
from saltext.reconcile.policy.occasion import Occasion
from saltext.reconcile.policy.rulebook import EMPTY, Policies, Rulebook
from saltext.reconcile.policy.rules import Rule
from saltext.reconcile.policy.store import MASTER

_ABOUT_THE_MINION = {"minion", "grains", "pillar"}


def check(config: MasterConfig, file: object, strict: object) -> Check:
    """It exits 1 on any error or failed example, and with `strict` on any warning."""
    strict = read_flag("strict", strict)
    reading = read_master_pillar(config) if file is None else read_files(config, file)
    errors, warnings, notes = reading.errors, reading.warnings, []
    policies = reading.policies or EMPTY
    compiled, today = Policies(policies), utc_date()

    def located(mistake: lint.Mistake) -> Problem:
        return reading.sources.problem(mistake.kind, ("reconcile", *mistake.keys), mistake.message)

    warnings += map(located, lint.likely_mistakes(policies, compiled.layer, today))
    for mistake in run_examples(compiled, today, config.opts.get("nodegroups") or {}):
        (errors if mistake.kind == "example" else warnings).append(located(mistake))
    for name in unmatched_names(config, policies):
        problem = located(lint.Mistake("matches-nothing", name.keys, name.message))
        if name.misspelt:
            warnings.append(problem)
        else:
            notes.append(problem.describe())
    warnings += (located(lint.Mistake("extension", (), problem)) for problem in from_extensions().problems)
    revision = language.revision(policies) if reading.policies else None
    if file is None and revision and config.configured and revision != policy_store(config).revision(MASTER):
        notes.append("These are not the policies in force. salt-run reconcile.refresh puts them in force.")
    files = [] if file is None else list(dict.fromkeys(map(str, reading.sources.paths)))
    counts = {
        "policies": len(policies["policies"]),
        "budgets": len(policies["budgets"]),
        **({"contracts": len(policies["contracts"])} if "contracts" in policies else {}),
        "presets": sum(policies["presets"].values()),
        "examples": sum(len(policy.get("examples", ())) for policy in policies["policies"].values()),
    }
    return Check(int(bool(errors or (strict and warnings))), files, revision, counts, errors, warnings, notes)


def run_examples(compiled: Policies, today: str, nodegroups: Nodegroups) -> Iterator[lint.Mistake]:
    """Try each example against all the policies. Its own policy counts even if it is audited or has expired."""
    live = Rulebook(compiled)
    for rule in compiled.layer.rules:
        examples = compiled.spec["policies"][rule.name].get("examples", ())
        book = (live.trial or live) if rule.mode == "audit" else live
        day = min(today, rule.expires or today)
        keys = ("policies", rule.name, "examples")
        tried = [_run_example(each, rule, book.on(_occasion(each, rule, nodegroups)), day) for each in examples]
        for number, (_, complaint) in enumerate(tried, 1):
            if complaint:
                yield lint.Mistake("example", (*keys, str(number)), complaint)
        if tried and not any(policy == rule.name or complaint for policy, complaint in tried):
            message = "It decides none of its examples, so they would hold without it. Add one that it decides."
            yield lint.Mistake("untested", keys, message)


@dataclass(frozen=True)
class _AtNoTime(Occasion):
    """An example that names no time is inside the windows of its own policy, and outside any other."""

    own: Sequence[str] = ()

    def in_window(self, wanted: Sequence[str]) -> Evidence:
        return ABSENT if set(wanted).isdisjoint(self.own) else SEEN


def _occasion(example: Values, rule: Rule, nodegroups: Nodegroups) -> Occasion:
    """Where an example does not describe its minion, that is in the target of its own policy, and in no other."""
    data = MinionData(example.get("grains"), example.get("pillar"))

    def in_target(target: str, minion: str) -> bool:
        found = includes(target, minion, nodegroups, data.holds) if example.keys() & _ABOUT_THE_MINION else None
        return target in rule.match.get("target", ()) if found is None else found

    if "started" in example:
        return Occasion(datetime.datetime.fromisoformat(example["started"]).timestamp(), in_target)
    return _AtNoTime(None, in_target, rule.during)


def _run_example(example: Values, rule: Rule, book: Rulebook, today: str) -> tuple[str | None, str | None]:
    """Return the rule that decided the example, and what is wrong if anything is."""
    recording = RecordingRulebook(book)
    verdict = try_example(example, recording, today)
    if verdict.status != example["expect"]:
        wrong = f"Expected {example['expect']}, got {verdict.status} from {verdict.policy or 'Salt, with no rule'}."
    elif verdict.reboot != example.get("reboot", verdict.reboot):
        wrong = f"Expected reboot to be {str(example['reboot']).lower()}, and it is not."
    else:
        return verdict.policy, None
    misses = [misses_of(rule, result, status, today, book.occasion) for result, status in recording.seen]
    why = "".join(f" {miss.key}: {miss.text}" for miss in min(misses, key=len, default=[]))
    return verdict.policy, f"{wrong}{why} Correct the policy or the example."
