"""Applies what is known only once a run has ended: which states were rescued, and what work a failure cut off."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from saltext.reconcile.judge.states import (
    ONCHANGES_SKIPPED,
    REQUISITE_FAILED,
    States,
    comment_of,
    executed,
    identify,
    label,
    run_order,
)
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision
from saltext.reconcile.text import listing

_WAITS = ("_|-wait", "_|-wait_script", "_|-wait_call")
# The functions that are given `watch`: cmd, module and event, and those of services, containers and mounts.
_WATCHERS = (*_WAITS, "_|-watch", "_|-running", "_|-dead", "_|-mounted")
_SKIPS = (REQUISITE_FAILED, ONCHANGES_SKIPPED)


class Part(NamedTuple):
    """One result within a return."""

    # The state's key in the run; None for a function.
    tag: str | None
    result: Result
    decision: Decision
    # The decision's verdict, unless the rest of the run says otherwise.
    verdict: Verdict
    # The verdict that the state arrived with.
    earlier: Verdict | None = None

    @property
    def forgiven_here(self) -> bool:
        """Whether it passes now, though it was a failure when the run acted on it."""
        if self.earlier is None and self.result.known_fault in ("reported-failure", "reported-crash"):
            return self.verdict.passed and self.verdict.policy is not None
        return self.verdict.passed and not (self.earlier or self.result.salt_verdict).passed


def _did_work(tag: str, state: dict[str, Any]) -> bool:
    # A `wait` state that nothing triggered passes without a word.
    return executed(state) and (bool(state.get("changes")) or not tag.endswith(_WAITS))


def rescue(parts: list[Part], states: States) -> list[Part]:
    """Apply each `rescued_by` policy whose rescue took place. The last part comes first, for chains of fallbacks."""
    judged = {part.tag: part for part in parts}
    tags: dict[str | None, list[str]] = {}
    for tag, state in states.items():
        tags.setdefault(identify(tag, state)["id"], []).append(tag)
    starts = {state_id: min(run_order(states[tag]) for tag in group) for state_id, group in tags.items()}

    @functools.cache
    def did_rescue(state_id: str) -> bool:
        group = tags[state_id]
        passed = all(
            states[tag]["result"] is not None and (tag not in judged or judged[tag].verdict.passed) for tag in group
        )
        return passed and any(_did_work(tag, states[tag]) for tag in group)

    for part in reversed(parts):
        for rule in part.decision.rescues:
            rescuer = rule.when["rescued_by"]
            if rescuer in starts and starts[rescuer] > run_order(part.result.value) and did_rescue(rescuer):
                verdict = rule.verdict(part.result)
                judged[part.tag] = part._replace(decision=Decision(verdict, rule), verdict=verdict)
                break
    return list(judged.values())


def hold_skipped_work(
    parts: list[Part],
    states: States,
    failhard: Callable[[str | None], bool],
    watches_any: Callable[[str], bool | None],
    dry_run: bool,
) -> list[Part]:
    """`parts`, with each forgiven state failed again if its failure may have kept other work from running."""
    blocked: dict[str, list[str]] = {}
    last_handler: tuple[int, str] | None = None
    last_untried: tuple[int, str] | None = None
    for tag, state in states.items():
        # When a `prereq` state fails, the state that it prepares for keeps the result of its dry run.
        if state["result"] is None and not state.get("changes") and not dry_run:
            last_untried = max(last_untried or (-1, ""), (run_order(state), identify(tag, state)["id"] or ""))
        said = state.get("comment")
        if type(said) is str and not said.startswith(_SKIPS):
            continue
        comment = "" if state.get("changes") else comment_of(state)
        if comment.startswith(REQUISITE_FAILED):
            for culprit in comment.removeprefix(REQUISITE_FAILED).partition("\n")[0].split(", "):
                blocked.setdefault(culprit, []).append(identify(tag, state)["id"] or "")
        elif comment.startswith(ONCHANGES_SKIPPED) and (last_handler is None or run_order(state) > last_handler[0]):
            last_handler = run_order(state), identify(tag, state)["id"] or ""
    victims = {culprit: listing(names) for culprit, names in blocked.items()}

    def orders() -> Iterator[int]:
        # `listen` handlers run even after failhard.
        return (run_order(state) for tag, state in reversed(states.items()) if "_|-listener_" not in tag)

    # States mostly arrive in run order, so a comparison with the final one mostly saves a pass over all of them.
    final, last = next(orders(), -1), functools.cache(lambda: max(orders(), default=-1))

    @functools.cache
    def last_watcher() -> int:
        """`watch_any` passes over a state that failed, and leaves no trace of the handler that it did not call."""
        idle = [state for tag, state in states.items() if tag.endswith(_WATCHERS) and not state.get("changes")]
        files = {sls for state in idle if isinstance(sls := state.get("__sls__"), str)}
        watching = [sls for sls in files if watches_any(sls)]
        return max((run_order(state) for state in idle if state.get("__sls__") in watching), default=-1)

    def held(part: Part) -> Part:
        result = part.result
        order = run_order(result.value)
        # Salt joins the culprits with commas, so an id that holds one is known by its first piece.
        if names := victims.get(f"{result.sls}.{result.id}".partition(", ")[0]):
            why = f"{names} did not run because of it"
        elif result.value.get("changes") and last_handler and last_handler[0] > order:
            why = f"the onchanges state {last_handler[1]} was skipped after it"
        elif result.value.get("changes") and last_watcher() > order:
            why = "a later state may have watched it with watch_any, and done nothing"
        elif last_untried and last_untried[0] > order:
            why = f"{last_untried[1]} had only a dry run after it, as when a prereq fails"
        elif not dry_run and order >= final and order >= last() and failhard(result.sls):
            why = "it was the last state to run, and failhard may have ended the run there"
        else:
            return part
        rescued = part.decision.rule is not None and "rescued_by" in part.decision.rule.when
        remedy = "A rescue never affects requisites." if rescued else "The minion side would have carried on."
        reason = f"{label(result)} would be {part.verdict.status} by {part.verdict.policy}, but {why}. {remedy}"
        return part._replace(verdict=part.verdict._replace(status="failed", reason=reason))

    return [held(part) if part.forgiven_here else part for part in parts]
