"""Finds the lines of a tool's output that say why it failed.

The last line often says only that it did. For apt it is "Unable to fetch some archives", whatever the mirror's trouble.
"""

import functools
import re
from collections.abc import Sequence

# These faults lie in a server, the network or a disk, so one of them hits many files, in each tool's own words.
# The texts are in lower case. The first that fits a line names its fault.
_OUTAGES = {
    "full disk": r"no space left on device|disk quota exceeded|enough free space in|more space needed on",
    "read-only disk": r"read-only file system",
    "unknown name": r"(?:could not|couldn't|unable to|failed to) resolve|temporary failure (?:in name resol|resolving)"
    r"|name or service not known|could not translate host|no such host\b|no address associated|nxdomain|enotfound",
    "expired certificate": r"certificate (?:of \S+ )?(?:has|is) expired|expired certificate",
    "wrong certificate": r"no alternative certificate subject|hostname mismatch|certificate is valid for"
    r"|name in the certificate does not match|certificate's owner does not match",
    "untrusted certificate": r"self.signed certificate|unable to get local issuer"
    r"|certificate (?:of \S+ )?is not trusted|certificate signed by unknown|certificate verif(?:y|ication) failed",
    "timeout": r"(?:connection|operation|read|connect) timed out|i/o timeout|timeout was reached"
    r"|connecttimeout|etimedout",
    "no route": r"no route to host|network is unreachable",
    "refused": r"connection refused|(?:couldn't|could not) connect to server|econnrefused",
    "reset": r"connection reset|econnreset|empty reply from server|remote end closed connection",
    "corrupt download": r"hash sum mismatch|file has unexpected size|checksum doesn't match",
    **{
        f"HTTP {code}": rf"\b{code}[: ]+(?:{words}|server error|error responses)"
        rf"|(?:http(?:/[\d.]+| error)?|returned error|status(?: code)?)[:= ]+{code}\b"
        for code, words in (
            (429, "too many req"),
            (500, "internal server"),
            (502, "bad gateway"),
            (503, "service (?:temporarily )?unavail|backend"),
            (504, "gateway time"),
        )
    },
}
# A line with none of these has no outage. This test is far quicker than those above.
_HINTS = (
    r"space|quota|read-only|resol|host|known|addr|nxd|certif|issuer|time|unreach|conn|found|reply|match|size|429|50\d"
)
# The most telling come first: what a package manager lacks or failed at, and then any line that calls itself an error.
_ERRORS = (
    r"\b(?:pre)?depends: |nothing provides|dpkg: error|no match for argument|no_pubkey|^npm err\S+ code ",
    r"^(?:e|\S*error|fatal|\S+: (?:error|fatal))\b[: ]|^\S+: \(\d+\) |\[emerg\]|permission denied|\bfailed\b",
)
_HEAD = _TAIL = 3000


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def outage_in(line: str) -> str | None:
    """Name the fault of a server, the network or a disk that the line reports, if it reports one."""
    if not _compiled(_HINTS).search(lower := line.lower()):
        return None
    return next((name for name, pattern in _OUTAGES.items() if _compiled(pattern).search(lower)), None)


def both_ends(text: str) -> str:
    """Give the whole lines at the start and the end of a long output, where tools put their errors."""
    if len(text) <= _HEAD + _TAIL:
        return text
    return text[:_HEAD].rpartition("\n")[0] + "\n" + (text[-_TAIL:].partition("\n")[2] or text[:_HEAD])


def telling_line(outputs: Sequence[str], *, only_outages: bool = False) -> str | None:
    """Pick the line that best says why a tool failed. Give stderr before stdout."""
    lines = [stripped for text in outputs for line in text.splitlines() if (stripped := line.strip(" \t\0-"))]
    # A line with a URL also says where the outage is.
    with_urls_first = sorted(lines, key=lambda line: "://" not in line)
    if (found := next(filter(outage_in, with_urls_first), None)) or only_outages:
        return found
    return next((line for each in _ERRORS for line in lines if _compiled(each).search(line.lower())), None)
