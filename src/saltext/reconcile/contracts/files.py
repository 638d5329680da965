"""Finds a function's contract. A module's file is parsed once, and only when a function that it names is called."""

import functools
import re
from pathlib import Path

from saltext.reconcile.contracts.model import Contract, Variant
from saltext.reconcile.contracts.parse import ContractError, parse_module

ROOT = Path(__file__).parent
# Each folder, and what precedes a module's name in the `fun` of a job.
FOLDERS = {"modules": "", "runners": "runner.", "wheel": "wheel."}

_FUNCTION = re.compile(r"""^  ['"]?(\w+)['"]?:""", re.M)
_OTHER_NAME = re.compile(r"^same_as: (\w+)$", re.M)


@functools.lru_cache(maxsize=4096)
def contract_for(name: str, series: int | None = None, provider: str | None = None) -> Contract | None:
    """The contract of `file.chown`, `runner.salt.cmd` or `wheel.key.accept`. Raises ContractError for a bad file.

    A caller that knows the Salt series, or the source file that provides the function, gets only those variants.
    """
    module, _, function = name.rpartition(".")
    path = module_files().get(module)
    if path is None or function not in _function_names(path):
        return None
    variants = tuple(each for each in load(path)[function] if series is None or series in each.series)
    # A provider with no line of its own has borrowed the function from another.
    variants = tuple(each for each in variants if each.provider == provider) or variants
    return Contract(name, variants) if variants else None


@functools.cache
def module_files() -> dict[str, Path]:
    return {prefix + path.stem: path for folder, prefix in FOLDERS.items() for path in (ROOT / folder).glob("*.yaml")}


@functools.cache
def load(path: Path) -> dict[str, tuple[Variant, ...]]:
    import yaml

    text, file = _text(path), f"contracts/{path.parent.name}/{path.name}"
    try:
        data = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise ContractError(f"{file}: Correct the YAML: {error}") from None
    functions = parse_module(data, file)
    written = _FUNCTION.findall(text)
    for name in (*functions, *written):
        if written.count(name) != sum(name in lines for lines in data.values()):
            raise ContractError(f"{file}: {name}: Write it once for a provider, on its own line, indented two spaces.")
    return functions


@functools.cache
def _function_names(path: Path) -> frozenset[str]:
    return frozenset(_FUNCTION.findall(_text(path)))


def _text(path: Path) -> str:
    """A module's second name has a file that holds only `same_as: FIRST_NAME`."""
    text = path.read_text(encoding="utf-8")
    other = _OTHER_NAME.search(text)
    if other is None:
        return text
    first = path.with_stem(other[1])
    if not first.exists():
        raise ContractError(f"contracts/{path.parent.name}/{path.name}: `same_as` must name a file beside this one.")
    return first.read_text(encoding="utf-8")
