"""Summarises a state run for its verdict's row: what changed, what failed, what was slow, and what surely passed.

A worker does this for every state run, so each pass over all the states is a `map`, which runs in C.
"""

import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, repeat
from operator import is_, is_not
from typing import TYPE_CHECKING, Any, NamedTuple

from saltext.reconcile import redaction
from saltext.reconcile.judge.calls.commands import read_streams
from saltext.reconcile.judge.marks import MARK, read_mark, unmarked
from saltext.reconcile.judge.state_runs.declared import as_declared
from saltext.reconcile.judge.state_runs.states import (
    SEPARATOR,
    STATE_RUNS,
    States,
    comment_of,
    find_states,
    identify,
    orchestration_data,
    read_state,
    run_order,
)
from saltext.reconcile.judge.state_runs.watchers import may_react
from saltext.reconcile.model.error_lines import both_ends, telling_line
from saltext.reconcile.model.evidence import ABSENT, Evidence
from saltext.reconcile.model.returns import HELD_BACK, PARALLEL_UNFINISHED, WAIT_TAGS, Arguments, Return, read_arguments
from saltext.reconcile.model.status import PASSING, Verdict
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.policy.result import Result
from saltext.reconcile.text import brief

if TYPE_CHECKING:  # A lookup reads summaries, and does without the judge.
    from saltext.reconcile.declarations.run import DeclaredRun
    from saltext.reconcile.judge.returns import Judgement

MAX_RESULTS = 1000
# This many of the slowest states are listed, if they took this many milliseconds.
_SLOWEST, _SLOW = 6, 1000
# A run lists the keys of the states that passed if it has no more states than this, or than that if it was cut short.
_FEW_STATES, _FEW_IF_CUT = 50, 300
_KEY_BYTES = 4
# This many characters of a line of output are kept.
_SAID = 500
# Salt 3006 says no more than the last of these of a state that its `prereq` did not set off.
_NOT_RUN = (HELD_BACK, *PARALLEL_UNFINISHED, "No changes detected")
# Whether such a state ran shows in its own result, with or without a `watch`.
_COMMANDS = (f"cmd{SEPARATOR}", f"module{SEPARATOR}")
_SERVICES = tuple(f"{module}{SEPARATOR}" for module in ("service", "supervisord", "docker_container"))
_WATCH = ("watch", "watch_any")
# Foreman runs a highstate as a template that has this one state, in either syntax of `module.run`.
_FOREMAN_HIGHSTATE = re.compile(
    r"\s*[\w.]+:\s+module\.run:\s+- (?:state\.highstate:(?: \[\])?|name: state\.highstate)\s*"
)
_OK, _CHANGED = Verdict("ok"), Verdict("changed", changed=True)

# This gives the verdict on the state with a tag, and whether the state was skipped for a failed requisite.
Verdicts = Mapping[str, tuple[Verdict, bool]]


class StateSummary(NamedTuple):
    key: int
    sls: str | None
    id: str
    function: str
    status: str
    # This is in milliseconds.
    duration: int | None = None
    changed: bool = False
    reason: str | None = None
    # This is the place in the run of a state that did not pass.
    position: int = -1
    # A requisite failed. One failure can skip hundreds of states, so these keep no reason.
    skipped: bool = False
    # A `watch` had set it off when it failed. In the next run it will pass without doing that work again.
    set_off: bool = False
    # These lines of its output say why it failed, where the reason may not. Release 0.2.0 looked for none.
    said: str | None = None
    # It failed, and this rule forgave that.
    waived_by: str | None = None

    @property
    def passed(self) -> bool:
        return self.status in PASSING

    @property
    def failed_by_itself(self) -> bool:
        return not self.passed and not self.skipped


class RunSummary(NamedTuple):
    highstate: bool
    states: int = 0
    # Two runs that have the same states have the same digest.
    digest: int = 0
    # No state was left out of the return, as `terse` does, or out of this summary.
    whole: bool = False
    # No state that `results` leaves out took more milliseconds than this.
    floor: int = 0
    # These states changed, did not pass, or were among the slowest. They are in run order.
    results: Sequence[StateSummary] = ()
    # These are the packed keys of the states that nothing set off, such as an `onchanges` handler.
    idle: bytes = b""
    # These are the packed keys of all the run's states, if it has few.
    keys: bytes | None = None
    # The last state failed, and has this key. `failhard` may have kept others from running.
    ended_on: int | None = None
    # `results` could not hold every state that belongs in it.
    cut: bool = False
    environment: str = ""
    # These are the packed keys of the states that a `watch` could set off, and that their own guard skipped.
    guarded: bytes = b""


