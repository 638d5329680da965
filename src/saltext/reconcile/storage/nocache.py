"""Jobs that were published with `nocache`. Salt keeps none of their output, and neither does the ledger.

A return does not say that its job is one, so the publication leaves a file for the workers. It also
leaves a note, for returns that reach another master.
"""

import contextlib
import os

from saltext.reconcile import files
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import NOCACHE, Note
from saltext.reconcile.master.config import MasterConfig


def mark(config: MasterConfig, jid: str) -> Note:
    with contextlib.suppress(OSError):  # The note still keeps the returns out of the database.
        files.replace(config.folder / NOCACHE / files.name_for(jid), b"")
    return entries.note(jid, NOCACHE, "", None)


def is_marked(config: MasterConfig, jid: str) -> bool:
    return os.access(f"{config.folder}/{NOCACHE}/{files.name_for(jid)}", os.F_OK)


def prune(config: MasterConfig, before: float) -> None:
    with contextlib.suppress(OSError), os.scandir(config.folder / NOCACHE) as marks:
        for each in marks:
            if each.stat().st_mtime < before:
                os.unlink(each)
