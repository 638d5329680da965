"""Writes a runner's answer as the dict that Salt passes on, and reads such a dict back."""

import datetime
from collections.abc import Mapping
from typing import Any, TypeVar

import msgpack
import msgspec
from msgspec.structs import replace

from saltext.reconcile.model.job import Job

Document = dict[str, Any]
T = TypeVar("T", bound=msgspec.Struct)
# Stored arguments and retcodes can hold these types, which msgspec would otherwise turn into text.
_KEPT_AS_THEY_ARE = (bytes, datetime.datetime, msgpack.Timestamp)


def write_document(answer: msgspec.Struct) -> Document:
    """A minion's return goes into the document as the same object, so it is never copied or converted."""
    returns = {}
    if isinstance(answer, Job):
        returns = {minion: each.value for minion, each in answer.minions.items() if each.value is not msgspec.UNSET}
        bare = {minion: replace(answer.minions[minion], value=None) for minion in returns}
        answer = replace(answer, minions=answer.minions | bare)
    document: Document = msgspec.to_builtins(answer, builtin_types=_KEPT_AS_THEY_ARE)
    for minion, value in returns.items():
        document["minions"][minion]["return"] = value
    return document


def read_document(document: Mapping[str, object], kind: type[T]) -> T:
    """Unknown keys are ignored. A document of another shape raises `msgspec.ValidationError`."""
    return msgspec.convert(document, kind)
