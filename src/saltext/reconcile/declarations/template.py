"""Outlines a Jinja template from its syntax tree. Nothing in the template is run.

Both sides of an `if` are followed, and so are macros and included templates. An expression becomes a hole, except for
the parts of it that are constant text.
"""

import itertools
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jinja2
import jinja2.ext
from jinja2 import nodes
from jinja2.parser import Parser

from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.declarations.outline import Outline, Path, Place, Row, UnreadableError, merged

# Gives the text of another template, by its path on the fileserver.
LoadTemplate = Callable[[str], str | None]
# The texts that an expression may have.
Texts = tuple[str, ...]

_ANY: Texts = (HOLE,)
_MAX_TEXTS = 8
_MAX_LENGTH = 2000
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


class _Template:
    """One parsed file, and all that each of its names is ever bound to."""

    def __init__(self, path: str, text: str, parser: jinja2.Environment) -> None:
        self.path = path
        try:
            tree = parser.parse(text)
        except jinja2.TemplateSyntaxError as error:
            raise UnreadableError(f"the Jinja at {Place(path, error.lineno)} cannot be parsed") from None
        self.body = tree.body
        self.macros: dict[str, list[nodes.Macro]] = {}
        # The file that each imported name comes from, and its name there. A whole module has none.
        self.imports: dict[str, list[tuple[nodes.Expr, str | None]]] = {}
        # None stands for a value that cannot be known.
        self.bindings: dict[str, list[nodes.Expr | None]] = {}
        self._note(self.body)

    def _note(self, statements: Iterable[nodes.Node]) -> None:
        for node in statements:
            if isinstance(node, nodes.Macro):
                self.macros.setdefault(node.name, []).append(node)
            elif isinstance(node, nodes.Import):
                self.imports.setdefault(node.target, []).append((node.template, None))
            elif isinstance(node, nodes.FromImport):
                for name in node.names:
                    theirs, ours = (name, name) if isinstance(name, str) else name
                    self.imports.setdefault(ours, []).append((node.template, theirs))
            elif isinstance(node, nodes.Assign):
                self._bind(node.target, [node.node if isinstance(node.node, nodes.Expr) else None])
            elif isinstance(node, nodes.For):
                self._bind(node.target, node.iter.items if isinstance(node.iter, (nodes.List, nodes.Tuple)) else [None])
            elif isinstance(node, nodes.AssignBlock):
                self._bind(node.target, [None])
            elif isinstance(node, nodes.With):
                for target, value in zip(node.targets, node.values, strict=True):
                    self._bind(target, [value])
            self._note(each for part in ("body", "elif_", "else_") for each in getattr(node, part, ()))

    def _bind(self, target: nodes.Node, values: Iterable[nodes.Expr | None]) -> None:
        if isinstance(target, nodes.Name):
            self.bindings.setdefault(target.name, []).extend(values)
        for unpacked in target.find_all(nodes.Name):
            self.bindings.setdefault(unpacked.name, []).append(None)


@dataclass(frozen=True)
class _Scope:
    template: _Template
    # A macro's arguments, or the variables that Salt gives an SLS.
    given: Mapping[str, Texts]
    # The scope of the template that included this one.
    outer: "_Scope | None" = None
    nesting: int = 0
    certain: bool = True
    _known: dict[str, Texts] = field(default_factory=dict)

    def texts(self, node: nodes.Node | None) -> Texts:
        found = tuple(itertools.islice(self._texts(node), _MAX_TEXTS * _MAX_TEXTS))
        found = tuple(dict.fromkeys(found))
        return found if 0 < len(found) <= _MAX_TEXTS and max(map(len, found)) <= _MAX_LENGTH else _ANY

    def _texts(self, node: nodes.Node | None) -> Iterable[str]:
        match node:
            case nodes.Const(value=value):
                return [str(value)]
            case nodes.Name(name=name):
                return self._variable(name)
            case nodes.Concat(nodes=parts):
                return self._joined(parts)
            case nodes.Add(left=left, right=right) if self._is_text(left) or self._is_text(right):
                return self._joined([left, right])
            case nodes.CondExpr(expr1=chosen, expr2=other):
                return [*self.texts(chosen), *(self.texts(other) if other else [""])]
            # Formulas find their own name with tpldir.split("/")[0].
            case nodes.Getitem(
                node=nodes.Call(node=nodes.Getattr(node=whole, attr="split"), args=[nodes.Const(value=str(mark))]),
                arg=nodes.Const(value=0),
            ) if mark:
                return [HOLE if HOLE in text else text.partition(mark)[0] for text in self.texts(whole)]
            case nodes.Call(node=nodes.Name(name="raise")):
                return [""]
        return _ANY

    def _is_text(self, node: nodes.Node) -> bool:
        if isinstance(node, nodes.Add):
            return self._is_text(node.left) or self._is_text(node.right)
        return isinstance(node, nodes.Const) and isinstance(node.value, str)

    def _joined(self, parts: Iterable[nodes.Expr]) -> Iterable[str]:
        joined: Texts = ("",)
        for texts in map(self.texts, parts):
            fitting = texts if len(joined) * len(texts) <= _MAX_TEXTS else _ANY
            joined = tuple(start + text for start in joined for text in fitting)
        return joined

    def _variable(self, name: str) -> Texts:
        if name not in self._known:
            self._known[name] = _ANY  # For a variable that is set from itself.
            found = [text for value in self.template.bindings.get(name, ()) for text in self.texts(value)]
            found += self.given.get(name, ())
            if name in self.template.imports:
                found += _ANY
            if self.outer:
                found += self.outer._variable(name)
            found = list(dict.fromkeys(found))
            self._known[name] = tuple(found) if 0 < len(found) <= _MAX_TEXTS else _ANY
        return self._known[name]


