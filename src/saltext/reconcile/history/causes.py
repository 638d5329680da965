"""Gives a problem its id, which is the same for one cause on every minion, at every time and on every master."""

import functools
import hashlib
import re
from collections.abc import Iterator

from saltext.reconcile.model.error_lines import outage_in

_CUT = " [\u2026]"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_IP = r"(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4})"
# Exit codes, versions, ports and line numbers are not among these, since they tell causes apart. Nor is the address
# of a server that has no name. These are the addresses that a name resolved to, and those of the minion itself.
_INCIDENTAL = (
    rf"(?<=IP: ){_IP}|(?<=[(|]){_IP}(?=[)|,])|(?<=\w\[){_IP}(?=\])|\[?{_IP}\]?:\d+->\[?{_IP}\]?"
    rf"""|(?:(?<=from )|(?<=client )|(?<=client: )|(?<='@')|(?<=for host ")|(?<=bind to )|(?<=bind\(\) to )){_IP}"""
    rf"|(?:(?<=closed by )|(?<=reset by )){_IP}"
    r"|\b\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:_-]\d\d(?:[:_-]\d\d(?:[.,_]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
    r"|(?<!\d)20\d\d[01]\d[0-3]\d[T_-]?[012]\d[0-5]\d[0-5]\d(?!\d)"
    rf"|\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:{_MONTH} +\d\d?|\d\d? {_MONTH})\b(?: \d{{4}}\b)?"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?= \d{4}-)"
    r"|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?|\b[012]\d:[0-5]\d\b"
    r"|(?<=held by )process \d+ \([\w.-]+\)"
    r"|(?i:\b(?:p?pid|process)(?: id)?)['\"]?[ :=#(]{0,3}\d+|(?<=\w)\[\d{2,7}\]|(?<=/proc/)\d+"
    r"|\b\d+#\d+(?=:)|(?<=: ) *\d+(?= (?:Killed|Terminated|Aborted|Segmentation fault|Bus error))|(?<=transaction )\d+"
    r"|\b(?:\d+(?:d|h|min|m) ?){1,3}\d+(?:\.\d+)?(?:h|min|m|s)\b"
    r"|\b\d+(?:\.\d+)? ?(?:ms|us|s|secs?|seconds?|milliseconds|min|minutes?)\b"
    r"|\b\d+(?:\.\d+)?(?: (?:out )?of \d+)? ?(?:bytes|[kKMG]i?B)\b"
    r"|\b0x[0-9a-f]{8,}|\b\d{20}\b|\b1\d{9}(?:\d{3}|\.\d+)?\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?=\d*[a-f])[0-9a-f]{12,128}\b|\brun-(?:r[0-9a-f]{32}|u?\d+|p\d+-i\d+)(?=\.scope)"
    # These are OpenSSL's thread, a Java object, and the end of a pod's name.
    r"|\b[0-9A-F]{12,16}(?=:error:)|(?<=[a-z]@)[0-9a-f]{6,8}(?![\w.-])|(?<=\w-)[0-9a-f]{8,10}-[0-9a-z]{5}\b"
    r"|(?i:\b(?:request|trace|correlation|invocation)[ _-]?id)['\"]?[ :=]{1,3}['\"]?[\w-]+"
    r"|(?:\btmp\.?|__salt\.tmp\.)\w{6,10}\b"
)
_TEMPORARY = r"""(?i)(?:/tmp/|/dev/shm/|/var/folders/|\\Temp\\)([^\s'"`:,;)]+)"""
_RANDOM_PART = r"^[^/\\]+|(?<=[/\\])[^/\\\d]*\d[^/\\]*"
# Releases of systemd differ in whether and how they say these.
_ASIDES = r"""Running (?:scope )?as unit:? \S+(?: invocation ID: \w+)? ?| ?See ["'][^\n]{0,300}? for details\.?"""
# Our own words come before what a tool said.
_OUR_WORDS = r"(?:State .{0,110}? \([\w.]{0,100}\) failed: )?(?:Command .*?, exit code -?\d+: )?"
_URL = r"""\b[a-z+]{2,12}://(?:[^\s/@]*@)?([^\s/'"]+)([^\s'"]*)"""
# A server's name follows one of these words. It has a dot or a digit, or else is quoted or has a port.
_HOST = (
    r"""(?i)(?:connect(?:ing|ion)? to|resolv(?:e|ing)|lookup|server at|certificate of|proxy|host ?(?:name|address)?)"""
    r"""[ =:]{1,2}(?:host )?['"]?((?=[\w-]*(?:\d|\.[\w#]|['"#]|:\d| port ))[\w#.-]*[\w#])"""
)
_PORT = r"(?:\bport[ =]|(?<=[\w#]):)(\d{2,5})\b"
_PATH = r"""(?<![\w/:])\.?(/[^\s/'"`:,;)]+)([^\s'"`:,;)]*)"""
# Of a message that was cut, this much is compared if its most telling lines are known.
_START = 60

