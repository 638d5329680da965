"""Writes a runner's answer as the document that Salt passes to its outputter or to salt-api."""

import json
import math
from typing import cast

from msgspec import Struct

from saltext.reconcile.model.document import Document, write_document
from saltext.reconcile.model.job import Job
from saltext.reconcile.text import as_flag

_MAX_DEPTH = 200


def as_document(answer: Struct, outputter: object, raw: object = False) -> Document:
    """Write any runner's answer. Only a job holds minions' returns, which not every outputter can print as they are."""
    if not isinstance(answer, Job):
        return write_document(answer)
    if outputter == "highstate":
        from saltext.reconcile.views.highstate import as_highstate

        return as_highstate(answer)
    document = write_document(answer)
    return document if as_flag(raw) and outputter != "json" else cast(Document, fit_for_json(document))


def fit_for_json(value: object, depth: int = 0) -> object:
    """Return `value` itself if JSON can hold it, or else a copy with text in place of whatever JSON cannot.

    Salt prints none of a document, and salt-api answers 500, if one value in it does not fit.
    """
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if not isinstance(value, (dict, list, tuple)):
        plain = value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value))
        return value if plain else str(value)
    try:
        json.dumps(value, allow_nan=False, check_circular=False)
    except (TypeError, ValueError, RecursionError):
        if depth > _MAX_DEPTH:
            return "<nested too deeply>"
        if isinstance(value, dict):
            return {_key(key): fit_for_json(each, depth + 1) for key, each in value.items()}
        return [fit_for_json(each, depth + 1) for each in value]
    return value


def _key(key: object) -> object:
    return str(key) if isinstance(key, tuple) else fit_for_json(key)
