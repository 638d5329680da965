"""Presets against the real tools, through a real minion: a harmless exit and a real failure of each."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.once

FAILS = "exec { '/bin/false': }"
# A remote shell for rsync. It removes a file as soon as the sender has listed it, before the receiver can ask for it.
RELAY = """
import os, subprocess, sys, threading
receiver = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, bufsize=0)
def forward(seen=b""):
    os.set_blocking(0, True)
    while data := os.read(0, 65536):
        if b"fleeting" not in seen and b"fleeting" in seen + data:
            os.remove("src/fleeting")
        seen += data
        receiver.stdin.write(data)
    receiver.stdin.close()
threading.Thread(target=forward, daemon=True).start()
os._exit(receiver.wait())
"""


def creates(path):
    return f"file {{ '{path}': content => 'managed' }}"


def manifest(lab, text):
    return lab.write("site.pp", text)


@pytest.fixture
def both(lab, stock, tmp_path):
    """Runs a command on stock Salt, which must fail it, and with the engine. Gives the exit code and the status."""

    def run(line, prepare=lambda: None):
        events = []
        for each in (stock, lab):
            prepare()
            events.append(each.job("web1", "cmd.run_all", line, kwarg={"cwd": str(tmp_path)}))
        first, ours = (job.only for job in events)
        code = first["retcode"]
        assert code == ours["return"]["retcode"] != 0, (first, ours)
        status = ours.get("reconcile", {}).get("status", "failed")
        assert ours["retcode"] == (code if status == "failed" else 0)
        return code, status

    lab.set_policies({"presets": ["rsync", "tar", "diff"]})
    return run


@pytest.mark.needs("puppet")
def test_puppet_changing_a_file_passes_and_a_failed_resource_does_not(lab, stock, tmp_path):
    def apply(on, text):
        since = on.events.mark()
        line = f"puppet apply --detailed-exitcodes {manifest(on, text)}"
        code = on.salt("web1", "cmd.run_all", line).code
        return code, on.events.wait("salt/job/*/ret/web1", lambda data: data["fun"] == "cmd.run_all", since=since).data

    code, event = apply(stock, creates(tmp_path / "by-stock"))
    assert (code, event["retcode"], (tmp_path / "by-stock").read_text()) == (1, 2, "managed")

    lab.set_policies({"presets": ["puppet"]})
    code, event = apply(lab, creates(tmp_path / "reconciled"))
    assert (code, event["retcode"], (tmp_path / "reconciled").read_text()) == (0, 0, "managed")
    entry = lab.lookup(event["jid"])["minions"]["web1"]
    assert (entry["status"], entry["raw_retcode"], entry["policy"]) == ("changed", 2, "preset:puppet")

    code, event = apply(lab, FAILS)
    assert (code, event["retcode"], lab.lookup(event["jid"])["status"]) == (1, 4, "failed")


@pytest.mark.needs("puppet")
@pytest.mark.slow
def test_with_no_policy_puppet_run_is_red_for_a_failed_resource_and_green_for_a_good_run(lab, stock, tmp_path):
    def apply(on, text):
        return on.job("web1", "puppet.run", "apply", str(manifest(on, text))).only

    wrong = apply(stock, FAILS)
    assert (wrong["retcode"], wrong["success"]) == (0, True)
    assert "Exec[/bin/false]" in wrong["return"]["stderr"]

    failed = apply(lab, FAILS)
    assert (failed["retcode"], failed["success"], failed["reconcile"]["policy"]) == (1, False, "builtin:puppet-run")
    good = apply(lab, creates(tmp_path / "file"))
    assert (good["retcode"], good["reconcile"]["status"], (tmp_path / "file").read_text()) == (0, "changed", "managed")


@pytest.mark.needs("rsync")
def test_rsync(both, tmp_path):
    relay = tmp_path / "relay"
    relay.write_text(f"#!{sys.executable}{RELAY}")
    relay.chmod(0o755)
    (tmp_path / "src").mkdir()

    def prepare():
        (tmp_path / "src" / "fleeting").write_text("here now")

    assert both(f"rsync -r -e {relay} src/ here:dst/", prepare) == (24, "warning")
    assert both("rsync -r nosuch/ dst/") == (23, "failed")


@pytest.mark.needs("tar")
def test_tar(both, tmp_path):
    (tmp_path / "growing.log").write_bytes(b"x" * 100_000)
    # At a checkpoint tar waits for the action, so the file grows while it is being read.
    grow = "--checkpoint=2 --checkpoint-action='exec=truncate -s +1 growing.log'"
    assert both(f"tar -cf backup.tar {grow} growing.log") == (1, "warning")
    assert both("tar -cf backup.tar nosuch") == (2, "failed")


@pytest.mark.needs("diff")
def test_diff(both, tmp_path):
    (tmp_path / "a").write_text("one\n")
    (tmp_path / "b").write_text("two\n")
    assert both("diff a b") == (1, "drift")
    assert both("diff a nosuch") == (2, "failed")


@pytest.mark.needs("git")
def test_git(both, tmp_path):
    (tmp_path / "a").write_text("one\n")
    for args in (["init", "-q"], ["add", "a"]):
        subprocess.run(["git", *args], cwd=tmp_path, check=True)
    (tmp_path / "a").write_text("another\n")
    assert both("git diff --exit-code") == (1, "drift")
    assert both("git diff --exit-code nosuch") == (128, "failed")
