"""Function returns: exit codes, Salt's own errors, scheduled jobs and compound commands."""

from collections import OrderedDict

import pytest

from saltext.reconcile.judge.calls import salt_errors
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import rewrite
from saltext.reconcile.ledger import entries
from saltext.reconcile.model.returns import Return, read_arguments
from tests.unit.verdict_builders import RUN_CONTEXT, TRACEBACK, book, command, job, only, verdict

CRASH = f"The minion function caused an exception: {TRACEBACK}"
LOCKED = 'The function "state.apply" is running as PID 42 and was started at 2027, Jan 01 12:00:00.0 with jid 2027'
ANY_CODE = only(when={"retcode": "-999-9999"})


def rewritten(ret, rules):
    return rewrite(ret, judge(ret, rules, RUN_CONTEXT))


@pytest.mark.parametrize(
    "ret",
    [
        command(retcode=1),
        command("sudo t", 1, stderr="sudo: unable to resolve host web1"),
        command(retcode=127),
        command(retcode=1, timeout=5),
        job("cmd.run", "ERROR: no rows", 1, ["t"]),
        job("cmd.retcode", 1, 1, ["t"]),
        job("cmd.script", {"retcode": 1, "stdout": ""}, 1, ["salt://t.sh"]),
        job("site.go", "text", 1),
    ],
)
def test_a_command_that_ran_has_an_exit_code(ret):
    assert verdict(ret, ANY_CODE).passed


@pytest.mark.parametrize(
    "ret",
    [
        job("cmd.run", "ERROR: Specified cwd '/x' either not absolute or does not exist", 1, ["t"], out="nested"),
        job("cmd.run", "ERROR: Specified cwd '/x' either not absolute or does not exist", 1, ["t"]),
        job("cmd.run", "ERROR: User 'x' is not available", 1, ["t"]),
        job("cmd.run_all", "ERROR: Anything", 1, ["t"]),
        job("cmd.run", CRASH, 1, ["t"]),
        job("cmd.run", "t : Timed out after 1 seconds", 0, ["t", "timeout=1"]),
        job("cmd.run_all", {"retcode": 1, "stdout": "", "stderr": ""}, 0, ["t", "timeout=1", "hide_output=True"]),
        job("cmd.script", {"retcode": 1, "cache_error": True}, 0, ["salt://t.sh"]),
        job("cmd.script", {"retcode": 1, "cache_error": True}, 1, ["salt://t.sh"]),
        job("cmd.retcode", 1, 1, ["sudo t"]),
        job("site.go", {"result": False}, 1),
        job("site.go", "'site.go' is not available.", 254),
        command(retcode=1, stdout="", timeout=5),
        command("t", 127, stderr="/bin/sh: 1: t: not found"),
        command("timeout 5 t", 124),
        command("nice --bogus t", 125),
        command("/usr/bin/sudo t", 1, stderr="/usr/bin/sudo: t: command not found"),
        command("sudo t", 1, stderr="web is not in the sudoers file."),
        command("su x -c t", 1, stderr="su: user x does not exist"),
        command("t >/no/log", 2, stderr="sh: 1: cannot create /no/log: Directory nonexistent"),
    ],
)
def test_a_command_that_never_ran_or_was_cut_short_has_no_exit_code(ret):
    assert not verdict(ret, ANY_CODE).passed


@pytest.mark.parametrize(
    ("ret", "status", "words"),
    [
        (job("test.ping", True), "ok", ""),
        (job("file.read", CRASH), "ok", ""),
        (command(stderr="first\nlast"), "failed", "The command exited 3: last"),
        (job("site.go", CRASH, 1), "crashed", "KeyError: 'web9' (in go, /srv/site.py line 7)"),
        (job("state.apply", CRASH, 1), "crashed", "States may have been applied."),
        (job("site.go", "Passed invalid arguments to site.go: go() missing 1 argument", 1), "failed", "wrong arg"),
        (job("site.go", "Passed invalid arguments to site.go: unhashable type", 1), "crashed", "TypeError"),
        (job("state.apply", [LOCKED], 1), "busy", "state.apply (job 2027) holds the state lock"),
        (job("state.apply", [LOCKED, "Other"], 1), "failed", "did not compile"),
        (job("state.running", [LOCKED]), "ok", ""),
        (job("state.apply", ["Rendering SLS 'base:a' failed: x"], 1), "failed", "An SLS did not render"),
        (job("state.apply", ["Pillar failed to render with:", "x"], 5), "failed", "The pillar did not render"),
        (job("file.check_managed", (False, "Source file salt://a not found")), "failed", "could not be fetched"),
        (job("saltutil.refresh_modules", False), "failed", "could not signal"),
        (job("saltutil.refresh_modules", False, success=None), "ok", ""),
        (job("saltutil.refresh_pillar", False, daemonless=True), "ok", "no daemon"),
        (job("site.go", {"result": False, "comment": "full"}, scheduled=True), "failed", "It said: full"),
        (job("site.go", "Unhandled exception running site.go", 254, scheduled=True), "crashed", "in the log"),
    ],
)
def test_status_and_reason(ret, status, words):
    found = verdict(ret)
    assert found.status == status
    assert words in (found.reason or "")


