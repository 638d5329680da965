"""What a `cmd.*` function or state shows of the command that it ran."""

import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from saltext.reconcile.model.returns import MAX_CODE, TRIMMED
from saltext.reconcile.policy.shell import Command, read_command
from saltext.reconcile.redaction import quote_last_line
from saltext.reconcile.text import as_text

_TIMED_OUT = re.compile(r" : Timed out after [\d.]{1,20} seconds\Z")
_NOT_STARTED = re.compile(r"not found|No such file or directory|Permission denied|cannot execute|not recognized")
_NOT_ON_WINDOWS_PATH = re.compile(r"is not recognized as (?:an internal or external command|(?:a|the) name of)")
# These wrappers exit 1 when they refuse to run a command. Many tools also use 1 for a harmless outcome.
_SWITCH_USER = frozenset({"sudo", "doas", "su", "runuser"})
_SWITCH_REFUSED = re.compile(r"^(?:Sorry, user |usage: |\S{1,200} is not (?:in the sudoers file|allowed to run))", re.M)
_SHELL_COMPLAINS = re.compile(r"^[\w/]{0,40}sh:(?: -c:| line|\d+:)* \S", re.M)
# What makes the shell expand or parse more than plain words, which it can refuse to do.
_SHELL_SYNTAX = re.compile(r"[$`(*?\[]")
_QUOTED = re.compile(r"'[^']{0,2000}'")


class Streams(NamedTuple):
    """What a function's return holds of a command: its texts, and the exit code if it has one."""

    texts: tuple[str, ...]
    code: int | None


def whole_number(value: object) -> int | None:
    return value if isinstance(value, int) and not isinstance(value, bool) and abs(value) <= MAX_CODE else None


def read_streams(value: object) -> Streams:
    if isinstance(value, (str, bytes)):
        return Streams((value if isinstance(value, str) else as_text(value),), None)
    if isinstance(value, dict):
        found = (value.get(key) for key in ("stdout", "stderr", "comment"))
        texts = tuple(each if isinstance(each, str) else as_text(each) for each in found if each is not None)
        return Streams(texts, whole_number(value.get("retcode")))
    if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        return Streams(("\n".join(value),), None)
    return Streams((), None)


def command_line(line: object, script_args: object = None) -> Command | None:
    """A command given as text or as a list of words, with a script's arguments after it."""
    words = [
        shlex.join(map(as_text, part)) if isinstance(part, list) else as_text(part)
        for part in (line, script_args)
        if part is not None
    ]
    return read_command(" ".join(words)) if line is not None else None


def last_words(texts: tuple[str, ...]) -> str:
    """The last line of stderr if there is one, and else that of stdout."""
    return next((line for text in reversed(texts) if (line := quote_last_line(text))), "")


def says_timed_out(text: str) -> bool:
    """Whether `text` ends as Salt's message for a command that it killed."""
    return _TIMED_OUT.search(text[-60:]) is not None


def never_ended(value: Mapping[str, object], texts: tuple[str, ...]) -> bool:
    """Whether Salt made up the exit code in `value`, for a script that it could not fetch or a command it killed."""
    return bool(value.get("cache_error")) or (value.get("retcode") in (0, 1) and any(map(says_timed_out, texts)))


def ran_to_its_end(command: Command | None, code: int, texts: tuple[str, ...], hidden: bool = False) -> bool:
    """False if `code` may come from a shell or a wrapper that could not start the program, or killed it."""
    if command is None or code == 0:
        return True
    hidden = hidden or TRIMMED in (texts[1:2] or texts)
    stderr_unseen = hidden or command.muted
    tails = [text[-2000:] for text in texts if text]
    if code in (126, 127, 9009):
        return bool(tails) and not stderr_unseen and not any(map(_NOT_STARTED.search, tails))
    if code == 1 and _may_not_have_started(command, tails, stderr_unseen):
        return False
    if command.wrappers and _is_from_a_wrapper(command, code, tails):
        return False
    return code not in (1, 2) or not _shell_may_have_quit(command, tails, hidden)


def _may_not_have_started(command: Command, tails: list[str], stderr_unseen: bool) -> bool:
    """Windows exits 1 for a program that it cannot find, though it always has Robocopy. sudo refuses with 1."""
    if any(map(_NOT_ON_WINDOWS_PATH.search, tails)):
        return True
    if stderr_unseen and command.for_windows and command.tool != "robocopy":
        return True
    return not _SWITCH_USER.isdisjoint(command.wrappers) and (stderr_unseen or any(map(_SWITCH_REFUSED.search, tails)))


def _is_from_a_wrapper(command: Command, code: int, tails: list[str]) -> bool:
    timed_out = "timeout" in command.wrappers and code in (124, 137, 143)
    return timed_out or code == 125 or any(_wrapper_complains(command, tail) for tail in tails)


def _shell_may_have_quit(command: Command, tails: list[str], hidden: bool) -> bool:
    """Whether the shell itself may have exited, as it does with 1 or 2 after a bad redirection or a syntax error."""
    if command.redirected or "unreadable" in command.operators:
        return hidden or command.shell_errors_hidden or any(_SHELL_COMPLAINS.search(tail) for tail in tails)
    if hidden and _SHELL_SYNTAX.search(_QUOTED.sub("", command.text)):
        return True
    if not tails or not _SHELL_COMPLAINS.match(tails[0]):
        return False
    # A script that the program runs can print such errors too. They mostly name a missing program, among other output.
    lines = [line for tail in tails for line in tail.splitlines()]
    return all(_SHELL_COMPLAINS.match(line) and not _NOT_STARTED.search(line) for line in lines)


def _wrapper_complains(command: Command, text: str) -> bool:
    program, colon, message = text.rstrip().rpartition("\n")[2].partition(": ")
    # sudo still runs the command after it warns that it cannot resolve the host.
    return bool(colon) and program.rpartition("/")[2] in command.wrappers and "unable to resolve host" not in message
