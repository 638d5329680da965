"""Takes secrets out of a job's arguments, where often only the function or the argument before shows one."""

import fnmatch
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from saltext.reconcile.redaction import patterns
from saltext.reconcile.redaction.values import MAX_DEPTH, REDACTED, ValueRedactor, blank
from saltext.reconcile.text import as_text

KEYWORD = re.compile(r"([^\d\W][\w.-]{0,200})=(?!=)")
_MAX_PILLAR_TEXT = 4096
_PILLAR = ("pillar", "pillar_override")
# These keywords carry anything at all.
_OPAQUE = ("env", "stdin", "context", "key", "auth")
# This finds the keys of a mapping that salt-call sends as text.
_KEY_IN_TEXT = re.compile(r"""[{,]\s{0,9}["']?([\w.-]{1,200})["']?\s{0,9}:""")

# These functions take a secret by position, after the name that it is for.
_SETS_A_SECRET = re.compile(
    r"(?:runner\.)?(?:sdb\.(?:set|get_or_set_hash)|webutil\.verify|pdbedit\.(?:create|modify)"
    r"|\w+\.(?:(?:set|reset|change|update|check)\w{0,20}?passw|ch(?:ange_?)?pass|user_chpass"
    r"|user_create|create_user|add_user|useradd|join_domain|(?:write|patch|put)_(?:secret|raw))\w*)"
)
# These take nothing but a secret.
_TAKES_A_SECRET = re.compile(r"(?:runner\.)?(?:\w+\.(?:gen|update_host)_password|nacl\.(?:enc|\w+_encrypt))")
# These keywords of such functions say whose secret it is.
_WHOSE = ("name", "user", "username", "host", "uri", "path", "root", "__kwarg__")
# These keywords hold the value that goes with a name, and these the arguments of another function.
_VALUES = ("val", "value", "vdata", "default", "contents")
_INNER_ARGUMENTS = ("arg", "args", "job_args", "kwarg", "job_kwargs")
# Their arguments name SLS files, packages and services, such as `secrets` or `libsecret`.
_NAMES_NO_SECRET = re.compile(r"(?:runner\.)?(?:state\.(?!single)|pkg\.|service\.)")
# These take `pillar` by position too.
_ORCHESTRATES, _PLACE_OF_PILLAR = re.compile(r"runner\.state\.(?:orchestrate|orch|sls)"), 4
# This is a name, or a path to one in grains or pillar.
_NAME_PATH = re.compile(r"[\w.:-]{1,200}")
# These take a name that has slashes, and then what is stored under it.
_STORES_BY_PATH = (
    *("etcd.", "consul.", "augeas.", "state.single"),
    *("file.write", "file.append", "file.prepend", "file.read", "cp.get_file_str"),
)
# A list that is passed as text, with or without its brackets, falls apart at these.
_BETWEEN_ITEMS = re.compile(r"""[\]["']{0,9}, ?[\]["']{0,9}|[\]["']""")
_FUNCTION = re.compile(r"\w{1,40}\.\w{1,60}")
_MAX_LIST_TEXT = 4096


