"""Tells whether the minions that passed a `salt.state` step would get something else if they ran it now.

A resume that sent the step only to the others would then leave two releases side by side.
"""

import contextlib
import os
import posixpath
import re
import select
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

import salt.fileserver

from saltext.reconcile.master import digests
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.step_records import Inputs
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.pillar.compiling import compile_for, in_child

# A rollback may be waiting, so the pillars of a failed step are compiled for no longer than this.
_PILLAR_SECONDS = 10
# Only a file up to this size is searched for the names of others.
_MAX_TEXT = 1 << 20
# These find a source, and a template's import or include. Each stops where Jinja takes over.
_NAMED = re.compile(r"""salt://([^\s'"{}?,\]]*)|\{%-?\s*(?:from|include|extends|import\w*)\s+(?:['"]([^'"{]*))?""")


def read_inputs(
    config: MasterConfig, key: str, given: Mapping[str, object], ran: Iterable[str], minions: Collection[str]
) -> Inputs:
    """`given` holds the step's arguments, and `ran` the SLS of each state that the `minions` returned."""
    declared = given.get("sls") or []
    names = {*ran, *map(str, declared if isinstance(declared, list) else str(declared).split(","))}
    names |= (
        {str(given.get("top") or "top").removesuffix(".sls")} if given.get("top") or given.get("highstate") else set()
    )
    saltenv, pillarenv = (str(given[name]) if given.get(name) else None for name in ("saltenv", "pillarenv"))
    sls = sorted(name.strip() for name in names)
    pillars = _pillars(config, sorted(minions), pillarenv, _PILLAR_SECONDS)
    return Inputs(key, saltenv, pillarenv, sls, _files(config, sls, saltenv), pillars)


def changed_files(config: MasterConfig, then: Inputs) -> list[str]:
    now = _files(config, then.sls, then.saltenv)
    return sorted(name for name in {*now, *then.files} if now.get(name) != then.files.get(name))


def changed_pillars(config: MasterConfig, then: Inputs) -> list[str]:
    """Name the minions whose pillar has changed. A value that differs each time, as a token may, is left out."""
    seconds = 10 * _PILLAR_SECONDS
    now = _pillars(config, then.pillars, then.pillarenv, seconds)
    changed = {m: keys for m, before in then.pillars.items() if (keys := _differing(before, now.get(m, {})))}
    if changed:
        time.sleep(1)  # A value may hold the time.
    again = _pillars(config, changed, then.pillarenv, seconds)
    return [m for m, keys in changed.items() if m not in again or keys - _differing(now.get(m, {}), again[m])]


def _differing(one: Mapping[str, str], other: Mapping[str, str]) -> set[str]:
    return {key for key, _ in one.items() ^ other.items()}


def _files(config: MasterConfig, sls: list[str], saltenv: str | None) -> dict[str, str]:
    """Hash the SLS files, and the files that they name. Where Jinja ends a name, all that start so count."""
    server, found = salt.fileserver.Fileserver(dict(config.opts)), {}
    for env in [saltenv] if saltenv else server.envs():
        listed = server.file_list({"saltenv": env})
        waiting = [f"{name.replace('.', '/')}{end}" for name in sls for end in (".sls", "/init.sls")]
        seen = set(waiting)
        while waiting:
            if source := server.find_file(path := waiting.pop(), env).get("path"):
                hashed = server.file_hash({"path": path, "saltenv": env})["hsum"]
                found[f"salt://{path}?saltenv={env}"] = digests.digest(config, hashed)
                new = set(_named_in(path, Path(source), listed)) - seen
                seen |= new
                waiting += new
    return found


def _named_in(path: str, source: Path, listed: list[str]) -> Iterator[str]:
    if source.stat().st_size > _MAX_TEXT:
        return
    folder, text = posixpath.dirname(path), source.read_text(errors="replace")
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
            hashed = {
                digests.digest(config, path)[-8:]: digests.digest(config, value)[-8:] for path, value in _parts(pillar)
            }
            data = pack((minion, hashed)).hex().encode() + b"\n"
            while data:
                data = data[report(data) :]

    received, deadline = bytearray(), time.monotonic() + seconds
    with in_child(compile_all) if minions else contextlib.nullcontext() as pipe:
        while pipe and select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not (more := os.read(pipe, 1 << 16)) or time.monotonic() > deadline:
                break
            received += more
    return dict(unpack(bytes.fromhex(line.decode())) for line in received.split(b"\n")[:-1])


def _parts(pillar: Mapping[str, object]) -> Iterator[tuple[object, object]]:
    """Split a pillar at its second level, so that one value which always differs hides few others."""
    for key, value in pillar.items():
        yield from (((key, name), each) for name, each in value.items()) if isinstance(value, dict) else [(key, value)]