def test_a_policy_fits_a_crash_only_if_it_names_that_status():
    ret = job("site.go", CRASH, 1)
    assert verdict(ret, only(when={"output": "KeyError"})).status == "crashed"
    assert verdict(ret, only(when={"output": "KeyError", "status": "crashed"})).status == "warning"


@pytest.mark.parametrize(
    ("ret", "rules", "seen"),
    [
        (command(), only(), (0, True)),
        (command(), only(outcome="failed"), (3, False)),
        (command(retcode=0), only(when={"output": "rows"}, outcome="failed"), (1, False)),
        (command(retcode=-9), book(), (137, False)),
        (job("cmd.run", "", 3, ["t"], success=True, scheduled=True), book(), (3, False)),
    ],
)
def test_what_salts_consumers_see(ret, rules, seen):
    new = rewritten(ret, rules)
    assert (new.retcode, new.success, new.value) == (*seen, ret.value)


def test_a_return_that_no_rule_fits_is_passed_on_itself():
    ret = command(retcode=4)
    assert rewritten(ret, only()) is ret


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("value", "retcode", "status"), [(True, 0, "warning"), ("no", 4, "failed"), (TRACEBACK, None, "crashed")]
)
def test_each_function_of_a_compound_command_is_judged(ordered, value, retcode, status):
    funs = ["cmd.run", "site.go"]

    def shaped(*values):
        return list(values) if ordered else {f: v for f, v in zip(funs, values, strict=True) if v is not None}

    ret = Return("web1", funs, [["report"], []], shaped("", value), shaped(3, retcode), shaped(False, retcode == 0))
    rules = only({"command": "report"})
    new = rewritten(ret, rules)
    assert verdict(ret, rules).status == status
    codes = shaped(0, 1 if retcode is None else retcode)  # Salt gives none to a function that raised.
    assert (new.value, new.retcode, new.success) == (ret.value, codes, shaped(True, retcode == 0))


@pytest.mark.parametrize(
    ("funs", "value", "retcode", "success"),
    [
        (["a.b"], {"a.b": ""}, 1, None),
        (["a.b"], {"a.b": ""}, None, False),
        (["a.b"], {"a.b": ""}, {"c.d": 1}, None),
        (["a.b"], [""], [0], [True, False]),
        (["a.b", "a.b"], {"a.b": TRACEBACK}, {"a.b": 3}, {"a.b": False}),
    ],
)
def test_an_odd_compound_return_loses_no_failure(funs, value, retcode, success):
    assert not verdict(Return("web1", funs, [], value, retcode, success), only()).passed


ECHO = "The following keyword arguments are not valid: pillar={'db': 'hush'}"
CONTEXT = "Unable to run command 'x' with the context '{'env': {'A': 'hush'}}', reason: no such user"


@pytest.mark.parametrize(
    ("ret", "words"),
    [
        (job("test.ping", f"ERROR executing 'test.ping': {ECHO}", 1, out="nested"), "not valid: pillar"),
        (job("cmd.run", f"ERROR: {CONTEXT}", 1, out="nested"), "command 'x': no such user"),
        (Return("web1", ["a.b"], [[]], {"a.b": TRACEBACK.replace("'web9'", ECHO)}, {}, {"a.b": False}), "pillar"),
    ],
)
def test_a_message_that_repeats_secret_arguments_stays_out_of_the_ledger(ret, words):
    record = entries.verdict_record("1", ret, ret, judge(ret, book(), RUN_CONTEXT))
    assert words in record.row.reason
    assert "hush" not in repr(record)


def test_a_reason_names_refused_keywords_without_their_values():
    message = "ERROR executing 'test.false': The following keyword arguments are not valid: password=hush, b=2"
    assert salt_errors.read_error(message, "test.false").reason.endswith("are not valid: b, password")


@pytest.mark.parametrize(
    ("ret", "status"),
    [
        (job("site.go", {"retcode": 1, "stdout": "no rows"}, 1), "warning"),
        (job("site.go", {"retcode": 1, "stdout": "sleep 3 : Timed out after 1 seconds"}, 1), "failed"),
        (job("site.go", {"retcode": 1, "stdout": "", "cache_error": True}, 1), "failed"),
        (command("/opt/report", 143), "warning"),
        (command("timeout --preserve-status 1 /opt/report", 143), "failed"),
    ],
)
def test_a_command_that_did_not_end_by_itself_has_no_exit_code_wherever_it_ran(ret, status):
    assert verdict(ret, only(when={"retcode": "1-200"})).status == status


@pytest.mark.parametrize(("language", "status"), [("/bin/sh", "drift"), ("python3", "failed")])
def test_code_in_another_language_is_no_tools_command_line(language, status):
    ret = job("cmd.exec_code_all", {"retcode": 1, "stdout": "1c1", "stderr": ""}, 1, [language, "diff = a"])
    assert verdict(ret, book(presets=["diff"])).status == status


def test_an_argument_reads_the_same_from_an_sls_and_from_the_wire():
    declared = read_arguments([(1, OrderedDict(a=2)), {"v": OrderedDict(b=[3])}])
    assert declared.texts() == ("[1, {'a': 2}]", "v={'b': [3]}")
