"""Which rule decides a result."""

import pytest

from saltext.reconcile.model.status import Verdict, together
from saltext.reconcile.policy.result import MAX_SCANNED
from tests.unit.verdict_builders import (
    TODAY,
    book,
    command,
    command_state,
    job,
    only,
    policy,
    run,
    verdict,
    with_option,
)

STATE = run(command_state(), args=["site", {"saltenv": "prod", "pillar": {"a": "hush"}, "__kwarg__": True}])


@pytest.mark.parametrize(
    ("key", "hit", "miss"),
    [
        ("fun", "state.*", "state"),
        ("fun", ["cmd.run", "state.apply"], ["cmd.run", "state.sls"]),
        ("args", "site", "sit"),
        ("args", "saltenv=p*", "*hush*"),
        ("minion", "web[0-9]", "WEB1"),
        ("command", "/opt/report *", "/opt/report"),
        ("command", "report daily", "daily"),
        ("state", "cmd.run", "cmd.script"),
        ("id", "rep?rt", "/opt/*"),
        ("name", "/opt/*", "report"),
        ("sls", "site", "site.*"),
    ],
)
def test_match(key, hit, miss):
    assert verdict(STATE, only({key: hit}))[:3] == ("warning", "p", "Why.")
    assert verdict(STATE, only({key: miss})).status == "failed"
    assert verdict(STATE, only({key: hit, "minion" if key == "fun" else "fun": "other"})).status == "failed"


@pytest.mark.parametrize("key", ["state", "id", "name", "sls"])
def test_a_function_matches_no_key_of_a_state(key):
    assert verdict(command(), only({key: "*"})).status == "failed"


@pytest.mark.parametrize("ret", [command(), run(command_state())], ids=["function", "state"])
@pytest.mark.parametrize(
    ("key", "hit", "miss"),
    [
        ("retcode", 3, 4),
        ("retcode", "1-3", "4-9"),
        ("retcode", [1, 3], [0, 2]),
        ("output", "^no r", "^rows"),
        ("not_output", "error", "rows$"),
        ("query", "(changes || @).pid == `7`", "nosuch"),
        ("query", "length(@)", "abs(@)"),
        ("status", ["busy", "failed"], "crashed"),
    ],
)
def test_when(ret, key, hit, miss):
    assert verdict(ret, only(when={key: hit})).status == "warning"
    assert verdict(ret, only(when={key: miss})).status == "failed"
    assert verdict(ret, only(when={key: hit, "retcode" if key == "output" else "output": 99})).status == "failed"


@pytest.mark.parametrize(("sent", "written"), [(2149842967, -2145124329), (-2145124329, 2149842967)])
def test_windows_codes_match_signed_or_unsigned(sent, written):
    assert verdict(command(retcode=sent), only(when={"retcode": written})).passed


def test_patterns_see_through_colour_and_crlf():
    assert verdict(command(stderr="a\r\n\x1b[1;31mbusy\x1b[0m\r\n"), only(when={"output": "^busy$"})).passed


@pytest.mark.parametrize(
    "ret",
    [
        command(stdout="", hide_output=True),
        command("/opt/report 2>/dev/null"),
        command(stdout="x" * (MAX_SCANNED + 1)),
        job("cmd.retcode", 3, 3, ["report"]),
        job("cmd.run_stdout", "fine", 3, ["report"]),
        job("cmd.run", "fine", 3, ["report", "redirect_stderr=False"]),
        job("site.go", {"log": "error"}, 3),
        run(command_state(name="/opt/report >log")),
        run(command_state(stdout="")),
    ],
)
def test_output_that_cannot_be_seen_satisfies_no_not_output(ret):
    assert verdict(ret, only()).passed
    assert not verdict(ret, only(when={"retcode": 3, "not_output": "error"}), with_option("hide_output")).passed


