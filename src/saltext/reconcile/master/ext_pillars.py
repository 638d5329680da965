"""Remembers which external pillars failed each time that a minion's pillar was compiled. Salt only logs that.

A request for pillar does not name its job, so the master's clock tells which one a state run made.
"""

import contextlib
import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from saltext.reconcile import files
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.returns import Observed, Return
from saltext.reconcile.redaction import quote
from saltext.reconcile.text import brief

_MAX_BYTES = 1 << 16


class Compilation(NamedTuple):
    began: float
    # The minion refreshed the pillar that it keeps. A published state run asks for one of its own.
    is_refresh: bool
    # What went wrong, as a clause, by the name of the external pillar.
    failures: Mapping[str, str]
    pillarenv: str = ""


def pillarenv_of(opts: Mapping[str, object], load: Mapping[str, object]) -> str:
    by_saltenv = opts.get("pillarenv_from_saltenv") and load.get("saltenv")
    return brief(load.get("pillarenv") or by_saltenv or opts.get("pillarenv") or "", 200)


def note_if_cached(config: MasterConfig, minion: str, load: Mapping[str, object], began: float) -> None:
    """A request that `pillar_cache` answered got what was last compiled for its pillarenv, with those failures."""
    if config.opts.get("pillar_cache") and config.opts.get("ext_pillar") and not load.get("ext"):
        pillarenv = pillarenv_of(config.opts, load)
        last = next((each for each in reversed(_read(_path(config, minion))) if each.pillarenv == pillarenv), None)
        if last is None or last.began < began:
            note(config, minion, Compilation(began, False, last.failures if last else {}, pillarenv))


def note(config: MasterConfig, minion: str, compiled: Compilation) -> None:
    path = _path(config, minion)
    line = json.dumps(compiled._replace(failures={key: quote(each) for key, each in compiled.failures.items()}))
    with open(files.create(path, os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as file:
        file.write(f"{line}\n".encode())
        size = file.tell()
    if size > _MAX_BYTES:
        files.replace(path, path.read_bytes()[-_MAX_BYTES // 2 :].partition(b"\n")[2])


def with_failures(config: MasterConfig, ret: Return, published: float | None) -> Return:
    """`ret`, which arrives now. If it is a state run's, it gets the failures in that run's pillar."""
    if not config.opts.get("ext_pillar") or "state." not in str(ret.fun):
        return ret
    found = pick(_read(_path(config, ret.minion)), published, time.time() - _seconds_at_least(ret.value))
    if not (found and found.failures):
        return ret
    return replace(ret, observed=(ret.observed or Observed())._replace(failed_pillars=found.failures))


def _seconds_at_least(value: object) -> float:
    """`parallel` states overlap, so only the others add up."""
    states = (find_states(value) or {}).values()
    took = [
        (each["duration"], "__parallel__" in each) for each in states if isinstance(each.get("duration"), (int, float))
    ]
    return max([sum(ms for ms, parallel in took if not parallel), *(ms for ms, _ in took)]) / 1000


def pick(noted: Sequence[Compilation], published: float | None, states_began: float) -> Compilation | None:
    """A run asks for its pillar first of all. What is compiled once its states have begun is not its pillar."""
    in_order = sorted(noted, key=lambda each: each.began)
    if published is None:
        return next((each for each in reversed(in_order) if each.began <= states_began), None)
    return next((each for each in in_order if each.began >= published and not each.is_refresh), None)


def _read(path: Path) -> list[Compilation]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return [Compilation(*json.loads(line)) for line in path.read_bytes().split(b"\n")[:-1]]
    return []


def _path(config: MasterConfig, minion: str) -> Path:
    return config.folder / "ext-pillars" / files.name_for(minion)
