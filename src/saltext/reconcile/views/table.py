"""Turns a job into the table that every view draws from: a column for each step, and a cell for each minion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from msgspec import UNSET

from saltext.reconcile.judge.calls.commands import read_streams
from saltext.reconcile.judge.marks import MARK, read_mark, unmarked
from saltext.reconcile.judge.state_runs.states import (
    States,
    comment_of,
    find_states,
    identify,
    orchestration_data,
    run_order,
)
from saltext.reconcile.ledger.run_summary import read_alone
from saltext.reconcile.model.job import Job, JudgedWithFlags, MinionResult, StateResult, Step
from saltext.reconcile.model.status import PASSING, SILENT
from saltext.reconcile.views import sanitize

# These are the values of `ShownResult.raw`, which is what Salt first said of a result.
PASSED, FAILED, NO_RETURN, UNKNOWN = "passed", "failed", "no return", "not kept"


NOT_REACHED = "not reached"


@dataclass(frozen=True, slots=True)
class ShownResult:
    """One result, raw and reconciled. Its texts are as they came, and not yet sanitized."""

    status: str
    policy: str | None = None
    reason: str | None = None
    raw: str = UNKNOWN
    # This is Salt's retcode or the command's exit code, in words.
    code: str = ""
    # Only a state has an id.
    id: str | None = None
    skipped: bool = False
    output: tuple[object, ...] = ()
    # This says why its failure does not count against its job or step.
    excuse: str | None = None
    # It is `busy` only because the job stopped before its turn.
    not_reached: bool = False

    @property
    def word(self) -> str:
        """Give the status as a person reads it."""
        return NOT_REACHED if self.not_reached else self.status

    @property
    def passed(self) -> bool:
        return self.status in PASSING

    @property
    def raw_in_words(self) -> str:
        """Say what Salt first said, with its code."""
        return f"{self.raw} ({self.code})" if self.code else self.raw

    def excerpt(self, lines: int = 12) -> str:
        """Give the output as sanitized text, unless the reason quotes all of it."""
        blocks = [text for each in self.output if (text := sanitize.block(each, lines))]
        quoted = not self.policy and all(text.rstrip(".") in (self.reason or "") for text in blocks)
        return "" if quoted else "\n".join(blocks)


@dataclass(slots=True)
class Cell:
    """One minion's part in a job or a step."""

    whole: ShownResult
    # These are its states or calls that did not simply pass, in run order.
    parts: list[ShownResult] = field(default_factory=list)
    states: States = field(default_factory=dict)
    returned: float | None = None
    audit: ShownResult | None = None
    reused: bool = False

    def causes(self) -> list[ShownResult]:
        """List the states or calls that explain the verdict. Where they do not, the whole return is listed too."""
        whole = self.whole
        own = [part for part in self.parts if not part.skipped]
        same_rule = any(part.policy == whole.policy for part in own) or not whole.policy
        if not whole.passed:
            return own if same_rule and any(not part.passed for part in own) else [whole, *_passing(own)]
        if any(not part.passed for part in own):  # A policy for the step overruled them.
            return [whole, *_passing(own)]
        notable = whole.policy or whole.status in ("drift", "warning")
        return own if (own and same_rule) or not notable else [whole, *own]


def _passing(parts: list[ShownResult]) -> list[ShownResult]:
    return [part for part in parts if part.passed]


