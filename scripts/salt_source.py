"""Reads an installed Salt without importing it, and finds the functions that could hide a failure or leak an exit code.

The scan errs towards too many: a needless candidate costs one line of contract.
"""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from saltext.reconcile.contract_files import FOLDERS

ERROR_TEXT = re.compile(
    r"error|fail|invalid|unable|cannot|can't|could ?n|\bnot\b|n't\b|\bno\b|missing|must|unknown|unsupported|unavailable"
    r"|requir|denied|refus|timed? ?out|wrong|\bbad\b|illegal|incorrect|problem|please|\bneed|already|\bonly\b",
    re.I,
)
ERROR_KEY = re.compile(r"_?(err(ors?)?|fail(ed|ures?)?|exception|result|res|success|comment|message|msg)", re.I)
# Salt's own clients and compilers, which pass on or swallow the errors of the work that they are given.
WORKERS = re.compile(
    r"salt\.(fileclient|fileserver|client|runner|wheel|state|channel|cloud|key|minion\.\w*Minion|pillar\.(get_pillar|Pillar)"
    r"|utils\.(gitfs|extmods))\b"
)
# These return the site's data, or say nothing about the caller's work.
DATA = re.compile(
    r"(config|grains|pillar)\.(get|option|merge|item|filter_by)$|salt\.utils\.(data|json|yaml|stringutils)\."
)
LOOKUP = "runs a command as a lookup"


class Module:
    def __init__(self, salt: "Salt", path: Path) -> None:
        self.salt, self.provider = salt, path.stem
        self.functions: dict[str, Function] = {}
        self.constants: dict[str, ast.expr] = {}
        self.imports: dict[str, str] = {}
        self.aliases: dict[str, str] = {}
        body = list(ast.parse(path.read_bytes()).body)
        for node in body:
            if isinstance(node, ast.FunctionDef):
                self.functions[node.name] = Function(self, node)
            elif isinstance(node, (ast.If, ast.Try)):
                body += [*node.body, *node.orelse]
            elif isinstance(node, ast.ImportFrom):
                self.imports.update({each.asname or each.name: f"{node.module}.{each.name}" for each in node.names})
            elif isinstance(node, ast.Import):
                self.imports.update({each.asname: each.name for each in node.names if each.asname})
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                name, value = node.targets[0].id, node.value
                self.constants[name] = value
                if isinstance(value, ast.Call) and dotted(value.func).endswith("alias_function"):
                    value = value.args[0]
                if isinstance(value, ast.Name) and value.id in self.functions:
                    self.aliases[name] = value.id

    def literal(self, name: str, default: object) -> object:
        try:
            return ast.literal_eval(self.constants[name])
        except (KeyError, ValueError):
            return default

    @functools.cached_property
    def public(self) -> dict[str, "Function"]:
        """Its functions, by the names that they are called by."""
        renamed = self.literal("__func_alias__", {})
        named = {**self.functions, **{alias: self.functions[name] for alias, name in self.aliases.items()}}
        return {renamed.get(name, name): function for name, function in named.items() if not name.startswith("_")}


