"""The typed model: what is written to a document, and what can be read back from one."""

import subprocess
import sys

import pytest

from saltext.reconcile.commands import gate
from saltext.reconcile.commands.admin.status import status
from saltext.reconcile.commands.policies.explain import explain
from saltext.reconcile.commands.policies.replay import replay
from saltext.reconcile.model.document import read_document, write_document
from saltext.reconcile.storage.lookup import Lookup
from tests.unit.recorded_jobs import POLICIES, Records, applied, ran

POOL = {"budgets": {"pool": {"match": {"fun": "*"}, "failed": 1, "reason": "There are spares."}}}


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path, POLICIES | POOL)


def test_an_answer_is_the_same_when_read_back_from_its_document(records):
    returns = {"a": applied(report=ran(3)), "b": applied(install=ran(1), restart=None), "c": "offline"}
    jids = records.job("state.sls", "app", returns), records.orchestration({"app": ("state.sls", "app", returns)})
    answers = [*map(records.shown, jids), *(explain(records.config, jid) for jid in jids)]
    for answer in (*answers, status(records.config), replay(records.config, None, "1d", 10)):
        assert read_document(write_document(answer), type(answer)) == answer


def test_a_return_is_written_unconverted_and_only_if_it_was_loaded(records):
    jid = records.job("site.go", "x", {"a": ({1: b"\xff"}, 0)})
    assert write_document(records.shown(jid))["minions"]["a"]["return"] == {1: b"\xff"}
    assert "return" not in write_document(records.shown(jid, returns="none"))["minions"]["a"]


def test_only_a_real_budget_is_reported_as_overspent(records):
    sentence = "2 of 3 minions failed, and the budget pool allows 1."
    over = records.job("cmd.run_all", "x", {"a": ran(), "b": ran(1), "c": ran(1)})
    assert records.shown(over).overspent == [sentence]

    printed = records.job("cmd.run_all", "x", {"a": ran(), "b": ran(1, stderr=sentence)})
    assert records.shown(printed).overspent is None
    assert "Note:" not in records.terminal(printed)


@pytest.mark.parametrize(("fail_on", "passed"), [((), True), (("warning",), False)])
def test_a_gates_budget_does_not_excuse_what_fail_on_names(records, fail_on, passed):
    jid = records.job("cmd.run_all", "report", {"a": ran(), "b": ran(3), "c": ran(1)})
    with Lookup(records.config) as lookup:
        assert gate.on_job(lookup, jid, gate.GateTerms(fail_on, {"failed": 2}, 0)).passed is passed


def test_a_worker_takes_a_return_without_importing_msgspec():
    code = "import sys, saltext.reconcile.patches.daemon.returns, saltext.reconcile.master.judging; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "saltext.reconcile.ledger.records" in modules
    assert "msgspec" not in modules


@pytest.mark.parametrize("module", ["commands.jobs.waiting", "commands.jobs.show", "patches.ext_pillars"])
def test_a_command_that_judges_nothing_starts_without_the_sls_reader(module):
    code = f"import sys, saltext.reconcile.{module}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "saltext.reconcile.declarations" not in modules
