"""Takes secrets out of arguments, reasons and returns."""

from saltext.reconcile.redaction.arguments import KEYWORD, Redactor, calls_a_reader
from saltext.reconcile.redaction.values import COLOUR, REDACTED, site_pattern
from saltext.reconcile.text import as_text, brief

__all__ = ["COLOUR", "KEYWORD", "REDACTED", "Redactor", "calls_a_reader", "site_pattern"]

# These functions return secrets by design.
SECRETIVE = (
    *("pillar.", "runner.pillar.", "runner.cache.pillar", "wheel.key.gen", "sdb.", "runner.sdb."),
    *("vault.read_secret", "nacl.dec", "nacl.keygen", "runner.nacl.dec", "runner.nacl.keygen", "gpg.decrypt"),
)

_in_force = Redactor()


def in_force() -> Redactor:
    """Give this process's redactor. It has the site's options once the master's config has been read."""
    return _in_force


def put_in_force(redactor: Redactor) -> None:
    global _in_force
    _in_force = redactor


def quote(value: object, limit: int = 300) -> str:
    """Like `brief`, for what a minion said. It redacts first, since patterns need whole lines and whole secrets."""
    head = value[: limit * 8] if isinstance(value, (str, bytes)) else value
    return brief(_in_force.text(as_text(head)[: limit * 8]), limit)


def quote_last_line(text: str) -> str:
    """Quote the last line of `text` that says anything."""
    return quote(text[-2000:].strip().rpartition("\n")[2])
