"""Matches compound targets on the master: a job's, and the `target` of a policy or a budget.

Grains and pillar are in Salt's minion data cache. If that is on another host, a worker must not wait for it, so the
answer to each term is noted in a file of ours: when a minion asks for its pillar, and by the engine.
"""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from saltext.reconcile import files
from saltext.reconcile.model import targets

if TYPE_CHECKING:  # A host that has no master matches targets here too, and may run Windows.
    from saltext.reconcile.master.config import MasterConfig
    from saltext.reconcile.policy.store import PolicyStore

_LOCAL_CACHES = (None, "localfs", "mmap_cache")
Nodegroups = Mapping[str, object]


def meant_for(
    names: Iterable[str], tgt: object, tgt_type: object, nodegroups: Mapping[str, object] | None
) -> list[str]:
    """Leave out only the names that the target is certain to exclude.

    Salt calls each name without a key in an `L@` list missing, even if the rest of the target rules it out.
    """
    names = list(names)
    if not names or tgt_type not in ("compound", "nodegroup"):
        return names
    try:
        words = _expanded([f"N@{tgt}"] if tgt_type == "nodegroup" else tgt, nodegroups or {})
        return [name for name in names if not targets.rules_out(words, name)]
    except (IndexError, ValueError, RecursionError):
        return names  # The target is malformed.


def _expanded(tgt: Any, nodegroups: Mapping[str, object]) -> list[str]:
    from salt.utils.minions import nodegroup_comp

    words = tgt.split() if isinstance(tgt, str) else map(str, tgt)
    groups = ((nodegroup_comp(word[2:], nodegroups) if word.startswith("N@") else None) or [word] for word in words)
    return [word for group in groups for word in group]


class MinionData(NamedTuple):
    """Either is None if it is not known."""

    grains: object = None
    pillar: object = None

    def holds(self, word: str) -> bool | None:
        """Test one term, such as `G@role:web`, as Salt does."""
        import salt.utils.data
        import salt.utils.network

        term = targets.TERM.fullmatch(word)
        if term is None or term["kind"] not in "GPIJS":
            return None
        kind, pattern = term["kind"], term["pattern"]
        data = self.pillar if kind in "IJ" else self.grains or None
        if not isinstance(data, dict) or (kind in "IJ" and "_errors" in data):
            return None
        try:
            if kind == "S":
                return bool(salt.utils.network.in_subnet(pattern, data["ipv6" if ":" in pattern else "ipv4"]))
            return bool(salt.utils.data.subdict_match(data, pattern, term["delimiter"] or ":", kind in "PJ"))
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):  # A minion may send any grains.
            return None


def includes(target: str, minion: str, nodegroups: Nodegroups, holds: Callable[[str], bool | None]) -> bool | None:
    """`holds` tests a term about grains or pillar. A target that is just the name of a nodegroup means that group."""

    def test(word: str) -> bool | None:
        if not word.startswith("N@"):
            return holds(word)
        return targets.matches(_members(word, nodegroups), minion, holds)

    return targets.matches(_words(target, nodegroups), minion, test)


def data_terms(target: str, nodegroups: Nodegroups) -> list[str]:
    """List the terms about grains or pillar in a target and in its nodegroups."""
    groups = (_members(word, nodegroups) if word.startswith("N@") else [word] for word in _words(target, nodegroups))
    return [word for group in groups for word in group if targets.TERM.fullmatch(word) and word[0] in "GPIJS"]


def _words(target: str, nodegroups: Nodegroups) -> list[str]:
    return [f"N@{target}"] if target in nodegroups else target.split()


def _members(word: str, nodegroups: Nodegroups) -> list[str]:
    from salt.utils.minions import nodegroup_comp

    return list(map(str, nodegroup_comp(word[2:], nodegroups))) if word[2:] in nodegroups else []


