"""Tells that the pillar cannot have changed, which spares compiling it."""

import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Jinja, or a line that names another renderer.
_TEMPLATE = re.compile(rb"\{[{%]|\A#!")
# With any of these, a pillar depends on more than the text of its files.
_DYNAMIC = ("ext_pillar", "decrypt_pillar", "master_tops", "jinja_sls_env", "jinja_env")


def stamp(opts: Mapping[str, Any]) -> int | None:
    """Give a number that changes with any file in `pillar_roots`, or None unless the pillar is plain YAML."""
    if any(opts.get(key) for key in _DYNAMIC) or opts.get("renderer") not in ("jinja|yaml", "yaml_jinja", "yaml"):
        return None
    roots = [root for env in opts["pillar_roots"].values() for root in env]
    if any("__env__" in root for root in roots):
        return None
    found = []
    try:
        for folder, _, names in (each for root in roots for each in os.walk(root, followlinks=True)):
            for path in (os.path.join(folder, name) for name in names if name.endswith(".sls")):
                stat = os.stat(path)
                found.append((path, stat.st_ino, stat.st_ctime_ns, stat.st_size))
                if _is_template(*found[-1]):
                    return None
    except OSError:
        return None
    return hash(tuple(found))


@functools.lru_cache(maxsize=20_000)
def _is_template(path: str, *_version: int) -> bool:
    return bool(_TEMPLATE.search(Path(path).read_bytes()))