@dataclass(slots=True)
class Column:
    """A step of an orchestration, or a plain job."""

    # These are the ids of the steps that lead to it. A plain job has none.
    path: tuple[str, ...]
    function: str
    own: Cell
    cells: dict[str, Cell]
    # This says why a failure in it does not fail the job, if it does not.
    excuse: str | None = None
    overspent: Sequence[str] = ()
    started: float | None = None
    duration: float | None = None
    # A resume took its result from an earlier run.
    reused: bool = False
    # These are the steps of the orchestration that it ran.
    inner: list["Column"] = field(default_factory=list)

    @property
    def title(self) -> str:
        return " > ".join(sanitize.name(each, 80) for each in self.path) or sanitize.name(self.function)

    @property
    def part_noun(self) -> str:
        """Name the kind of part that a minion's return is made of."""
        return "call" if "," in self.function else "state"

    def excuse_for(self, outcome: ShownResult) -> str | None:
        """Say why this failure does not count, or return None if it does."""
        return outcome.excuse if self.excuse is None else self.excuse

    def own_causes(self) -> list[ShownResult]:
        """List the verdict on a step, unless a minion or an inner step explains it."""
        whole = self.own.whole
        under = [cell.whole for cell in (*self.cells.values(), *(column.own for column in self.inner))]
        if not self.path or whole.skipped:
            return []
        if not under:
            return self.own.causes()
        unexplained = whole.policy not in {None, *(each.policy for each in under)}
        if whole.passed:
            return [whole] if unexplained else []
        return [whole] if all(each.passed or each.excuse for each in under) else []


def columns(job: Job) -> list[Column]:
    """List the columns in run order. The steps of a nested orchestration follow the step that ran it."""
    cells = {minion: _cell(entry) for minion, entry in job.minions.items()}
    verdict = ShownResult(job.status, job.policy, job.reason)
    excuse = (job.reason or "") if verdict.passed else None
    whole = Column((), job.function, Cell(verdict), cells, excuse, job.overspent or ())
    if not job.steps:
        return [whole]
    value = next((entry.value_or() for entry in job.minions.values()), None)
    steps = _steps(job.steps, find_states(value) or {}, (), excuse)
    explained = verdict.passed or any(not (step.own.whole.passed or step.own.whole.skipped) for step in steps)
    return [*_flattened(steps), *(() if explained else [whole])]


def _flattened(steps: list[Column]) -> Iterator[Column]:
    for step in steps:
        yield step
        yield from _flattened(step.inner)


def _steps(steps: list[Step], states: States, path: tuple[str, ...], excuse: str | None) -> list[Column]:
    by_name = {
        (each["id"], each["state"], each["name"]): tag for tag in states for each in [identify(tag, states[tag])]
    }
    tags = [by_name.get((step.id, step.state, step.name)) for step in steps]
    return [
        _step(step, tag, states[tag] if tag else {}, (*path, step.id), excuse)
        for step, tag in zip(steps, tags, strict=True)
    ]


def _step(step: Step, tag: str | None, state: dict[str, object], path: tuple[str, ...], excuse: str | None) -> Column:
    """`tag` and `state` are the step's in the orchestration's return, if that is at hand."""
    changes = _mapping(state.get("changes"))
    returns = _mapping(changes.get("ret"))
    cells = {minion: _cell(entry, returns.get(minion)) for minion, entry in step.minions.items()}
    own = _step_result(step, tag, state)
    allowed = (own.reason or "") if own.passed else excuse
    inner = _steps(step.steps, find_states(changes.get("return")) or {}, path, allowed)
    # Salt judged the step by returns that had been rewritten already.
    if any(cell.whole.raw == FAILED and cell.whole.passed for cell in (*cells.values(), *(each.own for each in inner))):
        own = replace(own, raw=FAILED)
    milliseconds, duration = state.get("duration"), step.duration
    if duration is None and isinstance(milliseconds, float):
        duration = milliseconds / 1000
    cell, overspent = Cell(own, audit=_audit(step.audit, own)), step.overspent or ()
    return Column(path, step.state, cell, cells, allowed, overspent, step.started, duration, step.reused, inner)


def _step_result(step: Step, tag: str | None, state: dict[str, object]) -> ShownResult:
    # Salt passes a step that it had no cause to run, such as a rollback after a deploy that worked.
    idle = step.ran is False and step.status == "ok"
    reason = (comment_of(state) or "It did not run.") if idle else step.reason
    own = ShownResult(step.status, step.policy, reason, skipped=step.skipped or idle)
    if tag:
        read = _state(tag, state)
        return replace(own, raw=read.raw, code=read.code, output=read.output)
    return own if own.policy else replace(own, raw=PASSED if own.passed else FAILED)


