"""What states ignore or leave undone, on a minion that has the synced minion side and on one that has not."""

import getpass
import io
import json
import tarfile
from pathlib import Path

import pytest

from lab import free_port, wait_until

HERE = Path(__file__).parent
RULES = {
    "ignored": "builtin:ignored-argument",
    "guard": "builtin:guard-error",
    "undone": "builtin:work-not-done",
    "swallowed": "builtin:swallowed-error",
    "pending": "builtin:dry-run-pending",
}
SHOP = """
import logging, socket

def _passed(name):
    return {"name": name, "result": True, "changes": {}, "comment": ""}

def stocked(name, quantity=1, **kwargs):
    return {**_passed(name), "comment": str(kwargs.get("name_"))}

def configured(name, port=80, **settings):
    return {**_passed(name), "comment": str(len(settings))}

def opened(name, door=1, **kwargs):
    return with_doors(name)

def with_doors(name):
    return {**_passed(name), "comment": str(__low__.get("doors"))}

def counted(name, item=1, **kwargs):
    return {**_passed(name), "comment": str(kwargs.get("item" + "s"[:item]))}

def absent(name, port=None, said=None):
    said and logging.getLogger(__name__).error(said)
    try:
        port and socket.create_connection(("127.0.0.1", port)).close()
    except OSError:
        pass
    return _passed(name)
"""
SERVICES = """
def available(name): return True
def status(name=None, sig=None, only_if=None): return True
def enable(name, **kwargs): return True
def enabled(name, **kwargs): return name != "stubborn"
"""


@pytest.fixture(scope="module")
def pair(make_module_lab):
    lab = make_module_lab(engine={"minion_side": "ours"}, minions=["ours", "plain"], start=False)
    for path in HERE.glob("*.sls"):
        lab.write(f"salt/{path.name}", path.read_text())
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("app/conf"))
    files = {"plain.txt": "hi\n", "uses.txt": "{{ mod }}\n", "tree/conf": "a=1\n", "app.tar": archive.getvalue()}
    for name, content in {**files, "_states/shop.py": SHOP, "_modules/service.py": SERVICES}.items():
        lab.write(f"salt/{name}", content)
    lab.start()
    lab.job("*", "saltutil.sync_all")
    wait_until(lambda: lab.salt_run("reconcile.status").json["minion_side"]["lack"] == 0, "the daemon to load it")
    return lab


def apply(lab, sls, target="*", **kwarg):
    pillar = {"folder": str(lab.root), "user": getpass.getuser(), "port": free_port()}
    job = lab.job(target, "state.apply", sls, kwarg={"pillar": pillar, **kwarg})
    assert all(isinstance(each["return"], dict) for each in job.returns.values()), job.returns
    return job, {
        minion: {state["__id__"]: state for state in each["return"].values()} for minion, each in job.returns.items()
    }


def unexpected(states, results):
    """The states that have another result, or another rule, than their id says."""
    wrong = {}
    for name, state in states.items():
        kind = name.partition("_")[0]
        rule = state.get("__reconcile__", {}).get("policy")
        if state["result"] not in results[kind] or rule != RULES.get(kind):
            wrong[name] = state["result"], rule, state["comment"]
    return wrong


def failed(states):
    return {name for name, state in states.items() if state["result"] is False}


@pytest.mark.needs("git")
def test_a_real_run_fails_what_salt_ignored_and_passes_what_only_looks_so(pair):
    job, states = apply(pair, "real_run")
    assert failed(states["plain"]) == set()
    assert unexpected(states["ours"], {**dict.fromkeys(RULES, (False,)), "good": [True]}) == {}
    assert "has no argument 'sorce'. Did you mean 'source'?" in states["ours"]["ignored_source"]["comment"]
    assert "Did you mean 'contents'?" in states["ours"]["ignored_singular"]["comment"]
    assert "User 'nosuchuser' is not available" in states["ours"]["guard_no_user"]["comment"]
    assert (pair.root / "ours/tries").read_text() == "once\n"
    raw = pair.lookup(job.jid, "raw=True")["minions"]["ours"]["return"]
    assert [state for state in raw.values() if state["result"] is False] == []


