"""Reads a command line as a shell would, to learn whose exit code it ends with."""

import functools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from saltext.reconcile.text import as_text

# A longer command is treated as a script, so no rule about a single tool applies to it.
MAX_COMMAND = 65_536
_MAX_SHELLS = 4

_WINDOWS = re.compile(
    r"""(?:^|[\s"'=])(?:[a-z]:|\\\\[\w.-]{1,255})\\"""  # a drive or a share
    r"""|^\s*(?:&\s*)?(?:\.\\|"[^"]*\.(?:exe|bat|cmd)"|[^\s"]*\.(?:exe|bat|cmd)(?:\s|$))""",
    re.I,
)
_EXTENSION = re.compile(r"\.(?:exe|bat|cmd|com)$", re.I)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_REDIRECTION = re.compile(r"&>>?|\d{0,3}(?:<<<|<<-?|>>|>&|<&|>\||<>|>|<)")
_ENDS_A_WORD = " \t\r\n|&;()"
_ALWAYS_OPEN = frozenset({"/dev/null", "nul", "1", "2", "-"})
_WINDOWS_BLANK = re.compile(r"[ \t\r]+")
_BLANK = re.compile(r"[ \t\r]+|\\\n|#.*")
_OPERATOR = re.compile(r"\|\||&&|\|&|[|&;\n()]")

