"""Reading declarations on a real master."""

import subprocess

import pytest

from lab import wait_until

pytestmark = pytest.mark.once

POLICIES = {
    "policies": {"p": {"match": {"id": "three"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Ok."}}
}
SLS = "three: {cmd.run: [name: '%sexit 3']}\nidle: test.nop\nhandler: {test.nop: [onchanges: [%s]]}\n"


def test_an_sls_that_is_edited_while_it_runs_is_unknown(lab):
    lab.set_policies(POLICIES)
    name = lab.write_sls("edited", SLS % ("", "idle"))
    assert lab.job("web1", "state.apply", name).only["retcode"] == 0
    path = next(lab.root.glob("*/edited.sls"))
    path.write_text(f"edit: {{cmd.run: [name: 'touch {path}']}}\n" + SLS % ("", "idle"))
    event = lab.job("web1", "state.apply", name).only
    assert event["retcode"] == 2
    assert "salt://edited.sls changed after the job started" in event["reconcile"]["reason"]


def test_a_file_that_salt_drops_fails_the_run(lab, stock):
    for each, code in ((stock, 0), (lab, 1)):
        each.write_sls("unrendered", "#!nosuch\na: test.nop")
        name = each.write_sls("partial", "include: [unrendered]\nb: test.nop")
        assert each.salt("web1", "state.apply", name).code == code


@pytest.mark.needs("git")
def test_files_from_gitfs_count_from_the_first_job_after_a_commit(make_lab, tmp_path):
    def commit(requisite):
        (tmp_path / "fromgit.sls").write_text(SLS % ("", requisite))
        for command in ("init -q -b master", "add .", "-c user.name=a -c user.email=a@example.invalid commit -qm a"):
            subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)

    commit("idle")
    config = {"fileserver_backend": ["roots", "gitfs"], "gitfs_remotes": [f"file://{tmp_path}"]}
    lab = make_lab(minions=["web1"], master=config)
    lab.set_policies(POLICIES)
    wait_until(lambda: lab.salt_run("fileserver.update").code == 0, "gitfs to fetch")
    assert lab.job("web1", "state.apply", "fromgit").only["reconcile"]["status"] == "warning"
    commit("three")
    lab.salt_run("fileserver.update")
    reason = lab.job("web1", "state.apply", "fromgit").only["reconcile"]["reason"]
    assert "onchanges is set at salt://fromgit.sls line 3" in reason
