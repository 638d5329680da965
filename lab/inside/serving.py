"""The far end of `lab.scripts.Script.call`."""

import os
import pickle
import traceback
from collections.abc import Mapping
from typing import Any


def serve(functions: Mapping[str, Any]) -> None:
    """Read pickled calls from stdin, and write (error, value) for each to stdout."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Salt's client prints some of its errors.
    calls = os.fdopen(os.dup(0), "rb")
    while calls.peek(1):
        name, args, options = pickle.load(calls)
        try:
            answers.write(pickle.dumps((None, functions[name](*args, **options))))
        except Exception:
            answers.write(pickle.dumps((traceback.format_exc(), None)))
        answers.flush()
