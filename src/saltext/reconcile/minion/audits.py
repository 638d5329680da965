"""Answers the minion side in audit mode, where no result changes and `readiness` must still see what it found."""

from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import MARK, read_mark, with_audit
from saltext.reconcile.minion.answers import Question, answer
from saltext.reconcile.minion.terms import Terms
from saltext.reconcile.model.returns import Return
from saltext.reconcile.policy.rulebook import Rulebook


def audit_answer(question: Question, job: Return, book: Rulebook, run_context: RunContext) -> object:
    """The master can try the policies on the return, so the minion asks only where the return would show nothing."""
    if question["about"] == "terms":
        return Terms(forgives={}, fails=[], parallel_checks=False)
    if question["about"] != "state":
        return None
    state, enforced = question["result"], answer(question, job, book, run_context)
    verdict = read_mark({**state, **enforced}) if isinstance(enforced, dict) else None
    if verdict and verdict.passed == (state["result"] is False) and (verdict.policy or "").startswith("builtin:"):
        return {MARK: with_audit(state, verdict)[MARK]}
    return None
