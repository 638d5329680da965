"""Finds the names in policies and budgets that match nothing on this master.

A name that is close to a known one is probably misspelt. Any other may belong to a module that only minions have,
or to a host that is yet to be built.
"""

import difflib
import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from saltext.reconcile.commands.policies.known_names import KnownNames
from saltext.reconcile.commands.policies.lint import is_compound
from saltext.reconcile.declarations.names import HOLE, may_match
from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.master.compound_targets import TargetMatcher, data_terms
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.policy.language import PolicySet
from saltext.reconcile.policy.patterns import glob_matches
from saltext.reconcile.storage.recorder import ledger_reader
from saltext.reconcile.text import brief, closest

# Finding the nearest name takes a pass over all that are known.
_MAX_REPORTED = 100
_CLOSE = 0.8
_WILDCARDS = re.compile(r"[*?]|\[[^\]]+\]")


class Unmatched(NamedTuple):
    # These keys lead to the name, below `reconcile`.
    keys: tuple[str, ...]
    message: str
    misspelt: bool


def unmatched_names(config: MasterConfig, policies: PolicySet) -> list[Unmatched]:
    """A master that has accepted no key, such as the one in a pillar repository's CI, knows too little to say."""
    known = KnownNames(config)
    if not known.accepted_minions:
        return []
    complain = functools.cache(_Search(config, known).complaint)
    found: list[Unmatched] = []
    for keys, key, glob in _names(policies):
        if (
            len(found) < _MAX_REPORTED
            and not (key == "minion" and is_compound(glob))
            and (complaint := complain(key, glob))
        ):
            found.append(Unmatched(keys, *complaint))
    return [*found, *itertools.islice(_unmatched_targets(config, policies, known), _MAX_REPORTED)]


def _unmatched_targets(config: MasterConfig, policies: PolicySet, known: KnownNames) -> Iterator[Unmatched]:
    includes, nodegroups = (
        TargetMatcher(config, policy_store(config), may_wait=True),
        config.opts.get("nodegroups") or {},
    )
    specs = (((section, name), spec) for section in ("policies", "budgets") for name, spec in policies[section].items())
    for keys, target in ((keys, each) for keys, spec in specs for each in spec.get("match", {}).get("target", ())):
        groups = [word[2:] for word in target.split() if word.startswith("N@") and word[2:] not in nodegroups]
        if groups:
            near = closest(groups[0], map(str, nodegroups), 0.6)
            fix = f"Did you mean '{near}'?" if near else "Add it to nodegroups in the master's config."
            message, wrong = f"This master has no nodegroup '{brief(groups[0], 100)}'. {fix}", True
        elif data_terms(target, nodegroups) and not config.opts.get("minion_data_cache"):
            message, wrong = "The master keeps no grains or pillar to match. Turn minion_data_cache on.", True
        elif any(includes(target, minion) for minion in known.accepted_minions):
            continue
        else:
            message, wrong = f"No minion that this master knows is in '{brief(target, 100)}'.", False
        yield Unmatched((*keys, "match", "target"), message, wrong)


def _names(policies: PolicySet) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """The place of each name, its kind, and the name."""
    yield from ((("contracts", name), "fun", name) for name in policies.get("contracts", ()))
    yield from ((("builtins", name), "switch", name) for name in policies["builtins"] if "." in name)
    for section in ("policies", "budgets"):
        for name, spec in policies[section].items():
            for key in ("fun", "minion", "state", "sls", "id"):
                yield from (((section, name, "match", key), key, glob) for glob in spec.get("match", {}).get(key, ()))
            if rescuer := spec.get("when", {}).get("rescued_by"):
                yield (section, name, "when", "rescued_by"), "rescued_by", rescuer


