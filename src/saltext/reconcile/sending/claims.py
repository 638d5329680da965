"""Lets only one of several resumes or reruns of a job start, on one master or on all that share a ledger."""

import fcntl
import os
import time
from collections.abc import Mapping

from saltext.reconcile import files
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import Note, RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.step_records import CLAIM, Claim
from saltext.reconcile.processes import is_alive
from saltext.reconcile.sending.earlier_sends import claims_on
from saltext.reconcile.storage.recorder import Recorder

# This holds a claim for each jid, under the number of claims that the job had when the caller read it.
Wanted = Mapping[tuple[str, int], Claim]
# Another master's job is in the shared ledger within this many seconds, if it started at all.
_STARTING_SECONDS = 300


class _TakenError(Exception):
    """Another resume, whose jid this holds, got there first."""


def is_starting(config: MasterConfig, made: Claim) -> bool:
    """Tell whether the process that made a claim may yet start its job."""
    return time.time() < made.at + _STARTING_SECONDS and (made.master != config.name or is_alive(made.pid))


def claim(config: MasterConfig, reader: Reader, wanted: Wanted) -> str | None:
    """Write all the claims, or else none, and give the jid of the resume that got there first."""
    notes = [entries.note(jid, CLAIM, str(n), write_document(each)) for (jid, n), each in sorted(wanted.items())]
    try:
        if config.options.postgres:
            written = reader.shared(lambda shared: _claim_shared(shared, notes, wanted))
        else:
            written = _claim_here(config, reader, notes, wanted)
    except _TakenError as taken:
        return str(taken)
    except OSError as error:
        raise CommandError(f"The new job cannot be recorded, so nothing was run: {error}. Check the disk.", 1) from None
    if not written:
        why = " ".join(reader.gaps.values()) or "salt-run reconcile.status says why."
        raise CommandError(f"The new job cannot be recorded, so nothing was run. {why}", 1)
    return None


def _claim_shared(shared: PostgresLedger, notes: list[Note], wanted: Wanted) -> bool:
    """The first note with a key stands, and a second writer waits until the first has committed."""

    def read(jid: str) -> RecordedJob:
        shared.read_job(job := RecordedJob(jid))
        return job

    with shared.transaction():
        shared.apply(notes)
        return all(_is_written(read(jid), number, own) for (jid, number), own in wanted.items())


def _claim_here(config: MasterConfig, reader: Reader, notes: list[Note], wanted: Wanted) -> bool:
    def written() -> list[bool]:
        return [_is_written(reader.job(jid) or RecordedJob(jid), n, own) for (jid, n), own in wanted.items()]

    with open(files.create(config.folder / "resume.lock", os.O_WRONLY), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        written()
        if reader.gaps:
            return False
        Recorder.of(config).record(*notes)
        return all(written())


def _is_written(job: RecordedJob, number: int, own: Claim) -> bool:
    """Raises _TakenError if another resume has that claim."""
    found = claims_on(job)[number:]
    if found and found[0] != own:
        raise _TakenError(found[0].jid)
    return bool(found)
