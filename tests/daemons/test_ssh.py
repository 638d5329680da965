"""salt-ssh, against a real sshd whose host has neither Salt nor the extension."""

import pytest

from lab import free_port
from lab.ssh import Sshd

pytestmark = pytest.mark.needs("sshd", "ssh")
THREE = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Three is fine."}


@pytest.fixture(scope="module")
def site(make_module_lab):
    """No master runs, as is usual for salt-ssh."""
    lab = make_module_lab(minions=[], start=False)
    sshd = Sshd(lab)
    lab.write(lab.master.conf_dir / "roster", {"box": sshd.target, "gone": {**sshd.target, "port": free_port()}})
    lab.set_policies({"policies": {"three": THREE}})
    lab.write_sls("three", "three: {cmd.run: [name: exit 3]}")
    lab.write_sls(
        "refresh",
        """
        new: {module.run: [saltutil.refresh_pillar: []]}
        old: {module.run: [name: saltutil.refresh_pillar, wait: true]}
        next: {test.nop: [require: [new, old]]}
        """,
    )
    return lab


def latest(lab):
    return lab.lookup(lab.salt_run("reconcile.list_jobs", "minion=box", "limit=1").json["jobs"][0]["jid"], "raw=True")


def test_a_forgiven_exit_code_and_a_real_failure(site):
    done = site.salt_ssh("box", "state.apply", "three")
    assert (done.code, [state["result"] for state in done.json["box"].values()]) == (0, [True])
    entry = latest(site)["minions"]["box"]
    assert (entry["status"], entry["policy"]) == ("warning", "three")
    assert [state["result"] for state in entry["return"].values()] == [False]

    assert site.salt_ssh("*", "cmd.run", "exit 4").code != 0
    assert {name: entry["status"] for name, entry in latest(site)["minions"].items()} == {
        "box": "failed",
        "gone": "offline",
    }


@pytest.mark.once
def test_an_unreachable_host_is_to_be_tried_over_ssh(site):
    assert site.salt_ssh("gone", "test.ping").code != 0
    jid = site.salt_run("reconcile.list_jobs", "limit=1").json["jobs"][0]["jid"]
    assert site.run("salt-run", "reconcile.lookup_jid", jid).stdout.strip().endswith("Next: salt-ssh gone test.ping")


@pytest.mark.once
def test_refresh_pillar_is_true(site):
    done = site.salt_ssh("box", "saltutil.refresh_pillar")
    assert (done.code, done.json) == (0, {"box": True})
    entry = latest(site)["minions"]["box"]
    assert (entry["status"], entry["policy"], entry["return"]) == ("ok", "builtin:refresh-pillar", False)

    done = site.salt_ssh("box", "state.apply", "refresh")
    assert (done.code, done.stdout.count("Reconciled as ok by builtin:refresh-pillar")) == (0, 2)


@pytest.mark.once
def test_other_forms(site):
    assert site.salt_ssh("box", "--raw-shell", "exit 3").code == 0
    assert site.salt_ssh("box", "cmd.run", "exit 3", "cwd=/nosuch").code != 0

    own = {**THREE, "match": {"command": "exit 5"}, "when": {"retcode": 5}}
    site.set_policies({"policies": {"five": own}}, minion="box")
    assert site.salt_ssh("box", "state.apply", site.write_sls("five", "five: {cmd.run: [name: exit 5]}")).code == 0


@pytest.mark.once
def test_steps_over_ssh(site):
    site.write_sls(
        "deploy",
        """
        forgiven: {salt.state: [tgt: box, ssh: true, sls: three]}
        fails: {salt.function: [name: cmd.run, tgt: box, ssh: true, arg: [exit 4], require: [forgiven]]}
        """,
    )
    site.master.start()
    try:
        assert site.salt_run("state.orchestrate", "deploy").code == 1
        jid = site.events.wait("salt/run/*/ret", lambda data: "deploy" in data["fun_args"]).data["jid"]
        assert [(each["status"], each["skipped"]) for each in site.lookup(jid)["steps"]] == [
            ("warning", 0),
            ("failed", 0),
        ]
    finally:
        site.master.kill()


@pytest.mark.once
def test_stock_salt_gets_these_wrong(site):
    engines = site.master.config["engines"]
    site.master.configure(engines=[])
    try:
        assert site.salt_ssh("box", "cmd.run", "exit 3").code != 0
        assert site.salt_ssh("box", "saltutil.refresh_pillar").json == {"box": False}
    finally:
        site.master.configure(engines=engines)
