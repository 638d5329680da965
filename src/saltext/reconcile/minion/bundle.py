"""Packs the minion's code into the files that the master serves. One file holds it all, so no sync mixes releases."""

import functools
import hashlib
from pathlib import Path

# The path under salt:// of each file in `served/`.
PATHS = {f"_{kind}/saltext_reconcile.py": f"{kind}.py" for kind in ("grains", "log_handlers", "modules")}
_HERE = Path(__file__).parent
# Each imports only those before it.
_MODULES = """
    process payload errors record evidence job calls state_loader returns
    turn keywords requisites pending guards outcomes findings states runs patches
"""


@functools.cache
def _sources() -> dict[str, str]:
    return {name: (_HERE / "synced" / f"{name}.py").read_text(encoding="utf-8") for name in _MODULES.split()}


@functools.cache
def release() -> str:
    """It changes whenever the minion's code does, and only then."""
    return hashlib.sha256("".join(_sources().values()).encode()).hexdigest()[:16]


def content(path: str, *, speed_ups: bool = False) -> bytes:
    """One of the files in `PATHS`. The code stays plain text, for whoever wants to read it on a minion."""
    text = (_HERE / "served" / PATHS[path]).read_text(encoding="utf-8")
    sources = "".join(f"\n\"{name}\": r'''{source}''',\n" for name, source in _sources().items())
    text = text.replace('_RELEASE = ""', f'_RELEASE = "{release()}"')
    text = text.replace("_SPEED_UPS = False", f"_SPEED_UPS = {speed_ups}")
    return text.replace("_SOURCES: dict[str, str] = {}", f"_SOURCES = {{{sources}}}").encode()
