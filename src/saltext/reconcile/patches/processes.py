"""Decides which features a process gets, from its config and from what it has imported, and finds those it lacks."""

import contextlib
import importlib
import sys
from collections.abc import Mapping

from saltext.reconcile.master import callers
from saltext.reconcile.options import engine_config, make_engine_startable, read_options
from saltext.reconcile.patches.install import absence, install, is_for_this_salt, refusal, was_tried
from saltext.reconcile.patches.table import FEATURES, Feature

_in_master_daemon = False
# How many loaders have shown `entry.py` a master's config.
_loaders_seen = 0


def features_on(opts: Mapping[str, object], *places: str) -> list[Feature]:
    """The features of these places that a master's config turns on, in this release of Salt."""
    options = read_options(engine_config(opts) or {})
    metrics, enforcing = opts.get("metrics"), options.mode == "enforce"
    on = {
        None: True,
        "metrics": isinstance(metrics, Mapping) and metrics.get("enabled"),
        "speed_ups": options.speed_ups and enforcing,
    }
    if not (options.cli and enforcing):
        places = tuple(each for each in places if each != "command")
    return [each for each in FEATURES if each.where in places and on[each.switch] and is_for_this_salt(each)]


def patch_process(opts: Mapping[str, object]) -> None:
    """Salt calls this each time that it makes a loader. A feature waits for its module, to keep start-up short."""
    global _loaders_seen
    if engine_config(opts) is not None:
        _loaders_seen += 1
        make_engine_startable(opts)
        places = ("master",) if _in_master_daemon else ("master", "command")
        new = [each for each in FEATURES if each.where in places and each.after in sys.modules and not was_tried(each)]
        # An orchestration makes dozens of loaders for each step, so the options are read only for what is new.
        for feature in features_on(opts, *places) if new else ():
            if feature in new:
                install(feature)
    elif "salt.minion" in sys.modules and (opts.get("reconcile_minion_side") or opts.get("module_executors")):
        from saltext.reconcile.minion import installed

        installed.install_if_configured(opts)


def patch_master_daemon(opts: Mapping[str, object]) -> dict[str, str]:
    """Call this in the master's first process, so that its workers, its reactor and its scheduler inherit it all.

    Returns why each feature can't be called installed yet. The first worker to start replaces that with what it finds.
    """
    global _in_master_daemon
    _in_master_daemon = True
    installed = {each.name: install(each) for each in features_on(opts, "daemon", "master")}
    # Without that patch, a worker can't be told from the master's other processes.
    callers.mark_process("local" if installed["workers"] else "remote")
    unproven = dict.fromkeys(installed, "no worker of the master has started with them") if installed["workers"] else {}
    return unproven | missing_in_daemon(opts)


def missing_in_daemon(opts: Mapping[str, object]) -> dict[str, str]:
    """The features that this process of the master daemon lacks, each with the reason."""
    features = [each for each in FEATURES if each.where in ("daemon", "master")]
    on, off = features_on(opts, "daemon", "master"), "the master has not been restarted since they were turned on"
    return {each.name: why for each in features if (why := absence(each, "the master") if each in on else off)}


def missing_in_commands(opts: Mapping[str, object]) -> dict[str, str]:
    """Do what a command does to get its patches, and give the features that it then lacks, each with the reason."""
    import salt.loader

    features, before = features_on(opts, "master", "command"), _loaders_seen
    for feature in features:
        with contextlib.suppress(ImportError):  # `refusal` names that.
            importlib.import_module(feature.after)
    salt.loader.outputters(dict(opts))
    if _loaders_seen == before:
        return {each.name: "Salt's loader does not show the master's config to the extension" for each in features}
    # The daemon must not take a command's patches, so there they are only checked against Salt's functions.
    return {
        each.name: why
        for each in features
        if (why := refusal(each) if _in_master_daemon and each.where == "command" else absence(each, "a command"))
    }
