"""Reads an orchestration's declarations, which are Salt's low chunks: which step is which, and what each waits for."""

import fnmatch
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from saltext.reconcile.declarations.dormant import ONFAIL
from saltext.reconcile.judge.running_states import tag_of
from saltext.reconcile.packing import in_order, pack

Low = Mapping[str, Any]
# For each kind of requisite that a step has, this holds the tags of the steps that it names.
Requisites = dict[str, list[str]]

ON_CHANGES = ("onchanges", "onchanges_any", "watch", "watch_any", "listen")
_KINDS = ("require", "require_any", *ONFAIL, *ON_CHANGES)
# These say when a step runs and not what it does, and other steps can add to them.
_ORDERING = frozenset({"order", "prereq", "prerequired", *_KINDS, *(f"{kind}_in" for kind in (*_KINDS, "prereq"))})


def digest_of(low: Low) -> str:
    """Hash what a step is declared to do."""
    declared = {key: value for key, value in low.items() if key not in _ORDERING and not str(key).startswith("__")}
    return hashlib.sha256(pack((tag_of(low), low.get("__env__"), in_order(declared)))).hexdigest()[:16]


def read_requisites(chunks: Sequence[Low]) -> dict[str, Requisites]:
    """Give each step's requisites by its tag. Salt has turned every `_in` around by now, except `listen_in`."""
    found: dict[str, Requisites] = {tag_of(low): {} for low in chunks}
    for low in chunks:
        for kind in _KINDS:
            if named := list(_named(low.get(kind), chunks)):
                found[tag_of(low)].setdefault(kind, []).extend(named)
        for listener in _named(low.get("listen_in"), chunks):
            found[listener].setdefault("listen", []).append(tag_of(low))
    return found


def _named(requisites: object, chunks: Sequence[Low]) -> Iterator[str]:
    for requisite in requisites if isinstance(requisites, list) else ():
        for module, pattern in requisite.items() if isinstance(requisite, Mapping) else [("id", requisite)]:
            yield from (tag_of(low) for low in chunks if _is_named(low, str(module).partition(".")[0], str(pattern)))


def _is_named(low: Low, module: str, pattern: str) -> bool:
    if module == "sls":
        names = [low.get("__sls__"), *low.get("__sls_included_from__", ())]
    else:
        names = [low.get("__id__"), low.get("name")] if module in ("id", low.get("state")) else []
    return any(str(name) == pattern or fnmatch.fnmatchcase(str(name), pattern) for name in names)
