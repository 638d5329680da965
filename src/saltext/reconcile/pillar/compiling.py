"""Compiles pillars for their policies, in a child process that can be killed if a pillar hangs."""

import contextlib
import copy
import fcntl
import logging
import os
import select
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.pillar.yaml_aliases import limit_aliases
from saltext.reconcile.policy.store import MASTER, PolicyStore
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)

RENDER_SECONDS = 30
_MAX_HUNG = 3
_HANGS = "Look for an ext_pillar or a template that hangs."
# A process is started for each so many minions, up to a number that will not swamp an ext_pillar.
_FEW, _MAX_PROCESSES = 10, 4


class Refreshed(NamedTuple):
    # The owners whose pillar was compiled, whether it was then accepted or refused.
    read: list[str | None]
    # Minions whose pillar cannot be compiled here as they would get it.
    skipped: list[str | None]


def refresh(
    config: MasterConfig,
    policies: PolicyStore,
    owners: list[str | None],
    *,
    timeout: float = RENDER_SECONDS,
    budget: float | None = None,
) -> Refreshed:
    """Compile each owner's pillar, and offer it to the store. A pillar that takes over `timeout` seconds is refused.

    Once `budget` seconds have passed, the owners that remain are left as they are.
    """
    deadline = time.monotonic() + (float("inf") if budget is None else budget)
    done = Refreshed([], [])
    waiting = list(reversed(owners))
    hung = 0
    while waiting and hung < _MAX_HUNG and time.monotonic() < deadline:
        with in_child(lambda report: _compile_all(config, policies, waiting[::-1], report)) as pipe:
            while waiting and time.monotonic() < deadline:
                answer = os.read(pipe, 1) if select.select([pipe], [], [], timeout)[0] else None
                owner = waiting.pop()
                (done.skipped if answer == b"s" else done.read).append(owner)
                if not answer:
                    what = f"did not render within {timeout:g} seconds" if answer is None else "killed its process"
                    policies.refuse(owner, [f"The pillar {what}. {_HANGS}"])
                    hung += 1
                    break
    done.skipped.extend(waiting)
    return done


def refresh_in_parallel(config: MasterConfig, policies: PolicyStore, minions: list[str]) -> Refreshed:
    """Read the master's pillar, and then share the minions' out among a few processes."""
    count = min(len(minions) // _FEW, _MAX_PROCESSES)
    if count < 2:
        return refresh(config, policies, [MASTER, *minions])
    parts = [refresh(config, policies, [MASTER])]
    with ThreadPoolExecutor(count) as threads:
        parts += threads.map(lambda first: refresh(config, policies, [*minions[first::count]]), range(count))
    return Refreshed([each for part in parts for each in part.read], [each for part in parts for each in part.skipped])


def master_pillar(config: MasterConfig, policies: PolicyStore) -> tuple[dict[str, object], list[str]]:
    """Give the `reconcile` key of the master's pillar, if it has one, and why it did not render. Nothing is stored."""

    def work(report: Callable[[bytes], int]) -> None:
        signal.alarm(2 * RENDER_SECONDS)
        try:
            pillar = _compile(config, policies, MASTER) or {}
        except Exception as error:
            pillar = {"_errors": f"{type(error).__name__}: {error}"}
        data = pack({key: pillar[key] for key in ("reconcile", "_errors") if key in pillar})
        while data:
            data = data[report(data) :]

    pillar: dict[str, object] = {"_errors": f"it was killed, or took over {RENDER_SECONDS} seconds. {_HANGS}"}
    with in_child(work) as pipe, open(pipe, "rb", closefd=False) as answer, contextlib.suppress(ValueError):
        if select.select([pipe], [], [], RENDER_SECONDS)[0]:
            pillar = unpack(answer.read())
    errors = pillar.pop("_errors", None) or []
    listed = errors if isinstance(errors, list) else [errors]
    return pillar, [f"The pillar did not render: {brief(error)}" for error in listed]


@contextlib.contextmanager
def in_child(work: Callable[[Callable[[bytes], int]], None]) -> Iterator[int]:
    """Run `work` in a fork, which is killed on leaving. Gives the pipe on which it reports."""
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.setpgid(0, 0)
            os.close(reading)
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
                signal.signal(number, signal.SIG_DFL)
            work(lambda answer: os.write(writing, answer))
        finally:
            os._exit(0)
    os.close(writing)
    try:
        yield reading
    finally:
        os.close(reading)
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(ProcessLookupError):
                kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)


