"""Says in words why a rule did not decide a result. `Rule.misses` does the testing."""

import difflib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from saltext.reconcile.commands.policies.lint import why_first
from saltext.reconcile.commands.policies.reevaluate import Finding, policies_of
from saltext.reconcile.model.answers import Miss
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.policy.occasion import Occasion
from saltext.reconcile.policy.patterns import regex
from saltext.reconcile.policy.result import MAX_SCANNED, Result
from saltext.reconcile.policy.rulebook import EMPTY, Policies, Rulebook
from saltext.reconcile.policy.rules import STEP_KEYS, Rule, match_misses
from saltext.reconcile.policy.shipped import preset_names
from saltext.reconcile.redaction import quote_last_line
from saltext.reconcile.text import as_text, brief, listing

_ALIKE = 0.6
_NEEDLESS = {
    "rescued_by": "The result passed, and needs no rescue.",
    "restarted_within": "It is for a minion that gives a step no return, and this one returned.",
}
_KNOWN_FAULTS = {"timed-out": "it was killed at its timeout", "missing-script": "its script was not fetched or started"}


class CloseRule(NamedTuple):
    rule: Rule
    misses: list[Miss]


@functools.cache
def all_shipped() -> Rulebook:
    """Build a rulebook that has every preset and built-in rule, and no policy."""
    return Rulebook(Policies({**EMPTY, "presets": dict.fromkeys(preset_names(), True)}))


def near_misses(finding: Finding, book: Rulebook, today: str) -> list[CloseRule]:
    """List the rules that came close to deciding this result, the closest first."""
    found = [*_policies(finding, book, today), *(() if finding.whole_run else _shipped(finding, book, today))]
    return sorted(found, key=lambda near: (sum(m.key.startswith("match.") for m in near.misses), len(near.misses)))


def misses_of(rule: Rule, result: Result, status: str, today: str, occasion: Occasion) -> list[Miss]:
    return [
        window_miss(rule.during, occasion)
        if key == "during"
        else _target_miss(rule.match["target"], result.minion, occasion)
        if key == "match.target"
        else _describe(key, rule, result, status, today)
        for key in rule.misses(result, status, today, occasion)
    ]


def window_miss(wanted: Sequence[str], occasion: Occasion) -> Miss:
    answer = occasion.in_window(wanted)
    actual = None if answer.unknown or occasion.started is None else occasion.start_in(wanted[0])
    got = f"the job started on {actual}" if actual else answer.why or "the example has no started"
    return Miss("during", f"It applies during {brief(' or '.join(wanted[:10]))}, and {got}.", wanted, actual)


def _target_miss(wanted: Sequence[str], minion: str, occasion: Occasion) -> Miss:
    answer = occasion.in_target(wanted, minion)
    got = f"for {brief(minion)} {answer.why}" if answer.unknown else f"that does not include {brief(minion)}"
    return Miss("match.target", f"Wanted {brief(' or '.join(map(repr, wanted[:10])))}, and {got}.", wanted, minion)


def _policies(finding: Finding, book: Rulebook, today: str) -> Iterator[CloseRule]:
    result, verdict = finding.result, finding.verdict
    plain = verdict.passed and verdict.policy is None
    # A run has thousands of states that simply passed, so for those only the index is asked.
    rules = (r for layer in book.policy_layers for r in layer.index.candidates(result)) if plain else policies_of(book)
    for rule in rules:
        if finding.whole_run and not rule.match.keys() & set(STEP_KEYS):
            continue
        decided = rule is finding.decision.rule or (finding.earlier and rule.name == verdict.policy)
        if decided and verdict == finding.decision.verdict:
            continue
        keys = list(rule.misses(result, finding.status, today, book.occasion))
        if not _is_near(rule, keys, result) or (plain and keys and (rule.outcome in PASSING or not rule.match)):
            continue
        misses = misses_of(rule, result, finding.status, today, book.occasion)
        if not book.in_force(rule):
            misses.append(_not_in_force(rule))
        yield CloseRule(rule, misses or [_why_it_lost(rule, finding)])


def _is_near(rule: Rule, keys: list[str], result: Result) -> bool:
    """A rule is near if all of `match` held, or if only one key missed and the rule still seems meant for this."""
    missed = [key.removeprefix("match.") for key in keys if key.startswith("match.")]
    if len(missed) != 1:
        return not missed
    if _fits_part_of_pipeline(rule, missed[0], result):
        return True
    if len(keys) > 1:
        return False
    if (rule.match.keys() - {missed[0]}) & {"tool", "command", "id", "name", "args"} or missed[0] in (
        "minion",
        "target",
    ):
        return True
    actual = _actual(missed[0], result)
    values = [actual] if isinstance(actual, str) else actual or ()
    globs = rule.match[missed[0]]
    return any(
        difflib.SequenceMatcher(None, glob[:200], value[:200]).ratio() >= _ALIKE
        for glob in globs[:20]
        for value in values[:20]
    )


