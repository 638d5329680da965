"""Each call under calls/ runs on real Salt, and its contract must judge it rightly. See docs/contracts.md."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest
import salt.version
import yaml

from lab import find_program
from saltext.reconcile.contract_files import FOLDERS
from saltext.reconcile.contracts import contract_for
from tests.contracts.caller import HTTP_PORT

HERE = Path(__file__).parent
SERIES = salt.version.__saltstack_version__.major
OUTCOMES = {"passes", "fails", "leaks", "raises"}
SETTINGS = {"with", "files", "before", "config", "needs", "salt"}
# Its own users, network, host name and processes, and a root file system that it cannot write to.
CONFINE = 'ip link set lo up && mount --bind "$HOME" "$HOME" && mount -o remount,bind,ro / && cd "$HOME" && exec "$@"'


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
def made(request, tmp_path_factory):
    """Makes the selected calls, all in one process."""
    folder = tmp_path_factory.mktemp("calls")
    selected = [item.callspec.params["number"] for item in request.session.items if item.module is request.module]
    calls = {number: prepare(number, folder) for number in selected if not lacks_program(CALLS[number])}
    (folder / "calls.json").write_text(json.dumps(calls))
    (folder / "tmp").mkdir()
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
    return folder, calls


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
    arguments = got["value"], call["args"], call.get("with", {})
    # As the master sees it, which knows neither the provider nor the series.
    contract = contract_for(call["name"])
    if got["retcode"]:
        outcome = "leaks" if contract.leaked(got["retcode"], *arguments) else "raises"
    else:
        outcome = "fails" if contract.failure(*arguments) else "passes"
    assert outcome == call["want"], got