class Redactor(ValueRedactor):
    """It is made from the options `redact`, `safe_pillar` and `redact_returns`."""

    def __init__(self, more: Sequence[str] = (), safe_pillar: Sequence[str] = (), stored_returns: bool = True) -> None:
        super().__init__(more)
        self._safe_pillar, self.stored_returns = safe_pillar, stored_returns

    def arguments(self, args: object, fun: object = "") -> Any:
        """Redact a job's arguments. Of `pillar`, the keys are kept, and the values that the site calls safe."""
        if isinstance(fun, str) and "," in fun and isinstance(args, list) and all(type(own) is list for own in args):
            fun = fun.split(",")
        if isinstance(fun, (list, tuple)) and isinstance(args, (list, tuple)):  # It is a compound command.
            return [self._of_one_call(own, name) for own, name in zip(args, chain(fun, repeat("")), strict=False)]
        return self._of_one_call(args, fun)

    def _of_one_call(self, args: object, fun: object) -> Any:
        return self._argument(
            self._by_position([*args], as_text(fun), 0) if isinstance(args, (list, tuple)) else args, 0
        )

    def _by_position(self, args: list[object], fun: str, depth: int) -> list[object]:
        """Redact what only the function, or the argument before it, shows to be a secret."""
        if _ORCHESTRATES.fullmatch(fun) and len(args) > _PLACE_OF_PILLAR and not _has_keywords(args[_PLACE_OF_PILLAR]):
            args[_PLACE_OF_PILLAR] = self._keyword("pillar", args[_PLACE_OF_PILLAR], depth)
        if _NAMES_NO_SECRET.match(fun):
            return args
        if _is_about_secrets(fun):
            # The first argument says whose secret it is, unless it is a list of all the arguments.
            first = 0 if _TAKES_A_SECRET.fullmatch(fun) or len([*_words(args[:1])]) > 1 else 1
            return [
                _hide_keywords(arg, lambda name: name not in _WHOSE, bare=at >= first) for at, arg in enumerate(args)
            ]
        if depth < MAX_DEPTH and (inner := next(filter(_is_about_secrets, _words(args)), None)):
            # It passes a job on, as `reconcile.run` and `schedule.add` do.
            at = next(at + 1 for at, arg in enumerate(args) if inner in _words([arg]))
            args = [*args[:at], *self._by_position(args[at:], inner, depth + 1)]
            return [_hide_keywords(arg, _INNER_ARGUMENTS.__contains__) for arg in args]
        if any(_FUNCTION.fullmatch(word) and not _NAMES_NO_SECRET.match(word) for word in _words(args)):
            args = [self._inner_arguments(arg) for arg in args]
        if not self.is_asked_of_a_secret(args, fun):
            return args
        return [
            _hide_keywords(arg, _VALUES.__contains__, bare=self._is_name_of_secret(before, fun))
            for before, arg in zip((None, *args), args, strict=False)
        ]

    def _inner_arguments(self, arg: object) -> object:
        """Redact a list of another function's arguments, if anything in it follows the name of a secret."""
        lists = [*map(arg.get, _INNER_ARGUMENTS)] if isinstance(arg, dict) else [arg]
        if any(self._is_name_of_secret(word, "") for each in lists for word in [*_words([each])][:-1]):
            return _hide_keywords(arg, _INNER_ARGUMENTS.__contains__, bare=not isinstance(arg, dict))
        return arg

    def is_asked_of_a_secret(self, args: Sequence[object], fun: str = "") -> bool:
        """Tell whether an argument of `fun` is the name of a secret."""
        return any(self._is_name_of_secret(each, fun) for each in _values(args))

    def _is_name_of_secret(self, arg: object, fun: str) -> bool:
        if not isinstance(arg, str):
            return False
        path = arg.replace("/", ":") if fun.startswith(_STORES_BY_PATH) else arg
        return bool(_NAME_PATH.fullmatch(path)) and any(map(self._is_secret, path.split(":")))

    def _argument(self, arg: object, depth: int) -> object:
        if depth > MAX_DEPTH:
            return REDACTED
        if isinstance(arg, (list, tuple)):
            return [
                REDACTED if self._is_secret_option(before) else self._argument(each, depth + 1)
                for before, each in zip((None, *arg), arg, strict=False)
            ]
        if isinstance(arg, dict):
            return {key: self._keyword(as_text(key), value, depth + 1) for key, value in arg.items()}
        if isinstance(arg, str) and (found := KEYWORD.match(arg)):
            name, value = found[1], arg[found.end() :]
            if name.lower() in _PILLAR:
                return found[0] + self._pillar_text(value)
            inner = _KEY_IN_TEXT.findall(value) if value.startswith(("{", "[")) else ()
            if any(key.lower() in _PILLAR or self._hides_value(key) for key in (name, *inner)):
                return found[0] + REDACTED
        return self.value(arg)

    def _is_secret_option(self, arg: object) -> bool:
        return isinstance(arg, str) and arg.startswith("--") and self._names_a_secret(arg)

    def _hides_value(self, keyword: str) -> bool:
        return keyword.lower() in _OPAQUE or bool(self._is_secret(keyword))

    def _keyword(self, name: str, value: object, depth: int) -> object:
        if name.lower() in _PILLAR:
            if isinstance(value, str):
                return self._pillar_text(value)
            return self._pillar(value, "", depth) if isinstance(value, dict) else REDACTED
        return REDACTED if self._hides_value(name) else self._argument(value, depth)

    def _pillar(self, value: object, path: str, depth: int) -> object:
        if path and any(fnmatch.fnmatchcase(path[:-1], glob) for glob in self._safe_pillar):
            return self.value(value, depth)
        if not isinstance(value, dict) or depth > MAX_DEPTH:
            return REDACTED
        return {key: self._pillar(each, f"{path}{as_text(key)}:", depth + 1) for key, each in value.items()}

    def _pillar_text(self, text: str) -> str:
        """salt-call sends the pillar as it was typed. An alias could make it huge, so text with one is not read."""
        if len(text) > _MAX_PILLAR_TEXT or "*" in text or not text.startswith("{"):
            return REDACTED
        import yaml

        try:
            pillar = yaml.load(text, yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError, ValueError):
            return REDACTED
        # In `{password:x}` YAML sees one key, and no value.
        if not isinstance(pillar, dict) or ":" in "".join(map(str, pillar)):
            return REDACTED
        kept = self._pillar(pillar, "", 0)
        return text if kept == pillar else self.text(json.dumps(kept, ensure_ascii=False))