def _mapping(value: object) -> dict[object, object]:
    return value if isinstance(value, dict) else {}


def _cell(entry: MinionResult, value_in_step: object = None) -> Cell:
    value = entry.value_or(value_in_step)
    states = find_states(value) or {}
    plain = entry.status in ("ok", "changed") and not entry.policy
    parts = [] if plain else _parts(states, entry.results or [])
    if isinstance(codes := entry.raw_retcode, dict):
        parts = [
            _call(part, codes[part.id], _mapping(value).get(part.id)) if part.id in codes else part for part in parts
        ]
    raw, code = _raw_result(entry, parts)
    output = () if states else _output(value if entry.raw_return is UNSET else entry.raw_return)
    whole = ShownResult(
        entry.status, entry.policy, entry.reason, raw, code, output=output, not_reached=entry.not_reached
    )
    if entry.excused:
        excuse = "It is within a budget." if entry.within_budget else "The step allows it to fail."
        whole, *parts = (replace(each, excuse=excuse) for each in (whole, *parts))
    return Cell(whole, parts, states, entry.returned or None, _audit(entry.audit, whole), entry.reused)


def _call(part: ShownResult, code: object, value: object) -> ShownResult:
    """Add the retcode and the output of one function of a compound command."""
    raw = FAILED if code else PASSED
    return replace(part, raw=raw, code=f"retcode {sanitize.name(code, 20)}", output=_output(value))


def _audit(audit: JudgedWithFlags | None, outcome: ShownResult) -> ShownResult | None:
    return replace(outcome, status=audit.status, policy=audit.policy, reason=audit.reason) if audit else None


def _output(value: object) -> tuple[object, ...]:
    if value is None:
        return ()
    value = orchestration_data(value)
    return read_streams(value)[0] or (value,)


def _raw_result(entry: MinionResult, parts: list[ShownResult]) -> tuple[str, str]:
    code = entry.raw_retcode
    if entry.status in SILENT or (entry.status == "busy" and code is None):
        return NO_RETURN, ""
    if code is None:
        if any(part.raw != UNKNOWN for part in parts):
            return (FAILED if any(part.raw == FAILED for part in parts) else PASSED), ""
        return (UNKNOWN if entry.policy else PASSED if entry.passed else FAILED), ""
    codes = list(code.values()) if isinstance(code, dict) else code if isinstance(code, list) else [code]
    failed = any(codes) or entry.raw_success is False
    return (FAILED if failed else PASSED), f"retcode {sanitize.name(', '.join(map(str, codes)), 60)}"


def _parts(states: States, results: list[StateResult]) -> list[ShownResult]:
    """The return has every state and its output. The ledger has the chief verdicts, and outlives the return."""
    notable = [tag for tag, state in states.items() if state["result"] is not True or MARK in state]
    read = [_state(tag, states[tag]) for tag in sorted(notable, key=lambda tag: run_order(states[tag]))]
    # A return that was asked for raw has no marks.
    if read and {result.policy for result in results} <= {None, *(part.policy for part in read)}:
        return read
    by_id = {part.id: part for part in read}
    parts = []
    for result in results:
        raw = UNKNOWN if result.policy else PASSED if result.passed else FAILED
        known = by_id.get(result.id, ShownResult("ok", raw=PASSED if states else raw))
        verdict = result.status, result.policy, result.reason
        parts.append(ShownResult(*verdict, known.raw, known.code, result.id, result.skipped, known.output))
    return parts


def _state(tag: str, state: dict[str, object]) -> ShownResult:
    first = unmarked(state)
    result = read_alone(tag, first)
    verdict = read_mark(state) or result.salt_verdict
    code = read_streams(_mapping(first.get("changes")))[1]
    return ShownResult(
        verdict.status,
        verdict.policy,
        verdict.reason,
        PASSED if first["result"] or first["result"] is None else FAILED,
        "" if code is None else f"exit code {code}",
        result.id,
        result.skipped,
        # A command's comment only says that it ran.
        result.texts[:-1] if result.texts[-1].endswith('" run') and code is not None else result.texts,
    )
