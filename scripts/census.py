"""Checks that each of Salt's functions that could hide a failure has a contract, in every series under .venvs.

    census.py [MODULE...]            the figures for each series, and what is wrong or missing
    census.py --missing [MODULE...]  the source of the candidates that have no contract yet

A module is named as it is called: pkg, runner.jobs, wheel.key.
"""

import argparse
import ast
import difflib
import functools
import gc
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from saltext.reconcile import contract_files  # noqa: E402
from saltext.reconcile.contracts import ContractError, files  # noqa: E402
from saltext.reconcile.policy.contracts.model import SERIES, Variant  # noqa: E402
from saltext.reconcile.policy.contracts.parse import check_patterns, every_shape  # noqa: E402
from scripts.salt_source import Function, Salt, dotted  # noqa: E402

CALLS = ROOT / "tests/contracts/calls"
# A module's called name, the provider and the function's called name.
Key = tuple[str, str, str]


def installed() -> dict[int, Salt]:
    """Each series that has a venv, newest first, and limited to the files that the newest ships."""
    found: dict[int, Salt] = {}
    for series in reversed(SERIES):
        python = ROOT / f".venvs/{series}/bin/python"
        if python.exists():
            ask = "import importlib.util; print(importlib.util.find_spec('salt').origin, end='')"
            root = Path(subprocess.check_output([python, "-c", ask], text=True)).parent
            found[series] = Salt(root, found[SERIES[-1]].files if found else None)
        elif not found:
            raise SystemExit(f"The census needs Salt {series}. Run `make venv SALT={series}`.")
    return found


class Census:
    def __init__(self, salts: dict[int, Salt], modules: list[str] | None = None) -> None:
        self.salts = salts
        self.modules = modules or sorted(
            {*contract_files.module_files(), *(name for salt in salts.values() for name in salt.names)}
        )
        self.functions = {series: salt.functions(self.modules) for series, salt in salts.items()}
        # Each further name of a module, from its `__virtual_aliases__`, and the name that has the contracts.
        self.other_names = {
            alias: name
            for name in self.modules
            for module in next(iter(salts.values())).providers(name)
            for alias in module.literal("__virtual_aliases__", ())
            if alias != name
        }
        self.unreadable: list[str] = []
        self.lines: dict[Key, list[Variant]] = {}
        for module, path in contract_files.module_files().items():
            is_salts = path.parent.name != contract_files.OF_EXTENSIONS
            if is_salts and module in self.modules and module not in self.other_names:
                try:
                    for name, variants in files.load(path).items():
                        for variant in variants:
                            self.lines.setdefault((module, variant.provider, name), []).append(variant)
                except ContractError as error:
                    self.unreadable.append(str(error))
        self.candidates = {series: self._candidates(series) for series in salts}

    def _candidates(self, series: int) -> set[Key]:
        """A provider's function is one too if another provider's changes a verdict, since it may have to veto that."""
        active = {(key[0], key[2]) for key, lines in self.lines.items() if any(v.fails or v.lookup for v in lines)}
        return {key for key, function in self.functions[series].items() if function.signs or (key[0], key[2]) in active}

    def _having(self, key: Key) -> dict[int, Function]:
        return {series: functions[key] for series, functions in self.functions.items() if key in functions}

    def line(self, key: Key, series: int) -> Variant | None:
        return next((each for each in self.lines.get(key, ()) if series in each.series), None)

    @functools.cached_property
    def missing(self) -> list[Key]:
        return sorted({key for series, keys in self.candidates.items() for key in keys if not self.line(key, series)})

    def figures(self) -> Iterator[str]:
        for series, keys in self.candidates.items():
            functions = self.functions[series]
            lines = {key for key in functions if self.line(key, series)}
            tried, missing = len(lines & self._called(series)), len(keys - lines)
            yield (
                f"Salt {series}: {len(functions)} functions, {len(keys)} candidates, {missing} without a contract. "
                f"Of {len(lines)} contracts, {tried} are tried and {len(lines) - tried} read."
            )

    def faults(self) -> Iterator[str]:
        """What is wrong with the contracts that there are."""
        yield from self.unreadable
        called = self._called(*SERIES)
        for key in sorted(called - self.lines.keys()):
            yield f"{_label(key)}: It has calls under tests/contracts/calls. Give it a contract, or remove them."
        for key, variants in self.lines.items():
            having = self._having(key)
            if not having and len(self.salts) == len(SERIES):
                yield f"{_label(key)}: No series of Salt has this function. Use the name that it is called by."
            if any(variant.tried for variant in variants) != (key in called):
                yield f"{_label(key)}: Write `tried: true` if, and only if, it has a call that passes in the tests."
            for variant in variants:
                try:
                    check_patterns(variant)
                    for series in having.keys() & variant.series:
                        _check_parameters(variant, having[series].node, series)
                except ValueError as error:
                    yield f"{_label(key)}: {error}"
        for alias, name in self.other_names.items():
            if name in contract_files.module_files() and alias not in contract_files.module_files():
                yield f"{name} is also called {alias}. Add {alias}.yaml, with the one line `same_as: {name}`."

    def _called(self, *series: int) -> set[Key]:
        """The functions with a call that passes on one of these series."""
        return {
            (prefix + path.stem, provider, name)
            for folder, prefix in contract_files.FOLDERS.items()
            for path in (CALLS / folder).glob("*.yaml")
            if prefix + path.stem in self.modules
            for provider, functions in yaml.safe_load(path.read_text()).items()
            for name, calls in functions.items()
            if any(call.keys() & {"passes", "leaks"} and {*series} & {*call.get("salt", SERIES)} for call in calls)
        }

    def reading(self, module: str) -> Iterator[str]:
        """The source that it takes to write the module's missing contracts. Each helper is shown once."""
        missing = [key for key in self.missing if key[0] == module]
        names = {name for _, _, name in missing}
        # The other providers of those names may have to veto them.
        others = {key for each in self.functions.values() for key in each if key[0] == module and key[2] in names}
        keys = sorted({*missing, *(others - self.lines.keys())})
        for provider in sorted({key[1] for key in keys}):
            yield f"\n#### {module}, provider {provider}"
            own = [key for key in keys if key[1] == provider]
            shown: dict[str, str] = {}
            helpers: dict[str, None] = {}
            for key in own:
                versions = list(self._having(key).values())
                defined = versions[0].node.name
                if defined in shown:
                    yield f"## {key[2]}: {{same_as: {shown[defined]}}}"
                    continue
                shown[defined] = key[2]
                signs = sorted({sign for each in versions for sign in each.signs})
                yield f"## {key[2]}: {'; '.join(signs) or 'needs a line only if another provider has fails or lookup'}"
                yield from self._versions(module, provider, defined)
                helpers.update({helper.node.name: None for each in versions for helper in each.reach})
            for name in helpers:
                if name not in shown:
                    yield "# helper"
                    yield from self._versions(module, provider, name)

    def _versions(self, module: str, provider: str, name: str) -> Iterator[str]:
        """The newest source in full, and for each older series how it differs from the one before."""
        sources = {
            series: _compact(each.functions[name])
            for series, salt in self.salts.items()
            for each in salt.providers(module)
            if each.provider == provider and name in each.functions
        }
        if len(sources) < len(self.salts):
            yield f"# only in {', '.join(map(str, sources))}"
        newer = None
        for series, lines in sources.items():
            if newer is None:
                yield from lines
            elif lines != newer:
                yield f"# {series} and older:"
                changes = list(difflib.unified_diff(newer, lines, n=1, lineterm=""))[3:]
                yield from ("..." if line.startswith("@@") else line for line in changes)
            newer = lines


