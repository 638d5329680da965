"""One master's policies, journal and board, as any of its processes sees them."""

import contextlib
import functools
import os
import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saltext.reconcile.ledger.journal import Journal
from saltext.reconcile.ledger.records import Record, encode, is_first_verdict
from saltext.reconcile.master import sls
from saltext.reconcile.master.board import Board
from saltext.reconcile.master.shelf import Shelf
from saltext.reconcile.options import engine_config, read_options
from saltext.reconcile.policy.rulebook import NO_RULES, Rulebook
from saltext.reconcile.verdicts.returns import Scene

if TYPE_CHECKING:
    from saltext.reconcile.ledger.reader import Reader

HEARTBEAT_SECONDS = 2
_MAX_NAMES = 10
_SITES: dict[str, "Site"] = {}


class Site:
    def __init__(self, opts: Mapping[str, Any]) -> None:
        self.opts = opts
        config = engine_config(opts)
        self.configured = config is not None
        self.options = read_options({} if config is None else config)
        self.enforcing = self.configured and self.options.mode == "enforce"
        self.id = str(opts.get("id"))
        # Peers of a cluster may share an id, and two masters on one host a name.
        self.name = f"{self.id}@{os.uname().nodename}/{opts.get('interface')}:{opts.get('ret_port')}"
        self.folder = Path(opts["cachedir"]).absolute() / "reconcile"
        if opts.get("cluster_id"):  # Peers may share a cachedir, and each needs a journal and a database of its own.
            self.folder /= f"{os.uname().nodename}-{opts.get('interface')}-{opts.get('ret_port')}"
        own_file = self.options.ledger and not self.options.postgres
        self.ledger_path = Path(str(self.options.ledger)) if own_file else self.folder / "ledger.db"
        self.shelf = Shelf(self.folder / "policies")
        self.journal = Journal(self.folder / "journal")
        self.board = Board(self.folder / "board", *_spare_board(opts, self.folder))
        self._mentions = functools.partial(sls.mentions, opts)

    @staticmethod
    def of(opts: Mapping[str, Any]) -> "Site":
        """The one site of the master with these options."""
        site = _SITES.get(opts["cachedir"])
        if site is None:
            site = _SITES[opts["cachedir"]] = Site(dict(opts))
        return site

    def note_start(self) -> None:
        """Post what later runs of this master need to know of this one."""

        def note(posts: dict[str, Any]) -> None:
            posts["names"] = [*(name for name in posts.get("names", ()) if name != self.name), self.name][-_MAX_NAMES:]
            if self.enforcing:
                posts.setdefault("enforced_since", time.time())

        self.board.update(note, patience=1)

    def names(self) -> set[str]:
        """This master's name and its former ones: a container that is made anew on the same cache gets another."""
        return {self.name, *self.board.read().get("names", ())}

    def scene(self, at: float | None = None) -> Scene:
        return Scene(utc_date(at), self._mentions, bool(self.opts.get("failhard")))

    def books(self, minion: str | None) -> tuple[Rulebook, Rulebook | None]:
        """The rules that take effect for this minion, and those to audit if there are any."""
        book = self.shelf.book(minion)
        return (book, book.trial) if self.enforcing else (NO_RULES, book.trial or book)

    def record(self, *records: Record) -> None:
        """Add to the ledger. What cannot be written is counted, and nothing is raised."""
        try:
            self.journal.append(*map(encode, records))
        except OSError as error:
            self.board.fault(
                "journal",
                f"Verdicts cannot be recorded in {self.journal.folder}: {error}. Check the disk and its permissions.",
                lasting=True,
                unrecorded=sum(map(is_first_verdict, records)),
            )
        else:
            if self.board.unposted:
                self.board.flush()

    def reader(self) -> "Reader":
        from saltext.reconcile.ledger.reader import Reader

        return Reader(self.ledger_path, self.journal, self.options.postgres)

    def enrol_worker(self) -> None:
        """Note this process as one of the master's workers, and report any that it has come to replace."""
        import psutil

        parent = f"{os.getppid()} {psutil.Process(os.getppid()).create_time():.0f}"
        dead: list[int] = []

        def enrol(posts: dict[str, Any]) -> None:
            pids = posts.get("workers", {}).get(parent, [])
            dead.extend(pid for pid in pids if not is_alive(pid))
            posts["workers"] = {parent: [*(pid for pid in pids if pid not in dead), os.getpid()]}

        self.board.update(enrol, patience=1)
        for pid in dead:
            self.board.fault("worker", f"A worker (pid {pid}) died, and Salt has started another.")

    def engine_alive(self) -> bool:
        posts = self.board.read()
        return is_alive(posts.get("pid")) and time.time() - posts.get("heartbeat", 0) < 15 * HEARTBEAT_SECONDS


def _spare_board(opts: Mapping[str, Any], own: Path) -> list[Path]:
    """Salt's socket folder is mostly on another file system than its cache."""
    folder = opts.get("sock_dir")
    # The name keeps apart two configs that share the folder, such as a master's and salt-ssh's.
    name = f"reconcile-{zlib.crc32(bytes(own)):08x}.board"
    return [Path(folder) / name] if folder and os.path.isdir(folder) else []


def utc_date(at: float | None = None) -> str:
    return _date_of_day(int((time.time() if at is None else at) // 86_400))


@functools.lru_cache(maxsize=4)
def _date_of_day(day: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(day * 86_400))


def is_alive(pid: int | None) -> bool:
    import psutil

    with contextlib.suppress(psutil.Error):
        return pid is not None and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False