class _Search:
    def __init__(self, config: MasterConfig, known: KnownNames) -> None:
        self._config, self._known = config, known
        self._kinds: dict[str, tuple[str, Callable[[], Collection[str]]]] = {
            "fun": ("function", lambda: known.functions),
            "switch": ("function", lambda: {name.lower() for name in known.functions | known.state_functions}),
            "minion": ("minion", lambda: known.minions),
            "state": ("state function", lambda: known.state_functions),
            "sls": ("SLS", lambda: known.sls_names),
            "id": ("state id", lambda: known.state_ids),
            "rescued_by": ("state id", lambda: known.state_ids),
        }

    def complaint(self, key: str, glob: str) -> tuple[str, bool] | None:
        """What to say of a glob that matches nothing, and whether it is probably misspelt."""
        noun, read = self._kinds[key]
        names = read()
        # Salt puts this before the id of a state that `listen` sets off.
        if _matches(glob.removeprefix("listener_") if key == "id" else glob, names) or self._was_recorded(key, glob):
            return None
        cause = f"No {noun} that this master knows matches '{brief(glob, 100)}'."
        if fix := self._under_another_name(key, glob):
            return f"{cause} {fix}", True
        module = glob.rpartition(".")[0] if key in ("fun", "state", "switch") else ""
        siblings = [name for name in names if module and name.rpartition(".")[0] == module]
        if near := _nearest(glob, names, _CLOSE) or _nearest(glob, siblings, 0):
            return f"{cause} Did you mean '{brief(near, 100)}'?", True
        return f"{cause} If it should apply now, correct the name.", False

    def _under_another_name(self, key: str, glob: str) -> str | None:
        if key == "fun":
            for name in (f"runner.{glob}", f"wheel.{glob}"):
                if _matches(name, self._known.functions):
                    return f"Did you mean '{brief(name, 100)}'?"
            if _matches(glob, self._known.state_functions):
                return "That is a state's function. Write state: in place of fun:."
        elif key == "state":
            if _matches(glob, self._known.functions):
                return "That is a job's function. Write fun: in place of state:."
            if _matches(glob, self._known.sls_names):
                return "That is an SLS. Write sls: in place of state:."
            if _matches(glob, self._known.state_ids):
                return "That is a state's id. Write id: in place of state:."
        elif key == "minion":
            # One of the two has a domain, and the other has none.
            for name in sorted(self._known.minions):
                if name.startswith(f"{glob}.") or glob.startswith(f"{name}."):
                    return f"Did you mean '{brief(name, 100)}'?"
        elif key == "sls":
            name = glob.removeprefix("salt://").removesuffix(".sls").replace("/", ".").removesuffix(".init")
            if _matches(name, self._known.sls_names):
                return f"Did you mean '{brief(name, 100)}'?"
        return None

    def _was_recorded(self, key: str, glob: str) -> bool:
        """The ledger also knows salt-ssh hosts, the minions of syndics, and modules that only minions have."""
        if key not in ("fun", "switch", "minion"):
            return False
        wanted = Filter(minion=glob, limit=1) if key == "minion" else Filter(fun=glob, limit=1)
        with ledger_reader(self._config) as reader:
            return bool(reader.list_jobs(wanted))


def _matches(glob: str, names: Collection[str]) -> bool:
    if glob in names:
        return True
    return any(may_match(glob, name) if HOLE in name else glob_matches(glob, name) for name in names)


def _nearest(glob: str, names: Collection[str], cutoff: float) -> str | None:
    """A glob is corrected in the text before its first wildcard, or else in the text after its last."""
    plain = [name for name in names if HOLE not in name]
    if not _WILDCARDS.search(glob):
        return next(_closest(glob, plain, cutoff), None)
    start, *_, end = _WILDCARDS.split(glob)
    starts = _closest(start, _starts_like(start, plain), cutoff)
    ends = _closest(end[::-1], _starts_like(end[::-1], [name[::-1] for name in plain]), cutoff)
    corrected = itertools.chain(
        (each + glob.removeprefix(start) for each in starts), (glob.removesuffix(end) + each[::-1] for each in ends)
    )
    return next((each for each in corrected if _matches(each, names)), None)


def _starts_like(text: str, names: list[str]) -> set[str]:
    """The starts of `names` that are about as long as `text`, and that end in the same separator if it has one."""
    separator = "" if text[-1:].isalnum() else text[-1:]
    lengths = range(max(3, len(text) - 1), len(text) + 2)
    return {start for name in names for length in lengths if (start := name[:length]).endswith(separator)}


def _closest(text: str, names: Iterable[str], cutoff: float) -> Iterator[str]:
    """The best comes first. difflib takes two swapped letters in a short word for a large difference."""
    spellings, text = {name.lower(): name for name in sorted(names)}, text[:200].lower()
    swapped = [text[:at] + text[at + 1] + text[at] + text[at + 2 :] for at in range(len(text) - 1)]
    close = difflib.get_close_matches(text, spellings, n=10, cutoff=cutoff)
    close = [name for name in close if _likeness(text, name) >= cutoff]
    return (spellings[name] for name in (*swapped, *close) if name in spellings)


def _likeness(one: str, other: str) -> float:
    """Parts that are the same, such as a domain or a function's name, do not make the rest alike."""
    ours, theirs = one.split("."), other.split(".")
    if len(ours) == len(theirs):
        ours, theirs = ([a for a, b in zip(*pair, strict=True) if a != b] for pair in ((ours, theirs), (theirs, ours)))
    return difflib.SequenceMatcher(None, ".".join(ours), ".".join(theirs)).ratio()