def _compile_all(
    config: MasterConfig, policies: PolicyStore, owners: list[str | None], report: Callable[[bytes], int]
) -> None:
    for owner in owners:
        signal.alarm(2 * RENDER_SECONDS)  # In case the parent is killed, and cannot kill us.
        try:
            started = time.time()
            pillar = _compile(config, policies, owner)
            if pillar is not None and owner is MASTER:
                _offer_in_order(policies, pillar, started)
            elif pillar is not None:
                policies.offer(owner, pillar, started)
        except Exception as error:
            log.debug("reconcile: the pillar of %s raised", owner or "the master", exc_info=True)
            pillar = {}
            policies.refuse(owner, [f"The pillar could not be read: {type(error).__name__}: {error}"])
        report(b"s" if pillar is None else b"r")


def _offer_in_order(policies: PolicyStore, pillar: dict[str, object], started: float) -> None:
    """A slow periodic read of the master's pillar must not undo a `reconcile.refresh` that began after it."""
    with open(files.create(policies.folder / "read-at", os.O_RDWR), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with contextlib.suppress(ValueError):  # The file is new, or damaged.
            if started < float(file.read()) <= time.time():
                return
        policies.offer(MASTER, pillar)
        file.seek(0)
        file.truncate()
        file.write(str(started).encode())


def _compile(config: MasterConfig, policies: PolicyStore, owner: str | None) -> dict[str, Any] | None:
    import salt.loader

    opts = copy.deepcopy({key: value for key, value in config.opts.items() if key != "grains"})
    pillarenv = opts.get("pillarenv")
    if owner is MASTER:
        # The fqdns grain can wait long on DNS, and no top file targets the master by it.
        grains = salt.loader.grains({**opts, "enable_fqdns_grains": False})
    else:
        grains = _cached_grains(opts, owner)
        pointer = policies.pointer(owner)
        # Only the minion knows its pillarenv. A guess could put one environment's policies on another's hosts.
        several = len(opts.get("pillar_roots") or ()) > 1 or any("git" in each for each in opts.get("ext_pillar") or ())
        if not grains or (several and "pillarenv" not in pointer):
            return None
        pillarenv = pointer.get("pillarenv")
    return _compiled(opts, grains, owner or config.id, pillarenv)


def compile_for(config: MasterConfig, minion: str, pillarenv: str | None) -> dict[str, Any]:
    """Compile a minion's pillar from the grains that the master has for it. Call this in a child process."""
    opts = copy.deepcopy({key: value for key, value in config.opts.items() if key != "grains"})
    return _compiled(opts, _cached_grains(opts, minion) or {"id": minion}, minion, pillarenv or opts.get("pillarenv"))


def _compiled(opts: dict[str, object], grains: object, minion: str, pillarenv: object) -> dict[str, Any]:
    import salt.pillar

    compiler = salt.pillar.Pillar(opts, grains, minion, None, pillarenv=pillarenv)
    limit_aliases(compiler)
    pillar: dict[str, Any] = compiler.compile_pillar()
    return pillar


def _cached_grains(opts: dict[str, object], minion: str) -> Any:
    import salt.utils.minions

    return salt.utils.minions.get_minion_data(minion, opts)[1]


def cached_pillars(config: MasterConfig, minions: Iterable[str]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield the pillar that Salt last compiled for each of these minions, if its data cache has one."""
    import salt.utils.minions

    opts = dict(config.opts)
    for minion in minions:
        if isinstance(cached := salt.utils.minions.get_minion_data(minion, opts)[2], Mapping):
            yield minion, cached
