"""Judges what the minion side found wrong with a state after Salt was done with it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import KnownFault, Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.redaction import quote


def by_findings(result: Result, findings: Iterable[tuple[str, str]], book: Rulebook, today: str) -> Verdict | None:
    """The verdict on the first finding whose built-in rule is on. A policy for the state outranks that rule."""
    for fault, sentence in findings:
        # The exit code is taken out, so that a preset or a policy for that code does not forgive this.
        found = replace(result, known_fault=cast(KnownFault, fault), detail=quote(sentence), command=None, retcode=None)
        shipped = book.shipped_decision(found, today)
        if shipped.rule and "known_fault" in shipped.rule.when:
            return book.decide(found, today).verdict
    return None
