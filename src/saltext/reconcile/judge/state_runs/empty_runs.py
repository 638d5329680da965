"""Judges a state run that returned no states, which Salt calls a failure."""

from dataclasses import replace

from saltext.reconcile.declarations.dropped import behind_empty_run
from saltext.reconcile.declarations.run import DeclaredRun
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.model.evidence import seen
from saltext.reconcile.policy.result import Result


def read_empty_run(result: Result, run: DeclaredRun, run_context: RunContext, daemonless: bool) -> Result:
    """Salt also returns no states where it dropped those that were written, and that is a real failure."""
    dropped = behind_empty_run(run, daemonless)
    if not dropped.seen and (why := run_context.find_dropped(run.job)):
        dropped = seen(why)
    if dropped.absent:
        return replace(result, known_fault="empty-sls")
    reason = f"The run had no states, and some {'were' if dropped.seen else 'may have been'} dropped: {dropped.why}."
    return replace(result, salt_verdict=result.salt_verdict._replace(reason=reason))