class Function:
    def __init__(self, module: Module, node: ast.FunctionDef) -> None:
        self.module, self.node = module, node
        self._signs: set[str] | None = None

    @functools.cached_property
    def nodes(self) -> dict[type, list]:
        found = defaultdict(list)
        for node in ast.walk(self.node):
            found[type(node)].append(node)
        return found

    @property
    def returned(self) -> list[ast.expr]:
        return [node.value for node in (*self.nodes[ast.Return], *self.nodes[ast.Yield]) if node.value]

    @functools.cached_property
    def helpers(self) -> list["Function"]:
        """The functions of its own module that it names."""
        names = dict.fromkeys(node.id for node in self.nodes[ast.Name])
        return [each for name in names if (each := self.module.functions.get(name)) and each is not self]

    @functools.cached_property
    def reach(self) -> list["Function"]:
        """Itself, its helpers, and theirs."""
        found = [self]
        for function in found:
            found += [each for each in function.helpers if each not in found]
        return found

    @functools.cached_property
    def signs(self) -> set[str]:
        """Why it is a candidate. Empty if it is none."""
        return self.value_signs().union(*(each.side_signs for each in self.reach))

    def value_signs(self) -> set[str]:
        if self._signs is None:
            self._signs = set()  # What a recursive call finds.
            seen: set[str] = set()
            self._signs = {sign for value in self.returned for sign in self._read(value, seen)} | set(self._gives_up())
        return self._signs

    @functools.cached_property
    def side_signs(self) -> set[str]:
        """The signs that count for its callers too, whatever they do with its return."""
        signs = set()
        commands = []
        for call in self.nodes[ast.Call]:
            target = self._target(call)
            if worker := WORKERS.match(target):
                signs.add(f"hands work to {worker[0]}")
            elif target.startswith(("cmd.", "salt.modules.cmdmod.")) and not target.endswith(("has_exec", "which")):
                commands.append(call)
            elif target == "*":
                signs.add("calls a function that its caller names")
        ignoring = [call for call in commands if _is_on(call, "ignore_retcode")]
        if commands and not self._raises_on_retcode():
            dropped = [node.value for node in self.nodes[ast.Expr]]
            if any(call not in ignoring and call not in dropped and call not in self.returned for call in commands):
                signs.add(LOOKUP)
            if any(call in dropped or call in self.returned for call in commands if ignoring or len(commands) > 1):
                signs.add("may drop a command's exit code")
        return signs

    def _raises_on_retcode(self) -> bool:
        return any(
            _mentions_retcode(branch.test) and any(isinstance(node, ast.Raise) for node in ast.walk(branch))
            for branch in self.nodes[ast.If]
        )

    def _gives_up(self) -> Iterator[str]:
        for handler in self.nodes[ast.ExceptHandler]:
            inside = list(ast.walk(handler))
            if not any(isinstance(node, ast.Raise) for node in inside) and any(
                isinstance(node, ast.Return) or _logs_error(node) for node in inside
            ):
                yield "returns after an exception"
        for branch in self.nodes[ast.If]:
            for block in (branch.body, branch.orelse):
                if block and isinstance(block[-1], ast.Return):
                    if any(isinstance(node, ast.Expr) and _logs_error(node.value) for node in block):
                        yield "logs an error and returns"
                    elif _mentions_retcode(branch.test) and not self._raises_on_retcode():
                        yield LOOKUP

    @functools.cached_property
    def _stored(self) -> dict[str, list[tuple[ast.expr | None, ast.expr]]]:
        """For each variable, the values that go into it, each with its key if it has one."""
        stored = defaultdict(list)
        pairs = [(target, node.value) for node in self.nodes[ast.Assign] for target in node.targets]
        pairs += [(node.target, node.value) for node in self.nodes[ast.AugAssign]]
        for call in self.nodes[ast.Call]:
            if isinstance(call.func, ast.Attribute) and call.func.attr in ("append", "extend", "update"):
                pairs += [(call.func.value, value) for value in call.args]
        for target, value in pairs:
            for each in target.elts if isinstance(target, ast.Tuple) else [target]:
                key = each.slice if isinstance(each, ast.Subscript) else None
                while isinstance(each, ast.Subscript):
                    each = each.value
                if isinstance(each, ast.Name):
                    stored[each.id].append((key, value))
        return stored

    def _read(self, value: ast.AST | None, seen: set[str], key: ast.expr | None = None) -> Iterator[str]:
        """The signs in an expression that is returned, or stored under `key` in what is returned."""
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            if ERROR_KEY.fullmatch(key.value):
                yield "an error dict"
            elif key.value.lower() not in ("status", "out", "return", "ret", "stderr"):
                # Under any other key a False is a fact, such as {"enabled": False}.
                yield from (sign for sign in self._read(value, seen) if sign != "False")
                return
        inner: list = []
        match value:
            case ast.Constant(value=False) | ast.Compare() | ast.UnaryOp(op=ast.Not()):
                yield "False"
            case ast.Constant(value=str(text)) if ERROR_TEXT.search(text):
                yield "an error message"
            case ast.Name(id="__pillar__"):
                yield "an error dict"
            case ast.Name(id=name) if name not in seen:
                seen.add(name)
                if any(handler.name == name for handler in self.nodes[ast.ExceptHandler]):
                    yield "an error message"
                if isinstance(constant := self.module.constants.get(name), ast.Constant):
                    inner = [constant]
                for under, each in self._stored.get(name, ()):
                    yield from self._read(each, seen, under)
            case ast.Dict():
                for under, each in zip(value.keys, value.values, strict=True):
                    yield from self._read(each, seen, under)
            case ast.Tuple(elts=inner) | ast.List(elts=inner) | ast.BoolOp(values=inner) | ast.JoinedStr(values=inner):
                pass
            case ast.IfExp():
                inner = [value.body, value.orelse]
            case ast.BinOp():
                inner = [value.left, value.right]
            case ast.ListComp():
                inner = [value.elt]
            case ast.Subscript(slice=ast.Constant(value="stderr")):
                yield "an error message"
            case ast.Subscript(slice=ast.Constant(value="stdout")):
                pass
            case ast.Subscript() | ast.DictComp() | ast.FormattedValue():
                inner = [value.value]
            case ast.Call(func=ast.Name(id="bool" | "all" | "any" | "isinstance")):
                yield "False"
            case ast.Call(func=ast.Name(id="str" | "dict" | "list" | "sorted")):
                inner = value.args
                for keyword in value.keywords:
                    yield from self._read(keyword.value, seen, ast.Constant(keyword.arg))
            case ast.Call():
                target = self._target(value)
                if any(each.value_signs() for each in self._callees(target)):
                    yield f"the result of {target}"
                elif isinstance(value.func, ast.Attribute):
                    inner = [value.func.value]
                elif target == "__proxy__":
                    yield "the result of a proxy"
                elif target in self.module.functions:
                    inner = value.args
        for each in inner:
            yield from self._read(each, seen)

    def _target(self, call: ast.Call) -> str:
        """What is called: `helper`, `file.chown`, `salt.utils.http.query`, or `*` for a name known only at run time."""
        if isinstance(call.func, ast.Subscript):
            table, key = dotted(call.func.value), call.func.slice
            if table in ("__salt__", "__utils__") and isinstance(key, ast.Constant):
                return ("salt.utils." if table == "__utils__" else "") + key.value
            return "__proxy__" if table == "__proxy__" else "*" if table.endswith(("__salt__", "functions")) else ""
        first, dot, rest = dotted(call.func).partition(".")
        return self.module.imports.get(first, first) + dot + rest

    def _callees(self, target: str) -> list["Function"]:
        place, _, name = target.rpartition(".")
        if not place:
            tables = [self.module.functions]
        elif DATA.match(target) or place in ("cmd", "salt.modules.cmdmod"):
            tables = []
        elif place.startswith("salt."):
            module = self.module.salt.module(place.removeprefix("salt.").replace(".", "/"))
            tables = [module.functions] if module else []
        else:
            tables = [module.public for module in self.module.salt.providers(place)]
        return [table[name] for table in tables if name in table]