def test_a_dry_run_is_red_only_where_the_real_run_fails(pair):
    _, dry = apply(pair, "dry_run", test=True)
    assert failed(dry["plain"]) == {name for name in dry["plain"] if name.startswith(("pending", "red"))}
    results = {**dict.fromkeys(("red", "guard", "ignored"), (False,)), "good": [True, None], "pending": [None]}
    assert unexpected(dry["ours"], results) == {}
    _, real = apply(pair, "dry_run", "ours")
    assert failed(real["ours"]) == failed(dry["ours"]) & set(real["ours"])


def test_a_dry_run_passes_a_guard_whose_folder_the_real_run_may_have(pair):
    def after(*earlier):
        guarded = {"test.nop": [{"cwd": f"{folder}/lib"}, {"unless": "false"}]}
        states = {f"state{at}": each for at, each in enumerate((*earlier, guarded))}
        return failed(apply(pair, pair.write_sls("later", json.dumps(states)), "ours", test=True)[1]["ours"])

    folder = str(pair.root / "app")
    made = {"file.directory": [{"name": folder}]}
    assert after(made) == {"state1"}
    assert after(made, {"cmd.run": [{"name": "make"}, {"onlyif": f"test -d {folder}"}]}) == set()
    assert after({"file.symlink": [{"name": folder}, {"target": "/usr"}]}) == set()


def test_a_single_state_never_checks_its_requisite(pair):
    job = pair.job("*", "state.single", "test.nop", "a", kwarg={"require": [{"pkg": "nosuch"}]})
    assert {minion: each["retcode"] for minion, each in job.returns.items()} == {"ours": 2, "plain": 0}


@pytest.mark.once
def test_each_rule_can_be_audited_or_turned_off_for_a_module(pair):
    typo = pair.write_sls("typo", "a: {cmd.run: [name: 'true', cdw: /]}\nb: {test.nop: [require: [a]]}")
    line = pair.write_sls(
        "line", f"{pair.root}/new: {{file.line: [content: a, mode: insert, location: end, create: true]}}"
    )

    def run(builtins):
        pair.set_policies({"builtins": builtins})
        jobs = pair.job("ours", "state.apply", typo), pair.job("ours", "state.apply", line, kwarg={"test": True})
        return [pair.lookup(job.jid) for job in jobs]

    red, green = run({"ignored-argument": "audit", "dry-run-pending": "audit"})
    assert (red["status"], green["status"]) == ("changed", "failed")
    rules = pair.salt_run("reconcile.readiness", f"since={red['started']}").json["rules"]
    turned = {
        (each["rule"], way, job["jid"]) for each in rules for way in ("turn_red", "turn_green") for job in each[way]
    }
    assert turned == {(RULES["ignored"], "turn_red", red["jid"]), (RULES["pending"], "turn_green", green["jid"])}
    assert [each["status"] for each in run({"cmd.*": False, "file.line": False})] == ["changed", "failed"]
    assert [each["status"] for each in run({})] == ["failed", "drift"]


@pytest.mark.once
@pytest.mark.slow
def test_an_engine_in_audit_mode_changes_nothing_and_readiness_names_the_rule(make_lab):
    lab = make_lab(engine={"minion_side": "*", "mode": "audit"}, minions=["web1"], start=False)
    lab.write_sls("typo", "a: {cmd.run: [name: 'true', cdw: /]}\nb: {test.nop: [require: [a]]}")
    lab.write("salt/top.sls", {"base": {"*": ["typo"]}})
    job = lab.start().job("web1", "state.apply")
    assert (job.only["retcode"], failed(job.only["return"])) == (0, set())
    lab.lookup(job.jid)
    rules = lab.salt_run("reconcile.readiness").json["rules"]
    assert [(each["rule"], each["counts"]["turn_red"]) for each in rules] == [(RULES["ignored"], 1)]


def test_a_requisite_beside_its_state_fails_on_each_salt(pair):
    job = pair.job(
        "ours", "state.apply", pair.write_sls("beside", "a: test.nop\nb: {test.nop: [], require: [test: a]}")
    )
    assert job.only["retcode"] != 0
