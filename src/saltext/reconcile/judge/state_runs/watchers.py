"""Which states would do more work if `watch` or `listen` set them off. Salt then calls their module's `mod_watch`."""

import functools
from collections.abc import Mapping
from pathlib import Path

from saltext.reconcile.judge.state_runs.states import SEPARATOR
from saltext.reconcile.policy.shipped import load_yaml


@functools.cache
def without_mod_watch() -> frozenset[str]:
    return frozenset(load_yaml(Path(__file__).with_name("without_mod_watch.yaml")))


def may_react(tag: str) -> bool:
    """The `mod_watch` of `pkg` only repeats the state, and that of `service` acts only on one that is to be running."""
    module = tag[: tag.find(SEPARATOR)]
    if module == "service":
        return tag.endswith(f"{SEPARATOR}running")
    return module != "pkg" and module not in without_mod_watch()


def may_await_a_watch(tag: str, state: Mapping[str, object]) -> bool:
    """Salt calls no `mod_watch` for a state that has changes, or that `unless`, `onlyif` or `creates` kept idle."""
    settled = state.get("changes") or state.get("skip_watch") is True or state.get("__state_ran__") is False
    return not settled and may_react(tag)