def _fits_part_of_pipeline(rule: Rule, key: str, result: Result) -> bool:
    """Tell whether the key would hold for one of the programs in this pipeline or list."""
    command = result.command
    if command is None or not command.operators or key not in ("command", "tool"):
        return False
    return any(
        not any(match_misses({key: rule.match[key]}, replace(result, command=alone), True))
        for alone in (command._replace(argv=part, operators=()) for part in command.parts)
    )


def _not_in_force(rule: Rule) -> Miss:
    if rule.mode == "audit":
        return Miss("mode", "It is in audit mode, so what it would change is only recorded.", "enforce", "audit")
    return Miss("replaced", "A policy of the same name in the minion's own pillar replaces it.")


def _why_it_lost(rule: Rule, finding: Finding) -> Miss:
    """Say why a policy that fits, and is in force, did not decide the result."""
    winner = finding.decision.rule
    if rule is winner:
        return Miss(
            "skipped-work",
            f"It fits, but Salt skipped work after the failure, so the result still fails. {finding.verdict.reason}",
        )
    if rule in finding.decision.rescues:
        wanted = rule.when["rescued_by"]
        return Miss("when.rescued_by", f"It needs {wanted!r} to execute and pass later in the same run.", wanted)
    if finding.earlier and winner is None:
        return Miss("earlier", "It fits, but the result was judged as it ran, and that verdict stands.")
    if winner is None:
        return Miss("skipped-work", "It fits the step, but the run skipped work, or a policy failed one of its states.")
    if rule.precedence < winner.precedence and rule.origin == "minion":
        why = "is the master's, and a minion's policy cannot outrank a failure by one"
    else:
        why = why_first(winner, rule)
    return Miss("outranked", f"It fits, but {winner.name} {why}.", actual=winner.name)


def _shipped(finding: Finding, book: Rulebook, today: str) -> Iterator[CloseRule]:
    """Yield the closest rule of each preset and built-in."""
    result, passed = finding.result, finding.verdict.passed
    status = result.salt_verdict.status
    on = {rule.name for layer in book.shipped_layers for rule in layer.rules}
    best: dict[str, tuple[Rule, list[str]]] = {}
    for layer in all_shipped().shipped_layers:
        for rule in layer.index.candidates(result) if passed else layer.rules:
            keys = list(rule.misses(result, status, today))
            near = not passed and rule.name in on and _misses_of_the_tool(rule, keys, result)
            keys = near or keys
            if (near or not keys) and (rule.name not in best or len(keys) < len(best[rule.name][1])):
                best[rule.name] = rule, keys
    for rule, keys in best.values():
        misses = [_describe(key, rule, result, status, today) for key in keys]
        if misses := misses or _why_not_applied(rule, finding, book, on):
            yield CloseRule(rule, misses)


def _misses_of_the_tool(rule: Rule, keys: list[str], result: Result) -> list[str]:
    """Give the keys worth showing, if the rule forgives a program that this command runs."""
    if rule.outcome not in PASSING or "tool" not in rule.match:
        return []
    if "match.tool" not in keys:
        return keys if _is_near(rule, keys, result) else []
    declined = _fits_part_of_pipeline(rule, "tool", result)
    return [key for key in keys if declined and (key == "match.tool" or not key.startswith("match."))]


def _why_not_applied(rule: Rule, finding: Finding, book: Rulebook, on: set[str]) -> list[Miss]:
    """The shipped rule fits. The list is empty if it decided the result."""
    short, fun, winner = rule.name.partition(":")[2], finding.result.fun, finding.decision.verdict.policy
    if rule.origin == "preset" and rule.name not in on:
        return [Miss("off", f"It would fit, and is not turned on. Add {short} to presets.")]
    if rule.origin == "builtin" and not book.has_builtin(short, fun):
        key, switch = book.builtin_switch(short, fun)
        why = "is only audited" if switch == "audit" else "is not turned on"
        return [Miss("off", f"It would fit, and {why}. Remove {key} from builtins.")]
    if winner and winner != rule.name:
        text = f"It fits, but {winner} outranks it: policies come first, then presets, then built-in rules."
        return [Miss("outranked", text, actual=winner)]
    return [] if finding.verdict == finding.decision.verdict else [_why_it_lost(finding.decision.rule or rule, finding)]


