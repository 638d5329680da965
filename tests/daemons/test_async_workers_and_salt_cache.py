"""A master of Salt 3008 with async workers and the `salt_cache` job cache judges, records and looks up as any other."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.stream import CODES, COMMAND, POLICIES, STATUSES, load_of
from lab import wait_until
from lab.fake import new_jid
from lab.sender import Sender

pytestmark = pytest.mark.salt_since(3008, 0)

CONFIG = {"master_async_mworker": True, "master_job_cache": "salt_cache", "timeout": 2, "gather_job_timeout": 8}
THREE = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}


@pytest.fixture(scope="module")
def modern(make_module_lab):
    lab = make_module_lab(master=CONFIG, start=False)
    lab.set_policies({"policies": {**POLICIES["policies"], "three": THREE}})
    lab.master.accept("dead")
    return lab.start()


def test_an_orchestration_passes_over_a_forgiven_state(modern):
    modern.write_sls("three", "exit 3: cmd.run")
    modern.write_sls("deploy", "apply: {salt.state: [tgt: web1, sls: three]}")
    assert modern.salt_run("state.orchestrate", "deploy").code == 0
    jid = modern.job("web1", "state.apply", "three").jid
    entry = modern.lookup(jid, "raw=True")["minions"]["web1"]
    assert (entry["status"], entry["retcode"]) == ("warning", 2)
    assert [state["result"] for state in entry["return"].values()] == [False]


def test_returns_that_come_at_once_are_each_judged_published_and_cached(modern):
    senders = [Sender(modern, list(CODES)[start::3]) for start in range(3)]
    jids = [new_jid() for _ in range(6)]
    assert all(senders[0].publish(jid, "cmd.run_all", [COMMAND], list(CODES)) for jid in jids)

    def flood(sender):
        return sender.flood([load_of(jid, name, CODES[name]) for jid in jids for name in sender.names])

    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(flood, senders)) == len(jids) * len(CODES)
    for jid in jids:
        assert {name: modern.wait_return(jid, name)["retcode"] for name in CODES} == {
            name: int(code == 1) for name, code in CODES.items()
        }
    found = modern.lookup(jids[-1])["minions"]
    assert {name: (entry["status"], entry["return"]["retcode"]) for name, entry in found.items()} == {
        name: (STATUSES[code], code) for name, code in CODES.items()
    }
    assert modern.salt_run("reconcile.status").json["problems"] == []


def test_a_silent_minion_is_probed_and_stays_a_failure_in_a_job_that_only_the_cache_knows(modern):
    jid, old = modern.publish(["web1", "dead"], "test.echo", "hi").jid, "20200101000000000000"
    doc = modern.lookup(jid, "wait=100")
    assert (doc["summary"], doc["minions"]["web1"]["return"]) == ({"ok": 1, "offline": 1}, "hi")
    jobs = modern.master.cachedir / "jobs"
    # Salt would never remove the marks of our probes.
    wait_until(lambda: not list(jobs.glob("nocache/*")), "the marks to go")

    shutil.copytree(jobs / "returns" / jid, jobs / "returns" / old)
    for bank in ("loads", "minions"):
        shutil.copy(jobs / bank / f"{jid}.p", jobs / bank / f"{old}.p")
    doc = modern.lookup(old)
    assert (doc["retcode"], doc["fun"], sorted(doc["minions"])) == (5, "test.echo", ["dead", "web1"])
