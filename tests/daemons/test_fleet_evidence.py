"""Runs that stock Salt passes, and that must not turn the fleet green."""

import re
from pathlib import Path

import pytest

from tests.daemons.records import with_history
from tests.daemons.test_orchestration import step
from tests.unit.verdict_builders import policy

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
    return with_history(lab.start())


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


@pytest.mark.slow
def test_a_policy_forgives_a_state_inside_the_template_that_the_manual_gives_foreman(make_lab):
    manual = (Path(__file__).parents[2] / "docs/other-tools.md").read_text()
    (template,) = re.findall(r"```yaml\n(.*?)```", manual, re.S)
    lab = with_history(make_lab())
    lab.write_sls("top", {"base": {"*": ["site"]}})
    lab.write_sls("site", "report: {cmd.run: [name: exit 3]}\ncalm: test.nop")

    def run():
        job = lab.job("web1", "state.template_str", template).only
        (wrapper,) = job["return"].values()
        (problem,) = lab.salt_run("reconcile.problems").json["problems"]
        results = {each["result"] for each in wrapper["changes"]["ret"].values()}
        return job["retcode"], results, lab.salt_run("reconcile.fleet").code, problem["state_id"], problem["phase"]

    assert run() == (2, {True, False}, 1, "report", "new")
    lab.set_policies({"policies": {"empty-report": policy({"id": "report"})}})
    assert run() == (0, {True}, 0, "report", "waived")


def test_a_minion_that_the_cache_lacks_is_not_left_out_of_a_grain_target(lab):
    lab.write_sls("uneven", "it: test.{{ 'nop' if grains.id == 'web1' else 'fail_without_changes' }}")
    lab.job("*", "state.apply", "uneven")
    gate = {"tgt": "kernel:Linux", "tgt_type": "grain", "fun": "state.apply", "args": ["uneven"]}
    gates = {"strict": gate, "lenient": gate | {"failed": 1}, "nobody": gate | {"tgt": "kernel:Plan9", "failed": 1}}
    lab.write_sls("uneven-gates", {name: step("reconcile.gate", **options) for name, options in gates.items()})
    lab.salt_run("cache.clear_all", "tgt=web2")
    try:
        fleet = lab.salt_run("reconcile.fleet", "kernel:Linux", "tgt_type=grain", "fun=state.apply", "args=uneven")
        (states,) = lab.salt_run("state.orchestrate", "uneven-gates").json["data"].values()
    finally:
        lab.job("web2", "saltutil.refresh_pillar", kwarg={"wait": True})
    assert (fleet.code, fleet.json["summary"]) == (1, {"ok": 1, "failed": 1})
    assert {each["__id__"] for each in states.values() if each["result"]} == {"lenient"}


def test_a_master_that_never_ran_the_engine_has_no_history_to_show(stock):
    for runner in ("fleet", "problems", "history"):
        done = stock.salt_run(f"reconcile.{runner}")
        assert (done.code, "Only the engine keeps a history" in done.json["error"]) == (1, True)
