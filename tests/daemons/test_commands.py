"""Stock commands whose exit code drops the verdict."""

import subprocess

import pytest
import salt.version

from lab import free_port
from tests.daemons.users import least_user

# Stands in for the optional library that `--progress` draws with.
PROGRESS_BAR = """
    class ProgressBar:
        maxval = 9

        def __init__(self, *args, **kwargs):
            pass

        start = update = finish = __init__

    Percentage = Bar = Timer = Counter = ProgressBar
"""


def wrongly_green(lab):
    """The exit codes of commands that all should fail."""
    lab.write_sls("bad", "broken: test.fail_without_changes")
    lab.write_runner("custom", "def soft(): return {'result': False}")
    source = lab.write("source.txt", "text")
    failed = lab.job("web1", "state.apply", "bad").jid
    return {
        "static": lab.salt("--static", "web1", "state.apply", "bad").code,
        "copy": lab.salt_cp("web1", source, "/nosuch/dir/file").code,
        "unknown runner": lab.salt_run("nosuch.fun").code,
        "wrong keyword": lab.salt_run("custom.soft", "nosuch=1").code,
        "failing runner": lab.salt_run("custom.soft").code,
        "exit_success": int(lab.salt_run("jobs.exit_success", failed).json != {"web1": True}),
    }


def test_they_fail_when_the_work_did(lab, stock):
    runners = {"unknown runner", "wrong keyword", "failing runner"}
    unpatched = runners if salt.version.__version_info__[:2] < (3006, 3) else set()
    codes = wrongly_green(lab)
    assert codes == {name: int(name not in unpatched) for name in codes}
    assert set(wrongly_green(stock).values()) == {0}


@pytest.mark.once
def test_they_fail_when_nothing_was_done(lab, stock):
    def codes(each):
        return [
            each.salt_cp("web1", each.root / "nosuch", each.root / "copy").code,
            each.salt_run("jobs.exit_success", "20200101000000000000").code,
            each.salt("-a", "auto", "--username=ci", "--password=x", "web1", "test.ping").code,
        ]

    assert (codes(lab), codes(stock)) == ([1] * 3, [0] * 3)


def test_they_fail_when_their_target_matches_nothing(lab, stock):
    def codes(each):
        roster = each.write("other-roster", {"db1": {"host": "127.0.0.1", "port": free_port()}})
        return [
            each.salt_key("-y", "-a", "nosuch").code,
            each.salt_key("-y", "-r", "nosuch").code,
            each.salt("--async", "nosuch", "test.ping").code,
            each.salt_ssh("--roster-file", roster, "nosuch*", "test.ping").code,
        ]

    assert (codes(lab), codes(stock)) == ([2] * 4, [0] * 4)
    assert lab.salt("-b", "1", "nosuch", "test.ping").code == 2  # As in stock Salt 3008.
    assert [lab.salt_key("-y", *args).code for args in (["-a", "web1"], ["-A"], ["-d", "nosuch"])] == [0] * 3


def test_progress_fails_with_its_job(lab, stock):
    def code(each, *job):
        folder = each.write("bar/progressbar.py", PROGRESS_BAR).parent
        return each.salt("--progress", "web1", *job, env={"PYTHONPATH": str(folder)}, fresh=True).code

    assert [code(lab, "cmd.run", "false"), code(stock, "cmd.run", "false"), code(lab, "test.ping")] == [1, 0, 0]


@pytest.mark.salt_since(3006, 3)
def test_salt_run_with_a_login_fails_if_that_is_refused_or_the_runner_fails(make_lab):
    lab = make_lab(minions=[], master={"sharedsecret": "right", "external_auth": {"sharedsecret": {"ci": ["@runner"]}}})
    lab.write_runner("custom", "def flagged(): __context__['retcode'] = 3")

    def code(password, fun):
        return lab.salt_run("-a", "sharedsecret", "--username=ci", f"--password={password}", fun).code

    assert [code("wrong", "test.arg"), code("right", "custom.flagged"), code("right", "test.arg")] == [1, 1, 0]
    lab.master.configure(engines=[])
    assert [code("wrong", "test.arg"), code("right", "custom.flagged")] == [0, 0]


@pytest.mark.once
def test_an_audited_exit_code_only_warns(lab):
    lab.set_policies({"builtins": {"command-exit": "audit"}})
    done = lab.salt_key("-y", "-a", "nosuch")
    assert (done.code, "This will exit 2 once builtin:command-exit is enforced." in done.stderr) == (0, True)


@pytest.mark.once
def test_a_runner_that_passes_on_a_failed_state_run_fails(lab, stock):
    def codes(each):
        each.write_sls("bad", "broken: test.fail_without_changes")
        each.write_sls("good", "fine: test.nop")
        return [each.salt_run("salt.cmd", "state.apply", sls).code for sls in ("bad", "good")]

    assert (codes(lab), codes(stock)) == ([2, 0], [0, 0])


@pytest.mark.once
def test_a_user_of_publisher_acl_gains_nothing_through_run_and_is_not_told_that_it_passed(make_lab):
    if not (who := least_user()):
        pytest.skip("It takes root, and a Python that nobody may run.")
    lab = make_lab(master={"publisher_acl": {"nobody": ["test.ping"]}})
    master = lab.master
    for folder in (lab.root, master.folder, master.conf_dir, master.cachedir, master.folder / "run"):
        folder.chmod(0o755)
    (master.folder / "salt.log").chmod(0o666)

    def code():
        argv = [lab.venv / "bin/salt-run", "reconcile.run", "web1", "file.touch", lab.root / "gained"]
        return subprocess.run(argv, env=lab.env, cwd="/", capture_output=True, check=False, **who).returncode

    assert code() == 1
    master.configure(engines=[])
    assert code() == 0
    assert not (lab.root / "gained").exists()


@pytest.mark.once
def test_they_pass_when_the_work_did(lab):
    policy = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "ok", "reason": "Three is fine."}
    lab.set_policies({"policies": {"three": policy}})
    lab.write_runner("custom", "def fine(): return {'data': 'not states'}")
    source = lab.write("source.txt", "text")
    assert lab.salt("--static", "*", "cmd.run", "exit 3").code == 0
    assert lab.salt_cp("web1", source, lab.root / "copy.txt").code == 0
    assert lab.salt_run("custom.fine").code == 0
    done = lab.salt_run("jobs.exit_success", lab.job("web1", "cmd.run", "exit 3").jid)
    assert (done.code, done.json) == (0, {"web1": True})

    (mended,) = lab.salt_run("reconcile.list_jobs", "fun=runner.jobs.exit_success", "limit=1").json["jobs"]
    (entry,) = lab.lookup(mended["jid"], "raw=True")["minions"].values()
    assert (entry["policy"], entry["return"]) == ("cli:exit_success", {"web1": False})


@pytest.mark.once
def test_batch_mode_fails_for_a_dead_minion(lab, stock):
    for each in (lab, stock):
        each.minions["web2"].stop()
    ours, theirs = (each.begin("salt", "-b", "1", "*", "test.ping") for each in (lab, stock))
    done = ours.finish()
    assert (done.code, theirs.finish().code) == (1, 0)
    assert "Minions did not return: web2" in done.stderr


@pytest.mark.once
@pytest.mark.parametrize("options", [{"cli": False}, {"mode": "audit"}], ids=["cli-off", "audit"])
def test_an_option_turns_these_patches_off(make_lab, options):
    assert set(wrongly_green(make_lab(engine=options)).values()) == {0}
