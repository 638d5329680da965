"""Reads the arguments that say how a job is sent: batches, waves, checks, retries and catch-up."""

import itertools
import math
import re
from collections.abc import Sequence
from fractions import Fraction

from saltext.reconcile.commands.arguments import read_count, read_flag, read_seconds, read_statuses
from saltext.reconcile.commands.gate import read_budget
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.rollout import Pace
from saltext.reconcile.text import as_flag, brief, nearest

_SIZE = re.compile(r"[1-9]\d{0,17}|\d{1,9}(?:\.\d{1,9})?%", re.ASCII)
# No work was done on a minion with one of these statuses.
_SAFE_TO_RETRY = ("busy", "offline")
_MAY_RETRY = (*_SAFE_TO_RETRY, "failed", "lost", "crashed")
_ATTEMPTS, _RETRY_WAIT = 3, 30


def read_pace(
    *,
    batch: object = None,
    batch_wait: object = 0,
    batch_failhard: object = False,
    fail_on: object = None,
    waves: object = None,
    wave_wait: object = 0,
    check: object = None,
    retry: object = None,
    attempts: object = None,
    retry_wait: object = None,
    catch_up: object = None,
    detach: object = False,
    failed: object = None,
    missing: object = None,
) -> Pace:
    if batch is not None and not _is_size(str(batch)):
        raise CommandError(
            f"batch: {brief(batch, 60)!r} is not valid. Give a number of minions, or a share such as 10%."
        )
    if check is not None and not re.fullmatch(r"\w+\.\w+", str(check)):
        raise CommandError(
            f"check: {brief(check, 60)!r} is not the name of a function. Write it as check=cmd.run check_arg='curl …'."
        )
    causes = _read_retry(retry if retry is not None else attempts is not None or retry_wait is not None)
    pace = Pace(
        waves=_read_waves(waves),
        wave_wait=read_seconds("wave_wait", wave_wait),
        check=None if check is None else str(check),
        batch=None if batch is None else str(batch),
        batch_wait=read_seconds("batch_wait", batch_wait),
        failhard=read_flag("batch_failhard", batch_failhard),
        retry=causes,
        attempts=read_count("attempts", _ATTEMPTS if attempts is None else attempts),
        retry_wait=read_seconds("retry_wait", _RETRY_WAIT if retry_wait is None else retry_wait),
        catch_up=0 if catch_up is None else read_seconds("catch_up", catch_up),
        detach=read_flag("detach", detach),
        fail_on=read_statuses("fail_on", fail_on),
        budget=read_budget(failed=failed, missing=missing),
    )
    if pace.wave_wait and not pace.halts:
        raise CommandError("wave_wait: there is no wave or check to wait for. Add waves=1,10%,100%, or check=.")
    return pace


def _words(value: object) -> list[str]:
    listed = value if isinstance(value, (list, tuple)) else str(value).replace(",", " ").split()
    return [str(word).strip() for word in listed]


def _read_retry(retry: object) -> tuple[str, ...]:
    if isinstance(retry, int) and not isinstance(retry, bool):
        raise CommandError(f"retry: give the causes, such as retry=busy,offline. Did you mean attempts={retry}?")
    if (flag := as_flag(retry)) is not None:
        return _SAFE_TO_RETRY if flag else ()
    for word in _words(retry):
        if word.lower() not in _MAY_RETRY:
            raise CommandError(f"retry: {brief(word, 60)!r} is not a status to retry. {nearest(word, _MAY_RETRY)}")
    return tuple(dict.fromkeys(word.lower() for word in _words(retry)))


def _is_size(word: str) -> bool:
    return bool(_SIZE.fullmatch(word) and Fraction(word.rstrip("%")))


def _read_waves(waves: object) -> tuple[str, ...]:
    if waves is None:
        return ()
    sizes = _words(waves)
    for size in sizes or [""]:
        if not _is_size(size) or (size.endswith("%") and Fraction(size[:-1]) > 100):
            raise CommandError(
                f"waves: {brief(size, 60)!r} is not the size of a wave. "
                "Give numbers of minions, or shares up to 100%, as in waves=1,10%,100%."
            )
    # Whether a number is larger than a share depends on the target, so only sizes of one kind are compared.
    counts, shares = ([size for size in sizes if size.endswith("%") is share] for share in (False, True))
    pairs = [*itertools.pairwise(counts), *itertools.pairwise(shares)]
    wrong = [(first, then) for first, then in pairs if Fraction(then.rstrip("%")) <= Fraction(first.rstrip("%"))]
    wrong += [(first, then) for first, then in itertools.pairwise(sizes) if first == "100%"]
    if wrong:
        raise _shrinks(*wrong[0])
    return tuple(sizes)


def _shrinks(first: str, then: str, among: str = "") -> CommandError:
    return CommandError(
        f"waves: {then} comes after {first}, and is not larger{among}. Each size counts the minions of the waves "
        "before it too, as in waves=1,10%,100%."
    )


def batch_size(size: str, minions: int) -> int:
    """Round a share down, to no less than one minion."""
    return max(1, math.floor(Fraction(size[:-1]) * minions / 100)) if size.endswith("%") else int(size)


def split_into_waves(sizes: Sequence[str], minions: list[str]) -> list[list[str]]:
    """A size that adds no minion makes no wave, and the minions that the sizes leave over make a last one."""
    ends = [0]
    for before, size in itertools.pairwise(["", *sizes]):
        end = batch_size(size, len(minions))
        if end < ends[-1] and before.endswith("%") and not size.endswith("%"):
            raise _shrinks(before, size, f" for these {len(minions)} minions")
        ends.append(min(max(end, ends[-1]), len(minions)))
    return [minions[start:end] for start, end in itertools.pairwise([*ends, len(minions)]) if end > start] or [[]]
