"""What a top file gives to which minions."""

import fnmatch
import re
from typing import NamedTuple

from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.declarations.nodes import Node
from saltext.reconcile.declarations.sls_file import Include

_PLAIN_GLOB = re.compile(r"[\w.*?\[\]!-]+")


class TopEntry(NamedTuple):
    saltenv: str
    # Globs of minion ids. None if the target needs more than the id, such as a grain.
    minions: tuple[str, ...] | None
    includes: tuple[Include, ...]

    def matches(self, minion: str) -> bool | None:
        """Newer minions ignore the case of their id, and older ones do not."""
        if self.minions is None:
            return None
        if any(fnmatch.fnmatchcase(minion, glob) for glob in self.minions):
            return True
        return None if any(fnmatch.fnmatchcase(minion.lower(), glob.lower()) for glob in self.minions) else False


# Stands for a top file, or a part of one, that cannot be read.
ANYTHING = TopEntry(HOLE, None, (Include("*", False, True),))


def read_top(document: Node | None) -> list[TopEntry]:
    if document is None or document.pairs is None:
        return [] if document is None or document.truth is False else [ANYTHING]
    entries = []
    for saltenv, env_key, body in document.entries():
        if saltenv == "include" or (body.pairs is None and body.truth is not False):
            entries.append(ANYTHING)
        for target, key, listed in body.entries():
            entries.append(_entry(saltenv, target, listed, env_key.certain and key.certain))
    return entries


def _entry(saltenv: str, target: str, listed: Node, certain: bool) -> TopEntry:
    matcher = "compound"
    includes = []
    for item in listed.items if listed.items is not None else [listed]:
        if item.text:
            includes.append(Include(item.text, certain and item.certain and HOLE not in item.text))
        for word, _, value in item.entries():
            if word == "match":
                matcher = value.text or HOLE if item.certain else HOLE
            elif word != "order":
                includes.append(Include(value.text or "*", False, True))
    if matcher == "list" or (matcher == "compound" and target.startswith("L@")):
        globs = tuple(target.removeprefix("L@").split(","))
    else:
        globs = (target,) if matcher in ("compound", "glob") else ("",)
    return TopEntry(saltenv, globs if all(map(_PLAIN_GLOB.fullmatch, globs)) else None, tuple(includes))