@pytest.mark.parametrize(
    ("pattern", "line", "forgiven"),
    [
        ("/opt/report *", "sudo nice /opt/report a", True),
        ("/opt/report *", "/opt/report a | tee log", False),
        ("*report*", "bash -o pipefail -c 'report; rm x'", False),
        ("/opt/report * | tee *", "/opt/report a | tee log", True),
        ("/opt/report * | tee *", "/opt/report a | tee log | wc", False),
        ("cd * && report", "cd /opt && report", True),
        ("report 'a|b' *", "report 'a|b' | tee log", False),
        ("report *", "report 'open", False),
        ("[ -f x ]", "[ -f x ]", True),
    ],
)
def test_a_passing_policy_must_spell_out_each_operator(pattern, line, forgiven):
    assert verdict(command(line), only({"command": pattern})).passed is forgiven


def test_a_failing_policy_sees_into_a_pipeline():
    rules = only({"command": "report *"}, {"output": "rows"}, "failed")
    assert verdict(command("cat f | /opt/report a", 0), rules).status == "failed"


@pytest.mark.parametrize(
    ("master", "own", "winner"),
    [
        ({"a": policy(outcome="failed"), "b": policy(outcome="ok", priority=1)}, {}, ("ok", "b")),
        ({"a": policy(outcome="ok"), "b": policy()}, {}, ("warning", "b")),
        ({"b": policy(), "a": policy()}, {}, ("warning", "a")),
        ({"a": policy(priority=1, expires="2026-12-31"), "b": policy(expires=TODAY)}, {}, ("warning", "b")),
        ({"a": policy()}, {"a": policy(outcome="ok")}, ("ok", "a")),
        ({"a": policy()}, {"a": policy(when={"retcode": 9})}, ("failed", None)),
        ({"a": policy()}, {"a": policy(outcome="ok", mode="audit")}, ("warning", "a")),
        ({"a": policy()}, {"b": policy(outcome="ok", priority=1)}, ("ok", "b")),
        ({"a": policy(outcome="failed")}, {"a": policy()}, ("failed", "a")),
        ({"a": policy(outcome="failed")}, {"b": policy(priority=99)}, ("failed", "a")),
        ({"a": policy(outcome="failed", mode="audit")}, {"b": policy()}, ("warning", "b")),
        (
            {"a": policy(outcome="failed"), "b": policy(priority=1)},
            {"c": policy(outcome="failed", priority=2)},
            ("failed", "c"),
        ),
    ],
)
def test_precedence(master, own, winner):
    assert verdict(command(), book({"policies": own}, policies=master))[:2] == winner


def test_policies_outrank_presets_which_outrank_built_in_rules():
    ret = job("site.go", {"retcode": 0}, 3, success=True)
    vanished = command("rsync a b", 24)
    assert verdict(ret).policy == "builtin:reported-failure"
    assert verdict(vanished, book(presets="rsync")).policy == "preset:rsync"
    stricter = policy(when={"status": "warning"}, outcome="failed", priority=-5)
    assert verdict(vanished, book(presets="rsync", policies={"p": stricter}))[:2] == ("failed", "p")
    assert verdict(job("file.sed", False), only(when={"status": "failed"}))[:2] == ("warning", "p")


def test_a_minion_turns_presets_on_and_off_and_supplies_no_budget():
    vanished = command("rsync a b", 24)
    assert verdict(vanished, book({"presets": "rsync"})).passed
    assert not verdict(vanished, book({"presets": {"rsync": False}}, presets="rsync")).passed
    assert not book({"budgets": {"b": {"match": {"fun": "*"}, "failed": 1, "reason": "Spare."}}}).budgets


@pytest.mark.parametrize("rules", [only(mode="audit"), book({"policies": {"p": policy(mode="audit")}})])
def test_an_audited_policy_decides_only_in_the_trial(rules):
    assert verdict(command(), rules)[:2] == ("failed", None)
    assert verdict(command(), rules.trial)[:2] == ("warning", "p")
    assert rules.trial.trial is None
    assert only().trial is None


def test_a_worse_status_hides_no_flag():
    whole = together([Verdict("changed", "p", "Why.", True, True), Verdict("failed", reason="Broke.")])
    assert whole == Verdict("failed", None, "Broke.", True, True)
    assert (together([]).status, together(map(Verdict, ["warning", "busy", "drift"])).status) == ("ok", "busy")
