"""salt-ssh, against a real sshd whose host has neither Salt nor the extension."""

import pytest
import salt.version

from lab import free_port
from lab.ssh import Sshd

pytestmark = pytest.mark.needs("sshd", "ssh")
PATCHED = salt.version.__version_info__[:2] >= (3006, 3)
THREE = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Three is fine."}


@pytest.fixture(scope="module")
def ssh_lab(make_module_lab):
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


@pytest.mark.skipif(PATCHED, reason="Only Salt 3006.0 to 3006.2 go without the patches for salt-ssh.")
def test_without_the_patches_it_keeps_salts_results(ssh_lab):
    done = ssh_lab.salt_ssh("box", "test.ping")
    assert (done.code, done.json) == (0, {"box": True})
    assert [state["result"] for state in ssh_lab.salt_ssh("box", "state.apply", "three").json["box"].values()] == [
        False
    ]


@pytest.mark.salt_since(3006, 3)
def test_a_forgiven_exit_code_and_a_real_failure(ssh_lab):
    done = ssh_lab.salt_ssh("box", "state.apply", "three")
    assert (done.code, [state["result"] for state in done.json["box"].values()]) == (0, [True])
    entry = latest(ssh_lab)["minions"]["box"]
    assert (entry["status"], entry["policy"]) == ("warning", "three")
    assert [state["result"] for state in entry["return"].values()] == [False]

    assert ssh_lab.salt_ssh("*", "cmd.run", "exit 4").code != 0
    assert {name: entry["status"] for name, entry in latest(ssh_lab)["minions"].items()} == {
        "box": "failed",
        "gone": "offline",
    }


@pytest.mark.once
def test_an_unreachable_host_is_to_be_tried_over_ssh(ssh_lab):
    assert ssh_lab.salt_ssh("gone", "test.ping").code != 0
    jid = ssh_lab.salt_run("reconcile.list_jobs", "limit=1").json["jobs"][0]["jid"]
    assert ssh_lab.run("salt-run", "reconcile.lookup_jid", jid).stdout.strip().endswith("Next: salt-ssh gone test.ping")


@pytest.mark.once
def test_refresh_pillar_is_true(ssh_lab):
    done = ssh_lab.salt_ssh("box", "saltutil.refresh_pillar")
    assert (done.code, done.json) == (0, {"box": True})
    entry = latest(ssh_lab)["minions"]["box"]
    assert (entry["status"], entry["policy"], entry["return"]) == ("ok", "builtin:refresh-pillar", False)

    done = ssh_lab.salt_ssh("box", "state.apply", "refresh")
    assert (done.code, done.stdout.count("Reconciled as ok by builtin:refresh-pillar")) == (0, 2)


@pytest.mark.once
def test_other_forms(ssh_lab):
    assert ssh_lab.salt_ssh("box", "--raw-shell", "exit 3").code == 0
    assert ssh_lab.salt_ssh("box", "cmd.run", "exit 3", "cwd=/nosuch").code != 0

    own = {**THREE, "match": {"command": "exit 5"}, "when": {"retcode": 5}}
    ssh_lab.set_policies({"policies": {"five": own}}, minion="box")
    assert (
        ssh_lab.salt_ssh("box", "state.apply", ssh_lab.write_sls("five", "five: {cmd.run: [name: exit 5]}")).code == 0
    )


@pytest.mark.once
def test_steps_over_ssh(ssh_lab):
    ssh_lab.write_sls(
        "deploy",
        """
        forgiven: {salt.state: [tgt: box, ssh: true, sls: three]}
        fails: {salt.function: [name: cmd.run, tgt: box, ssh: true, arg: [exit 4], require: [forgiven]]}
        """,
    )
    ssh_lab.master.start()
    try:
        assert ssh_lab.salt_run("state.orchestrate", "deploy").code == 1
        jid = ssh_lab.events.wait("salt/run/*/ret", lambda data: "deploy" in data["fun_args"]).data["jid"]
        assert [(each["status"], each["skipped"]) for each in ssh_lab.lookup(jid)["steps"]] == [
            ("warning", 0),
            ("failed", 0),
        ]
    finally:
        ssh_lab.master.kill()


@pytest.mark.once
def test_stock_salt_gets_these_wrong(ssh_lab):
    engines = ssh_lab.master.config["engines"]
    ssh_lab.master.configure(engines=[])
    try:
        assert ssh_lab.salt_ssh("box", "cmd.run", "exit 3").code != 0
        assert ssh_lab.salt_ssh("box", "saltutil.refresh_pillar").json == {"box": False}
    finally:
        ssh_lab.master.configure(engines=engines)
