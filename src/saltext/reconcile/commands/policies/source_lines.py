"""Finds the file and the line of a problem in a set of policies."""

import contextlib
import functools
import re
from collections.abc import Iterable
from pathlib import Path

import yaml
from msgspec.structs import replace

from saltext.reconcile.model.answers import Problem
from saltext.reconcile.text import brief

_JINJA = re.compile(r"\{\{.{0,2000}?\}\}|\{%.{0,2000}?%\}|\{#.{0,2000}?#\}", re.S)


class Sources:
    """The files that a pillar may have come from, in the order in which they were merged."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = list(paths)
        self._keys = functools.cache(self._index)

    def include(self, path: Path) -> None:
        self.paths.insert(0, path)

    def text(self, path: Path) -> str:
        try:
            return path.read_text("utf-8-sig", "replace")
        except OSError:
            return ""

    def problem(self, kind: str, keys: tuple[str, ...], message: str) -> Problem:
        """Locate a problem at `keys`, which start with `reconcile`, in the last file that has most of those keys."""
        named = len(keys) > 2 and keys[1] in ("policies", "budgets")
        problem = Problem(
            kind, message, None, None, keys[2] if named else None, ":".join(keys[3 if named else 0 :]) or None
        )
        # If Jinja generates a policy's name, its line cannot be found.
        for depth in range(len(keys), 2 if named else 0, -1):
            for path in reversed(self.paths):
                if line := self.line_in(path, keys[:depth]):
                    return replace(problem, file=str(path), line=line)
        holders = [path for path in self.paths if self.line_in(path, keys[:1])] or self.paths
        return replace(problem, file=str(holders[0])) if len(holders) == 1 else problem

    def line_in(self, path: Path, keys: tuple[str, ...]) -> int | None:
        return self._keys(path).get(tuple(map(brief, keys)))

    def broken_line(self, path: Path, complaint: str) -> int | None:
        """Find the line on which YAML's parser gives this error for the file as it is written."""
        text = self.text(path)
        try:
            _compose(text)
        except yaml.MarkedYAMLError as error:
            # Salt words the complaint about a tab in its own way.
            if error.problem_mark and (str(error.problem) in complaint or "tab character" in complaint):
                unfinished = "expected ':'" in complaint or "end of stream" in complaint
                return ((unfinished and error.context_mark) or error.problem_mark).line + 1
        except yaml.reader.ReaderError as error:
            return text.encode().count(b"\n", 0, error.position) + 1
        return None

    def _index(self, path: Path) -> dict[tuple[str, ...], int]:
        """Map each key to its line."""
        text = self.text(path)
        if "reconcile" not in text and len(self.paths) > 1:
            return {}
        lines: dict[tuple[str, ...], int] = {}
        seen: set[int] = set()
        with contextlib.suppress(yaml.YAMLError):
            nodes: list[tuple[tuple[str, ...], yaml.Node | None]] = [((), _compose(text))]
            for keys, node in nodes:
                if id(node) in seen:  # This is an alias, which may lead back to itself.
                    continue
                seen.add(id(node))
                if isinstance(node, yaml.MappingNode):
                    children = [(_as_read(key), key, value) for key, value in node.value if key.id == "scalar"]
                elif isinstance(node, yaml.SequenceNode):
                    children = [(str(number), item, item) for number, item in enumerate(node.value, 1)]
                else:
                    continue
                for name, start, value in children:
                    lines[(*keys, name)] = start.start_mark.line + 1
                    nodes.append(((*keys, name), value))
        return lines


def _as_read(key: yaml.Node) -> str:
    """A key as validation names it. YAML reads `on` as True, for example."""
    is_value = key.tag.endswith((":bool", ":null", ":float"))
    return brief(yaml.safe_load(key.value) if is_value else key.value)


def _compose(text: str) -> yaml.Node | None:
    """Jinja is blanked out, so that lines keep their numbers."""
    plain = _JINJA.sub(lambda tag: "x" * tag[0].startswith("{{") + "\n" * tag[0].count("\n"), text)
    node: yaml.Node | None = yaml.compose(plain, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return node