def decode_summary(packed: bytes) -> RunSummary:
    summary = RunSummary(*unpack(packed))
    return summary._replace(results=[StateSummary(*each) for each in summary.results])


def is_highstate(fun: object, arguments: Arguments) -> bool:
    keywords = arguments.keywords
    if fun == "state.template_str":
        return any(isinstance(each, str) and _FOREMAN_HIGHSTATE.fullmatch(each) for each in arguments.positional[:1])
    if fun in ("state.apply", "state.test"):
        mods = arguments.positional[0] if arguments.positional else keywords.get("mods")
        if mods not in (None, "", "None", []):
            return False
    elif fun != "state.highstate":
        return False
    return not (arguments.flag("exclude") or arguments.flag("whitelist"))


def highstate_call(fun: object, args: object) -> tuple[object, object]:
    """Give the function and the arguments of a compound command's last highstate. Any other job stands for itself."""
    calls = [*zip(fun, args, strict=False)] if isinstance(fun, list) and isinstance(args, list) else []
    return next((call for call in reversed(calls) if is_highstate(call[0], read_arguments(call[1]))), (fun, args))


def environment_of(arguments: Arguments, highstate: bool) -> str:
    """Name the arguments that make a run use other files or data than the minion does by itself.

    `pillar=` counts only for a highstate. Many a single SLS cannot be applied without it.
    """
    keywords = arguments.keywords
    named = [name for name in ("saltenv", "pillarenv", "localconfig") if keywords.get(name) not in (None, "", "None")]
    flags = [name for name in ("pillar", "cache", "force") if highstate and arguments.flag(name)]
    return " ".join([*(f"{name}={brief(keywords[name], 100)}" for name in named), *flags])


def state_key(sls: object, tag: str) -> int:
    """A state is known by its SLS, module and id. Its name is left out, since that may hold a time or a version."""
    module_and_id = "\0".join(tag.split(SEPARATOR, 2)[:2])
    return zlib.crc32(f"{sls if isinstance(sls, str) else ''}\0{module_and_id}".encode("utf-8", "replace"))


def unpack_keys(packed: bytes) -> set[int]:
    return {int.from_bytes(packed[at : at + _KEY_BYTES], "big") for at in range(0, len(packed), _KEY_BYTES)}


def _pack_keys(tags: Iterable[str], states: States) -> bytes:
    keys = sorted({state_key(states[tag].get("__sls__"), tag) for tag in tags})
    return b"".join([key.to_bytes(_KEY_BYTES, "big") for key in keys])


def packed_summary(ret: Return, judgement: "Judgement") -> bytes | None:
    """Only a state run that really ran has one. A compound command has that of its last highstate."""
    for call in reversed(judgement.calls):
        if is_highstate(call.ret.fun, read_arguments(call.ret.args)) and call.ret.value is not None:
            return packed_summary(replace(call.ret, value=ret.value[call.key]), call.judgement)
    if not isinstance(ret.fun, str) or ret.fun not in STATE_RUNS or judgement.dry_run:
        return None
    arguments = read_arguments(ret.args)
    highstate = is_highstate(ret.fun, arguments)
    verdicts: Verdicts = {part.tag: (part.verdict, part.result.skipped) for part in judgement.parts if part.tag}
    # A verdict on a state shows that the return has been checked to be a state run.
    states = orchestration_data(ret.value) if verdicts else find_states(ret.value)
    run = judgement.declared
    if states and highstate and ret.fun == "state.template_str":
        (states, verdicts), run = _inner_run(states), None
    summary = (
        summarise(highstate, states, verdicts, _set_off(states, verdicts, run)) if states else RunSummary(highstate)
    )
    return pack(summary._replace(environment=environment_of(arguments, highstate))) if summary else None


def _inner_run(states: States) -> tuple[States | None, Verdicts]:
    """Give the states of the highstate that Foreman's one state ran. Salt drops them if its new syntax fails."""
    changes = next(iter(states.values())).get("changes")
    inner = find_states(next(iter(changes.values()), None)) if isinstance(changes, dict) else None
    verdicts = {}
    for tag, state in (inner or {}).items():
        if state["result"] is not True or MARK in state:
            result = read_alone(tag, unmarked(state))
            verdicts[tag] = read_mark(state) or result.salt_verdict, result.skipped
    return inner, verdicts


