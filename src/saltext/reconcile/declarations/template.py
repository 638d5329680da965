"""Outlines a Jinja template from its syntax tree. Nothing in the template is run.

Both sides of an `if` are followed, and so are macros and included templates. An expression becomes a hole, except for
the parts of it that are constant text.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import jinja2
import jinja2.ext
from jinja2 import nodes
from jinja2.parser import Parser

from saltext.reconcile.declarations.expressions import ANY, Scope, Template, Texts
from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.declarations.outline import Outline, OutlineRow, Path, Place, UnreadableError, merged

# Gives the text of another template, by its path on the fileserver, or None if there is no such file.
LoadTemplate = Callable[[str], str | None]

_MAX_NESTING = 8
_CROWDED = 16
_LEXER_OPTIONS = ("trim_blocks", "lstrip_blocks", "line_statement_prefix", "line_comment_prefix")
_DELIMITERS = tuple(f"{kind}_{end}_string" for kind in ("block", "variable", "comment") for end in ("start", "end"))
_SILENT = (nodes.Assign, nodes.AssignBlock, nodes.ExprStmt, nodes.Macro, nodes.Import, nodes.FromImport)


class _SaltTags(jinja2.ext.Extension):
    """Parses the tags that Salt adds to Jinja. All but `profile` only set a variable."""

    tags = {  # noqa: RUF012 - Jinja declares it so
        "profile",
        *(f"{verb}_{kind}" for verb in ("load", "import") for kind in ("yaml", "json", "text")),
    }

    def parse(self, parser: Parser) -> nodes.Node | list[nodes.Node]:
        tag = parser.stream.current
        if tag.value.startswith("import_"):
            return parser.parse_import()
        next(parser.stream)
        parser.stream.expect("name:as")
        if tag.value == "profile":
            parser.parse_expression()
            return parser.parse_statements(("name:endprofile",), drop_needle=True)
        target = parser.parse_assign_target()
        body = parser.parse_statements(("name:endload",), drop_needle=True)
        return nodes.AssignBlock(target, None, body, lineno=tag.lineno)


def environment(options: Mapping[str, Any]) -> jinja2.Environment:
    """A parser for SLS files, given the master's `jinja_sls_env`."""
    known = {key.lower(): value for key, value in options.items() if key.lower() in _LEXER_OPTIONS + _DELIMITERS}
    return jinja2.Environment(extensions=[jinja2.ext.do, jinja2.ext.loopcontrols, _SaltTags], **known)


def has_jinja(text: str, parser: jinja2.Environment) -> bool:
    starts = (parser.block_start_string, parser.variable_start_string, parser.comment_start_string)
    return any(start and start in text for start in (*starts, parser.line_statement_prefix, parser.line_comment_prefix))


def outline(path: str, sls: str, text: str, parser: jinja2.Environment, load: LoadTemplate) -> list[OutlineRow]:
    """All that the SLS in the file `path` could print."""
    folder = posixpath.dirname(path)
    dotted = folder.replace("/", ".")
    given = {"sls": sls, "slspath": folder, "tpldir": folder or ".", "tpldot": dotted, "slsdotpath": dotted}
    scope = Scope(Template(path, text, parser), {name: (value,) for name, value in given.items()})
    walk = _Walk(path, parser, load)
    paths = walk.statements(scope.template.body, walk.outline.start(), scope)
    walk.outline.write(paths, "\n", Place(path, 1), True)
    return walk.outline.rows()


