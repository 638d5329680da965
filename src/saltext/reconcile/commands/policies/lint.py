"""Warns of policies that are valid, but probably do not do what their author meant."""

import datetime
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from saltext.reconcile.model.status import PASSING, RANK, Verdict
from saltext.reconcile.model.targets import TERM
from saltext.reconcile.policy.language import PolicySet
from saltext.reconcile.policy.patterns import WILDCARD, glob_matches, regex
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Layer
from saltext.reconcile.policy.rules import STEP_KEYS, Match, Rule, match_misses
from saltext.reconcile.policy.shell import read_command
from saltext.reconcile.text import brief

EXPIRY_NOTICE_DAYS = 14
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


def _curly_quotes(keys: tuple[str, ...], spec: dict[str, Any]) -> Iterator[Mistake]:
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
        if ":" in word and not TERM.fullmatch(word):
            message = f"Salt takes '{brief(word, 100)}' for a glob of ids. Start a grain with G@, and pillar with I@."
            yield Mistake("matches-nothing", (*keys, "match", "target"), message)


def _too_broad(keys: tuple[str, ...], rule: Rule) -> Iterator[Mistake]:
    when = rule.when
    codes = when.get("retcode")
    if rule.outcome not in PASSING or PASSING.issuperset(when.get("status", ["failed"])) or codes == [(0, 0)]:
        return  # It forgives nothing.
    if "rescued_by" in when:
        return
    if "crashed" in when.get("status", ()):
        message = "It forgives a crash, after which nobody knows what was applied. Remove crashed."
        yield Mistake("too-broad", (*keys, "when", "status"), message)
    tests_text = "output" in when and not any(regex(when["output"]).search(text) for text in (b"", b"zq0 zq0"))
    if "output" in when and not tests_text:
        message = "The pattern is found in any output. Look for a stray | or *, and spell out the harmless message."
        yield Mistake("too-broad", (*keys, "when", "output"), message)
    if tests_text or "query" in when:
        return
    pinned = any(not WILDCARD.search("".join(rule.match.get(key, "*"))) for key in ("id", "name", "command"))
    if any(set(match_misses(rule.match, failure, True)) <= {"minion"} for failure in _MADE_UP_FAILURES):
        message = "It picks any command or state, whatever that does. Add command, id or name, or test the output."
        yield Mistake("too-broad", (*keys, "match"), message)
    elif codes and (count := sum(high - low + 1 for low, high in codes)) >= MANY_CODES:
        message = f"It forgives {count} exit codes. List the harmless ones, or test the output."
        yield Mistake("too-broad", (*keys, "when", "retcode"), message)
    elif not codes and not {"output", "restarted_within"} & when.keys() and not pinned:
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
    if wide.during and not (narrow.during and set(narrow.during) <= set(wide.during)):
        return False
    if "restarted_within" in narrow.when.keys() - wide.when.keys():
        return False
    if "crashed" in narrow.when.get("status", ()) and "status" not in wide.when:
        return False
    for key, wanted in wide.when.items():
        theirs = narrow.when.get(key)
        if theirs is None:
            return False
        if key == "retcode":
            holds = all(any(low <= start and end <= high for low, high in wanted) for start, end in theirs)
        else:
            holds = set(theirs) <= set(wanted) if key == "status" else theirs == wanted
        if not holds:
            return False
    for key, globs in wide.match.items():
        # A policy that forgives matches a pipeline only if it spells it out. A policy that fails matches it anyway.
        declines = key == "command" and wide.outcome in PASSING
        if key not in narrow.match or (declines and narrow.outcome not in PASSING):
            return False
        for glob in set(narrow.match[key]) - set(globs):
            if key == "target" or "[" in glob or (declines and read_command(glob).operators):
                return False
            if not any(not re.search(r"[?\[]", each) and glob_matches(each, glob) for each in globs):
                return False
    return True