_compiled = functools.cache(re.compile)


def problem_id(kind: str, minion: str, sls: str | None, state_id: str | None, reason: str, said: str = "") -> str:
    """`minion` is where it was seen. Its name is taken out of the state's id and the texts."""
    return _id(kind, *(_without_host(text or "", minion) for text in (sls, state_id)), gist(reason, minion, said))


def silence_id(minion: str) -> str:
    return _id("silent", minion)


def _id(*parts: str) -> str:
    digest = hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).digest()
    # It starts with a letter, or Salt's command line could read it as a number.
    return "abcdef"[digest[0] % 6] + digest[1:6].hex()[:9]


def gist(reason: str, minion: str = "", said: str = "") -> str:
    """Give a text that is the same for one cause on every minion and at every time.

    `said` has the line of the output that best says why it failed, and then its last line, if the reason lacks either.
    """
    return _gist(_without_host(reason, minion), _without_host(said, minion))


@functools.lru_cache(maxsize=1024)
def _gist(reason: str, said: str) -> str:
    ours = found.end() if (found := _compiled(_OUR_WORDS).match(reason)) else 0
    message, lines = reason[ours:], said.splitlines()
    outages = {line: _outage(line) for line in lines or [message]}
    if any(outages.values()):
        parts = (outage or _steady(line) for line, outage in outages.items())
        return _steady(reason[:ours]) + "\n".join(dict.fromkeys(filter(None, parts)))
    *cut, last = reason.split(_CUT)
    if cut and lines:
        return "\n".join([_steady(reason[:ours]), _steady(message)[:_START], *map(_steady, lines)])
    # Where a long text was cut depends on the length of the names in it, so its last third is not compared.
    text = "".join([*(_steady(each)[: len(each) // 75 * 50] for each in cut), _steady(last)])
    return text + "".join(line for line in map(_steady, lines) if line not in text)


def _outage(line: str) -> str | None:
    """Name the fault and where it lies, but not the file that met it. None is for a line that reports no outage."""
    if (fault := outage_in(line)) is None:
        return None
    line = _steady(line)
    if fault.endswith("disk"):
        path = _compiled(_PATH).search(line)
        return f"{line.split()[0]} {fault} {path[1] if path else ''}"
    line = _compiled(_URL).sub(r"host '\1'", line)
    hosts = set(_compiled(_HOST).findall(line))
    named = {name for name in hosts if not _compiled(_IP).fullmatch(name)}
    ports = set(_compiled(_PORT).findall(line))
    return " ".join([fault, *sorted(named or hosts), *sorted(ports)]) if hosts else line


def _steady(text: str) -> str:
    text = _compiled(_ASIDES).sub("", text)
    return "".join("#" if varies else piece for piece, varies in pieces(text))


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Split a text, and say of each piece whether it differs each time that the same thing goes wrong."""
    spans = [found.span() for found in _compiled(_INCIDENTAL).finditer(text)]
    for path in _compiled(_TEMPORARY).finditer(text):
        parts = _compiled(_RANDOM_PART).finditer(path[1])
        spans += [(path.start(1) + part.start(), path.start(1) + part.end()) for part in parts]
    yield from _split(text, spans)


def pieces_of_outage(text: str) -> Iterator[tuple[str, bool]]:
    """As `pieces`, but the name of the file that met an outage varies too."""
    fault = outage_in(text)
    paths = _compiled(_PATH if fault and fault.endswith("disk") else _URL).finditer(text) if fault else ()
    for piece, varies in _split(text, [found.span(2) for found in paths if found[2]]):
        yield from [(piece, True)] if varies else pieces(piece)


def _split(text: str, spans: list[tuple[int, int]]) -> Iterator[tuple[str, bool]]:
    done = 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            yield from ((text[done:start], False), (text[start:end], True))
            done = end
    yield text[done:], False


def _without_host(text: str, minion: str) -> str:
    for name in dict.fromkeys((minion, minion.partition(".")[0])):
        # A name that is a number could be the exit code.
        if name and name in text and not name.isdecimal():
            first, *rest = text.split(name)
            for piece in rest:
                inside_a_word = first[-1:].isalnum() or piece[:1].isalnum()
                first += (name if inside_a_word else "#") + piece
            text = first
    return text
