"""Takes the secrets out of a return on its way from the journal to a database, which therefore never holds them.

Salt's job cache has the exact return, and a lookup takes it from there for as long as Salt keeps it.
"""

import bisect
import itertools
import zlib

import msgpack

from saltext.reconcile import redaction
from saltext.reconcile.ledger.journal import Journal, Waiting
from saltext.reconcile.ledger.records import EXACT_BODY, NO_BODY, Record, VerdictRecord
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.redaction import Redactor


def without_secrets(record: Record) -> Record:
    """Give the same object if there is nothing to take out."""
    if isinstance(record, VerdictRecord) and record.body and (body := redact_body(record.body)) is not record.body:
        return record._replace(body=body)
    return record


def redact_body(body: bytes) -> bytes:
    redactor = redaction.in_force()
    if not redactor.stored_returns or not body.startswith(EXACT_BODY):
        return body
    try:
        suspects = _suspects(body, redactor)
        if suspects is not None and redactor.value(suspects) == suspects:
            return body
        value, out = unpack(body)
        if suspects is None:
            kept = redactor.value(value)
        else:
            redacted = dict(zip(suspects, redactor.value(suspects).items(), strict=True))
            kept = dict(redacted.get(key, (key, each)) for key, each in value.items())
        return body if kept == value else pack((kept, out, True))
    except (ValueError, TypeError, msgpack.UnpackException):  # No lookup could read it either.
        return pack((redaction.REDACTED, None, True))


def _suspects(body: bytes, redactor: Redactor) -> dict[object, object] | None:
    """Unpack only the states, or other entries, that may hold a secret. None means that all of the return may."""
    if (hints := redactor.hints_in(body)) is None:
        return None
    if (first := next(hints, None)) is None:
        return {}
    unpacker = msgpack.Unpacker(max_buffer_size=len(body))
    unpacker.feed(body)
    unpacker.read_array_header()
    try:
        count = unpacker.read_map_header()
    except ValueError:
        return None
    starts = [unpacker.tell()]
    for _ in range(count):
        unpacker.skip()
        unpacker.skip()
        starts.append(unpacker.tell())
    hit = {bisect.bisect(starts, at) - 1 for at in itertools.chain([first], hints)} - {-1, count}
    return dict(unpack(EXACT_BODY + body[starts[number] : starts[number + 1]]) for number in sorted(hit))


def erase(journal: Journal, waiting: Waiting, exact: Record, redacted: Record) -> None:
    """Write a redacted return over the exact one, which ends its entry. One that does not fit is blanked."""
    if redacted is not exact and isinstance(exact, VerdictRecord) and isinstance(redacted, VerdictRecord):
        room, body = len(exact.body or b""), zlib.compress(redacted.body or b"", 1)
        journal.overwrite(
            waiting.segment, waiting.end - room, (body if len(body) <= room else b"").ljust(room, NO_BODY)
        )