class _Walk:
    def __init__(self, path: str, parser: jinja2.Environment, load: LoadTemplate) -> None:
        self.outline = Outline(path)
        self._folder, self._parser, self._load = posixpath.dirname(path), parser, load
        self._templates: dict[str, Template] = {}

    def statements(self, body: Iterable[nodes.Node], paths: list[Path], scope: Scope) -> list[Path]:
        for node in body:
            if not isinstance(node, _SILENT):
                paths = self._statement(node, paths, scope)
        return paths

    def _statement(self, node: nodes.Node, paths: list[Path], scope: Scope) -> list[Path]:
        place = Place(scope.template.path, node.lineno)
        self.outline.count_step(paths, place)
        maybe = replace(scope, certain=False)
        match node:
            case nodes.Output():
                for part in node.nodes:
                    paths = self._print(part, paths, scope)
                return paths
            case nodes.If() | nodes.For() if len(paths) > _CROWDED and _is_inside_a_value(node, paths):
                return self.outline.write(paths, HOLE, place, False)
            case nodes.If():
                branches = [node.body, *(each.body for each in node.elif_), node.else_]
                return merged(*(self.statements(branch, paths, maybe) for branch in branches))
            case nodes.For():
                once = self.statements(node.body, paths, maybe)
                return merged(once, self.statements(node.body, once, maybe), self.statements(node.else_, paths, maybe))
            case nodes.With() | nodes.Block() | nodes.Scope() | nodes.ScopedEvalContextModifier():
                return self.statements(node.body, paths, scope)
            case nodes.Include():
                included = self._templates_at(node.template, scope, place, node.ignore_missing)
                around = maybe if node.ignore_missing else scope
                scopes = [self._inner(around, place, each, {}, scope, len(included)) for each in included]
                printed = (self.statements(each.template.body, paths, each) for each in scopes)
                return merged(*printed, paths if node.ignore_missing else ())
            case nodes.Break() | nodes.Continue():
                return paths
            case nodes.FilterBlock() if node.filter.name == "indent":
                paths = self.outline.write(paths, f"\n{_indentation(node.filter, scope)}", place, False)
                return self.outline.write(paths, f"{HOLE}\n", place._replace(line=_first_printed(node)), False)
        raise UnreadableError(f"the Jinja at {place} could print anything")

    def _print(self, node: nodes.Expr, paths: list[Path], scope: Scope) -> list[Path]:
        place = Place(scope.template.path, node.lineno)
        if isinstance(node, nodes.TemplateData):
            return self.outline.write(paths, node.data, place, scope.certain)
        # With `{{-`, an expression on a line of its own is joined to the line above.
        own_line = any(path.place != place for path in paths)
        if own_line and (calls := list(self._calls(node, scope, place))):
            return merged(*(self.statements(macro.body, paths, inner) for macro, inner in calls))
        if own_line and isinstance(node, nodes.Filter) and (indentation := _indentation(node, scope)):
            paths = [path if path.text else path._replace(text=indentation) for path in paths]
        texts = scope.texts(node)
        if len(paths) > _CROWDED and len(texts) > 1:
            texts = ANY
        return merged(*(self.outline.write(paths, text, place, scope.certain) for text in texts))

    def _calls(self, call: nodes.Expr, scope: Scope, place: Place) -> Iterator[tuple[nodes.Macro, Scope]]:
        """The macros that `call` may be a call of, each with the scope that it would run in."""
        if not isinstance(call, nodes.Call):
            return
        macros = list(self._macros(call.node, scope, place))
        for template, macro in macros:
            names = [arg.name for arg in macro.args]
            values: dict[str, nodes.Expr] = dict(zip(names, call.args, strict=False))
            values.update((keyword.key, keyword.value) for keyword in call.kwargs)
            if not (call.dyn_args or call.dyn_kwargs):
                defaults = zip(reversed(names), reversed(macro.defaults), strict=False)
                values = {name: each for name, each in defaults if isinstance(each, nodes.Const)} | values
            given = {name: scope.texts(values.get(name)) for name in names}
            own = template is scope.template
            given = {**scope.given, **given} if own else given
            yield macro, self._inner(scope, place, template, given, scope.outer if own else scope, len(macros))

    def _macros(self, callee: nodes.Expr, scope: Scope, place: Place) -> Iterator[tuple[Template, nodes.Macro]]:
        match callee:
            case nodes.Name(name=name):
                attribute = None
                yield from ((scope.template, macro) for macro in scope.template.macros.get(name, ()))
            case nodes.Getattr(node=nodes.Name(name=name), attr=attribute):
                pass
            case _:
                return
        for source, theirs in scope.template.imports.get(name, ()):
            if wanted := (attribute if theirs is None else None if attribute else theirs):
                for template in self._templates_at(source, scope, place):
                    if wanted not in template.macros:
                        raise UnreadableError(f"the macro that is called at {place} was not found")
                    yield from ((template, macro) for macro in template.macros[wanted])
        if scope.outer:
            yield from self._macros(callee, scope.outer, place)

    def _inner(
        self,
        scope: Scope,
        place: Place,
        template: Template,
        given: Mapping[str, Texts],
        outer: Scope | None,
        choices: int,
    ) -> Scope:
        if scope.nesting >= _MAX_NESTING:
            raise UnreadableError(f"the macros or templates at {place} are nested too deeply")
        return Scope(template, given, outer, scope.nesting + 1, scope.certain and choices == 1)

    def _templates_at(self, source: nodes.Expr, scope: Scope, place: Place, optional: bool = False) -> list[Template]:
        found = []
        for path in scope.texts(source):
            if path.startswith(("./", "../")):
                path = posixpath.normpath(posixpath.join(self._folder, path))
            if path not in self._templates:
                if (text := None if HOLE in path else self._load(path)) is None:
                    if optional and HOLE not in path:
                        continue
                    raise UnreadableError(f"the template that is used at {place} was not found")
                self._templates[path] = Template(path, text, self._parser)
            found.append(self._templates[path])
        return found


def _first_printed(block: nodes.Node) -> int:
    """The line of the first thing that the block prints."""
    for part in (part for output in block.find_all(nodes.Output) for part in output.nodes):
        text = part.data if isinstance(part, nodes.TemplateData) else HOLE
        if text.strip():
            return part.lineno + text[: -len(text.lstrip())].count("\n")
    return block.lineno


def _is_inside_a_value(node: nodes.Node, paths: list[Path]) -> bool:
    """Whether all that `node` prints goes into the text after a key, on one line."""
    after_a_key = all(": " in path.text and "[" not in path.text and "{" not in path.text for path in paths)
    return after_a_key and not any("\n" in each.data for each in node.find_all(nodes.TemplateData))


def _indentation(node: nodes.Filter, scope: Scope) -> str:
    """What the filter `indent` puts before a line. Nothing if that is not known."""
    if node.name != "indent":
        return ""
    given = [*node.args[:1], *(keyword.value for keyword in node.kwargs if keyword.key == "width")]
    width, *others = scope.texts(given[0]) if given else ("4",)
    return " " * int(width) if not others and width.isascii() and width.isdigit() and len(width) < 3 else ""
