"""Decides who may speak for other minions. Salt takes a return or an event under any id from any accepted key."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from saltext.reconcile import files
from saltext.reconcile.master import resources
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.targets import UNKNOWN_SYNDIC, minion_id

_SENDER = "__reconcile_sender__"


class _Sender(str):
    """The id that Salt authenticated. Nothing that comes over the wire has this type."""


class _ResourceId(str):
    """A `resource_id`, with the minion that sent it. A key of our own would break the return's signature."""

    sender: str


def is_under_syndic(opts: Mapping[str, object]) -> bool:
    """Whether a syndic joins this master to a master of masters. Salt gives every master a `syndic_master`."""
    return opts.get("syndic_master") not in (None, "", "masterofmasters")


def is_believed(config: MasterConfig, sender: str) -> bool:
    return any(fnmatch.fnmatchcase(sender, pattern) for pattern in config.options.syndics or ())


def claimed(config: MasterConfig) -> list[str]:
    """The keys that have relayed returns, which any key can do. A name that would be read as a glob is left out."""
    names = (path.name for path in Path(config.opts["cachedir"], "syndics").glob("*"))
    return sorted(name for name in names if re.fullmatch(r"\w[\w.-]*", name))


def mark_senders(config: MasterConfig, func: str, request: dict[str, Any]) -> None:
    """Put the sender into each result that a request gives under another id, since Salt passes it on without."""
    if func == "_return" and isinstance(request.get("resource_id"), str):
        request["resource_id"] = resource = _ResourceId(request["resource_id"])
        resource.sender = minion_id(request.get("id"))
    elif func == "_syndic_return":
        for load in _mappings(request["load"] if isinstance(request.get("load"), list) else [request]):
            for ret in _mappings(load["return"].values() if isinstance(load.get("return"), dict) else ()):
                # Releases of Salt that authenticate no request name the sender only in each load.
                ret[_SENDER] = _Sender(minion_id(request.get("id", load.get("id"))))
    elif func == "_minion_event" and isinstance(request.get("events"), list):
        # A step's client takes an event with a return's tag for a return.
        sender = minion_id(request.get("id"))
        for event in _mappings(request["events"]):
            data = event.get("data", event)
            is_return = isinstance(data, dict) and {"jid", "id", "return"} <= data.keys()
            if is_return and data["id"] != sender and not is_believed(config, sender):
                data[UNKNOWN_SYNDIC] = sender


def _mappings(values: Iterable[object]) -> Iterator[dict[str, Any]]:
    return (each for each in values if isinstance(each, dict))


def pop_sender(load: dict[str, object]) -> str | None:
    """Give the syndic that relayed this return, or None if the minion sent it itself."""
    sender = load.pop(_SENDER, None)
    return str(sender) if isinstance(sender, _Sender) else None


def pop_manager(load: dict[str, object]) -> str | None:
    """Give the minion that sent this return for a resource. Salt 3008 has put the `resource_id` in place of its id."""
    resource = load.get("id")
    if not isinstance(resource, _ResourceId):
        return None
    load["id"] = str(resource)
    return resource.sender if resource.sender != resource else None


def speaks_for_resource(config: MasterConfig, sender: str, resource: str) -> bool:
    """A master of masters has no keys of the minions below, and so can't tell their ids from a resource's."""
    if is_believed(config, sender):
        return True
    return not config.opts.get("order_masters") and sender in resources.managers_of(config, resource)


def note_minion(config: MasterConfig, minion: str) -> None:
    """A master of masters notes each id that has returned by itself. It is a minion's, even if a syndic has it too."""
    if not os.path.exists(_minion_file(config, minion)):
        with contextlib.suppress(OSError):
            files.replace(_minion_file(config, minion), b"")


def is_minion(config: MasterConfig, name: str) -> bool:
    return os.path.exists(_minion_file(config, name))


def _minion_file(config: MasterConfig, minion: str) -> Path:
    return config.folder / "minions" / files.name_for(minion)
