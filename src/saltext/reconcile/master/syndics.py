"""Decides who may speak for other minions. Salt takes a syndic's returns and events from any accepted key."""

import contextlib
import fnmatch
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from saltext.reconcile import files
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import Note
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.model.targets import minion_id
from saltext.reconcile.text import brief

_SENDER = "__reconcile_sender__"


class _Sender(str):
    """The id that Salt authenticated. Nothing that comes over the wire has this type."""


def is_under_syndic(opts: Mapping[str, Any]) -> bool:
    """Whether a syndic joins this master to a master of masters. Salt gives every master a `syndic_master`."""
    return opts.get("syndic_master") not in (None, "", "masterofmasters")


def is_believed(config: MasterConfig, sender: str) -> bool:
    if config.options.syndics is None:
        return bool(config.opts.get("order_masters"))
    return any(fnmatch.fnmatchcase(sender, pattern) for pattern in config.options.syndics)


def mark_returns(request: Mapping[str, Any]) -> None:
    """Put the sender of a `_syndic_return` into each of its returns, since Salt stores them without it."""
    loads = request["load"] if isinstance(request.get("load"), list) else [request]
    for load in loads:
        returns = load.get("return") if isinstance(load, dict) else None
        for ret in returns.values() if isinstance(returns, dict) else ():
            if isinstance(ret, dict):
                # Releases of Salt that authenticate no request name the sender only in each load.
                ret[_SENDER] = _Sender(minion_id(request.get("id", load.get("id"))))


def pop_sender(load: dict[str, Any]) -> str | None:
    """Give the syndic that relayed this return, or None if the minion sent it itself."""
    sender = load.pop(_SENDER, None)
    return str(sender) if isinstance(sender, _Sender) else None


def note_minion(config: MasterConfig, minion: str) -> None:
    """A master of masters notes each id that has returned by itself. It is a minion's, even if a syndic has it too."""
    if not os.path.exists(_minion_file(config, minion)):
        with contextlib.suppress(OSError):
            files.replace(_minion_file(config, minion), b"")


def is_minion(config: MasterConfig, name: str) -> bool:
    return os.path.exists(_minion_file(config, name))


def _minion_file(config: MasterConfig, minion: str) -> Path:
    return config.folder / "minions" / files.name_for(minion)


def targets_below(config: MasterConfig, sender: str, syndic: str, event: Mapping[str, Any]) -> Note:
    """Record the minions that `syndic` passed a job on to. It is the sender, or a syndic further down."""
    minions = [minion_id(minion) for minion in event["minions"]]
    body: dict[str, object] = {"minions": minions, "master": config.name, "below": True}
    # A target such as `*` matches the syndic's own key. It owes no return, unless a minion runs under that id too.
    owes_return = syndic in minions or is_minion(config, syndic)
    # Whoever has a key on this master speaks for itself.
    if not owes_return and (syndic == sender or not matching_minions(config, [syndic], "list")):
        body["passed_on"] = syndic
    return entries.note(brief(event.get("jid"), 100), "targets", f"{config.name} {syndic} {time.time()}", body)