def _is_about_secrets(fun: str) -> bool:
    return bool(len(fun) < 100 and (_SETS_A_SECRET.fullmatch(fun) or _TAKES_A_SECRET.fullmatch(fun)))


def calls_a_reader(args: Sequence[object]) -> bool:
    """Tell whether these arguments name a function that returns secrets, as those of `salt.cmd pillar.get` do."""
    return any(map(patterns.READER.fullmatch, _words(args)))


def _words(args: Sequence[object], depth: int = 0) -> Iterator[str]:
    """Like `_values`, but it also gives the items of each list, and of each text that holds one."""
    for arg in args if depth < MAX_DEPTH else ():
        if isinstance(arg, str):
            text = next(_values([arg[:_MAX_LIST_TEXT]]))
            yield from filter(None, _BETWEEN_ITEMS.split(text)) if text.startswith("[") or " " not in text else [text]
        elif isinstance(arg, (list, tuple, dict)):
            yield from _words([*arg.values()] if isinstance(arg, dict) else arg, depth + 1)


def _values(args: Sequence[object]) -> Iterator[str]:
    """Give each argument that is text, whether it comes by position or by keyword."""
    for arg in args:
        if isinstance(arg, dict):
            yield from (value for value in arg.values() if isinstance(value, str))
        elif isinstance(arg, str):
            yield arg[found.end() :] if (found := KEYWORD.match(arg)) else arg


def _has_keywords(arg: object) -> bool:
    return "__kwarg__" in arg if isinstance(arg, dict) else isinstance(arg, str) and bool(KEYWORD.match(arg))


def _hide_keywords(arg: object, hides: Callable[[str], bool], bare: bool = False) -> object:
    """Redact the keywords that `hides` names. With `bare`, redact an argument that comes by position too."""
    if isinstance(arg, dict):
        by_position = bare and "__kwarg__" not in arg
        return {key: blank(each, 0) if by_position or hides(key) else each for key, each in arg.items()}
    if isinstance(arg, str) and (found := KEYWORD.match(arg)):
        if bare and found.end() == len(arg):  # Base64 ends with `=`.
            return REDACTED
        return found[0] + REDACTED if hides(found[1]) else arg
    return blank(arg, 0) if bare else arg
