"""Tells a master of masters which minions below its syndics owe a return for a job."""

import contextlib
import json
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from saltext.reconcile import files
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import Note
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.minions import matching_minions
from saltext.reconcile.master.syndics import is_believed, is_minion
from saltext.reconcile.model.targets import as_compound, matches, minion_id
from saltext.reconcile.probes import probes
from saltext.reconcile.text import brief

# A master of masters repeats what comes from below under this prefix.
_SYNDIC = re.compile(r"(?:^|(?<=/))syndic/([^/]{1,255})/")


class _Below(NamedTuple):
    """The minions that a syndic has named. `sender` is the syndic itself, or the one that it reports through."""

    syndic: str
    sender: str
    minions: list[str]


def take_event(config: MasterConfig, sender: str, tag: str, data: Mapping[str, Any]) -> list[Note]:
    """Learn from an event of a master below which minions it has. Returns the record of a job that it passed on."""
    syndic, believed = [sender, *_SYNDIC.findall(tag)][-1], is_believed(config, sender)
    if believed and tag.endswith("salt/key") and data.get("act") in ("delete", "reject"):
        _remember(config, syndic, sender, _known_below(config, syndic) - {minion_id(data.get("id"))})
        _below_file(config, minion_id(data.get("id"))).unlink(missing_ok=True)  # It may be a syndic's key.
    if not tag.endswith("/new") or not isinstance(data.get("minions"), list):
        return []
    if probes.is_probe(data.get("jid"), data.get("fun")):
        return []
    minions = [minion_id(minion) for minion in data["minions"]]
    if not believed:
        # Until the syndics are named, no return from below counts, and the job must not pass without those returns.
        unnamed = config.opts.get("order_masters") and not config.options.syndics
        return [_targets(config, data, syndic, minions)] if unnamed else []
    _remember(config, syndic, sender, {*minions, *(() if data.get("tgt") == "*" else _known_below(config, syndic))})
    # A target such as `*` matches the syndic's own key. It owes no return, unless a minion runs under that id too.
    owes_return = syndic in minions or is_minion(config, syndic)
    # Whoever has a key on this master speaks for itself.
    excused = not owes_return and (syndic == sender or not matching_minions(config, [syndic], "list"))
    return [_targets(config, data, syndic, minions, syndic=syndic, passed_on=syndic if excused else None)]


def presumed_targets(config: MasterConfig, job: Mapping[str, Any]) -> list[Note]:
    """Expect the minions that each syndic has named before, since one that is down names none for this job."""
    return [
        _targets(config, job, below.syndic, below.minions, syndic=below.syndic, presumed=True)
        for below in _named_before(config, job["tgt"], job.get("tgt_type", "glob"))
    ]


def surely_matched(config: MasterConfig, tgt: object, tgt_type: str) -> set[str]:
    """Give the minions that a syndic has named, and that the target matches by their ids."""
    return {minion for below in _named_before(config, tgt, tgt_type) for minion in below.minions}


def _named_before(config: MasterConfig, tgt: object, tgt_type: str) -> Iterator[_Below]:
    """A list's minions are expected anyway, and this master has no grains or pillar of the minions below."""
    if not config.opts.get("order_masters") or tgt_type not in ("glob", "pcre", "compound"):
        return
    words = as_compound(tgt, tgt_type)
    for below in filter(None, map(_read_below, (config.state_folder / "syndics").glob("[!.]*"))):
        minions = [minion for minion in below.minions if matches(words, minion)]
        if minions and is_believed(config, below.sender) and matching_minions(config, [below.sender], "list"):
            yield below._replace(minions=minions)


def _targets(config: MasterConfig, job: Mapping[str, object], name: str, minions: list[str], **facts: object) -> Note:
    body = {"minions": minions, "master": config.name, **facts}
    return entries.note(brief(job.get("jid"), 100), "targets", f"{config.name} {name} {time.time()}", body)


def _below_file(config: MasterConfig, syndic: str) -> Path:
    return config.state_folder / "syndics" / files.name_for(syndic)


def _read_below(path: Path) -> _Below | None:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return _Below(*json.loads(path.read_bytes()))
    return None


def _known_below(config: MasterConfig, syndic: str) -> set[str]:
    below = _read_below(_below_file(config, syndic))
    return set(below.minions if below else ())


def _remember(config: MasterConfig, syndic: str, sender: str, minions: set[str]) -> None:
    path, below = _below_file(config, syndic), _Below(syndic, sender, sorted(minions))
    if _read_below(path) != below:
        with contextlib.suppress(OSError):  # The job's own record matters more.
            files.replace(path, json.dumps(below).encode())
