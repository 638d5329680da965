"""Bytes of ledger for each run, with every index and dictionary counted, in format 1 and in format 2."""

import contextlib
import time
from collections.abc import Iterable, Iterator

from bench import hourly
from bench.measure import Measure
from lab.old_ledgers import sqlite_of_format_1, write_in_its_format
from lab.processes import make_folder, remove_folder
from saltext.reconcile.history import tables
from saltext.reconcile.history.upkeep import catch_up, fold_queue
from saltext.reconcile.ledger.records import Record, time_of
from saltext.reconcile.ledger.sqlite import SqliteLedger


def bytes_for_each(runs: Iterable[list[Record]], *, history: bool = False) -> tuple[float, float]:
    folder, count = make_folder(), 0
    try:
        with contextlib.ExitStack() as stack:
            paths = sqlite_of_format_1(folder / "old.db"), folder / "new.db"
            ledgers = [stack.enter_context(contextlib.closing(SqliteLedger(path, write=True))) for path in paths]
            write_in_its_format(ledgers[0])
            if history:
                tables.create(ledgers[1], 0)
                catch_up(ledgers[1], 0)
            empty = [ledger.used_bytes() for ledger in ledgers]
            for records in runs:
                count += 1
                for ledger in ledgers:
                    with ledger.transaction():
                        ledger.apply(records)
                if history and count % 20 == 0:
                    fold_queue(ledgers[1], time_of(records[0]))
            old, new = ((ledger.used_bytes() - before) / count for ledger, before in zip(ledgers, empty, strict=True))
    finally:
        remove_folder(folder)
    return old, new


def size(minions: int = 40, hours: int = 48) -> Iterator[Measure]:
    for title, failing, roles, target in (
        ("a clean run", 0, 1, 600),
        ("seven states changed, one of them failed", 1, 1, 3000),
        ("the same where no two hosts are alike", 1, minions, 3000),
    ):
        old, new = bytes_for_each(hourly.runs(minions, hours, time.time(), failing=failing, roles=roles))
        title = f"Ledger for a highstate of 300 states, {title}: against format 1"
        yield Measure(
            title, f"{old:,.0f} B", f"{new:,.0f} B", f"{new / old:.2f}", f"at most {target:,} B", new <= target
        )
    for title, failing in (("a clean run", 0), ("seven states changed", 1)):
        _, new = bytes_for_each(hourly.runs(minions, hours, time.time(), failing=failing), history=True)
        yield Measure(f"the same with the history's tables, {title}", "", f"{new:,.0f} B", "")
