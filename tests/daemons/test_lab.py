"""The lab does what the other tests rely on. Only stock Salt is tried here."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from lab import wait_until
from lab.processes import alive, family

pytestmark = pytest.mark.once


def test_a_job_gives_each_minions_return_event(stock):
    stock.write_tool("seven", "echo out; exit 7")
    job = stock.job("*", "cmd.run_all", "seven")
    assert {name: (event["retcode"], event["return"]["stdout"]) for name, event in job.returns.items()} == {
        "web1": (7, "out"),
        "web2": (7, "out"),
    }


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["salt", "*", "test.echo", "é"], 0),
        (["salt", "web1", "test.retcode", "3"], 1),
        (["salt-run", "test.arg", "1", "a=b"], 0),
        (["salt-key", "-L"], 0),
    ],
)
def test_a_forked_command_answers_as_a_fresh_one(stock, command, code):
    forked, fresh = stock.run_json(*command), stock.run_json(*command, fresh=True)
    assert forked.code == fresh.code == code
    assert forked.json == fresh.json
    assert re.sub("0x[0-9a-f]+", "", forked.stderr) == re.sub("0x[0-9a-f]+", "", fresh.stderr)


def test_written_files_are_in_use_at_once(stock):
    for word in ("one", "three"):
        stock.write_module("labword", f"def say():\n    return {word!r}")
        assert stock.job("web1", "labword.say").only["return"] == word
    stock.write_runner(
        "labword", "import logging\ndef say():\n    logging.getLogger().error('logged by the runner')\n    return 4"
    )
    assert stock.salt_run("labword.say").json == 4
    assert "logged by the runner" in stock.master.log()
    stock.write_sls("lab.fails", {"it": {"test.fail_without_changes": []}})
    assert stock.job("web1", "state.apply", "lab.fails").only["retcode"] == 2
    called = stock.salt_call("grains.get", "id", minion="web2")
    assert called.json == {"local": "web2"}


def test_a_pillar_reaches_only_its_owner_until_it_is_cleared(stock):
    def presets():
        # Through a template and by length, since 3008 masks the text of pillar values.
        count = "n{{ pillar.get('reconcile', {}).get('presets', []) | length }}"
        job = stock.job("*", "slsutil.renderer", kwarg={"string": count})
        return [event["return"] for event in job.returns.values()]

    stock.set_policies({"presets": ["tar"]})
    stock.set_policies({"presets": ["diff"]}, minion="web2")
    assert presets() == ["n0", "n1"]
    stock.clear_pillars()
    assert presets() == ["n0", "n0"]


def test_a_frozen_minion_returns_once_thawed(stock):
    stock.minions["web2"].freeze()
    job = stock.publish("*", "test.ping")
    stock.wait_return(job.jid, "web1")
    wait_until(lambda: psutil.Process(stock.minions["web2"].pid).status() == psutil.STATUS_STOPPED, "web2 to stop")
    stock.minions["web2"].thaw()
    assert stock.wait_return(job.jid, "web2")["return"] is True


@pytest.mark.needs("puppet")
def test_puppet_sees_only_loopback(stock):
    manifest = 'notice(generate("/bin/cat", "/proc/net/dev"))'
    applied = stock.run("puppet", "apply", "--color=false", "-e", manifest)
    assert applied.code == 0, applied
    assert " lo:" in applied.stdout
    assert "eth" not in applied.stdout


def test_postgres_keeps_its_rows_when_killed(postgres):
    import psycopg

    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7")
    postgres.kill()
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)
    postgres.start()
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT * FROM kept").fetchall() == [(7,)]


def test_nothing_is_left_when_a_labs_owner_is_killed():
    script = "from lab import Lab; print(Lab(engine=False, minions=()).start().root, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True, **pipes) as owner:
        root = Path(owner.stdout.readline().strip())
        members = family(owner.pid)
        assert (root / "master").is_dir()
        os.kill(owner.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(alive, members)), "the end of the lab's processes")
    assert not root.exists()
