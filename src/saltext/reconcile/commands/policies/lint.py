"""Warns of policies that are valid, but probably do not do what their author meant."""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

from saltext.reconcile.model.fleet import EXPIRY_NOTICE_DAYS
from saltext.reconcile.model.status import PASSING, RANK, Verdict
from saltext.reconcile.model.targets import TERM
from saltext.reconcile.policy.fields import Values
from saltext.reconcile.policy.language import PolicySet
from saltext.reconcile.policy.patterns import WILDCARD, any_glob, regex
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Layer
from saltext.reconcile.policy.rules import STEP_KEYS, Match, Rule, match_misses
from saltext.reconcile.policy.shell import read_command
from saltext.reconcile.text import brief

# A policy that forgives this many exit codes is too broad.
MANY_CODES = 100

_FAILED = Verdict("failed")
_ODD = "zq0"
# These failures are made up. A `match` that fits one of them fits any command or state of its kind.
_MADE_UP_FAILURES = [
    *(
        Result("", f"cmd.{name}", (line,), None, _FAILED, command=read_command(line))
        for name in ("run", "run_all", "shell", "retcode", "script")
        for line in (_ODD, f"/{_ODD} {_ODD}")
    ),
    *(
        Result("", fun, (_ODD,), None, _FAILED, state, _ODD, _ODD, _ODD, read_command(_ODD))
        for fun in ("state.apply", "state.highstate", "state.sls", "runner.state.orchestrate")
        for state in ("cmd.run", "cmd.script", "module.run", "salt.state", "salt.function")
    ),
]


class Mistake(NamedTuple):
    kind: str
    # These keys lead to the doubtful value, below `reconcile`.
    keys: tuple[str, ...]
    message: str


def likely_mistakes(policies: PolicySet, layer: Layer, today: str) -> Iterator[Mistake]:
    """`layer` holds the same policies, compiled."""
    for rule in layer.rules:
        keys = ("policies", rule.name)
        yield from _expiry(keys, rule.expires, today)
        yield from _curly_quotes(keys, policies["policies"][rule.name])
        yield from _misplaced_targets(keys, rule.match)
        yield from _too_broad(keys, rule)
        if winner := _shadow(rule, layer, today):
            message = (
                f"It can never decide: {winner.name} fits whatever it fits, and {why_first(winner, rule)}. "
                "Remove it, or give it a higher priority."
            )
            yield Mistake("shadowed", keys, message)
    for name, budget in policies["budgets"].items():
        keys = ("budgets", name)
        yield from _expiry(keys, budget.get("expires"), today)
        yield from _curly_quotes(keys, budget)
        yield from _misplaced_targets(keys, budget["match"])
        for kind in ("failed", "missing"):
            if isinstance(share := budget.get(kind), str) and float(share.rstrip("%")) > 50:
                message = f"It passes a job with {share} of its minions {kind}. Allow half at most."
                yield Mistake("too-broad", (*keys, kind), message)


def why_first(winner: Rule, loser: Rule) -> str:
    """Say why one policy takes precedence over another."""
    if winner.priority != loser.priority:
        return f"has a higher priority ({winner.priority} against {loser.priority})"
    if RANK[winner.outcome] != RANK[loser.outcome]:
        return f"has the same priority and a worse outcome ({winner.outcome} against {loser.outcome})"
    return "has the same priority and outcome, and comes first by name"


def _expiry(keys: tuple[str, ...], expires: str | None, today: str) -> Iterator[Mistake]:
    if expires is None:
        return
    left = (datetime.date.fromisoformat(expires) - datetime.date.fromisoformat(today)).days
    if left < 0:
        yield Mistake(
            "expired", (*keys, "expires"), f"It has not applied since {expires}. Remove it, or move the date."
        )
    elif left <= EXPIRY_NOTICE_DAYS:
        yield Mistake("expiring", (*keys, "expires"), f"Its last day is {expires}. Fix the cause, or move the date.")


def _curly_quotes(keys: tuple[str, ...], spec: Values) -> Iterator[Mistake]:
    for section in ("match", "when"):
        for key, value in spec.get(section, {}).items():
            texts = [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]
            if any(re.fullmatch("(?s)[\u2018\u201c\u201e].*[\u2019\u201c\u201d]", text) for text in texts):
                message = "It is in curly quotes, which YAML takes for part of the pattern. Use straight ones."
            elif any(re.search("[\xa0\u200b\ufeff\b]", text) for text in texts):
                message = (
                    "It has an invisible character: a no-break space, or \\b between double quotes. "
                    "Type it again, in single quotes."
                )
            else:
                continue
            yield Mistake("odd-character", (*keys, section, key), message)


def is_compound(glob: str) -> bool:
    return any(TERM.fullmatch(word.lstrip("(")) or word in ("and", "or", "not") for word in glob.split())


