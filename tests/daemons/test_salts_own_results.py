"""Where Salt keeps a result of its own: an `ext_job_cache`, and the OpenTelemetry counters of 3008."""

import json
import re

import pytest

from lab import wait_until

pytestmark = pytest.mark.once

POLICY = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}
RETURNER = """
def _add(*fields):
    with open({path!r}, "a") as file:
        print(*fields, file=file)

def returner(ret):
    _add("return", ret["fun"], ret["retcode"])

def save_load(jid, load, minions=None):
    _add("load", load["fun"])
"""


@pytest.fixture(scope="module")
def probed(make_module_lab):
    """A master that has forgiven one job, and has probed a minion during another."""
    lab = make_module_lab(minions=["web1"], master={"timeout": 1, "worker_threads": 1}, start=False)
    lab.write("mods/returners/tally.py", RETURNER.format(path=str(lab.root / "tally")))
    modules = {"module_dirs": [str(lab.root / "mods")]}
    metrics = {"enabled": True, "exporter": "console", "export_interval_seconds": 1}
    lab.master.configure(ext_job_cache="tally", metrics=metrics, **modules)
    lab.minions["web1"].configure(**modules)
    lab.set_policies({"policies": {"three": POLICY}})
    lab.start()
    jid = lab.publish("web1", "cmd.run_all", f"until [ -e {lab.root}/go ]; do sleep 0.1; done").jid
    lab.events.wait("salt/job/*_0/ret/web1")
    lab.write("go", "")
    lab.wait_return(jid, "web1")
    assert lab.job("web1", "cmd.run_all", "exit 3").only["retcode"] == 0
    return lab


def test_an_ext_job_cache_gets_no_probe_and_status_says_that_it_has_salts_results(probed):
    wait_until(lambda: "return cmd.run_all 3" in (probed.root / "tally").read_text())
    assert "saltutil" not in (probed.root / "tally").read_text()
    status = probed.salt_run("reconcile.status")
    assert (status.code, ["ext_job_cache tally" in line for line in status.json["warnings"]]) == (0, [True])


def counts(lab, name):
    """The highest value that the console exporter has printed for each set of attributes."""
    text, found = lab.master.output.read_text(), {}
    for start in re.finditer(rf'{{\s*"name": "{re.escape(name)}"', text[: text.rfind("\n}\n")]):
        for point in json.JSONDecoder().raw_decode(text, start.start())[0]["data"]["data_points"]:
            key = tuple(point["attributes"].values())
            found[key] = max(found.get(key, 0), point["value"])
    return found


@pytest.mark.salt_since(3008, 4)
def test_salts_counters_have_the_verdict_and_no_probe(probed):
    wait_until(lambda: counts(probed, "salt.jobs.completed").get(("cmd.run_all", "true")) == 2)
    assert set(counts(probed, "salt.jobs.completed")) == {("test.ping", "true"), ("cmd.run_all", "true")}
    assert set(counts(probed, "salt.jobs.published")) == {("test.ping",), ("cmd.run_all",)}