def _actual(key: str, result: Result) -> str | list[str] | None:
    if key in ("command", "tool", "subcommand", "words", "not_words", "argv"):
        return brief(result.command.text) if result.command else None
    if key.endswith("args"):
        return [brief(arg, 100) for arg in result.args[:10]]
    value = getattr(result, key.removeprefix("not_"), None)
    return brief(value) if value else None


def _describe(key: str, rule: Rule, result: Result, status: str, today: str) -> Miss:
    section, _, name = key.partition(".")
    if section == "match":
        return _match_miss(name, rule, result)
    if section == "when":
        return _when_miss(name, rule, result, status)
    if key == "expires":
        return Miss(key, f"Its last day was {rule.expires}, and the result is from {today}.", rule.expires, today)
    if key == "crash":
        return Miss(key, "The result is a crash, which only `status: crashed` matches.", actual=status)
    return Miss(
        key, "The state was skipped, and skipped work never passes." if key == "skipped" else "It does not hold."
    )


def _match_miss(name: str, rule: Rule, result: Result) -> Miss:
    wanted, actual = rule.match[name], _actual(name, result)
    if result.command and _fits_part_of_pipeline(rule, name, result):
        operators = listing(map(repr, set(result.command.operators)))
        text = (
            f"The command is a pipeline or a list ({operators}), so its exit code may be another program's. "
            "Run the program alone, or write a policy whose pattern spells out the operators."
        )
    elif name == "words":
        groups = " and ".join(f"one of {', '.join(group)}" for group in wanted)
        text = f"Wanted {groups} among the arguments, got {actual!r}."
    elif name == "subcommand":
        text = f"Wanted the subcommand {' or '.join(wanted['names'])}, got {actual!r}."
    elif name == "argv":
        text = f"The arguments in {actual!r} are not among those that the rule covers."
    else:
        globs = brief(" or ".join(map(repr, wanted[:10])))
        got = repr(actual) if actual else "a result that has none"
        text = f"Wanted {'anything but ' if name.startswith('not_') else ''}{globs}, got {got}."
    return Miss(f"match.{name}", text, wanted, actual)


def _when_miss(name: str, rule: Rule, result: Result, status: str) -> Miss:
    wanted = rule.when[name]
    actual: object = status
    if name == "retcode":
        wanted, actual = [low if low == high else f"{low}-{high}" for low, high in wanted], result.retcode
        got = f"no exit code: {why_no_exit_code(result)}" if actual is None else actual
        text = f"Wanted {' or '.join(map(str, wanted))}, got {got}."
    elif name == "status":
        text = f"Wanted {' or '.join(wanted)}, got {status}."
    elif name in _NEEDLESS:
        text = _NEEDLESS[name]
    elif name == "query":
        actual = brief(result.value, 200)
        text = f"Wanted {wanted} to hold, and it does not for {actual}."
    elif name == "not_output" and result.hidden:
        actual, text = None, f"Some output is hidden, so {wanted!r} cannot be ruled out."
    elif name == "not_output":
        actual = _line_with(wanted, result)
        text = f"Wanted no {wanted!r}, got {actual!r}."
        if actual is None:
            text = f"The output is over {MAX_SCANNED} characters, so {wanted!r} cannot be ruled out."
    elif name == "output":
        actual = [line for each in result.texts if (line := quote_last_line(each))]
        got = f"output that ends {' and '.join(map(repr, actual))}" if actual else "no output"
        text = f"Wanted {wanted!r}, got {got}." + (" Some output is hidden." if result.hidden else "")
    else:
        actual, text = None, "The return does not show the fault that it corrects."
    return Miss(f"when.{name}", text, wanted, actual)


def _line_with(pattern: str, result: Result) -> str | None:
    for text in result.searched:
        if found := regex(pattern).search(text):
            start = max(text.rfind(b"\n", 0, found.start()) + 1, found.start() - 100)
            return brief(text[start : start + 1000].partition(b"\n")[0])
    return None


def why_no_exit_code(result: Result) -> str:
    """Say why no `retcode` can match this result, whatever number Salt reported."""
    endings = " ".join(as_text(text[-200:]) for text in result.texts)
    if result.known_fault in _KNOWN_FAULTS:
        return _KNOWN_FAULTS[result.known_fault]
    if result.skipped:
        return "the state was skipped"
    if "check_cmd determined" in endings:
        return "check_cmd decided the state"
    if result.command is None:
        return "no command ran"
    if "Timed out after" in endings:
        return _KNOWN_FAULTS["timed-out"]
    if not any(result.texts[:2] if result.id is None else result.texts[:-1]) and result.texts[1:]:
        return "with no output, the number may be Salt's own for a timeout or a command that never started"
    return "the command never ran, or did not run to its end"
