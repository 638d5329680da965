"""Prints the answer to standard output, and progress to standard error."""

import contextlib
import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from typing import TextIO

import yaml

from saltext.reconcile.views import sanitize, terminal

_ANSI = {"GREEN": "0;32", "CYAN": "0;36", "YELLOW": "0;33", "MAGENTA": "0;35", "ENDC": "0;0"}
_ANSI |= {"LIGHT_RED": "1;31", "LIGHT_YELLOW": "1;33", "LIGHT_BLUE": "1;34", "LIGHT_MAGENTA": "1;35"}
_ANSI |= {"LIGHT_CYAN": "1;36"}
_OWN_COMMANDS = {
    r"salt-run reconcile\.lookup_jid (.*)": r"lookup \1",
    r"salt-run reconcile\.report (\S+) file=(.*)": r"lookup \1 report=\2",
    r"salt-run reconcile\.(fleet\b.*)": r"\1",
    r"salt (\S+ test\.ping)": r"run \1",
}


def tell(message: str) -> None:
    """Progress takes a line each time, since a CI log can't redraw one."""
    _write(sys.stderr, sanitize.line(message, 2000))


def print_document(document: Mapping[str, object], out: str, color: bool | None) -> None:
    if color is None:
        color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    colours = defaultdict(str, {name: f"\x1b[{code}m" for name, code in _ANSI.items() if color})
    text = yaml.safe_dump(dict(document), sort_keys=False).rstrip("\n") if out == "yaml" else None
    if out == "reconcile":
        try:
            text = terminal.render(document, colours, _from_here)
        except Exception as error:  # Raising here would cost the caller the result and its exit code.
            tell(f"This result cannot be laid out, so it is shown as JSON: {error}")
    _write(sys.stdout, json.dumps(document, indent=4) if text is None else text)


def _from_here(command: str) -> str:
    """Put the command that a view suggests in the client's words, or say that it takes the master."""
    for pattern, own in _OWN_COMMANDS.items():
        if found := re.fullmatch(pattern, command):
            return found.expand(f"salt-reconcile {own}")
    return f"on the master, {command}"


def _write(stream: TextIO, text: str) -> None:
    """Write past the stream's buffer, so that a closed pipe changes neither the wait nor the exit code."""
    data = f"{text}\n".encode(stream.encoding or "utf-8", "backslashreplace")
    with contextlib.suppress(OSError), open(stream.fileno(), "wb", closefd=False) as file:
        file.write(data)
