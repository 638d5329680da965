"""On the minion side, a state fails with a slot that failed, and a `parallel` state with its `check_cmd`."""

import pytest

from saltext.reconcile.judge.marks import MARK
from saltext.reconcile.judge.module_run import ModuleCall
from tests.unit.test_applied_contracts import on_the_minion
from tests.unit.verdict_builders import book, only

MANAGED = {"state": "file", "fun": "managed"}
CAT = ModuleCall("cmd.run", ["cat gone"], "cat: gone: No such file", 1)


@pytest.mark.parametrize(
    ("call", "rules", "passes"),
    [
        (CAT, book(), False),
        (CAT, book(builtins={"slot": False}), True),
        (CAT, only({"command": "cat *"}, {"retcode": 1}), True),
        (ModuleCall("cp.cache_file", ["salt://gone"], False, 0), book(), False),
        (ModuleCall("cmd.retcode", ["test -e gone"], 1, 1), book(), True),
        (ModuleCall("file.file_exists", ["gone"], False, 0), book(), True),
        (ModuleCall("git.config_get", ["a.b"], None, 1), book(), True),
    ],
)
def test_a_slot_gets_the_verdict_that_it_would_have_as_a_job(call, rules, passes):
    assert on_the_minion(MANAGED, {"result": True}, rules, slots=[call])["result"] is passes


def test_a_policy_for_the_states_own_exit_code_forgives_neither_a_slot_nor_a_check():
    low, rules = {"state": "cmd", "fun": "run", "name": "report"}, only({"command": "report"}, {"retcode": 0})
    result = {"result": True, "changes": {"pid": 7, "retcode": 0, "stdout": "", "stderr": ""}}
    assert on_the_minion(low, result, rules, slots=[CAT])[MARK]["policy"] == "builtin:slot"
    checked = on_the_minion(low, result, rules, check="failed")
    assert checked[MARK]["policy"] == "builtin:parallel-check"


def test_a_check_that_passes_mends_a_parallel_state_unless_a_policy_or_a_slot_fails_it():
    low = {"state": "cmd", "fun": "run", "name": "report"}
    result = {"result": False, "changes": {"pid": 7, "retcode": 1, "stdout": "x", "stderr": ""}}
    assert on_the_minion(low, result, book(), check="passed")["result"] is True
    assert on_the_minion(low, result, book(), check="passed", slots=[CAT])["result"] is False
    strict = book(policies={"never": {"match": {"command": "report"}, "when": {"retcode": 1}, "outcome": "failed"}})
    assert on_the_minion(low, result, strict, check="passed")["result"] is False
