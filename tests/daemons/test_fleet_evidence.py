"""Runs that stock Salt passes, and that must not turn the fleet green."""

import pytest

STATE_MODULE = """
import os

def running(name):
    return {"name": name, "result": True, "changes": {}, "comment": "It is running already."}

def mod_watch(name, **kwargs):
    works = not os.path.exists(name)
    return {"name": name, "result": works, "changes": {"reloaded": True} if works else {}, "comment": "Reload."}
"""
SITE = """
config: {file.managed: [name: ROOT/config, contents: "{{ salt['file.read']('ROOT/version') }}"]}
watcher: {daemon.running: [name: ROOT/broken, watch: [file: config]]}
listener: {daemon.running: [name: ROOT/broken, listen: [file: config]]}
command: {cmd.run: [name: test ! -e ROOT/broken, onchanges: [file: config]]}
"""


@pytest.fixture(scope="module")
def site(make_module_lab):
    lab = make_module_lab(start=False, minions={"web1": {}, "pretender": {"test": True}})
    lab.write_sls("top", {"base": {"web1": ["site"], "pretender": ["calm"]}})
    lab.write_sls("site", SITE.replace("ROOT", str(lab.root)))
    lab.write_sls("calm", "calm: test.nop")
    lab.write("salt/_states/daemon.py", STATE_MODULE)
    lab.write("version", "1")
    return lab.start()


def codes(lab, *target):
    return lab.salt_run("reconcile.fleet", *target).code, lab.salt_run("reconcile.problems", *target).code


def test_handlers_that_failed_stay_open_until_they_have_run(site):
    site.write("broken", "")
    assert site.job("web1", "state.apply").only["retcode"] == 2
    (site.root / "broken").unlink()
    assert site.job("web1", "state.apply").only["retcode"] == 0
    problems = site.salt_run("reconcile.problems", "web1").json["problems"]
    assert {each["state_id"] for each in problems if not each["fixed"]} == {"watcher", "listener_listener", "command"}
    assert site.salt_run("reconcile.fleet", "web1").code == 1
    site.write("version", "2")
    site.job("web1", "state.apply")
    assert codes(site, "web1") == (0, 0)


def test_a_highstate_counts_only_if_it_was_real_and_of_a_host_that_has_that_key(site):
    assert site.job("pretender", "state.apply").only["retcode"] == 0
    assert codes(site, "pretender") == (3, 1)
    site.job("pretender", "state.apply", kwarg={"test": False})
    assert codes(site, "pretender") == (0, 0)

    listed = site.salt_run("reconcile.fleet", "pretender,ghost", "tgt_type=list")
    assert (listed.code, listed.json["summary"]) == (3, {"ok": 1, "stale": 1})
    assert site.salt_run("reconcile.problems", "L@pretender,ghost", "tgt_type=compound").code == 1

    site.minions["pretender"].stop()
    keys = site.master.config["pki_dir"]
    site.write(f"{keys}/minions/pretender", "the key of a new host")
    assert codes(site, "pretender") == (3, 1)
