"""The terminal view, and the shape for `--out=highstate`."""

import re

import pytest
import salt.config
import salt.loader
import salt.utils.color
from hypothesis import given, settings
from hypothesis import strategies as st

from saltext.reconcile.commands.admin.status import status
from saltext.reconcile.commands.jobs.list_jobs import list_jobs
from saltext.reconcile.commands.policies.explain import explain
from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.answers import Migration
from saltext.reconcile.model.document import write_document
from saltext.reconcile.views import sanitize
from saltext.reconcile.views.highstate import as_highstate
from saltext.reconcile.views.terminal import render
from tests.unit.recorded_jobs import FORBIDDEN, HOSTILE, POLICIES, REASON, Records, applied, hostile_job, ran

pytestmark = pytest.mark.once
NO_COLOUR = salt.utils.color.get_colors(False)
BROKEN = ran(100, stderr="E: Unable to locate package libpq5")


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path)


@pytest.fixture(scope="module")
def outputters(tmp_path_factory):
    opts = salt.config.master_config(None)
    return salt.loader.outputters({**opts, "color": False, "extension_modules": str(tmp_path_factory.mktemp("ext"))})


def test_a_failed_state_run_in_full(records):
    good = applied(report=ran(3, "no rows"), install=ran(), restart=ran())
    bad = applied(report=ran(3, "no rows"), install=BROKEN, restart=None)
    jid = records.job("state.sls", "app", {"web1": good, "web2": bad, "web3": "offline"})
    lines = records.terminal(jid).splitlines()
    assert lines.pop(8).startswith(f"Job {jid}, started 20")
    assert lines == [
        "FAILED  state.sls app on *  (exit 1)",
        "",
        "Root cause",
        "  failed on web2",
        '    State install (cmd.run) failed: Command "install" run, exit code 100: E: Unable to locate package libpq5',
        "    Skipped: restart.",
        "",
        "3 minions: 1 warning, 1 offline, 1 failed. Changes were made.",
        "",
        "Also not passing",
        "  offline on web3",
        "    It is offline.",
        "",
        "Rewritten",
        "  failed (exit code 3) -> warning on web1, web2 in state report",
        f"    empty-report: {REASON}",
        "",
        "Changed",
        "  report (cmd.run) on web1, web2",
        "  install (cmd.run) on web1",
        "  restart (cmd.run) on web1",
        "",
        f"Next: salt-run reconcile.explain {jid} web2",
    ]
    assert records.terminal(jid, raw=True) == records.terminal(jid)
    without_returns = records.terminal(jid, returns="none")
    assert "Unable to locate package libpq5" in without_returns
    assert "now warning on web1, web2 in state report" in without_returns


def test_500_hosts_with_one_fault_are_one_entry_and_the_odd_one_stands_out(records):
    returns = {
        f"web{n}.example.org": ran(100, stderr=f"12:00:{n % 60:02} web{n} apt[{1000 + n}]: no libpq5 after {n}.5s")
        for n in range(500)
    }
    returns["web77.example.org"] = ran(100, stderr="No space left on device")
    text = records.terminal(records.job("cmd.run_all", "install", returns))
    assert text.count("no libpq5") == 1
    assert "failed on 499 minions: web0.example.org," in text
    assert "failed on web77.example.org  <- unlike the rest\n    The command exited 100: No space left" in text
    assert len(text.splitlines()) < 20


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (ran(1, stderr="broken"), ran(2, stderr="broken")),
        (ran(1, stderr="needs libpq 5.1"), ran(1, stderr="needs libpq 5.2")),
        (ran(1, stderr="HTTP 404"), ran(1, stderr="HTTP 503")),
        (ran(1, stderr="cannot reach db10"), ran(1, stderr="cannot reach db20")),
    ],
)
def test_different_faults_are_not_merged(records, one, other):
    text = records.terminal(records.job("cmd.run_all", "install", {"db1": one, "db2": other}))
    assert "failed on db1\n" in text
    assert "failed on db2\n" in text


def test_many_different_faults_are_cut_with_a_mark(records):
    text = records.terminal(records.job("cmd.run_all", "x", {f"m{n}": ran(n) for n in range(1, 101)}))
    assert "[... and 89 more." in text


