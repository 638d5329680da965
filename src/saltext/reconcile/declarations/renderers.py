"""Picks the way to read a file, from the renderers that its first line names."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from saltext.reconcile.declarations import nodes, template
from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.declarations.nodes import Node
from saltext.reconcile.declarations.outline import Place, UnreadableError

_DECRYPTING = frozenset({"gpg", "nacl", "aws_kms", "pass"})
_OLD_STYLE = re.compile(r"(yaml|json|yamlex)_(jinja|mako|wempy)")
_MAKO_EXPRESSION = re.compile(r"\$\{[^{}\n]{0,500}\}")
_MAKO_CODE = re.compile(r"<%|\$\{|^[ \t]{0,200}%|\\$", re.M)


class Syntax(NamedTuple):
    """The options of the master that decide how every minion renders an SLS."""

    renderer: str = "jinja|yaml"
    jinja_options: Mapping[str, object] = {}


def names_renderers(text: str) -> bool:
    return text.startswith("#!") and not text.startswith("#!/")


class SlsParser:
    def __init__(self, syntax: Syntax) -> None:
        self._default = syntax.renderer
        self._jinja = template.environment(syntax.jinja_options)

    def pipe(self, text: str) -> list[str]:
        """The renderers that the file goes through, in order."""
        line = text.partition("\n")[0][2:500].strip() if names_renderers(text) else self._default
        if old := _OLD_STYLE.fullmatch(line):
            return [old[2], old[1]]
        return [part.strip().partition(" ")[0] for part in line.split("|")]

    def surely_renders(self, text: str, document: Node | None) -> bool:
        """Whether the file is plain YAML that Salt takes. Salt refuses a key that is given twice."""
        is_plain = self.pipe(text) in (["yaml"], ["jinja", "yaml"]) and not template.has_jinja(text, self._jinja)
        return is_plain and document is not None and not document.repeats_a_key()

    def document(self, path: str, sls: str, text: str, load: template.LoadTemplate) -> Node | None:
        """All that the file could render to."""
        pipe = self.pipe(text)
        if "#jinja2:" in text[:600]:
            raise UnreadableError(f"{Place(path, 1)} changes Jinja's syntax")
        match [name for name in pipe if name not in _DECRYPTING]:
            case ["jinja", "yaml" | "json"] if template.has_jinja(text, self._jinja):
                return nodes.from_outline(path, template.outline(path, sls, text, self._jinja, load))
            case ["jinja", "yaml" | "json"] | ["yaml" | "json"]:
                return nodes.from_text(path, text)
            case ["mako", "yaml"] if not _MAKO_CODE.search(plain := _MAKO_EXPRESSION.sub(HOLE, text)):
                return nodes.from_text(path, plain)
        raise UnreadableError(f"{Place(path, 1)} is for the renderer {'|'.join(pipe)}, which is not read here")
