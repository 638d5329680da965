"""`salt-cp`, which exits 0 whatever became of the files."""

import os
import sys
from collections.abc import Callable
from typing import Any


def display_output(
    original: Callable[..., object], data: object, out: object = None, opts: Any = None, **kwargs: object
) -> None:
    """The command is under way before Salt first loads us, and printing is all that it does afterwards."""
    original(data, out, opts, **kwargs)
    if not (opts and "src" in opts and "dest" in opts and "chunked" in opts and isinstance(data, dict)):
        return
    if not data:
        sys.exit(2)
    if missing := [path for path in opts["src"] if not os.path.exists(path)]:
        sys.exit(f"ERROR: {missing[0]} does not exist, and was not copied")
    if not all(isinstance(files, dict) and all(each is True for each in files.values()) for files in data.values()):
        sys.exit("ERROR: Not every file reached every minion")
