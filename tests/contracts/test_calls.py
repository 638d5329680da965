"""Each call under calls/ runs on real Salt, and must get the right verdict. See docs/contracts.md."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgpack
import pytest
import salt.version
import yaml

from lab import find_program
from saltext.reconcile.contract_files import FOLDERS
from saltext.reconcile.judge.runners import as_runner_return
from saltext.reconcile.model.returns import Observed
from tests.contracts.caller import HTTP_PORT
from tests.unit.verdict_builders import job, verdict

HERE = Path(__file__).parent
SERIES = salt.version.__saltstack_version__.major
OUTCOMES = {"passes", "fails", "leaks", "raises"}
SETTINGS = {"with", "files", "before", "config", "needs", "salt", "live"}
# Its own users, network, host name and processes, and a root file system that it cannot write to.
CONFINE = 'ip link set lo up && mount --bind "$HOME" "$HOME" && mount -o remount,bind,ro / && cd "$HOME" && exec "$@"'

SHARED_FILES = {"top.sls": "base: {'*': [fine]}", "fine.sls": "fine: test.nop"}
LIVE = """
    import runpy

    def calls(folder, side):
        return runpy.run_path({caller!r})["live"](folder, side, __salt__, __context__)
"""
LIVE_MASTER = {
    "file_recv": True,
    "disable_runners": [],
    "peer": {".*": ["test.ping"]},
    "peer_run": {".*": ["test.arg"]},
}

pytestmark = pytest.mark.slow


def read_calls():
    for side, prefix in FOLDERS.items():
        for path in sorted((HERE / "calls" / side).glob("*.yaml")):
            for provider, functions in yaml.safe_load(path.read_text()).items():
                for name, calls in functions.items():
                    fun = f"{path.stem}.{name}"
                    for call in calls:
                        rest = call.keys() - SETTINGS
                        if len(rest) != 1 or not rest <= OUTCOMES:
                            raise ValueError(f"{path}: {name}: Use one of {OUTCOMES}, and any of {SETTINGS}.")
                        want = rest.pop()
                        facts = {"side": side, "fun": fun, "name": prefix + fun, "provider": provider, "want": want}
                        if SERIES in call.get("salt", [SERIES]):
                            yield {**call, **facts, "args": call[want]}


CALLS = list(read_calls())


def prepare(number, folder):
    """The call with its placeholders filled in, and its files written."""
    own, text = folder / "files" / str(number), json.dumps(CALLS[number])
    for name, value in {
        "dir": own,
        "url": f"salt://{number}",
        "http": f"http://127.0.0.1:{HTTP_PORT}/{number}",
    }.items():
        text = text.replace(f"{{{name}}}", str(value))
    call = json.loads(text)
    own.mkdir(parents=True)
    for name, content in call.get("files", {}).items():
        (own / name).parent.mkdir(parents=True, exist_ok=True)
        (own / name).write_text(content)
    return call


def lacks_program(call):
    return "needs" in call and not shutil.which(call["needs"])


@pytest.fixture(scope="module")
def made(request, tmp_path_factory, make_module_lab):
    """Makes the selected calls."""
    folder = tmp_path_factory.mktemp("calls")
    selected = [item.callspec.params["number"] for item in request.session.items if item.module is request.module]
    calls = {number: prepare(number, folder) for number in selected if not lacks_program(CALLS[number])}
    make_confined(folder, {number: call for number, call in calls.items() if not call.get("live")})
    if live := {number: call for number, call in calls.items() if call.get("live")}:
        make_live(
            folder, live, make_module_lab(engine=False, minions=["web1", "web2"], master=LIVE_MASTER, start=False)
        )
    return folder, calls


def make_confined(folder, calls):
    """All in one masterless process."""
    (folder / "calls.json").write_text(json.dumps(calls))
    (folder / "tmp").mkdir()
    for name, text in SHARED_FILES.items():
        (folder / "files" / name).write_text(text)
    path = f"{find_program('ip').parent}:/usr/sbin:/usr/bin:/sbin:/bin"
    confined = [find_program("unshare"), "-rnmuip", "--kill-child", "sh", "-c", CONFINE, "sh"]
    ran = subprocess.run(
        [*confined, sys.executable, "-B", HERE / "caller.py", folder],
        env={"PATH": path, "HOME": str(folder), "TMPDIR": str(folder / "tmp"), "LANG": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert ran.returncode == 0, ran.stderr[-3000:]


def make_live(folder, calls, lab):
    """The runners' calls in one runner, and then the others in one job."""
    source = LIVE.format(caller=str(HERE / "caller.py"))
    lab.write_module("tried", source)
    lab.write_runner("tried", source)
    for name, text in SHARED_FILES.items():
        lab.write(f"salt/{name}", text)
    # `saltutil.runner` reads the master's config beside the minion's, and without one would use the system's folders.
    (lab.minions["web1"].conf_dir / "master").symlink_to(lab.master.conf_file)
    jid = lab.start().job("*", "test.ping").jid
    for side in ("runners", "modules"):
        own = {number: call for number, call in calls.items() if call["side"] == side}
        (folder / f"live-{side}.json").write_text(json.dumps(own).replace("{jid}", jid))
    assert lab.salt_run("tried.calls", folder, "runners", timeout=300).code == 0
    published = lab.publish("web1", "tried.calls", str(folder), "modules")
    assert lab.wait_return(published.jid, "web1", timeout=300)["return"] is True


def each_call():
    for number, call in enumerate(CALLS):
        marks = [pytest.mark.needs(call["needs"])] if "needs" in call else []
        yield pytest.param(number, id=f"{call['name']}-{call['want']}", marks=marks)


@pytest.mark.parametrize("number", list(each_call()))
def test_the_contract_judges_a_real_call(made, number):
    folder, calls = made
    call = calls[number]
    got = msgpack.unpackb((folder / f"{number}.result").read_bytes(), strict_map_key=False)
    assert got.get("provider") == call["provider"], got
    # As the master sees it, which knows neither the provider nor the series.
    args = [*call["args"], {**call.get("with", {}), "__kwarg__": True}]
    ret = job(call["name"], got["value"], got["retcode"], args, daemonless=not call.get("live"))
    ret = replace(ret, observed=Observed(errors=got.get("errors", {})))
    found = verdict(ret if call["side"] == "modules" else as_runner_return(ret))
    outcomes = ("leaks", "raises") if got["retcode"] else ("passes", "fails")
    assert outcomes[not found.passed] == call["want"], (found.reason, got)