def read_alone(tag: str, state: dict[str, object]) -> Result:
    """Read a state as Salt gave it, with no job or SLS file around it."""
    return read_state(Result("", "", (), None, _OK), tag, state, lambda _: ABSENT, False)


def _set_off(states: States, verdicts: Verdicts, run: "DeclaredRun | None") -> set[str]:
    """Find the failed states that watch one which changed. Salt reports a failure of `mod_watch` as the state's own."""
    failed = (tag for tag, (verdict, skipped) in verdicts.items() if not (verdict.passed or skipped))
    tags = [tag for tag in failed if tag in states and _may_be_a_handler(tag)]
    changed = [as_declared(tag, states[tag]) for tag in _changed(states) if tag not in tags] if tags else []
    if not changed or run is None:  # As in `_counts`, a service needs no declarations.
        return {tag for tag in tags if changed and tag.startswith(_SERVICES)}
    handlers = [as_declared(tag, states[tag]) for tag in tags]
    candidates, found = run.index(handlers, _WATCH), set[str]()
    for cause in changed:
        for at in candidates(cause):
            if tags[at] not in found and _counts(tags[at], run.requisite(handlers[at], _WATCH, cause)):
                found.add(tags[at])
    return found


def _changed(states: States) -> Iterable[str]:
    return compress(states, map(dict.get, states.values(), repeat("changes")))


def _counts(tag: str, watch: Evidence) -> bool:
    """A service is taken for a handler even where the SLS files do not show what it watches."""
    return watch.seen or (watch.unknown and tag.startswith(_SERVICES))


def _may_be_a_handler(tag: str) -> bool:
    return may_react(tag) and not tag.startswith(_COMMANDS)


def with_reasons(packed: bytes, text: str) -> bytes:
    """Put `text` in place of every reason."""
    summary = decode_summary(packed)
    results = [each._replace(reason=text, said=each.said and "") if each.reason else each for each in summary.results]
    return pack(summary._replace(results=results))


def summarise(highstate: bool, states: States, verdicts: Verdicts, set_off: Collection[str] = ()) -> RunSummary | None:
    """`verdicts` may leave out the states that passed. Without the verdict on a failed state, there is no summary."""
    tags, values = list(states), list(states.values())

    def column(name: str) -> list[Any]:
        """A minion may send values of any type, so whoever takes a column is ready for a TypeError."""
        return list(map(dict.get, values, repeat(name)))

    outcomes = column("result")
    failed = [] if outcomes.count(True) == len(tags) else list(compress(tags, map(is_not, outcomes, repeat(True))))
    if any(tag not in verdicts for tag in failed):
        return None
    eventful = {*failed, *compress(tags, column("changes"))}
    slow, floor = _slowest(tags, column("duration"))
    listed = (
        eventful | slow | {tag for tag, (verdict, _) in verdicts.items() if not verdict.passed or MARK in states[tag]}
    )
    results = [_state(tag, states[tag], verdicts, tag in set_off) for tag in _first(listed, states, verdicts)]
    ended_on = _ended_on(states, failed)
    few = len(tags) <= (_FEW_STATES if ended_on is None else _FEW_IF_CUT)
    return RunSummary(
        highstate,
        len(tags),
        _digest(tags, column("__id__"), column("__sls__")),
        # `terse` leaves no trace, except that every state that is left has changed or failed.
        len(eventful) < len(tags),
        floor,
        results,
        _pack_keys(_idle(tags, column("__state_ran__"), column("comment"), states) - eventful, states),
        _pack_keys(tags, states) if few else None,
        ended_on,
        len(results) < len(listed),
        guarded=_pack_keys(filter(_may_be_a_handler, compress(tags, column("skip_watch"))), states),
    )


def _first(tags: set[str], states: States, verdicts: Verdicts) -> list[str]:
    """Put the states in run order. If there are too many, those that failed by themselves are kept first."""
    ordered = sorted(tags, key=lambda tag: (run_order(states[tag]), tag))
    if len(ordered) <= MAX_RESULTS:
        return ordered
    failed = {tag for tag, (verdict, skipped) in verdicts.items() if not verdict.passed and not skipped}
    kept = set(sorted(ordered, key=lambda tag: tag not in failed)[:MAX_RESULTS])
    return [tag for tag in ordered if tag in kept]