SHELLS = frozenset({"sh", "bash", "dash", "ksh", "zsh", "ash"})
_USER_SHELLS = frozenset({"su", "runuser"})
_SCRIPT_OPTION = re.compile(r"-[a-z]{0,9}c[a-z]{0,9}|--command")
# Programs that run another and exit with its code: their options that take a value,
# and how many plain arguments come before the other program.
_WRAPPERS: dict[str, tuple[str, int]] = {
    "sudo": ("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --role --type", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n --class --classdata", 0),
    "timeout": ("-k -s --kill-after --signal", 1),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o --format --output", 0),
    "nohup": ("", 0),
    "exec": ("-a", 0),
    "call": ("", 0),
    "command": ("", 0),
}


class Command(NamedTuple):
    """A parsed command line.

    `argv` is the program that runs in the end, with its arguments. It is empty for a pipeline or
    a list, whose `operators` and `parts` are given instead.
    """

    text: str
    argv: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    parts: tuple[tuple[str, ...], ...] = ()
    # Whether the shell must open a file for it, which may fail.
    redirected: bool = False
    # Whether some of its output goes to a file, where Salt does not see it.
    diverted: bool = False
    # Whether stderr is redirected before a file is opened, so that the shell's error about that file is not seen.
    shell_errors_hidden: bool = False
    # Whether stderr goes to a file.
    muted: bool = False

    @property
    def tool(self) -> str:
        """The program's name in lower case, without its folder or Windows extension."""
        return _basename(self.argv[0]).lower() if self.argv else ""

    @property
    def for_windows(self) -> bool:
        return self.tool == "robocopy" or bool(_WINDOWS.search(self.text))

    def of_unknown_tool(self) -> "Command":
        """The same line, where its exit code is not known to be that of the program it names."""
        return self._replace(argv=())

    def spellings(self) -> tuple[str, ...]:
        """The line as written, and each program's own line with and without its path."""
        lines = [self.text]
        for argv in self.parts:
            lines += [" ".join(argv), " ".join((_basename(argv[0]), *argv[1:]))]
        return tuple(dict.fromkeys(lines))


@dataclass
class _Words:
    """A line as far as it has been read. The flags are those of `Command`."""

    parts: list[list[str]] = field(default_factory=lambda: [[]])
    operators: list[str] = field(default_factory=list)
    redirected: bool = False
    diverted: bool = False
    shell_errors_hidden: bool = False
    muted: bool = False
    # Whether the next word is where a redirection goes, and whether that takes stderr away.
    _is_target: bool = False
    _mutes: bool = False

    def add_redirection(self, sign: str, joins_streams: bool) -> None:
        away = ">" in sign and not joins_streams
        self._is_target, self._mutes = True, sign.startswith(("2>", "&>", ">&")) and (away or self.diverted)
        self.diverted |= away

    def add_operator(self, sign: str) -> None:
        if self.parts[-1] or sign != "\n":
            self.operators.append(sign)
            self.parts.append([])

    def add_word(self, word: str) -> None:
        if not self._is_target:
            self.parts[-1].append(word)
        elif word.lower() not in _ALWAYS_OPEN:
            self.redirected, self.shell_errors_hidden = True, self.shell_errors_hidden or self.muted
        self.muted |= self._mutes
        self._is_target = False


def read_command(text: str) -> Command:
    """Read `text`. What cannot be read, such as an open quote, comes back with no `argv`."""
    text = as_text(text).strip()
    if len(text) > MAX_COMMAND:
        return Command(text[:MAX_COMMAND], operators=("too long",))
    return _read_cached(text) if len(text) < 1000 else _read(text)


def _read(text: str, depth: int = 0) -> Command:
    windows = bool(_WINDOWS.search(text))
    line = text.strip()
    if windows:
        line = line.removeprefix("&")  # PowerShell's call operator
    words = _split(line, windows)
    if words is None or depth > _MAX_SHELLS:
        return Command(text.strip(), operators=("unreadable",))
    operators, redirected, diverted = words.operators, words.redirected, words.diverted
    shell_errors_hidden, muted = words.shell_errors_hidden, words.muted
    if windows and not operators and (posix := _split(line, False)):
        operators = posix.operators  # It only looks like Windows, so either reading may be the true one.

    parts: list[tuple[str, ...]] = []
    wrappers: list[str] = []
    for part in words.parts:
        argv, script = _unwrap(part, wrappers)
        if script is not None:
            inner = _read(script, depth + 1)
            parts += inner.parts
            operators += inner.operators
            wrappers += inner.wrappers
            redirected |= inner.redirected
            diverted |= inner.diverted
            muted |= inner.muted or (words.diverted and "2>&" in script)
            shell_errors_hidden |= inner.shell_errors_hidden or (words.muted and inner.redirected)
        elif argv:
            parts.append(tuple(argv))
            if argv[0] == "!":
                operators.append("!")
    alone = parts[0] if len(parts) == 1 and not operators else ()
    return Command(
        text.strip(),
        alone,
        tuple(wrappers),
        tuple(operators),
        tuple(parts),
        redirected,
        diverted,
        shell_errors_hidden,
        muted,
    )


_read_cached = functools.lru_cache(maxsize=1024)(_read)


def _basename(path: str) -> str:
    return _EXTENSION.sub("", path.replace("\\", "/").rpartition("/")[2])


def _unwrap(argv: list[str], wrappers: list[str]) -> tuple[list[str], str | None]:
    """Skip assignments and wrappers. Gives the program's own words, or the script handed to a shell."""
    at = 0
    while at < len(argv):
        name = _basename(argv[at]).lower()
        if _ASSIGNMENT.match(argv[at]):
            at += 1
        elif name in _WRAPPERS and not _looks_up(name, argv[at + 1 : at + 2]):
            wrappers.append(name)
            at = _after_options(argv, at + 1, *_WRAPPERS[name])
        elif (after := _after_windows_wrapper(name, argv, at)) is not None:
            if name == "cmd" and after == len(argv) - 1:
                return [], argv[after]
            at = after
        elif (script := _script_of(name, argv, at)) is not None:
            wrappers += [name] if name in _USER_SHELLS else []
            return [], script
        else:
            break
    return argv[at:], None


def _looks_up(name: str, following: list[str]) -> bool:
    """With an option, `command` may only be looking the program up."""
    return name == "command" and any(word.startswith("-") for word in following)


def _after_options(argv: list[str], at: int, valued: str, plain: int) -> int:
    while at < len(argv) and argv[at].startswith("-"):
        # In a cluster such as -nu, the last letter may take the next word.
        clustered = argv[at][1:].isalpha() and not any(f"-{letter}" in valued.split() for letter in argv[at][1:-1])
        at += 2 if (f"-{argv[at][-1]}" if clustered else argv[at]) in valued.split() else 1
    return at + plain


def _after_windows_wrapper(name: str, argv: list[str], at: int) -> int | None:
    """Where the program stands that `cmd /c` or `start /wait` runs."""
    first = [word.lower() for word in argv[at : at + 6]]
    if name == "cmd" and "/c" in first:
        return at + first.index("/c") + 1
    if name != "start" or {"/wait", "/w"}.isdisjoint(first[1:3]):
        return None
    at += 1
    while at < len(argv) and argv[at].lower() in ("", "/wait", "/w", "/b", "/min"):
        at += 1
    return at


def _script_of(name: str, argv: list[str], at: int) -> str | None:
    """The script that `eval` or a shell is given as an argument."""
    if name == "eval":
        return " ".join(argv[at + 1 :])
    for index in range(at + 1, len(argv) - 1) if name in SHELLS or name in _USER_SHELLS else ():
        if _SCRIPT_OPTION.fullmatch(argv[index]):
            return argv[index + 1]
        sets_option = argv[index - 1].startswith("-") and argv[index - 1].endswith(("o", "O"))
        if name in SHELLS and not argv[index].startswith("-") and not sets_option:
            break
    return None


def _split(line: str, windows: bool) -> _Words | None:
    """Words between operators, with quotes removed and redirections left out."""
    words, at = _Words(), 0
    while at < len(line):
        if found := (_WINDOWS_BLANK if windows else _BLANK).match(line, at):
            at = found.end()
        elif not line.startswith(("<(", ">("), at) and (found := _REDIRECTION.match(line, at)):
            at = found.end()
            words.add_redirection(found[0], joins_streams=line.startswith((">&1", ">&2"), at - 2))
        elif found := _OPERATOR.match(line, at):
            at = found.end()
            words.add_operator(found[0])
        else:
            word, at = _word(line, at, windows)
            if word is None:
                return None
            words.add_word(word)
    if not words.parts[-1] and words.operators[-1:] in ([";"], ["\n"]):
        words.operators.pop()
    return words


def _word(line: str, at: int, windows: bool) -> tuple[str | None, int]:
    """The word that starts at `at` and where it ends. A substitution stays in it, unread."""
    word: list[str] = []
    quote, start = "", at
    while at < len(line) and (quote or line[at] not in (_ENDS_A_WORD if at == start else f"{_ENDS_A_WORD}<>")):
        char = line[at]
        if char == quote or (not quote and char in ('"' if windows else "\"'")):
            quote = "" if quote else char
        elif quote == "'":
            word.append(char)
        else:
            piece, at = _windows_piece(line, at, quote) if windows else _piece(line, at, quote, at == start)
            if piece is None:
                return None, at
            word.append(piece)
        at += 1
    return (None if quote or at == start else "".join(word)), at


def _piece(line: str, at: int, quote: str, is_first: bool) -> tuple[str | None, int]:
    """A letter, an escape or a substitution, and where its last letter is."""
    if line[at] == "\\":
        escaped = line[at + 1 : at + 2]
        return "\\" + escaped if quote and escaped not in '"\\$`\n' else escaped.strip("\n"), at + 1
    if line.startswith(("`", "$("), at) or (is_first and line.startswith(("<(", ">("), at)):
        end = _substitution_end(line, at)
        return (None, at) if end < 0 else (line[at : end + 1], end)
    return line[at], at


def _windows_piece(line: str, at: int, quote: str) -> tuple[str | None, int]:
    if quote or line[at] not in "^<>":
        return line[at], at
    return line[at + 1 : at + 2].strip("\n") if line[at] == "^" else None, at + 1


def _substitution_end(line: str, at: int) -> int:
    if line[at] == "`":
        return line.find("`", at + 1)
    depth = 0
    quote = ""
    escaped = False
    for index in range(at + 1, len(line)):
        char = line[index]
        if escaped or (char == "\\" and quote != "'"):
            escaped = not escaped
        elif quote:
            quote = "" if char == quote else quote
        elif char in "'\"":
            quote = char
        elif char in "()":
            depth += 1 if char == "(" else -1
            if not depth:
                return index
    return -1
