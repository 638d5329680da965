"""How many minions may fail, or be missing."""

import pytest

from saltext.reconcile.judge.budgets import allow, relevant
from saltext.reconcile.judge.rollup import judge_step
from saltext.reconcile.judge.step_returns import DeclaredStep
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from tests.unit.verdict_builders import TODAY, book

JOB = Result("", "state.apply", ("site",), None, Verdict("ok"))


def budget(**more):
    return {"match": {"minion": "web*"}, "reason": "Spare.", **more}


def fleet(**counts):
    return {f"web-{status}{number}": status for status, count in counts.items() for number in range(count)}


def allowance(statuses, hopeful=False, **budgets):
    return allow(relevant(book(budgets=budgets).budgets, JOB, TODAY), statuses, hopeful)


@pytest.mark.parametrize(
    ("spec", "statuses", "excused"),
    [
        (budget(failed=3), fleet(ok=1, failed=1, crashed=1, busy=1), 3),
        (budget(failed=2), fleet(ok=1, failed=1, crashed=1, busy=1), 0),
        (budget(failed="2%"), fleet(ok=49, failed=1), 1),
        (budget(failed="2%"), fleet(ok=48, failed=1), 0),
        (budget(failed="29%"), fleet(ok=71, failed=29), 29),
        (budget(failed="50%"), {**fleet(ok=1, failed=2), "db1": "ok"}, 0),
        (budget(missing=2), fleet(ok=1, offline=1, lost=1), 2),
        (budget(missing=9), fleet(ok=1, failed=1, running=1), 0),
        (budget(failed=9), {**fleet(ok=1), "db1": "failed"}, 0),
        (budget(failed="100%"), {**fleet(failed=2), "db1": "ok"}, 0),
        (budget(failed=1, expires=TODAY), fleet(ok=1, failed=1), 1),
        (budget(failed=1, expires="2026-12-31"), fleet(ok=1, failed=1), 0),
        (budget(failed=1, mode="audit"), fleet(ok=1, failed=1), 0),
        (budget(failed=1, match={"fun": "state.*", "args": "site"}), fleet(ok=1, failed=1), 1),
        (budget(failed=1, match={"fun": "cmd.*"}), fleet(ok=1, failed=1), 0),
        (budget(failed=1, match={"id": "*"}), fleet(ok=1, failed=1), 0),
    ],
)
def test_who_is_excused(spec, statuses, excused):
    found = allowance(statuses, b=spec)
    assert (len(found.excused), found.policy) == (excused, "budget:b" if excused else None)


def test_every_budget_that_counts_a_minion_must_hold():
    found = allowance(fleet(ok=2, failed=2), loose=budget(failed=9), tight=budget(failed=1))
    overspent = "2 of 4 minions failed, and the budget tight allows 1."
    assert found == (frozenset(), None, overspent, (overspent,))


@pytest.mark.parametrize("hopeful", [True, False])
def test_a_running_minion_counts_as_passing_only_when_hopeful(hopeful):
    assert bool(allowance(fleet(running=1, failed=1), hopeful, b=budget(failed=1)).excused) is hopeful


def test_an_audited_budget_is_in_the_trial():
    assert list(book(budgets={"b": budget(failed=1, mode="audit")}).trial.budgets) == ["b"]


def test_a_step_that_ends_while_a_minion_works_has_failed_and_spends_no_budget():
    budgets = {"spare": {"match": {}, "missing": 1, "reason": "Spare."}}
    members = {"a": Verdict("ok"), "b": Verdict("running")}
    step = DeclaredStep("salt.state", "s", "s", None)
    assert [judge_step(step, members, budgets, hopeful).verdict.status for hopeful in (False, True)] == ["failed", "ok"]