def _state(tag: str, state: dict[str, object], verdicts: Verdicts, set_off: bool) -> StateSummary:
    verdict, skipped = verdicts.get(tag) or (_CHANGED if state.get("changes") else _OK, False)
    names, redact = identify(tag, state), redaction.in_force().text
    # It is redacted before it is cut, since a pattern may not know half a secret.
    reason = verdict.reason or (comment_of(state)[:1000] if verdict.changed else "")
    return StateSummary(
        state_key(names["sls"], tag),
        names["sls"] and brief(names["sls"], 200),
        brief(redact(brief(names["id"], 1000)), 200),
        brief(names["state"], 100),
        verdict.status,
        _milliseconds(state.get("duration")),
        verdict.changed,
        brief(redact(reason), 1000 if verdict.reason else 120) if reason and not skipped else None,
        -1 if verdict.passed else min(max(run_order(state), -1), 1 << 31),
        skipped,
        set_off,
        None if verdict.passed or skipped else _said(state, verdict),
        verdict.policy if _is_waived(state, verdict) else None,
    )


def _said(state: dict[str, object], verdict: Verdict) -> str:
    """Give the most telling line and the last one. A rule's reason, and that of a crash, need neither."""
    if verdict.policy or verdict.status != "failed":
        return ""
    changes = state.get("changes")
    streams, code = read_streams(changes if isinstance(changes, dict) else None)
    outputs = [text for text in reversed(streams) if text.strip()] if code else [comment_of(state)]
    # It is redacted before it is split, since some patterns span lines.
    outputs = [redaction.in_force().text(both_ends(text.strip())) for text in outputs]
    if not outputs:
        return ""
    last = outputs[0].rpartition("\n")[2]
    lines = dict.fromkeys(brief(line, _SAID) for line in (telling_line(outputs) or last, last))
    is_all = len(outputs) == 1 and brief(outputs[0], _SAID) in (verdict.reason or "") and "\n" not in outputs[0]
    return "" if is_all else "\n".join(lines)


def _is_waived(state: dict[str, object], verdict: Verdict) -> bool:
    """A shipped rule that gives no warning only corrects Salt, which took a good exit code for a bad one."""
    if not (verdict.passed and verdict.policy and MARK in state) or unmarked(state).get("result") is not False:
        return False
    return verdict.status == "warning" or not verdict.policy.startswith(("preset:", "builtin:"))


def _milliseconds(duration: object) -> int | None:
    return round(duration) if isinstance(duration, (int, float)) and 0 <= duration < 1e12 else None


def _slowest(tags: list[str], durations: list[float]) -> tuple[set[str], int]:
    """Give the slowest states, and the longest that any other took."""
    try:
        longest = max(durations)
        if longest < _SLOW:
            return set(), (_milliseconds(longest) or 0) + 1
        ordered = sorted(durations)
    except TypeError:  # A state that was not run may have no duration.
        durations = [_milliseconds(each) or 0 for each in durations]
        ordered = sorted(durations)
    floor = next((each for at, each in enumerate(reversed(ordered)) if at == _SLOWEST or each < _SLOW), 0)
    slow = [tag for tag, duration in zip(tags, durations, strict=True) if duration > floor]
    return set(slow), (_milliseconds(floor) or 0) + 1


def _digest(tags: list[str], ids: list[str], files: list[str]) -> int:
    try:
        text = "\0".join(ids) + "\0".join(files)
    except TypeError:
        text = "\0".join(tags) + "\0".join(each for each in files if isinstance(each, str))
    return zlib.crc32(text.encode("utf-8", "replace"))


def _idle(tags: list[str], ran: list[object], comments: list[str], states: States) -> set[str]:
    """A state whose `unless` or `creates` held is not idle, since it has checked that there is nothing to do."""
    idle = set(compress(tags, map(is_, ran, repeat(False)))) if False in ran else set()
    try:
        idle.update(compress(tags, map(str.startswith, comments, repeat(_NOT_RUN))))
    except TypeError:
        idle.update(tag for tag in tags if comment_of(states[tag]).startswith(_NOT_RUN))
    if not all(comments):  # A `wait` state that nothing triggered passes without a word.
        idle.update(tag for tag, comment in zip(tags, comments, strict=True) if not comment and tag.endswith(WAIT_TAGS))
    return idle


def _ended_on(states: States, failed: list[str]) -> int | None:
    if not failed:
        return None
    last = max(failed, key=lambda tag: run_order(states[tag]))
    end = run_order(states[last])
    # Salt calls `listen` handlers and beacons after all states, even when `failhard` has ended the run.
    if any(run_order(state) > end and not tag.endswith(("mod_watch", "mod_beacon")) for tag, state in states.items()):
        return None
    return state_key(states[last].get("__sls__"), last)
