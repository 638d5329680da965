"""Makes a document fit for JSON. Salt prints none of it, and salt-api answers 500, if one value in it is not."""

import json
import math
from typing import Any

_MAX_DEPTH = 200


def fit_for_json(value: Any, depth: int = 0) -> Any:
    """`value` itself if JSON can hold it, or else a copy with text in place of whatever JSON cannot."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if not isinstance(value, (dict, list, tuple)):
        plain = value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value))
        return value if plain else str(value)
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        if depth > _MAX_DEPTH:
            return "<nested too deeply>"
        if isinstance(value, dict):
            return {_key(key): fit_for_json(each, depth + 1) for key, each in value.items()}
        return [fit_for_json(each, depth + 1) for each in value]
    return value


def _key(key: Any) -> Any:
    return str(key) if isinstance(key, tuple) else fit_for_json(key)