def _misplaced_targets(keys: tuple[str, ...], match: Match) -> Iterator[Mistake]:
    for glob in filter(is_compound, match.get("minion", ())):
        message = (
            f"'{brief(glob, 100)}' is a compound target, and minion takes only globs of ids. Write target: instead."
        )
        yield Mistake("matches-nothing", (*keys, "match", "minion"), message)
    for word in (word for target in match.get("target", ()) for word in target.split()):
        if {":", ","} & {*word} and not TERM.fullmatch(word):
            fix = "Start a grain with G@, and pillar with I@." if ":" in word else "Start a list with L@."
            message = f"Salt takes '{brief(word, 100)}' for a glob of ids. {fix}"
            yield Mistake("matches-nothing", (*keys, "match", "target"), message)


def _too_broad(keys: tuple[str, ...], rule: Rule) -> Iterator[Mistake]:
    when = rule.when
    only_passes = PASSING.issuperset(when.get("status", ["failed"])) or when.get("retcode") == [(0, 0)]
    if rule.outcome not in PASSING or only_passes or "rescued_by" in when:
        return
    if "crashed" in when.get("status", ()):
        message = "It forgives a crash, after which nobody knows what was applied. Remove crashed."
        yield Mistake("too-broad", (*keys, "when", "status"), message)
    tests_text = "output" in when and not any(regex(when["output"]).search(text) for text in (b"", b"zq0 zq0"))
    if "output" in when and not tests_text:
        message = "The pattern is found in any output. Look for a stray | or *, and spell out the harmless message."
        yield Mistake("too-broad", (*keys, "when", "output"), message)
    if not tests_text and "query" not in when:
        yield from _reads_nothing(keys, rule)


def _reads_nothing(keys: tuple[str, ...], rule: Rule) -> Iterator[Mistake]:
    """A policy that forgives whatever was printed must be narrow in another way."""
    codes = rule.when.get("retcode", ())
    pinned = any(not WILDCARD.search("".join(rule.match.get(key, "*"))) for key in ("id", "name", "command"))
    if any(set(match_misses(rule.match, failure, True)) <= {"minion"} for failure in _MADE_UP_FAILURES):
        message = "It picks any command or state, whatever that does. Add command, id or name, or test the output."
        yield Mistake("too-broad", (*keys, "match"), message)
    elif (count := sum(high - low + 1 for low, high in codes)) >= MANY_CODES:
        message = f"It forgives {count} exit codes. List the harmless ones, or test the output."
        yield Mistake("too-broad", (*keys, "when", "retcode"), message)
    elif not pinned and not {"retcode", "output", "restarted_within"} & rule.when.keys():
        message = "It forgives nearly any failure of all that it matches. Add retcode or output, or name one id."
        yield Mistake("too-broad", (*keys, "when"), message)


def _shadow(rule: Rule, layer: Layer, today: str) -> Rule | None:
    """Find a policy that wins wherever `rule` fits. Only clear cases are reported, so there are no false alarms."""
    sample = {key: globs[0] for key, globs in rule.match.items()}
    command = read_command(sample["command"]) if "command" in sample else None
    job = sample.get("minion", ""), sample.get("fun", ""), (sample.get("args", ""),)
    state, state_id, name, sls = map(sample.get, STEP_KEYS)
    probe = Result(*job, None, _FAILED, state, state_id, name, sls, command)
    last_day = rule.expires or "9999"
    rivals = (
        other
        for other in layer.index.candidates(probe)
        if other.precedence < rule.precedence
        and other.mode == "enforce"
        and (other.expires or "9999") >= max(last_day, today)
    )
    return min((other for other in rivals if _covers(other, rule)), key=lambda other: other.precedence, default=None)


def _covers(wide: Rule, narrow: Rule) -> bool:
    # Only a policy that asks for it fits a crash, or a minion that gave no return.
    crash = "crashed" in narrow.when.get("status", ()) and "status" not in wide.when
    if crash or "restarted_within" in narrow.when.keys() - wide.when.keys():
        return False
    if wide.during and not (narrow.during and set(narrow.during) <= set(wide.during)):
        return False
    tests = all(key in narrow.when and _test_covers(key, wide.when, narrow.when) for key in wide.when)
    return tests and all(key in narrow.match and _globs_cover(key, wide, narrow) for key in wide.match)


def _test_covers(key: str, wide: Values, narrow: Values) -> bool:
    if key == "retcode":
        return all(any(low <= start and end <= high for low, high in wide[key]) for start, end in narrow[key])
    return set(narrow[key]) <= set(wide[key]) if key == "status" else bool(narrow[key] == wide[key])


def _globs_cover(key: str, wide: Rule, narrow: Rule) -> bool:
    # A policy that forgives matches a pipeline only if it spells it out. A policy that fails matches it anyway.
    declines = key == "command" and wide.outcome in PASSING
    plain = tuple(each for each in wide.match[key] if key != "target" and not re.search(r"[?\[]", each))
    return not (declines and narrow.outcome not in PASSING) and all(
        "[" not in glob and not (declines and read_command(glob).operators) and any_glob(plain, glob)
        for glob in set(narrow.match[key]) - set(wide.match[key])
    )
