"""Makes what a minion or a user wrote safe to show: valid Unicode, no control characters or secrets, not too long."""

import json
import re

from saltext.reconcile import redaction
from saltext.reconcile.redaction import COLOUR
from saltext.reconcile.text import as_text

CUT = "[...]"
# A secret that the cut would split is known by what follows it, such as the `@` of a URL.
_PAST_THE_CUT = 400
# These are control characters, those that XML forbids, and invisible ones that reorder or hide text.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)


def visible(text: str) -> str:
    """Spell out each unsafe character as an escape. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def name(value: object, limit: int = 120) -> str:
    """Put an id on one line. Only its excess length is dropped, so that it cannot pass for another."""
    text = value if isinstance(value, str) else as_text(value)
    text = redaction.in_force().text(text[: limit + _PAST_THE_CUT])
    shown = visible(text[: limit + 1]).replace("\n", r"\n").replace("\t", r"\t")
    return shown if len(shown) <= limit else shown[: limit - len(CUT)] + CUT


def line(value: object, limit: int = 1000) -> str:
    """Put prose on one line, without the colours that tools put in their output."""
    return name(COLOUR.sub("", as_text(value)[: limit * 8]), limit)


def block(value: object, lines: int = 12, width: int = 240) -> str:
    """Cut output to at most `lines` lines. Its start and its end are kept, since errors are mostly there."""
    text = _as_prose(redaction.in_force().value(COLOUR.sub("", value) if isinstance(value, str) else value))
    text = text.strip("\r\n").rstrip()
    room = lines * width * 4
    head = text[:room].replace("\r\n", "\n").split("\n")
    total = text.count("\n") + 1
    if total == 1 and len(text) > room:
        head = [text[:room] + text[-room:]]
    elif total > lines or len(text) > room:
        tail = text[-room:].replace("\r\n", "\n").split("\n")
        first = head[: min(lines // 4 or 1, total - 1)]
        last = tail[-max(min(lines - len(first) - 1, total - len(first)), 1) :]
        left_out = total - len(first) - len(last)
        head = [*first, *([f"[... {left_out:,} lines cut ...]"] if left_out else ()), *last]
    return "\n".join(_narrow(each, width) for each in head)


def _narrow(text: str, width: int) -> str:
    text = visible(COLOUR.sub("", text).expandtabs(4))
    return text if len(text) <= width else f"{text[: width // 2]} {CUT} {text[-(width // 2 - 7) :]}"


def _as_prose(value: object) -> str:
    if isinstance(value, (dict, list)):
        try:
            return as_text(json.dumps(value, indent=2, ensure_ascii=False, default=as_text))
        except (TypeError, ValueError, RecursionError):  # Its keys are not text, or it is nested too deeply.
            pass
    return as_text(value)
