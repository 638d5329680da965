"""Builds the HTML report's grid of minions by steps, as compact data for its script."""

from collections.abc import Hashable

from saltext.reconcile.judge.state_runs.states import identify, run_order
from saltext.reconcile.model.status import RANK
from saltext.reconcile.views import sanitize, wording
from saltext.reconcile.views.groups import Group
from saltext.reconcile.views.table import PASSED, Cell, Column, ShownResult

MAX_STATES = 40
# Output beyond this many characters in all is left out, so that the page opens quickly however much was printed.
_MAX_OUTPUT = 3 << 20
_LEFT_OUT = "[... cut, to keep the report small. reconcile.lookup_jid has the output ...]"
MASTER = "(master)"


class _Pool:
    """Values that are stored once, and named by their position."""

    def __init__(self, empty: Hashable) -> None:
        self.positions: dict[Hashable, int] = {empty: 0}

    def add(self, value: Hashable) -> int:
        return self.positions.setdefault(value, len(self.positions))


class _Results:
    """A result is [status, raw, and the positions of the texts: Salt's words, rule, reason, output, audit]."""

    def __init__(self) -> None:
        self.texts, self.results = _Pool(""), _Pool(None)
        self._room = _MAX_OUTPUT

    def add(self, outcome: ShownResult | None, cell: Cell | None = None) -> int:
        if outcome is None:
            return 0
        # A state run has no output but that of its states.
        telling = next((part for part in cell.parts if part.reason == outcome.reason), outcome) if cell else outcome
        output = telling.excerpt(20) if outcome.policy or not outcome.passed else ""
        if output not in self.texts.positions:
            self._room -= len(output.encode("unicode_escape"))
            output = output if self._room > 0 else _LEFT_OUT
        audit = cell and cell.audit
        would = ": ".join(filter(None, (audit.status, audit.policy, audit.reason))) if audit else ""
        words = (outcome.raw_in_words, outcome.policy or "", outcome.reason or "")
        texts = (*map(sanitize.line, words), output, sanitize.line(would))
        return self.results.add((wording.status_word(outcome), outcome.raw, *map(self.texts.add, texts)))


def grid(table: list[Column], groups: list[Group]) -> dict[str, object]:
    """`rows` holds each minion's name and then its result in each column. `groups` holds each group's rows."""
    results = _Results()
    minions = sorted({minion for column in table for minion in column.cells})
    heads = [{"title": column.title, "note": _note(column)} for column in table]
    rows: list[list[str | int]] = [
        [sanitize.name(minion), *(_result(results, column.cells.get(minion)) for column in table)] for minion in minions
    ]
    states_cut = 0
    if any(column.path for column in table):
        rows.append([MASTER, *(_result(results, column.own if _on_master(column) else None) for column in table)])
        if not any(rows[-1][1:]):
            rows.pop()
    else:
        heads[0]["note"] = "as a whole"
        states = {minion: _states(table[0].cells[minion]) for minion in minions}
        ids, states_cut = _chosen(list(states.values()))
        heads += [{"title": sanitize.name(each, 80), "note": table[0].part_noun} for each in ids]
        for row, minion in zip(rows, minions, strict=True):
            row += [results.add(states[minion].get(each)) for each in ids]
    position = {minion: index for index, minion in enumerate(minions)}
    return {
        "columns": heads,
        "rows": rows,
        "results": list(results.results.positions),
        "texts": list(results.texts.positions),
        "groups": [[position[minion] for minion in group.minions] for group in groups],
        "statesCut": states_cut,
    }


def _on_master(column: Column) -> bool:
    return bool(column.path) and not column.cells and not column.own.whole.skipped


def _note(column: Column) -> str:
    return "skipped" if column.own.whole.skipped else sanitize.name(column.function)


def _result(results: _Results, cell: Cell | None) -> int:
    return results.add(cell.whole, cell) if cell else 0


_WORKED = {False: ShownResult("ok", raw=PASSED), True: ShownResult("changed", raw=PASSED)}
_IDLE = ShownResult("ok", reason="Salt did not need to run it.", raw=PASSED, skipped=True)


def _states(cell: Cell) -> dict[str, ShownResult]:
    """Give the worst state of each id, in run order."""
    found: dict[str, ShownResult] = {}
    for tag, state in sorted(cell.states.items(), key=lambda each: run_order(each[1])):
        state_id = identify(tag, state)["id"] or ""
        if state.get("__state_ran__") is False:
            found.setdefault(state_id, _IDLE)
        elif state.get("changes") or found.get(state_id, _IDLE) is _IDLE:
            found[state_id] = _WORKED[bool(state.get("changes"))]
    for part in sorted(cell.parts, key=lambda part: (not part.passed, not part.skipped, RANK[part.status])):
        found[part.id or ""] = part
    return found


def _chosen(states: list[dict[str, ShownResult]]) -> tuple[list[str], int]:
    """Pick the ids that went worst to get a column each, and count the rest."""
    ranks: dict[str, int] = {}
    for each in states:
        for state_id, outcome in each.items():
            rank = (
                RANK["warning"]
                if outcome.skipped and not outcome.passed
                else 2 * RANK[outcome.status] + bool(outcome.policy)
            )
            ranks[state_id] = max(rank, ranks.get(state_id, 0))
    kept = set(sorted(ranks, key=lambda state_id: -ranks[state_id])[:MAX_STATES])
    return [state_id for state_id in ranks if state_id in kept], len(ranks) - len(kept)
