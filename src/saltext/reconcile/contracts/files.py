"""Finds a function's contract. A module's file is parsed once, and only when a function that it names is called."""

import functools
from pathlib import Path

from saltext.reconcile.contract_files import FUNCTION, ContractError, function_names, module_files, read_text
from saltext.reconcile.contracts.extensions import from_extensions
from saltext.reconcile.policy.contracts.model import Contract, Variant
from saltext.reconcile.policy.contracts.parse import parse_module


@functools.lru_cache(maxsize=4096)
def contract_for(name: str, series: int | None = None, provider: str | None = None) -> Contract | None:
    """The contract of `file.chown`, `runner.salt.cmd` or `wheel.key.accept`. Raises ContractError for a bad file.

    A caller that knows the Salt series, or the source file that provides the function, gets only those variants.
    """
    # Our own runners start often, and the search for entry points would slow each of them.
    if not name.startswith("runner.reconcile.") and (theirs := from_extensions().by_function.get(name)):
        return theirs.for_series(series)
    module, _, function = name.rpartition(".")
    path = module_files().get(module)
    if path is None or function not in function_names(path):
        return None
    variants = tuple(each for each in load(path)[function] if series is None or series in each.series)
    # A provider with no line of its own has borrowed the function from another.
    variants = tuple(each for each in variants if each.provider == provider) or variants
    return Contract(name, variants) if variants else None


@functools.cache
def load(path: Path) -> dict[str, tuple[Variant, ...]]:
    import yaml

    text, file = read_text(path), f"contracts/{path.parent.name}/{path.name}"
    try:
        data = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise ContractError(f"{file}: Correct the YAML: {error}") from None
    functions = parse_module(data, file)
    written = FUNCTION.findall(text)
    for name in (*functions, *written):
        if written.count(name) != sum(name in lines for lines in data.values()):
            raise ContractError(f"{file}: {name}: Write it once for a provider, on its own line, indented two spaces.")
    return functions
