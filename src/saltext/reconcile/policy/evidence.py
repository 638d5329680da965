"""What a result shows, lacks or leaves unknown. Every rule asks here, so none takes a missing value for a real one."""

import re
from collections.abc import Iterable

from saltext.reconcile.model.evidence import ABSENT, SEEN, Evidence, unknown
from saltext.reconcile.model.returns import MASKED, TRIMMED
from saltext.reconcile.policy import queries
from saltext.reconcile.policy.patterns import regex
from saltext.reconcile.policy.result import MAX_SCANNED, Result

WAS_TRIMMED = "Salt trimmed the return, which was over max_event_size"
SUDO_USER = "the function ran under sudo_user, which returns only salt-call's log and exit code when it fails"
_WAS_MASKED = "no_log masked the state's result"
# The command or the function never gave it to Salt, as with `> file` or `cmd.retcode`.
NEVER_RETURNED = "some of the output is not in the return"
# Stands for a stream that came back empty because it was hidden.
_HIDDEN_STREAM = "\0hidden"
_UTF_16 = re.compile("(?:\0[^\0]){8}")


def removed(result: Result) -> str | None:
    """Why part of the result is gone or cannot be searched, though the function returned it. None if all is there."""
    if TRIMMED in result.texts or TRIMMED in result.args:
        return WAS_TRIMMED
    if result.id is not None and MASKED in result.texts:
        return _WAS_MASKED
    if any(len(text) > MAX_SCANNED for text in result.texts):
        return f"the output is over {MAX_SCANNED} characters"
    return result.removed


def prints(pattern: str, result: Result, *, to_stderr: bool = False) -> Evidence:
    """Whether the output has `pattern`. With `to_stderr`, it is absent if stderr lacks it, wherever stdout went."""
    if any(regex(pattern).search(text) for text in result.searched):
        return SEEN
    if to_stderr and result.whole_stderr and all(map(_is_whole, result.texts[1:2] or result.texts)):
        return ABSENT
    if why := removed(result):
        return unknown(why)
    if any(_UTF_16.search(text, 0, 200) for text in result.texts):
        return unknown("the output was decoded with the wrong encoding")
    return unknown(NEVER_RETURNED) if result.hidden else ABSENT


def _is_whole(text: str) -> bool:
    return text not in (TRIMMED, MASKED) and len(text) <= MAX_SCANNED


def exits_with(ranges: Iterable[tuple[int, int]], result: Result) -> Evidence:
    """Whether a command ran to its end, with an exit code in one of `ranges`."""
    code = result.retcode
    if code is None:
        why = None if result.salt_verdict.passed else removed(result)
        return unknown(why) if why else ABSENT
    # Windows codes arrive signed or unsigned.
    other = code + 2**32 if code < 0 else code - 2**32 if code >= 2**31 else code
    for low, high in ranges:
        if low <= code <= high or low <= other <= high:
            return SEEN
    return ABSENT


def crashed(result: Result, status: str) -> Evidence:
    """Whether the function raised an exception. Only Salt's message shows that."""
    if status == "crashed":
        return SEEN
    if status != "failed" or result.retcode is not None:
        return ABSENT
    if result.id is not None and isinstance(result.value, dict) and "result" in result.value:
        # A state that raised has the message in its comment, and no changes.
        gone = not result.value.get("changes") and result.texts[-1:] in ((TRIMMED,), (MASKED,))
    else:
        gone = result.value == TRIMMED or (result.removed == SUDO_USER)
    return unknown(removed(result) or WAS_TRIMMED) if gone else ABSENT


def answers(expression: str, result: Result) -> Evidence:
    """Whether a JMESPath query finds something true in the return, or in the state's result."""
    placeholders = {TRIMMED: WAS_TRIMMED}
    value = result.value
    if result.id is not None:
        placeholders[MASKED] = _WAS_MASKED
    if result.removed or (result.hidden and result.command is not None):
        placeholders[_HIDDEN_STREAM] = result.removed or NEVER_RETURNED
        if isinstance(value, str) and (result.removed or not value):
            value = _HIDDEN_STREAM
        elif isinstance(value, dict):
            value = _with_hidden_streams(value)
    return queries.evaluate(expression, value, placeholders)


def _with_hidden_streams(value: dict[str, object]) -> dict[str, object]:
    if isinstance(changes := value.get("changes"), dict):
        return {**value, "changes": _with_hidden_streams(changes)}
    return value | {stream: _HIDDEN_STREAM for stream in ("stdout", "stderr") if not value.get(stream)}
