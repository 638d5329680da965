"""Decides which features a process gets, from its config and from what it has imported."""

import sys
from collections.abc import Mapping
from typing import Any

from saltext.reconcile.master import callers
from saltext.reconcile.options import Options, engine_config, make_engine_startable, minion_side, read_options
from saltext.reconcile.patches.install import install, refusal, was_tried
from saltext.reconcile.patches.table import FEATURES, Feature

_in_master_daemon = False


def is_turned_on(feature: Feature, options: Options) -> bool:
    return feature.where != "command" or (options.cli and options.mode == "enforce")


def refused_features(options: Options) -> dict[str, str]:
    """The features that are turned on and don't fit this Salt, each with the reason. This installs nothing."""
    return {each.name: why for each in FEATURES if is_turned_on(each, options) and (why := refusal(each))}


def patch_process(opts: Mapping[str, Any]) -> None:
    """Salt calls this each time that it makes a loader. A feature waits for its module, to keep start-up short."""
    if engine_config(opts) is not None:
        make_engine_startable(opts)
        places = ("master",) if _in_master_daemon else ("master", "command")
        for feature in FEATURES:
            # An orchestration makes dozens of loaders for each step, so the options are read only for what is new.
            is_new = feature.where in places and feature.after in sys.modules and not was_tried(feature)
            if is_new and is_turned_on(feature, read_options(engine_config(opts))):
                install(feature)
    elif minion_side(opts):
        patch_minion()


def patch_minion() -> None:
    for feature in FEATURES:
        if feature.where == "minion" and feature.after in sys.modules:
            install(feature)


def patch_master_daemon() -> None:
    """Call this in the master's first process, so that its workers, its reactor and its scheduler inherit it all."""
    global _in_master_daemon
    _in_master_daemon = True
    installed = {each.name: install(each) for each in FEATURES if each.where in ("daemon", "master")}
    # Without that patch, a worker can't be told from the master's other processes.
    callers.mark_process("local" if installed["workers"] else "remote")