class _Shorten(ast.NodeTransformer):
    """Drops docstrings and chatter, and the text of what is raised or logged, which no contract depends on."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        called = dotted(node.value.func) if isinstance(node.value, ast.Call) else ""
        if isinstance(node.value, ast.Constant) or called in ("log.debug", "log.trace", "log.info"):
            return None
        return ast.Expr(ast.Name(called)) if called.startswith("log.") else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise(node.exc.func if isinstance(node.exc, ast.Call) else node.exc, None)


def _compact(function: Function) -> list[str]:
    text = ast.unparse(_Shorten().visit(ast.parse(ast.unparse(function.node))))
    text = re.sub(r"__salt__\['([\w.]+)'\]", r"S.\1", text)
    text = re.sub(r", (python_shell=False|output_loglevel='\w+')", "", text)
    return [re.sub(r"^( {4})+", lambda indent: " " * (len(indent[0]) // 4), line) for line in text.splitlines() if line]


def _check_parameters(variant: Variant, node: ast.FunctionDef, series: int) -> None:
    """`args` must follow the signature as far as the last parameter that the contract reads."""
    actual = [each.arg for each in node.args.args]
    defaults = dict(zip(reversed(actual), reversed(node.args.defaults), strict=False))
    used = {each.partition("=")[0] for shape in every_shape(variant) for each in (*shape.only_if, *shape.unless)}
    if variant.relay:
        used |= {variant.relay.fun, variant.relay.arg, variant.relay.kwarg} - {None}
    unknown = used - {*actual, *(each.arg for each in node.args.kwonlyargs)}
    if unknown and not node.args.kwarg:
        raise ValueError(f"On Salt {series} it has no parameter {', '.join(sorted(unknown))}. Correct the name.")
    length = max([len(variant.parameters), *(actual.index(name) + 1 for name in used if name in actual)])
    wanted = [
        f"{name}={default}" if name in used and (default := getattr(defaults.get(name), "value", None)) else name
        for name in actual[:length]
    ]
    if list(variant.parameters) != wanted:
        raise ValueError(f"For Salt {series}, write `args: [{', '.join(wanted)}]`.")


def _label(key: Key) -> str:
    return f"{key[0]}.{key[2]} (in {key[1]})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--missing", action="store_true")
    parser.add_argument("modules", nargs="*", metavar="MODULE")
    options = parser.parse_args()
    gc.disable()  # The syntax trees live to the end, and searching them for garbage doubles the time.
    salts = installed()
    for name in options.modules:
        if not any(name in salt.names for salt in salts.values()):
            parser.error(f"Salt has no module '{name}'. Name it as it is called: pkg, runner.jobs, wheel.key.")
    census = Census(salts, options.modules)
    if options.missing:
        print(*census.unreadable, "# S.cmd.run stands for __salt__['cmd.run'].", sep="\n")
        for module in census.modules:
            for line in census.reading(module):
                print(line)
        return 0
    problems = [*census.faults(), *(f"{_label(key)}: It needs a contract." for key in census.missing)]
    print(*problems, *census.figures(), sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