def test_a_failure_within_its_budget_is_never_the_root_cause(tmp_path):
    budget = {"match": {"fun": "cmd.*"}, "failed": 1, "reason": "There are spares."}
    records = Records(tmp_path, {"budgets": {"pool": budget}})
    text = records.terminal(records.job("cmd.run_all", "x", {"a": ran(), "b": BROKEN}))
    assert text.startswith("WARNING")
    assert "Root cause" not in text
    assert "Allowed: 1 of 2 minions failed, and the budget pool allows 1. There are spares." in text

    text = records.terminal(records.job("cmd.run_all", "x", {"a": ran(), "b": BROKEN, "c": "offline"}))
    assert "Root cause\n  offline on c" in text
    assert "Allowed to fail\n  failed on b" in text

    text = records.terminal(records.job("cmd.run_all", "x", {"a": ran(), "b": BROKEN, "c": BROKEN}))
    assert "Note: 2 of 3 minions failed, and the budget pool allows 1." in text


def test_minions_that_a_budget_excuses_do_not_lead_however_many(tmp_path):
    budget = {"match": {"minion": "web*"}, "failed": 2, "reason": "There are spares."}
    records = Records(tmp_path, {"budgets": {"pool": budget}})
    returns = {"web1": ran(), "web2": BROKEN, "web3": BROKEN, "x1": ran(1)}
    assert "Root cause\n  failed on x1\n" in records.terminal(records.job("cmd.run_all", "x", returns))


def test_a_rule_that_fails_a_result_shows_what_salt_said(tmp_path):
    policy = {"match": {"command": "backup"}, "when": {"output": "0 files"}, "outcome": "failed", "reason": "Empty."}
    records = Records(tmp_path, {"policies": {"empty-backup": policy}})
    text = records.terminal(records.job("cmd.run_all", "backup", {"db1": ran(0, "0 files")}))
    assert "    Empty.\n    | 0 files\n    Decided by empty-backup: passed (retcode 0) -> failed." in text


def test_audit_mode_says_what_would_change(tmp_path):
    records = Records(tmp_path, POLICIES, mode="audit")
    text = records.terminal(records.job("cmd.run_all", "report", {"db1": ran(3)}))
    assert text.startswith("FAILED")
    assert "the job would be warning" in text
    assert "Audited rules would change\n  failed (retcode 3) -> warning on db1" in text


def test_what_a_function_returned_is_shown_once_for_each_value(records):
    text = records.terminal(records.job("grains.get", "os", {"a": ("Debian", 0), "b": ("Debian", 0), "c": (False, 0)}))
    assert "Returned\n  on a, b\n    | Debian\n  on c\n    | False" in text


@pytest.mark.parametrize(
    ("returns", "command"),
    [
        ({"a": ran(), "b": "running"}, "salt-run reconcile.lookup_jid {} wait=300"),
        ({"a": "busy", "b": "offline"}, "salt-run reconcile.rerun {}"),
        ({"a": "lost"}, "salt-run reconcile.explain {} a"),
        ({"a; touch x": BROKEN}, "salt-run reconcile.explain {}"),
        ({"a": ran()}, "salt-run reconcile.report {} file=report.html"),
        ({}, "salt-key -L"),
    ],
)
def test_it_ends_with_the_command_to_run_next(records, returns, command):
    jid = records.job("cmd.run_all", "x", returns)
    assert records.terminal(jid).splitlines()[-1] == f"Next: {command.format(jid)}"


def test_hostile_and_huge_text_stays_harmless(records, outputters):
    jid = hostile_job(records)
    text = records.terminal(jid)
    highstate = outputters["highstate"](as_highstate(records.shown(jid)))
    for each in (text, highstate):
        assert not FORBIDDEN & set(each)
        assert r"\x1b]0;title\x07" in each
        assert "lines cut ...]" in each
        assert "the last line" in each
    assert "\n# heading" not in text
    assert len(text) < 10_000
    assert len(highstate) < 50_000


@settings(max_examples=200)
@given(
    st.text(st.characters(exclude_categories=()) | st.sampled_from("\n\r\t\x1b[m")) | st.binary(), st.integers(1, 99)
)
def test_any_text_is_bounded_and_encodable(value, repeats):
    block = sanitize.block(value * repeats, 8, 40)
    assert len(block.split("\n")) <= 8
    for line in (*block.split("\n"), sanitize.name(value * repeats, 40), sanitize.line(value * repeats, 40)):
        assert len(line) <= 40
        assert all(each >= " " and not "\x7f" <= each <= "\x9f" for each in line.encode().decode())


