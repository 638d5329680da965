"""Judges what went wrong before a state run began: an external pillar that failed, or a grain that raised."""

from dataclasses import replace

from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.redaction import quote
from saltext.reconcile.text import brief, listing

RULE = "ext-pillar-error"


def with_failed_pillar(job: Result, ret: Return, book: Rulebook) -> Result | None:
    """`job` with the first failure of an external pillar for which the rule is on, if there is one."""
    for name, clause in ret.observed.failed_pillars.items() if ret.observed else ():
        # This is the function's name under `builtins`.
        function = f"{name}.ext_pillar"
        if book.has_builtin(RULE, function, job.fun):
            detail = f"The external pillar {brief(name, 100)} {quote(clause)}"
            return replace(job, state=function, known_fault="ext-pillar-error", detail=detail)
    return None


def noting_failed_grains(verdict: Verdict, ret: Return) -> Verdict:
    """The status stays, since most states read no custom grain."""
    if not (ret.observed and ret.observed.failed_grains):
        return verdict
    names = listing(f"{brief(name, 100)} ({brief(kind, 60)})" for name, kind in ret.observed.failed_grains.items())
    sentence = f"These grain functions raised, so the run lacked their grains: {names}."
    return verdict._replace(reason=f"{verdict.reason} {sentence}" if verdict.reason else sentence)
