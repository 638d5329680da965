"""Finds the hosts that were rebuilt under their old ids, by their keys. A run of the old host says nothing of the new.

A key's file is dated when the key was first offered. The history keeps that date under the key's digest, so that
copying or restoring the file later does not make the host look new.
"""

import contextlib
import hashlib
import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from saltext.reconcile.history import tables
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.text import as_text

_DENIED = "Since its last run, a host has offered another key under its id, which Salt denied."
_REPLACED = "Its key was replaced after its last run, so it may be a new host."


class NewKey(NamedTuple):
    at: float
    reason: str


def remember(pki_dir: str, database: Database, written_since: float) -> None:
    """Keep the date of each accepted key that is new. It reads only the files written or moved since that time."""
    keys = _files(f"{pki_dir}/minions").items()
    marks = sorted((_mark(pki_dir, minion), key.st_mtime) for minion, key in keys if key.st_ctime >= written_since)
    with tables.writing(database):
        database.run_many("INSERT INTO reconcile_history_marks VALUES (?, ?) ON CONFLICT DO NOTHING", marks)


def forget(database: Database, minions: Collection[str]) -> None:
    sql = "DELETE FROM reconcile_history_marks WHERE substr(name, 1, 4) = 'key ' AND substr(name, 38) IN ({})"
    database.among(sql, minions)


def newer_than(pki_dir: str, database: Database | None, last_runs: Mapping[str, float]) -> dict[str, NewKey]:
    """Find the minions whose last run was under an older key. Without the history, a key's file gives its date."""
    denied = {minion: key.st_mtime for minion, key in _files(f"{pki_dir}/minions_denied").items()}
    found = {minion: NewKey(at, _DENIED) for minion, at in denied.items() if at > last_runs.get(minion, at)}
    for minion, key in _files(f"{pki_dir}/minions").items():
        written, last_run = key.st_mtime, last_runs.get(minion, key.st_mtime)
        if written > last_run:
            first_written = (database and tables.mark(database, _mark(pki_dir, minion))) or written
            if first_written > last_run:
                found[minion] = NewKey(first_written, _REPLACED)
    return found


def _files(folder: str) -> dict[str, os.stat_result]:
    found = {}
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as keys:
        for each in keys:
            with contextlib.suppress(FileNotFoundError):
                found[each.name] = each.stat()
    return found


def _mark(pki_dir: str, minion: str) -> str:
    key = b""
    with contextlib.suppress(OSError), open(f"{pki_dir}/minions/{minion}", "rb") as file:
        key = file.read()
    return f"key {hashlib.sha256(b''.join(key.split())).hexdigest()[:32]} {as_text(minion)}"
