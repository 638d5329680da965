"""The names that a master knows: its minions, Salt's functions and the site's own, SLS files and state ids."""

import ast
import contextlib
import copy
import functools
from collections.abc import Iterable
from pathlib import Path

import salt.fileserver
import salt.loader

from saltext.reconcile import contract_files, sls_files
from saltext.reconcile.declarations.library import FileView
from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.minions import matching_minions

_MODULE_FILES = ("*.py", "*/__init__.py")
_SALT_PACKAGES = {"modules", "states", "runners"}


class KnownNames:
    """Each kind of name is looked up when it is first needed."""

    def __init__(self, config: MasterConfig) -> None:
        self._config = config
        self._opts = copy.deepcopy({key: value for key, value in config.opts.items() if key != "grains"})

    @functools.cached_property
    def accepted_minions(self) -> list[str]:
        with contextlib.suppress(OSError):
            return matching_minions(self._config)
        return []

    @functools.cached_property
    def minions(self) -> set[str]:
        """The master's id is the minion of a runner's result."""
        return {*self.accepted_minions, self._config.id}

    @functools.cached_property
    def functions(self) -> set[str]:
        """The contracts add the functions of the other Salt releases, which minions may run."""
        found = self._defined(salt.loader.minion_mods(self._opts, utils={}), "_modules")
        found |= {f"runner.{name}" for name in self._defined(salt.loader.runner(self._opts), "_runners")}
        found |= {f"wheel.{name}" for name in self._defined(salt.loader.wheels(self._opts), "_wheel")}
        sources = (each for each in self._opts.get("ext_pillar") or () if isinstance(each, dict))
        found |= {f"{name}.ext_pillar" for each in sources for name in each}
        for module, path in contract_files.module_files().items():
            found |= {f"{module}.{name}" for name in contract_files.function_names(path)}
        return found

    @functools.cached_property
    def state_functions(self) -> set[str]:
        return self._defined(salt.loader.states(self._opts, {}, {}, {}), "_states")

    @functools.cached_property
    def sls_names(self) -> set[str]:
        paths = (path.removesuffix(".sls") for _, path in self._served if path.endswith(".sls"))
        return {path.removesuffix("/init").replace("/", ".") for path in paths}

    @functools.cached_property
    def state_ids(self) -> set[str]:
        """An id has a hole where Jinja supplies a part. One that Jinja supplies whole tells nothing."""
        reading = FileView(sls_files.library(self._opts))
        ids = {state.id for name in sorted(self.sls_names) for file in reading.sls(name, None) for state in file.states}
        return {each for each in ids if each.strip(HOLE)}

    @functools.cached_property
    def _fileserver(self) -> salt.fileserver.Fileserver:
        return salt.fileserver.Fileserver(self._opts)

    @functools.cached_property
    def _served(self) -> list[tuple[str, str]]:
        """The saltenv and the path of each file."""
        return [(env, path) for env in self._fileserver.envs() for path in self._fileserver.file_list({"saltenv": env})]

    def _defined(self, loader: salt.loader.LazyLoader, served_folder: str) -> set[str]:
        """The source is read and not loaded, since most modules load only on a host that has what they manage."""
        paths = [path for at in loader.module_dirs for kind in _MODULE_FILES for path in Path(at).glob(kind)]
        paths += [
            Path(self._fileserver.find_file(path, env)["path"])
            for env, path in self._served
            if path.startswith(f"{served_folder}/") and path.endswith(".py")
        ]
        return set().union(*map(_functions_in, paths))


def _functions_in(path: Path) -> set[str]:
    """A module offers what it defines, what it assigns, and what it imports from another of Salt's modules."""
    modules, names, aliases = set[str](), set[str](), dict[str, str]()
    with contextlib.suppress(OSError, SyntaxError, ValueError, TypeError):
        for node in ast.parse(path.read_bytes()).body:
            match node:
                case ast.FunctionDef("__virtual__"):
                    modules |= _texts(each.value for each in ast.walk(node) if isinstance(each, ast.Return))
                case ast.Assign([ast.Name("__virtualname__" | "__virtual_aliases__")], value):
                    modules |= _texts(ast.walk(value))
                case ast.Assign([ast.Name("__func_alias__")], ast.Dict() as value):
                    aliases = ast.literal_eval(value)
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    names.add(name)
                case ast.Assign(targets):
                    names |= {each.id for each in targets if isinstance(each, ast.Name) and each.id.islower()}
                case ast.ImportFrom(str(package), imported) if _SALT_PACKAGES & set(package.split(".")):
                    names |= {each.asname or each.name for each in imported}
    modules = modules or {path.parent.name if path.stem == "__init__" else path.stem}
    return {f"{module}.{aliases.get(name, name)}" for module in modules for name in names if name[0] != "_"}


def _texts(nodes: Iterable[ast.AST | None]) -> set[str]:
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
