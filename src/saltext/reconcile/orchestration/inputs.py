"""Tells whether the minions that passed a `salt.state` step would get something else if they ran it now.

A resume that sent the step only to the others would then leave two releases side by side.
"""

import contextlib
import math
import os
import posixpath
import re
import select
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

import salt.fileserver
from msgspec.structs import replace

from saltext.reconcile.master import digests
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.step_records import Inputs
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.pillar.compiling import compile_for, in_child
from saltext.reconcile.text import listing

# A rollback may be waiting, so the pillars of a failed step are compiled for no longer than this.
_PILLAR_SECONDS = 10
# Only a file up to this size is searched for the names of others.
_MAX_TEXT = 1 << 20
_INCLUDE = re.compile(r"""(?ms)^["']?include["']?:(.*?)(?=^[^\s{#-]|\Z)""")
_WORD = re.compile(r"[\w./-]*\w")
_NAME = re.compile(r"\w+")
# This stands for the digest of what was changed while the step ran.
_CHANGED = "changed"
# These find a source, and a template's import or include. Each stops where Jinja takes over.
_NAMED = re.compile(r"""salt://([^\s'"{}?,\]]*)|\{%-?\s*(?:from|include|extends|import\w*)\s+(?:['"]([^'"{]*))?""")


def read_inputs(
    config: MasterConfig,
    key: str,
    given: Mapping[str, object],
    ran: Collection[str],
    minions: Collection[str],
    since: float,
) -> Inputs:
    """`given` holds the step's arguments, and `ran` the SLS of each state that the `minions` returned.

    They were sent the step at the time `since`, so a file that was written after it is not the one that they went by.
    """
    declared = given.get("sls") or []
    names = {
        *ran,
        *(str(name).strip() for name in (declared if isinstance(declared, list) else str(declared).split(","))),
    }
    top = str(given.get("top") or "top.sls") if given.get("top") or given.get("highstate") else None
    saltenv, pillarenv = (str(given[name]) if given.get(name) else None for name in ("saltenv", "pillarenv"))
    pillars = _pillars(config, sorted(minions), pillarenv, _PILLAR_SECONDS)
    roots = (root for roots in config.opts["pillar_roots"].values() for root in roots)
    if any(path.stat().st_mtime > since for root in roots for path in Path(root).rglob("*.sls")):
        pillars = {minion: {"": _CHANGED} for minion in pillars}
    found = Inputs(key, saltenv, pillarenv, sorted(names), top, {}, pillars)
    return replace(found, files=_files(config, found, since)[0])


def changes(config: MasterConfig, then: Inputs, *, only_named: bool = False) -> list[str]:
    """Say in a few words each what has changed. With `only_named`, a pillar key counts only if the files name it."""
    now, sources = _files(config, then, math.inf)
    files, pillars = sorted(_differing(now, then.files)), _changed_pillars(config, then)
    if only_named and pillars:
        texts = (source.read_text(errors="replace") for source in sources if source.stat().st_size <= _MAX_TEXT)
        named = {"", *(_short(config, name) for name in {name for text in texts for name in _NAME.findall(text)})}
        pillars = {m: parts for m, parts in pillars.items() if any(part.split(":")[0] in named for part in parts)}
    minions = list(pillars)
    return [
        *[f"{listing(files, 3)} changed"] * bool(files),
        *[f"the pillar of {listing(minions)} changed"] * bool(minions),
    ]


def _changed_pillars(config: MasterConfig, then: Inputs) -> dict[str, set[str]]:
    """Give the parts of each pillar that have changed. A value that differs each time, as a token may, is left out."""
    seconds = 10 * _PILLAR_SECONDS
    now = _pillars(config, then.pillars, then.pillarenv, seconds)
    changed = {m: keys for m, before in then.pillars.items() if (keys := _differing(before, now.get(m, {})))}
    if changed:
        time.sleep(1)  # A value may hold the time.
    again = _pillars(config, changed, then.pillarenv, seconds)
    unsteady = {minion: _differing(now.get(minion, {}), parts) for minion, parts in again.items()}
    return {m: steady for m, keys in changed.items() if (steady := keys.difference(unsteady.get(m, ())))}


def _differing(one: Mapping[str, str], other: Mapping[str, str]) -> set[str]:
    return {key for key, _ in one.items() ^ other.items()}