class Salt:
    """One installed series. `only` limits it to those files, such as `modules/file`."""

    def __init__(self, root: Path, only: set[str] | None = None) -> None:
        self.root = root
        self._modules: dict[str, Module | None] = {}
        self.files = {f"{folder}/{path.stem}" for folder in FOLDERS for path in (root / folder).glob("[!_]*.py")}
        # The files behind each called name. A file is parsed only when something asks for it.
        self.names: dict[str, list[str]] = {}
        for file in sorted(self.files if only is None else self.files & only):
            self.names.setdefault(FOLDERS[file.partition("/")[0]] + _loaded_as(root / f"{file}.py"), []).append(file)

    def providers(self, name: str) -> list[Module]:
        return [self.module(file) for file in self.names.get(name, ())]

    def module(self, file: str) -> Module | None:
        if file not in self._modules:
            path = self.root / f"{file}.py"
            self._modules[file] = Module(self, path) if path.exists() else None
        return self._modules[file]

    def functions(self, names: list[str]) -> dict[tuple[str, str, str], Function]:
        """Those modules' public functions, by the module's called name, the provider and their own called name."""
        return {
            (name, module.provider, called): function
            for name in names
            for module in self.providers(name)
            for called, function in module.public.items()
        }


def _loaded_as(path: Path) -> str:
    """The name that Salt's loader gives a module."""
    text = path.read_text(encoding="utf-8")
    virtual = re.search(r"^def __virtual__\(.*\n(?:(?: .*)?\n)*", text, re.M)
    named = virtual and (
        re.search(r'^__virtualname__ = "(\w+)"', text, re.M) or re.search(r'return "(\w+)"$', virtual[0], re.M)
    )
    return named[1] if named else path.stem


def dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def _is_on(call: ast.Call, keyword: str) -> bool:
    return any(each.arg == keyword and getattr(each.value, "value", None) is True for each in call.keywords)


def _logs_error(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and dotted(node.func).lower().endswith(
        ("log.error", "log.exception", "log.critical", "log.warning", "logger.error")
    )


def _mentions_retcode(test: ast.expr) -> bool:
    return any("retcode" in (getattr(node, "value", None), getattr(node, "id", None)) for node in ast.walk(test))
