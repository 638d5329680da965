"""Lists the contract files and the functions that each one names, without parsing them."""

import functools
import re
from pathlib import Path

ROOT = Path(__file__).parent / "contracts"
# Each folder, and what precedes a module's name in the `fun` of a job.
FOLDERS = {"modules": "", "runners": "runner.", "wheel": "wheel."}
# This folder has the execution modules of other extensions.
OF_EXTENSIONS = "saltexts"

FUNCTION = re.compile(r"""^  ['"]?(\w+)['"]?:""", re.M)
_OTHER_NAME = re.compile(r"^same_as: (\w+)$", re.M)


class ContractError(ValueError):
    """A contract file is wrong. The message names the file, the function and the fix."""


@functools.cache
def module_files() -> dict[str, Path]:
    folders = {**FOLDERS, OF_EXTENSIONS: ""}
    return {prefix + path.stem: path for folder, prefix in folders.items() for path in (ROOT / folder).glob("*.yaml")}


@functools.cache
def function_names(path: Path) -> frozenset[str]:
    return frozenset(FUNCTION.findall(read_text(path)))


def read_text(path: Path) -> str:
    """A module's second name has a file that holds only `same_as: FIRST_NAME`."""
    text = path.read_text(encoding="utf-8")
    other = _OTHER_NAME.search(text)
    if other is None:
        return text
    first = path.with_stem(other[1])
    if not first.exists():
        raise ContractError(f"contracts/{path.parent.name}/{path.name}: `same_as` must name a file beside this one.")
    return first.read_text(encoding="utf-8")