def test_a_cut_keeps_both_ends_and_counts_the_rest():
    numbered = "\n".join(map(str, range(100)))
    assert sanitize.block(numbered, 8).split("\n") == ["0", "1", "[... 93 lines cut ...]", "95", "96", "97", "98", "99"]
    assert sanitize.block("\x1b[1;31mError\x1b[0m\r\nnext") == "Error\nnext"


def test_the_other_documents(records):
    jid = records.job("cmd.run_all", "report", {"a": ran(3), "b": BROKEN})
    listed = render(write_document(list_jobs(records.config, Filter(limit=5))), NO_COLOUR).splitlines()
    assert listed[1].split()[::4] == [jid, "failed"]
    assert listed[-1] == f"Next: salt-run reconcile.lookup_jid {jid}"

    HealthFile.of(records.config).fault("disk", f"The disk is full. {HOSTILE}")
    text = render(write_document(status(records.config)), NO_COLOUR)
    assert text.startswith("UNHEALTHY  mode enforce")
    assert text.splitlines()[1].startswith("Problem: The disk is full.")
    assert "Verdicts  1 warning, 1 failed" in text
    assert "\nPatches   " in text
    assert not FORBIDDEN & set(text)

    migrated = write_document(Migration({"jobs": 1, "verdicts": 2000}, []))
    assert render(migrated, NO_COLOUR) == "MIGRATED  1 job and 2,000 verdicts were copied."
    assert render({"error": "No \x1b[2Jjob.", "retcode": 2}, NO_COLOUR) == r"Error: No \x1b[2Jjob."
    assert render({"text": "a: 1\n", "notes": ["x"]}, salt.utils.color.get_colors(True)) == "a: 1\n"


def test_the_policy_tools_lines_are_escaped_and_coloured(records):
    text = render(write_document(explain(records.config, hostile_job(records))), salt.utils.color.get_colors(True))
    assert "\x1b[0;1;31m" in text
    assert "</script><img" in text
    assert not FORBIDDEN & set(re.sub(r"\x1b\[[\d;]+m", "", text))


@pytest.mark.parametrize("data", [["a list"], {"web1": "a list"}, {"root_cause": "a list"}])
def test_what_is_not_ours_is_shown_as_nested(outputters, data):
    assert outputters["reconcile"](data) == outputters["nested"](data)


def test_highstate_shows_functions_and_silent_minions(records, outputters):
    returns = {"a": ran(3, "no rows"), "b": BROKEN, "c": "offline", "retcode": (["x"], 0), "x_master": ran()}
    shaped = as_highstate(records.shown(records.job("cmd.run_all", "report", returns)))
    assert shaped["retcode"] == 1
    results = {minion: [state["result"] for state in states.values()] for minion, states in shaped["data"].items()}
    assert results == {"a": [True], "b": [False], "c": [False], "retcode'": [True], "x_master": [True]}
    text = outputters["highstate"](shaped)
    assert f"warning by empty-report: {REASON}" in text
    assert "offline: It is offline." in text
    assert "Data failed to compile" not in text


def test_highstate_says_why_a_job_of_green_states_is_red(records, outputters):
    jid = records.job("state.sls", "app", {"a": applied(report=ran(3))})
    shaped = as_highstate(records.shown(jid, fail_on=["warning"]))
    assert shaped["retcode"] == 1
    text = outputters["highstate"](shaped)
    assert "Function: cmd.run" in text
    assert "fail_on: at least one result is warning" in text


@pytest.mark.parametrize(
    "state",
    [
        {"result": False},
        {"result": "yes", "comment": None, "changes": "text", "duration": None, "__run_num__": "1"},
        {"result": False, "comment": [1, b"\xff"], "changes": {1: b"\xff"}, "warnings": [1], "__reconcile__": 7},
        {"result": False, "name": "state.sls", "changes": {"ret": 1, "out": "highstate"}},
    ],
)
def test_malformed_states_break_no_view(records, outputters, state):
    jid = records.job("state.sls", "app", {"web1": ({"odd_|-tag": state, "a_|-b_|-c_|-d_|-e": state}, 2)})
    assert "Summary for web1" in outputters["highstate"](as_highstate(records.shown(jid)))
    for text in (records.terminal(jid), *(records.report(jid, each) for each in ("junit", "html", "markdown"))):
        assert "state.sls app" in text
