"""`suggest`, `check`, `replay` and `explain` through `salt-run`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.daemons.users import least_user

pytestmark = pytest.mark.once

MANUAL = Path(__file__).parents[2] / "docs" / "writing-policies.md"


def test_a_suggestion_is_checked_replayed_put_in_force_and_explained(lab):
    """The other failure has the same command line and the same exit code."""
    lab.write_tool("report", "echo 'database is down' >&2; exit 3")
    other = lab.job("web1", "cmd.run_all", "report daily")
    lab.write_tool("report", """echo "$(date '+%F %T.%N') no rows for {{ shop }} [*]" >&2; exit 3""")
    harmless = lab.job("web1", "cmd.run_all", "report daily")
    assert harmless.only["retcode"] == other.only["retcode"] == 3

    suggested = lab.run("salt-run", "reconcile.suggest", harmless.jid)
    assert suggested.code == 0, suggested
    file = lab.write("proposed.sls", suggested.stdout.encode())
    checked = lab.salt_run("reconcile.check", f"file={file}", "strict=True")
    assert (checked.code, checked.json["counts"]["examples"]) == (0, 2), checked

    # Other tests' jobs may turn green too, since the file lacks the policies that failed them.
    changes = lab.salt_run("reconcile.replay", f"file={file}").json["red_to_green"]
    (change,) = [each for each in changes if any(sample["jid"] >= other.jid for sample in each["samples"])]
    assert (change["count"], change["samples"]) == (1, [{"jid": harmless.jid, "minion": "web1"}])

    lab.set_pillar(suggested.stdout)
    pending = lab.salt_run("reconcile.check").json
    assert pending["revision"] == checked.json["revision"]
    assert "not the policies in force" in pending["notes"][0]
    assert lab.job("web1", "cmd.run_all", "report daily").only["retcode"] == 3

    assert lab.refresh().code == 0
    again = lab.job("web1", "cmd.run_all", "report daily")
    assert again.only["retcode"] == 0
    explained = lab.run("salt-run", "reconcile.explain", again.jid)
    assert (
        f"cmd.run_all report daily: warning by {change['policy']} (Salt said failed, exit code 3)" in explained.stdout
    )


def test_an_orchestration_is_explained_replayed_and_mended_by_its_steps(lab):
    lab.write_tool("drain", "echo 'pool is empty' >&2; exit 4")
    lab.write_sls("tools.app", {"drain-state": {"cmd.run": [{"name": "drain state"}]}})
    steps = {
        "by-function": {"salt.function": [{"name": "cmd.run_all"}, {"tgt": "web*"}, {"arg": ["drain now"]}]},
        "by-state": {"salt.state": [{"tgt": "web1"}, {"sls": "tools.app"}]},
        "by-false": {"salt.function": [{"name": "file.file_exists"}, {"tgt": "web1"}, {"arg": ["/nonexistent"]}]},
        "by-runner": {"salt.runner": [{"name": "tools.soft"}, {"limits": {"rows": 1}}]},
        "on-master": {"cmd.run": [{"name": "drain master"}]},
    }
    lab.write_sls("tools.orch", steps)
    lab.write_runner("tools", "def soft(limits): return {'result': False, 'comment': 'no rows'}")
    near = {"match": {"id": "by-function"}, "when": {"retcode": 5}, "outcome": "ok", "reason": "Harmless."}
    lab.set_policies({"policies": {"near": near}})

    def orchestrate():
        since = lab.events.mark()
        code = lab.salt_run("state.orchestrate", "tools.orch").code
        started = lab.events.wait("salt/run/*/new", lambda data: "tools.orch" in data["fun_args"], since=since)
        return code, started.data["jid"]

    code, jid = orchestrate()
    assert code == 1
    explained = {step["id"]: step for step in lab.salt_run("reconcile.explain", jid).json["steps"]}
    first = explained["by-function"]["minions"]["web1"]
    assert (first["alike"], first["notes"]) == (["web2"], [])
    assert first["results"][0]["near_misses"][0]["misses"][0]["text"] == "Wanted 5, got 4."
    assert explained["by-state"]["minions"]["web1"]["results"][0]["result"] == "drain-state (cmd.run)"
    assert explained["on-master"]["results"][0]["exit_code"] == 4

    suggested = lab.salt_run("reconcile.suggest", jid).json
    assert (len(suggested["policies"]), suggested["refused"]) == (5, [])
    file = lab.write("proposed.sls", suggested["text"].encode())
    assert lab.salt_run("reconcile.check", f"file={file}", "strict=True").code == 0
    replayed = lab.salt_run("reconcile.replay", f"file={file}").json
    assert {each["what"].split()[0] for each in replayed["red_to_green"] if each["scope"] == "step"} == set(steps)

    lab.set_pillar(suggested["text"])
    lab.refresh()
    assert orchestrate()[0] == 0


def test_check_of_a_broken_master_pillar_names_the_line_and_changes_nothing(lab):
    path = lab.set_pillar("reconcile:\n  presets: [pupet]\n")
    checked = lab.run("salt-run", "reconcile.check")
    assert checked.code == 1
    assert (
        f"{path}:2: error: reconcile:presets:pupet: there is no such preset. Did you mean 'puppet'?" in checked.stdout
    )


def test_check_knows_the_masters_minions_and_what_the_ledger_has_seen(lab):
    match = {"fun": ["cmd.runn", "test.pingg"], "minion": ["web1", "wbe1"]}
    file = lab.write("misspelt.sls", {"reconcile": {"policies": {"typo": {"match": match, "outcome": "failed"}}}})
    lab.job("web1", "test.pingg")  # As a function would be that only minions have.
    checked = lab.salt_run("reconcile.check", f"file={file}", "strict=True")
    assert checked.code == 1
    assert [each["message"].split("'")[1::2] for each in checked.json["warnings"]] == [
        ["cmd.runn", "cmd.run"],
        ["wbe1", "web1"],
    ]


def test_the_manuals_commands_check_a_file_with_no_master():
    script = next(block for block in MANUAL.read_text().split("```") if "salt-run -c" in block).removeprefix("sh\n")
    who = least_user()
    with tempfile.TemporaryDirectory() as folder:
        if who:
            shutil.chown(folder, who["user"])
        env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": folder, "TMPDIR": folder}
        env["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix or ""  # Or Salt would be compiled anew.
        (Path(folder) / "pillar").mkdir()

        def check(text):
            (Path(folder) / "pillar" / "reconcile.sls").write_text(text)
            return subprocess.run(
                ["sh", "-e", "-c", script], cwd=folder, env=env, text=True, capture_output=True, check=False, **who
            )

        good = check("reconcile:\n  presets: [{{ 'rsync' }}]\n")
        assert good.returncode == 0, good.stdout + good.stderr
        assert "1 preset" in good.stdout
        bad = check("reconcile:\n\tpresets: [rsync]\n")
        assert bad.returncode == 1
        assert "Traceback" not in bad.stderr
        assert bad.stdout.startswith("pillar/reconcile.sls:2: error:")