def outline(path: str, sls: str, text: str, parser: jinja2.Environment, load: LoadTemplate) -> list[Row]:
    """All that the SLS in the file `path` could print."""
    folder = posixpath.dirname(path)
    dotted = folder.replace("/", ".")
    given = {"sls": sls, "slspath": folder, "tpldir": folder or ".", "tpldot": dotted, "slsdotpath": dotted}
    scope = _Scope(_Template(path, text, parser), {name: (value,) for name, value in given.items()})
    walk = _Walk(path, parser, load)
    paths = walk.statements(scope.template.body, walk.outline.start(), scope)
    walk.outline.write(paths, "\n", Place(path, 1), True)
    return walk.outline.rows()


class _Walk:
    def __init__(self, path: str, parser: jinja2.Environment, load: LoadTemplate) -> None:
        self.outline = Outline(path)
        self._folder, self._parser, self._load = posixpath.dirname(path), parser, load
        self._templates: dict[str, _Template] = {}

    def statements(self, body: Iterable[nodes.Node], paths: list[Path], scope: _Scope) -> list[Path]:
        for node in body:
            if not isinstance(node, _SILENT):
                paths = self._statement(node, paths, scope)
        return paths

    def _statement(self, node: nodes.Node, paths: list[Path], scope: _Scope) -> list[Path]:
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
                included = self._templates_at(node.template, scope, place)
                scopes = [self._inner(scope, place, each, {}, scope, len(included)) for each in included]
                return merged(*(self.statements(each.template.body, paths, each) for each in scopes))
            case nodes.Break() | nodes.Continue():
                return paths
            case nodes.FilterBlock() if node.filter.name == "indent":
                return self.outline.write(paths, f"\n{_indentation(node.filter)}{HOLE}\n", place, False)
        raise UnreadableError(f"the Jinja at {place} could print anything")

    def _print(self, node: nodes.Expr, paths: list[Path], scope: _Scope) -> list[Path]:
        place = Place(scope.template.path, node.lineno)
        if isinstance(node, nodes.TemplateData):
            return self.outline.write(paths, node.data, place, scope.certain)
        # With `{{-`, an expression on a line of its own is joined to the line above.
        own_line = any(path.place != place for path in paths)
        if own_line and (calls := list(self._calls(node, scope, place))):
            return merged(*(self.statements(macro.body, paths, inner) for macro, inner in calls))
        if own_line and isinstance(node, nodes.Filter) and (indentation := _indentation(node)):
            paths = [path if path.text else path._replace(text=indentation) for path in paths]
        texts = scope.texts(node)
        if len(paths) > _CROWDED and len(texts) > 1:
            texts = _ANY
        return merged(*(self.outline.write(paths, text, place, scope.certain) for text in texts))

    def _calls(self, call: nodes.Expr, scope: _Scope, place: Place) -> Iterator[tuple[nodes.Macro, _Scope]]:
        """The macros that `call` may be a call of, each with the scope that it would run in."""
        if not isinstance(call, nodes.Call):
            return
        macros = list(self._macros(call.node, scope, place))
        for template, macro in macros:
            names = [arg.name for arg in macro.args]
            values: dict[str, nodes.Expr] = dict(zip(names, call.args, strict=False))
            values.update((keyword.key, keyword.value) for keyword in call.kwargs)
            given = {name: scope.texts(values.get(name)) for name in names}
            own = template is scope.template
            given = {**scope.given, **given} if own else given
            yield macro, self._inner(scope, place, template, given, scope.outer if own else scope, len(macros))

    def _macros(self, callee: nodes.Expr, scope: _Scope, place: Place) -> Iterator[tuple[_Template, nodes.Macro]]:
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
        scope: _Scope,
        place: Place,
        template: _Template,
        given: Mapping[str, Texts],
        outer: _Scope | None,
        choices: int,
    ) -> _Scope:
        if scope.nesting >= _MAX_NESTING:
            raise UnreadableError(f"the macros or templates at {place} are nested too deeply")
        return _Scope(template, given, outer, scope.nesting + 1, scope.certain and choices == 1)

    def _templates_at(self, source: nodes.Expr, scope: _Scope, place: Place) -> list[_Template]:
        found = []
        for path in scope.texts(source):
            if path.startswith(("./", "../")):
                path = posixpath.normpath(posixpath.join(self._folder, path))
            if path not in self._templates:
                if HOLE in path or (text := self._load(path)) is None:
                    raise UnreadableError(f"the template that is used at {place} was not found")
                self._templates[path] = _Template(path, text, self._parser)
            found.append(self._templates[path])
        return found


def _is_inside_a_value(node: nodes.Node, paths: list[Path]) -> bool:
    """Whether all that `node` prints goes into the text after a key, on one line."""
    after_a_key = all(": " in path.text and "[" not in path.text and "{" not in path.text for path in paths)
    return after_a_key and not any("\n" in each.data for each in node.find_all(nodes.TemplateData))


def _indentation(node: nodes.Filter) -> str:
    match node:
        case nodes.Filter(name="indent", args=[nodes.Const(value=int(width)), *_]):
            return " " * min(width, 200)
    return ""