class TargetMatcher:
    """It remembers its answers, so make one for each return, job or command. A worker's must not wait."""

    def __init__(self, config: MasterConfig, policies: PolicyStore, *, may_wait: bool = False) -> None:
        self._config, self._policies = config, policies
        self._reads_cache = may_wait or not cache_is_remote(config)
        self._answers: dict[tuple[str, str], bool | None] = {}
        self._tester: tuple[str, Callable[[str], bool | None]] | None = None

    def __call__(self, target: str, minion: str) -> bool | None:
        if (target, minion) not in self._answers:
            nodegroups = self._config.opts.get("nodegroups") or {}
            found = includes(target, minion, nodegroups, functools.partial(self._holds, minion))
            # The results of runners have the master's id, and no role is meant for them.
            self._answers[target, minion] = False if found is None and minion == self._config.id else found
        return self._answers[target, minion]

    def _holds(self, minion: str, word: str) -> bool | None:
        if self._tester is None or self._tester[0] != minion:
            config = self._config
            tester = _cached(config, self._policies, minion).holds if self._reads_cache else _noted(config, minion).get
            self._tester = minion, tester
        return self._tester[1](word)


def undecided(
    config: MasterConfig, policies: PolicyStore, tgt: object, tgt_type: str, minions: Iterable[str]
) -> list[str]:
    """Give those of `minions` that the target may match or not, since the cache lacks their grains or their pillar."""
    words = _expanded(targets.as_compound(tgt, tgt_type), config.opts.get("nodegroups") or {})
    if not targets.is_well_formed(words) or any(word.startswith(("N@", "R@")) for word in words):
        return []
    return [each for each in minions if targets.matches(words, each, _cached(config, policies, each).holds) is None]


def note(config: MasterConfig, policies: PolicyStore, minion: str, grains: object, pillar: object) -> None:
    """Take the grains and the pillar of a minion's request."""
    if cache_is_remote(config):
        _write(config, minion, _terms_for(config, policies, minion), MinionData(grains, pillar))


def note_from_cache(config: MasterConfig, policies: PolicyStore, minions: Iterable[str], *, again: bool) -> None:
    """Answer the terms that are new, or all of them `again`. This waits for the cache."""
    for minion in minions if cache_is_remote(config) else ():
        terms = _terms_for(config, policies, minion)
        if again or (terms and not terms <= _noted(config, minion).keys()):
            _write(config, minion, terms, _cached(config, policies, minion) if terms else MinionData())


def cache_is_remote(config: MasterConfig) -> bool:
    drivers = config.opts.get("cache"), config.opts.get("pillar.cache_driver")
    return bool(config.opts.get("minion_data_cache")) and not all(each in _LOCAL_CACHES for each in drivers)


def _terms_for(config: MasterConfig, policies: PolicyStore, minion: str) -> set[str]:
    nodegroups = config.opts.get("nodegroups") or {}
    return {word for target in policies.book(minion).targets for word in data_terms(target, nodegroups)}


def _path(config: MasterConfig, minion: str) -> Path:
    return config.folder / "targets" / files.name_for(minion)


def _write(config: MasterConfig, minion: str, terms: set[str], data: MinionData) -> None:
    answers = {word: holds for word in terms if (holds := data.holds(word)) is not None}
    if answers != _noted(config, minion):
        _path(config, minion).unlink(missing_ok=True)  # On a full disk, the old answers must not stay.
        files.replace(_path(config, minion), json.dumps(answers).encode())


def _noted(config: MasterConfig, minion: str) -> dict[str, bool]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_path(config, minion).read_bytes()))
    return {}


@functools.cache
def _salt_cache(config: MasterConfig, option: str) -> Any:
    import salt.cache

    return salt.cache.Cache(dict(config.opts), driver=config.opts.get(option) or config.opts.get("cache"))


def _cached(config: MasterConfig, policies: PolicyStore, minion: str) -> MinionData:
    """Salt's own `get_minion_data` builds a loader for each call, and takes a missing pillar for an empty one."""
    import salt.utils.verify

    if not config.opts.get("minion_data_cache") or not salt.utils.verify.valid_id(config.opts, minion):
        return MinionData()
    with contextlib.suppress(Exception):  # Any driver may raise anything.
        cache = _salt_cache(config, "cache")
        if "pillar.cache_driver" not in config.opts:  # This is Salt 3006 or 3007.
            data = cache.fetch(f"minions/{minion}", "data")
            return MinionData(data.get("grains"), data.get("pillar"))
        pillarenv = policies.pointer(minion).get("pillarenv") or config.opts.get("pillarenv")
        pillars, key = _salt_cache(config, "pillar.cache_driver"), f"{minion}:{pillarenv}" if pillarenv else minion
        pillar = pillars.fetch("pillar", key)
        return MinionData(cache.fetch("grains", minion), pillar if pillar or pillars.contains("pillar", key) else None)
    return MinionData()
