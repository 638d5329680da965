"""On a Salt that some patches don't fit, the master works as stock Salt does there, and `status` says why."""

import pytest

pytestmark = pytest.mark.once

# Two functions get one more parameter, as a later release of Salt might give them.
ANOTHER_SALT = """
import salt.client, salt.master

events, run = salt.client.LocalClient.get_returns_no_block, salt.master.MWorker.run
if events.__name__ != "<lambda>":
    salt.client.LocalClient.get_returns_no_block = lambda self, tag, match=None, new=None: events(self, tag, match)
    salt.master.MWorker.run = lambda self, new=None: run(self)
"""


def test_steps_keep_salts_results_and_unidentified_callers_are_refused(make_lab):
    lab = make_lab(minions=["web1"], master={"peer_run": {"web1": ["reconcile.*"]}}, start=False)
    lab.write("other/sitecustomize.py", ANOTHER_SALT)
    lab.env["PYTHONPATH"] = str(lab.root / "other")
    lab.start()
    lab.write_sls("deploy", "ping: {salt.function: [name: test.ping, tgt: web1]}")

    assert lab.salt_run("state.orchestrate", "deploy", fresh=True).code == 0

    status = lab.salt_run("reconcile.status")
    assert status.code == 1
    assert [line.split(" are not installed")[0] for line in status.json["problems"]] == [
        "The patches for workers",
        "The patches for steps",
        "The patches for resume",
    ]
    asked = lab.job("web1", "publish.runner", "reconcile.run", ["web1", "test.ping"]).only["return"]
    assert asked["retcode"] == 77
    assert lab.lookup(lab.job("web1", "test.ping").jid)["status"] == "ok"


# The loader's argument has another name, so the entry point finds no config in its caller's frame.
ANOTHER_LOADER = """
import salt.loader

code = salt.loader._module_dirs.__code__
kinds = "co_varnames", "co_cellvars"
names = {kind: tuple("config" if each == "opts" else each for each in getattr(code, kind)) for kind in kinds}
salt.loader._module_dirs.__code__ = code.replace(**names)
"""


def test_patches_that_fit_and_never_reach_a_command_are_not_called_installed(lab):
    lab.write("renamed/sitecustomize.py", ANOTHER_LOADER)
    status = lab.salt_run("reconcile.status", env={"PYTHONPATH": str(lab.root / "renamed")}, fresh=True)
    states = {key.partition(" at ")[0]: state for key, state in status.json["seams"].items()}
    assert (status.code, states["jobs"]) == (1, "installed")
    assert states["steps"] == "not installed, since Salt's loader does not show the master's config to the extension"
