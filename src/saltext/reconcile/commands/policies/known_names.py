"""The names that a master knows: its minions, Salt's functions and the site's own, SLS files and state ids."""

import ast
import contextlib
import copy
import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from saltext.reconcile import contract_files, sls_files
from saltext.reconcile.declarations.library import FileView
from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.minions import matching_minions

_LOADED_AS = re.compile(r"^__virtual(?:name|_aliases)__ *= *([^#\n]*)", re.M)
_VIRTUAL = re.compile(r"^def __virtual__\(.*\n(?:(?:[ \t].*)?\n)*", re.M)
_RETURNS_NAME = re.compile(r"""return ["'](\w+)["']""")
_DEFINED = re.compile(r"^(?:def|async def|class) ([a-zA-Z]\w*)", re.M)
_ASSIGNED = re.compile(
    r"^((?:[a-z]\w* = )+)[a-z_]\w* *(?:#|$)|^ *([a-z]\w*) = [\w.]*(?:alias|namespaced)_function\(", re.M
)
_ALIASES = re.compile(r"^__func_alias__ = (\{[^}]*\})", re.M)
_BORROWED = re.compile(r"^from salt(?:ext\.\w+)?\.(?:modules|states|runners)\.\w+ import (\([^)]*\)|.*)", re.M)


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
        import salt.loader

        found = self._defined(salt.loader.minion_mods(self._opts, utils={}), "_modules")
        found |= {f"runner.{name}" for name in self._defined(salt.loader.runner(self._opts), "_runners")}
        found |= {f"wheel.{name}" for name in self._defined(salt.loader.wheels(self._opts), "_wheel")}
        for module, path in contract_files.module_files().items():
            found |= {f"{module}.{name}" for name in contract_files.function_names(path)}
        return found

    @functools.cached_property
    def state_functions(self) -> set[str]:
        import salt.loader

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
    def _fileserver(self) -> Any:
        import salt.fileserver

        return salt.fileserver.Fileserver(self._opts)

    @functools.cached_property
    def _served(self) -> list[tuple[str, str]]:
        """The saltenv and the path of each file."""
        return [(env, path) for env in self._fileserver.envs() for path in self._fileserver.file_list({"saltenv": env})]

    def _defined(self, loader: Any, served_folder: str) -> set[str]:
        """The source is read and not loaded, since most modules load only on a host that has what they manage."""
        paths = [path for folder in loader.module_dirs for path in Path(folder).glob("*.py")]
        paths += [path for folder in loader.module_dirs for path in Path(folder).glob("*/__init__.py")]
        paths += [
            Path(self._fileserver.find_file(path, env)["path"])
            for env, path in self._served
            if path.startswith(f"{served_folder}/") and path.endswith(".py")
        ]
        return set(_functions_in(paths))


def _functions_in(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        try:
            source = path.read_text("utf-8", "replace")
        except OSError:
            continue
        modules = {*_words(_LOADED_AS.findall(source)), *_RETURNS_NAME.findall("".join(_VIRTUAL.findall(source)))}
        stem = path.parent.name if path.stem == "__init__" else path.stem
        names = {*_DEFINED.findall(source), *_words(map("".join, _ASSIGNED.findall(source)))}
        names.update(_words(_BORROWED.findall(source)))
        with contextlib.suppress(ValueError, SyntaxError, AttributeError):
            aliases = ast.literal_eval("".join(_ALIASES.findall(source)[:1]))
            names = {aliases.get(name, name) for name in names}
        yield from (f"{module}.{name}" for module in modules or {stem} for name in names)


def _words(texts: Iterable[str]) -> list[str]:
    return re.findall(r"\b[a-zA-Z]\w*", " ".join(texts))