def _files(config: MasterConfig, inputs: Inputs, since: float) -> tuple[dict[str, str], list[Path]]:
    """Hash the SLS files, and the files that they include and name. Also say where they are on this master."""
    server, found, sources = salt.fileserver.Fileserver(dict(config.opts)), {}, []
    own = {path for name in inputs.sls for path in _paths_of(name)}
    in_base = not own.isdisjoint(server.file_list({"saltenv": "base"})) or not own
    for env in [inputs.saltenv] if inputs.saltenv else ["base"] if in_base else server.envs():
        tree = _Tree(server, env)
        reached = tree.reach(own)
        if inputs.top and (top := tree.source(inputs.top)):
            # A line of the top file counts if it leads to an SLS that ran.
            lines = (tree.reach(_paths_of(name)) for name in _WORD.findall(top.read_text(errors="replace")))
            reached = reached.union([inputs.top], *(each for each in lines if not own or own & each))
        for path in reached:
            if source := tree.source(path):
                hashed = digests.digest(config, server.file_hash({"path": path, "saltenv": env})["hsum"])
                is_newer = source.stat().st_mtime > since and not source.is_relative_to(config.opts["cachedir"])
                found[f"salt://{path}?saltenv={env}"] = _CHANGED if is_newer else hashed
                sources.append(source)
    return found, sources


def _paths_of(sls: str) -> list[str]:
    return [f"{sls.replace('.', '/')}{end}" for end in (".sls", "/init.sls")]


class _Tree:
    def __init__(self, server: salt.fileserver.Fileserver, env: str) -> None:
        self._server, self._env, self._listed = server, env, set(server.file_list({"saltenv": env}))
        self._named: dict[str, set[str]] = {}

    def source(self, path: str) -> Path | None:
        found = self._server.find_file(path, self._env).get("path")
        return Path(found) if found else None

    def reach(self, paths: Iterable[str]) -> set[str]:
        """Give these files, and all that they lead to."""
        seen, waiting = set(paths), list(paths)
        while waiting:
            if (path := waiting.pop()) not in self._named:
                source = self.source(path)
                self._named[path] = set(_named_in(path, source, self._listed)) if source else set()
            waiting += self._named[path] - seen
            seen |= self._named[path]
        return seen


def _named_in(path: str, source: Path, listed: Collection[str]) -> Iterator[str]:
    """Where Jinja ends a name, every file counts whose name starts so."""
    if source.stat().st_size > _MAX_TEXT:
        return
    folder, text = posixpath.dirname(path), source.read_text(errors="replace")
    for name in (name for block in _INCLUDE.findall(text) for name in _WORD.findall(block)):
        rest = name.lstrip(".")
        above = (
            folder.split("/")[: len(folder.split("/")) + 1 - (len(name) - len(rest))] if rest != name and folder else []
        )
        yield from _paths_of(".".join([*above, rest]))
    for found in _NAMED.finditer(text):
        name = (found[1] or found[2] or "").lstrip("/")
        name = posixpath.normpath(posixpath.join(folder, name)) if name.startswith(".") else name
        yield name
        # A name that is all Jinja, such as `{{ slspath }}/files/x`, is taken to be in the formula's own folder.
        start = name or (folder and f"{folder.split('/')[0]}/")
        start = start if not name or text.startswith("{", found.end()) else f"{name.rstrip('/')}/"
        yield from (each for each in listed if start and each.startswith(start) and not each.endswith(".sls"))


def _pillars(
    config: MasterConfig, minions: Collection[str], pillarenv: str | None, seconds: float
) -> dict[str, dict[str, str]]:
    """Compile as many as there is time for, in a child process, since a pillar may hang."""

    def compile_all(report: Callable[[bytes], int]) -> None:
        for minion in minions:
            pillar = compile_for(config, minion, pillarenv)
            pillar.pop("reconcile", None)  # Policies change no host.
            data = pack((minion, dict(_parts(config, pillar)))).hex().encode() + b"\n"
            while data:
                data = data[report(data) :]

    received, deadline = bytearray(), time.monotonic() + seconds
    with in_child(compile_all) if minions else contextlib.nullcontext() as pipe:
        while pipe and select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not (more := os.read(pipe, 1 << 16)) or time.monotonic() > deadline:
                break
            received += more
    return dict(unpack(bytes.fromhex(line.decode())) for line in received.split(b"\n")[:-1])


def _parts(config: MasterConfig, pillar: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Split a pillar at its second level, so that one value which always differs hides few others.

    Each part's name starts with the digest of the first word of its top key, by which a file would name it.
    """
    for key, value in pillar.items():
        top = _short(config, next(iter(_NAME.findall(str(key))), ""))
        for name, each in value.items() if isinstance(value, dict) else [(None, value)]:
            yield f"{top}:{_short(config, (key, name))}", _short(config, each)


def _short(config: MasterConfig, value: object) -> str:
    return digests.digest(config, value)[-8:]
