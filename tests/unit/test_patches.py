"""A feature's patches are installed together or not at all, and `reconcile.status` says which."""

import functools
import importlib
import inspect
import json
import multiprocessing
import os
import subprocess
import sys
import time

import pytest
import salt.version
from salt.utils.decorators.state import OutputUnifier

from saltext.reconcile.master import callers
from saltext.reconcile.patches import table
from saltext.reconcile.patches.install import is_for_this_salt
from saltext.reconcile.patches.processes import features_on

FEATURES = [feature for feature in table.FEATURES if is_for_this_salt(feature)]
TARGETS = sorted({patch.target for feature in FEATURES for patch in feature.patches})
STATE_CALL, RUN_JOB = "salt.state:State.call", "salt.client:LocalClient.run_job"
# Nothing runs with another function in place of the one in Python's logging.
SALTS = [target for target in TARGETS if target.startswith("salt.")]
MISFITS = [(SALTS[0], "removed"), (STATE_CALL, "decorated"), *((target, "changed") for target in SALTS)]


def locate(target):
    module, _, path = target.partition(":")
    *classes, name = path.split(".")
    return functools.reduce(getattr, classes, importlib.import_module(module)), name


def install_with_one_changed(cachedir, changed, how):
    """Runs in a process of its own. Gives the wrappers that are in place, and the document of `status`."""
    from saltext.reconcile import __version__
    from saltext.reconcile.commands.admin.status import status
    from saltext.reconcile.master.config import MasterConfig
    from saltext.reconcile.master.health import HealthFile
    from saltext.reconcile.model.document import write_document
    from saltext.reconcile.patches.install import install
    from saltext.reconcile.patches.processes import missing_in_daemon

    if how == "removed":
        delattr(*locate(changed))
    elif how == "changed":
        # A check of the first parameters alone would pass this one.
        names = inspect.getfullargspec(getattr(*locate(changed))).args
        setattr(*locate(changed), eval(f"lambda {', '.join([*names, 'added=None'])}: None"))
    elif how == "decorated":
        setattr(*locate(changed), OutputUnifier("unify")(lambda self, low, chunks=None, running=None: None))
    salts = getattr(*locate(changed)) if how == "replaced" else None
    for feature in FEATURES:
        install(feature)
    if salts:
        setattr(*locate(changed), salts)
    wrappers = []
    for target in TARGETS:
        function = getattr(*locate(target), None)
        while function and function.__code__.co_name == "patched":
            wrapper = inspect.getclosurevars(function).nonlocals["wrapper"]
            wrappers.append([target, f"{wrapper.__module__.partition('.patches.')[2]}.{wrapper.__name__}"])
            function = function.__wrapped__
    opts = {"__role": "master", "engines": ["reconcile"], "cachedir": cachedir, "metrics": {"enabled": True}}
    config = MasterConfig.read({**opts, "root_dir": cachedir, "optimization_order": [0]})
    running = {"pid": os.getpid(), "heartbeat": time.time(), "version": __version__}
    HealthFile.of(config).save({**running, "refused_patches": missing_in_daemon(opts)})
    return wrappers, write_document(status(config))


def try_every_target(cachedir):
    for target in TARGETS:
        locate(target)
    importlib.import_module("saltext.reconcile.commands.admin.status")
    cases = [("", ""), (RUN_JOB, "replaced"), *MISFITS]
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        found = pool.starmap(functools.partial(install_with_one_changed, cachedir), cases, chunksize=1)
    print(json.dumps({" ".join(case).strip(): each for case, each in zip(cases, found, strict=True)}))


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    script = f"from {__name__} import try_every_target; try_every_target({str(tmp_path_factory.mktemp('cache'))!r})"
    return json.loads(subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE).stdout)


def wrappers_of(features):
    return sorted(map(list, {patch[:2] for feature in features for patch in feature.patches}))


def test_every_patch_fits_this_salt_and_shows_in_status(outcomes):
    wrappers, status = outcomes[""]
    assert sorted(wrappers) == wrappers_of(FEATURES)
    assert status["seams"] == {
        f"{each.name} at {patch.target}": "installed" if each in FEATURES else "off"
        for each in table.FEATURES
        for patch in each.patches
    }
    assert not [problem for problem in status["problems"] if "patches" in problem]


@pytest.mark.parametrize("case", [" ".join(each) for each in MISFITS])
def test_one_target_that_differs_leaves_its_features_to_salt_and_says_so(outcomes, case):
    wrappers, status = outcomes[case]
    target = case.split()[0]
    broken = {each.name for each in FEATURES if target in [patch.target for patch in each.patches]}
    lost = set(broken)
    for each in FEATURES:  # A feature comes after the one that it needs.
        lost |= {each.name} if each.needs in lost else set()
    assert sorted(wrappers) == wrappers_of(each for each in FEATURES if each.name not in lost)
    assert {
        key.partition(" at ")[0] for key, state in status["seams"].items() if state not in ("installed", "off")
    } == lost
    for name in broken:
        assert any(f"patches for {name} are not installed, since {target}" in line for line in status["problems"])


def test_a_wrapper_that_other_code_has_replaced_is_not_called_installed(outcomes):
    _, status = outcomes[f"{RUN_JOB} replaced"]
    assert status["seams"][f"steps at {RUN_JOB}"] == f"not installed, since {RUN_JOB} is not wrapped in the master"
    assert status["retcode"] == 1


@pytest.mark.parametrize(
    ("options", "release", "on"),
    [
        ({}, (3008, 7), True),
        ({}, (3006, 0), True),
        ({"speed_ups": False}, (3008, 7), False),
        ({"mode": "audit"}, (3008, 7), False),
        ({}, (3007, 999), False),
        ({}, (3009, 0), False),
    ],
)
def test_the_speed_ups_need_their_option_enforce_mode_and_a_known_release(monkeypatch, options, release, on):
    monkeypatch.setattr(salt.version, "__saltstack_version__", salt.version.SaltStackVersion(*release))
    assert (table.SPEED_UPS in features_on({"__role": "master", "engines": [{"reconcile": options}]}, "master")) is on


def is_local_in_a_child(program):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(callers.is_local, [{"__cli": program}])


def test_a_caller_that_cannot_be_identified_is_not_local():
    assert callers.is_local({"__cli": "deploy.py"})
    assert is_local_in_a_child("salt-run")
    assert not is_local_in_a_child("salt-master")
    assert not is_local_in_a_child("anything-else")
