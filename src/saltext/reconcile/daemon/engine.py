"""The engine process. Each duty has a thread of its own, so that one that hangs holds up no other."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import tornado.ioloop

from saltext.reconcile.daemon import policies
from saltext.reconcile.daemon.follower import Follower
from saltext.reconcile.daemon.keeper import Keeper
from saltext.reconcile.daemon.peers import Peers
from saltext.reconcile.daemon.relay import Relay
from saltext.reconcile.daemon.shipper import Shipper
from saltext.reconcile.master.site import HEARTBEAT_SECONDS, Site, is_alive
from saltext.reconcile.seams import attach, wrapping

log = logging.getLogger(__name__)
_METRICS_SECONDS = 15
_prepared = False


def prepare(opts: Mapping[str, Any]) -> None:
    """Runs in the master's first process, before it forks its workers. Never raises."""
    global _prepared
    if _prepared:
        return
    _prepared = True
    with wrapping.guarded(opts, "start", "starting"):
        site = Site.of(opts)
        attach.attach_to_master(opts)
        for problem in site.options.problems:
            log.error("reconcile: %s", problem)
        site.board.post(faults={}, seams=wrapping.STATE, pid=None, mode=site.options.mode)
        site.note_start()
        policies.load_before_start(site)


def run(opts: Mapping[str, Any]) -> None:
    site = Site.of(opts)
    earlier = site.board.read().get("pid")
    if earlier and not is_alive(earlier):
        site.board.fault("engine", f"The engine (pid {earlier}) died, and Salt has started it again.")
    site.board.post(pid=os.getpid(), started=time.time(), heartbeat=time.time())

    duties: dict[str, tuple[float, Callable[[], None]]] = {
        "heartbeat": (HEARTBEAT_SECONDS, lambda: _beat(site)),
        "keeper": (0.2, Keeper(site).tick),
        "follower": (0.2, Follower(site).tick),
        "refresher": (1, policies.Refresher(site).tick),
        "crier": (1, policies.Crier(site).tick),
    }
    if site.options.postgres:
        duties["shipper"] = (0.2, Shipper(site, site.options.postgres).tick)
        duties["relay"] = (0.5, Relay(site).tick)
    elif opts.get("cluster_id"):
        duties["peers"] = (0.01, Peers(site).tick)  # It waits on the event bus.
    if site.options.metrics_file:
        from saltext.reconcile.daemon.metrics import write_metrics

        duties["metrics"] = (min(_METRICS_SECONDS, site.options.refresh_seconds), lambda: write_metrics(site))

    # Salt 3006 answers `import tornado` with its own copy of 4.5, so only what both have is used.
    loop = tornado.ioloop.IOLoop(make_current=False)
    for name, (seconds, duty) in duties.items():
        _repeat(loop, site, name, seconds, duty)
    try:
        loop.start()
    except SystemExit:
        # Salt's signal handler. All that matters is on disk, and a duty that hangs must not hold up the master's stop.
        site.board.post(pid=None)
        os._exit(0)


def _repeat(loop: tornado.ioloop.IOLoop, site: Site, name: str, seconds: float, duty: Callable[[], None]) -> None:
    """Run `duty` again and again, with `seconds` between the end of one run and the start of the next."""
    thread = ThreadPoolExecutor(1, name)

    def tick() -> None:
        with wrapping.guarded(site.opts, name, f"running the engine's {name}"):
            duty()

    def start() -> None:
        loop.add_future(thread.submit(tick), rest)

    def rest(_: object) -> None:
        loop.call_later(seconds, start)

    loop.add_callback(start)


def _beat(site: Site) -> None:
    site.board.post(pid=os.getpid(), heartbeat=time.time())
    if "journal" in site.board.faults() and site.journal.takes_writes():
        site.board.clear("journal")
