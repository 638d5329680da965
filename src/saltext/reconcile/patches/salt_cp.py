"""`salt-cp`, which exits 0 whatever became of the files."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.options import enforces
from saltext.reconcile.patches.wrapping import wrap


def install(opts: Mapping[str, Any]) -> None:
    # The command is under way before Salt first calls us, and printing is all that it does afterwards.
    if enforces(opts):
        wrap("salt.output:display_output", "data out opts", _display_output)


def _display_output(original: Callable[..., Any], data: Any, out: Any = None, opts: Any = None, **kwargs: Any) -> None:
    original(data, out, opts, **kwargs)
    if not (opts and "src" in opts and "dest" in opts and "chunked" in opts and isinstance(data, dict)):
        return
    if not data:
        sys.exit(2)
    if missing := [path for path in opts["src"] if not os.path.exists(path)]:
        sys.exit(f"ERROR: {missing[0]} does not exist, and was not copied")
    if not all(isinstance(files, dict) and all(each is True for each in files.values()) for files in data.values()):
        sys.exit("ERROR: Not every file reached every minion")
