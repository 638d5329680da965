"""Which minions the option `minion_side` means, and which of them have the code. The master has a file for each."""

import contextlib
import functools
import json
import re
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.minion import bundle

# These words of a compound target need the minion's grains or pillar.
_NEEDS_DATA = re.compile(r"(?<![^\s(])[GPIJS]\W?@")
_MAX_RECORDS = 4


class Holder(TypedDict, total=False):
    # The release of the code that the minion last showed. None if it has shown that it has none.
    release: str | None
    # Whether its own config turns the minion side on.
    configured: bool
    # When this master first saw each id of the minion's record of started jobs.
    records: dict[str, float]
    # The value of the option when it was last matched against the minion, and whether it matched.
    target: str
    matches: bool


def has_it(config: MasterConfig, minion: str) -> bool:
    """Whether the minion was last seen with the code that this master serves, and the minion side is on for it."""
    holder = _read(config, minion)
    return holder.get("release") == bundle.release() and (holder.get("configured") or is_targeted(config, minion))


def is_targeted(config: MasterConfig, minion: str) -> bool:
    target = config.options.minion_side
    if target in (None, "*"):
        return target is not None
    holder = _read(config, minion)
    if holder.get("target") == target:
        return bool(holder.get("matches"))
    from salt.utils.minions import get_minion_data

    _, grains, pillar = get_minion_data(minion, dict(config.opts))
    return match_again(config, minion, grains, pillar)


def match_again(config: MasterConfig, minion: str, grains: object, pillar: object) -> bool:
    """Match the target as the minion would. Grains that the master does not know match nothing, even under `not`."""
    from salt.utils.minions import nodegroup_comp

    target, nodegroups = str(config.options.minion_side), config.opts.get("nodegroups") or {}
    groups = (nodegroup_comp(word[2:], nodegroups) if word.startswith("N@") else [word] for word in target.split())
    expanded = " ".join(word for group in groups for word in group or ["(", ")"])
    matches = False
    if grains or not _NEEDS_DATA.search(expanded):
        opts = {**config.opts, "id": minion, "minion_id": minion, "grains": grains or {}, "pillar": pillar or {}}
        matches = bool(_matchers(config)["compound_match.match"](expanded, opts=opts, minion_id=minion))
    _update(config, minion, Holder(target=target, matches=matches))
    return matches


@functools.cache
def _matchers(config: MasterConfig) -> Any:
    import salt.loader

    return salt.loader.matchers(dict(config.opts))


def note(config: MasterConfig, minion: str, shown: Mapping[str, object]) -> None:
    """Remember what a minion has shown of its minion side, in a report or in its grain."""
    release, record = shown.get("release"), shown.get("record")
    new = Holder(release=release[:64] if isinstance(release, str) else None)
    if "configured" in shown:
        new["configured"] = bool(shown["configured"])
    if isinstance(record, str) and record[:64] not in (records := _read(config, minion).get("records", {})):
        new["records"] = dict([*records.items(), (record[:64], time.time())][-_MAX_RECORDS:])
    _update(config, minion, new)


def note_grains(config: MasterConfig, minion: str, grain: object) -> None:
    """The installed package gives no grain, so the lack of one says nothing of a minion that has that."""
    if isinstance(grain, dict):
        note(config, minion, grain)
    elif not _read(config, minion).get("configured"):
        note(config, minion, {})


def record_kept_since(config: MasterConfig, minion: str, ids: Iterable[str]) -> float | None:
    """A time by which the record that has these ids was being kept."""
    records = _read(config, minion).get("records", {})
    return min((records[each] for each in ids if each in records), default=None)


def _path(config: MasterConfig, minion: str) -> Path:
    return config.state_folder / "minion-side" / files.name_for(minion)


def _read(config: MasterConfig, minion: str) -> Holder:
    with contextlib.suppress(OSError, ValueError):
        holder: Holder = json.loads(_path(config, minion).read_bytes())
        return holder if isinstance(holder, dict) else {}
    return {}


def _update(config: MasterConfig, minion: str, new: Holder) -> None:
    """Of two workers that write at once, one may lose. It then seems that a record began later than it did."""
    old = _read(config, minion)
    if any(old.get(key) != value for key, value in new.items()):
        files.replace(_path(config, minion), json.dumps({**old, **new}).encode())
