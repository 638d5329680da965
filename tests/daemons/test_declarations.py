"""Reading declarations on a real master."""

import subprocess

import pytest

from lab import wait_until

POLICIES = {
    "policies": {"p": {"match": {"id": "three"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Ok."}}
}
SLS = "three: {cmd.run: [name: '%sexit 3']}\nidle: test.nop\nhandler: {test.nop: [onchanges: [%s]]}\n"


@pytest.mark.once
def test_an_sls_that_is_edited_while_it_runs_is_unknown(lab):
    lab.set_policies(POLICIES)
    name = lab.write_sls("edited", SLS % ("", "idle"))
    assert lab.job("web1", "state.apply", name).only["retcode"] == 0
    path = next(lab.root.glob("*/edited.sls"))
    path.write_text(f"edit: {{cmd.run: [name: 'echo >> {path}']}}\n" + SLS % ("", "idle"))
    event = lab.job("web1", "state.apply", name).only
    assert event["retcode"] == 2
    assert "salt://edited.sls changed after the job started" in event["reconcile"]["reason"]


def test_a_listener_that_a_failure_did_not_call_keeps_the_run_red(lab):
    lab.set_policies({"policies": {"p": {**POLICIES["policies"]["p"], "when": {"status": "failed"}}}})
    text = "three: {cmd.run: [name: exit 3, cwd: %s]}\nhandler: {test.nop: [listen: [cmd: three]]}"
    for name, folder, called in (("listens", "/", True), ("listens_in_vain", "/nosuch", False)):
        event = lab.job("web1", "state.apply", lab.write_sls(name, text % folder)).only
        assert any("listener_handler" in tag for tag in event["return"]) == called
        assert event["reconcile"]["status"] == ("warning" if called else "failed")


def test_a_state_that_unless_kept_idle_was_not_waiting_for_a_watch(lab):
    lab.set_policies(POLICIES)
    lab.write_sls("in_python", "#!py\ndef run(): return {}")
    text = "include: [in_python]\nthree: {cmd.run: [name: exit 3]}\nlater: {cmd.run: [name: echo, unless: 'true']}"
    assert lab.job("web1", "state.apply", lab.write_sls("beside_python", text)).only["retcode"] == 0


@pytest.mark.once
def test_a_file_that_salt_drops_fails_the_run(lab, stock):
    for each, code in ((stock, 0), (lab, 1)):
        each.write_sls("unrendered", "#!nosuch\na: test.nop")
        name = each.write_sls("partial", "include: [unrendered]\nb: test.nop")
        assert each.salt("web1", "state.apply", name).code == code


@pytest.mark.once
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
