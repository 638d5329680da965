"""Takes secrets out of arguments, reasons and returns.

Each repetition in these patterns is bounded or ends the match, so the time taken is linear in the text.
A site's own patterns run on RE2.
"""

import fnmatch
import functools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, cast

from saltext.reconcile.text import as_text, brief

REDACTED = "<redacted>"
KEYWORD = re.compile(r"([^\d\W][\w.-]{0,200})=(?!=)")
# These functions return secrets by design.
SECRETIVE = (
    *("pillar.", "runner.pillar.", "runner.cache.pillar", "wheel.key.gen", "sdb.", "runner.sdb."),
    *("vault.read_secret", "nacl.dec", "nacl.keygen", "runner.nacl.dec", "runner.nacl.keygen", "gpg.decrypt"),
)
# This finds the name of such a function where another function, or a `module.run` state, has called it.
_READERS = (
    r"pillar\.(?:get|item|raw|data|fetch|ext|filter_by|show_pillar)|sdb\.get|vault\.read_secret"
    r"|nacl\.(?:dec|keygen)|gpg\.decrypt"
)
_READER = re.compile(rf"(?:{_READERS})\w{{0,20}}(?::\w{{1,40}})?")
_MAX_DEPTH = 50
_SHORT = 500
_MAX_PILLAR_TEXT = 4096
# Salt joins the parts of a state's tag with this, and a tag must keep its four parts.
_TAG_SEPARATOR = "_|-"
# For each module of states, this key of its changes holds what the state's name refers to.
_CHANGE_BY_NAME = {"file": "diff", "module": "ret", "grains": "added"}
_PILLAR = ("pillar", "pillar_override")
# These keywords carry anything at all.
_OPAQUE = ("env", "stdin", "context", "key", "auth")
COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")
_NAME = re.compile(r"[\w.-]+")
# This finds the keys of a mapping that salt-call sends as text.
_KEY_IN_TEXT = re.compile(r"""[{,]\s{0,9}["']?([\w.-]{1,200})["']?\s{0,9}:""")

# A name is a secret's if it has one of these words anywhere, or one of the others at its end.
_WORDS = r"passw|passphrase|secret|token|credential|authorization|cookie"
_ENDINGS = (
    r"(?:(?<![a-z])|require|root|user|admin|db|pg|bind)pass|[_.-](?:key|pwd|pw)|(?:root|bind)pw"
    r"|(?:api|access|private|auth|license)key|(?<![a-z])psk"
)
# Text that has none of these holds nothing that the patterns by name, or those by shape, find.
_NAME_HINTS = r"pass|secret|token|credential|authorization|cookie|key|pw|psk"
_SHAPE_HINTS = (
    r"authorization|cookie|bearer|://[^\s/@:]*:|mysql|mariadb|sshpass|login|unseal|redis-cli|curl|identified|passw"
    r"|\$(?:[156y]|2[aby]|apr1)\$|gh[pousr]_|glpat-|xox|hvs\.|github_pat_|k_live_|hooks\.slack|eyj"
)
_QUOTED = r"""\\"[^"\n]*"?|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?"""
_VALUE = rf"""(?P<secret>{_QUOTED}|[^\s"']+)"""
_LINE_START = r"^[-+<> \t]{0,80}(?![-+<> \t])(?:export |set )?[\w.-]{0,80}?"
_TO_LINE_END = r"(?P<secret>\S[^\r\n]*)"
_BLOCK = r"(?P<secret>[|>][-+]?(?:\r?\n(?P=indent)[ \t][^\r\n]*)+)"
# `{name}` stands for the name of a secret. Only these span lines, and each comes after a quick test for it.
_OF_SEVERAL_LINES = (
    ("-----", r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>(?s:.+?))(?=-----END|\Z)"),
    (r":[ \t]{1,9}[|>]", r"^(?P<indent>[-+]?[ \t]{0,80})(?:- )?[\w.-]{0,80}?{name}:[ \t]{1,9}" + _BLOCK),
    ("value: ", r"""\bname: ["']?[\w.-]{0,80}?{name}["']?\r?\n[-+ \t]{0,80}value: """ + _TO_LINE_END),
    # This is the comment of a `module.run` state.
    (_READERS, rf"(?:\A|, ){_READER.pattern}: (?!Success\Z)(?P<secret>(?s:.+))"),
    # These are the comments of the `grains` states.
    ("Set grain ", r"\bSet grain [\w.:-]{0,80}?{name}(?::[\w.:-]{1,80})? to (?P<secret>(?s:.+))"),
    (
        " grain ",
        r"\bvalue (?P<secret>\S.{0,300}?) (?:(?:is|was|will) [a-z ]{0,40})?(?:to|in|for|from) grain \S{0,80}?{name}",
    ),
)
_BY_NAME = (
    # This is a line of a config file, of its diff, or of a render error's context.
    _LINE_START + r"{name}(?:[ \t]{0,40}:[ \t]{1,40}|[ \t]{1,40}=[ \t]{0,40})" + _TO_LINE_END,
    _LINE_START + r"{name}[ \t]{1,40}" + rf"(?P<secret>{_QUOTED}|[^\s=:]\S*)(?=;?[ \t]{{0,40}}\r?$)",
    r"""{name}(?:\\?["']\]?)?[ \t]{0,40}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,9}(?:(?:basic|bearer|token) )?""" + _VALUE,
    r"(?:(?<= )-|(?<![\w-])--)[\w-]{0,40}?{name}[ \t]{1,9}(?![-=:])" + _VALUE,
    r"""\(["'][\w.-]{0,80}?{name}["'],[ \t]{0,9}""" + f"(?P<secret>{_QUOTED})",
    r"<[\w.:-]{0,80}?{name}>(?P<secret>[^<\n]+)",
    r"""\b(?:name|key)=["'][\w.:-]{0,80}?{name}["'][ \t]{1,9}value=""" + f"(?P<secret>{_QUOTED})",
    # This is a command or a directive such as `git config github.token X`, and no sentence such as `set password to`.
    r"\b(?:set|setval|setenv|setx|env|config)(?: --[a-z]{1,9})? [\w.:-]{0,80}?"
    r"(?<! (?=passw|secret|token|cred|cookie|auth))"
    r"{name} (?![-=:|&;>]|(?:for|on|in|to|of|is|from|with|and|or|not)\b)" + _VALUE,
)
_BY_SHAPE = (
    r"""(?:authorization|cookie):[ \t]{0,9}(?P<secret>[^\s"'][^\r\n"']*)""",
    r"\bbearer (?P<secret>[\w.~+/=-]{16,})",
    r"""://[^\s:/@"']{0,200}:(?!\d{1,5}[/\s])(?P<secret>[^\s"']{1,300})@""",
    r"\b(?:mysql|mariadb)[\w-]{0,20}\s[^\n|;]{0,300}?(?<!\S)(?-i:-p)" + _VALUE,
    r"\b(?:sshpass|(?:docker|podman) login)\s[^\n|;]{0,300}?(?<!\S)(?-i:-p) ?" + _VALUE,
    r"""\w:(?P<secret>[^\s"':]{1,300})["']? ?\| ?(?:sudo )?chpasswd""",
    r"\blogin \S{1,100} password " + _VALUE,
    r"\b(?:vault|bao) (?:login|operator unseal)(?: -\S{1,200}){0,9} (?!-|\w+=\w|[|&;<>$])" + _VALUE,
    r"\bredis-cli\s[^\n|;]{0,300}?(?<!\S)-a " + _VALUE,
    r"""\bcurl\s[^\n|;]{0,300}?(?<!\S)(?:-u ?|--user[ =])["']?[^\s:]{0,100}:(?P<secret>[^\s"']+)""",
    rf"\b(?:identified (?:with \w{{1,40}} )?by|(?:with|encrypted|login) password) (?P<secret>{_QUOTED})",
    r"(?P<secret>\$(?:[156y]|2[aby]|apr1)\$[\w$./=]{20,})",
    r"(?P<secret>\b(?-i:gh[pousr]_|glpat-|xox[abprs]-|hvs\.|github_pat_|[sr]k_live_)[\w-]{20,})",
    r"(?P<secret>(?<![\w-])(?-i:eyJ[\w-]{10,2000}\.eyJ)[\w.-]{20,})",
    r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})",
)
_NO_SECRET = re.compile(r"""\\?["']?(?:true|false|yes|no|none|null|<redacted>|)\\?["']?[,;.)}\]]{0,9}""", re.IGNORECASE)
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
_VALUES, _INNER_ARGUMENTS = ("val", "value", "vdata", "default"), ("arg", "args", "job_args", "kwarg", "job_kwargs")
# Their arguments name SLS files, packages and services, such as `secrets` or `libsecret`.
_NAMES_NO_SECRET = re.compile(r"(?:runner\.)?(?:state\.(?!single)|pkg\.|service\.)")
# These take `pillar` by position too.
_ORCHESTRATES, _PLACE_OF_PILLAR = re.compile(r"runner\.state\.(?:orchestrate|orch|sls)"), 4
# This is a name, or a path to one in grains or pillar.
_NAME_PATH = re.compile(r"[\w.:-]{1,200}")
# These take a name that has slashes, and then what is stored under it.
_STORES_BY_PATH = ("etcd.", "consul.", "augeas.", "file.write", "file.append", "file.prepend")
# A list that is passed as text, with or without its brackets, falls apart at these.
_BETWEEN_ITEMS = re.compile(r"""[\]["']{0,9}, ?[\]["']{0,9}|[\]["']""")
_FUNCTION = re.compile(r"\w{1,40}\.\w{1,60}")
_MAX_LIST_TEXT = 4096
_TERM = re.compile(r"[GPIJ]\W?@")
_DELIMITER = re.compile(r"([:;,|/#!%~])")


def site_pattern(entry: str) -> re.Pattern[str] | None:
    """Compile an entry of the option `redact`, or give None if it is a name. Raises ValueError."""
    if _NAME.fullmatch(entry):
        return None
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return cast(re.Pattern[str], re2.compile(f"(?m){entry}", options))
    except re2.error as error:
        raise ValueError(as_text(error.args[0])) from None


class Redactor:
    """It is made from the options `redact`, `safe_pillar` and `redact_returns`."""

    def __init__(self, more: Sequence[str] = (), safe_pillar: Sequence[str] = (), stored_returns: bool = True) -> None:
        self._more, self._safe_pillar, self.stored_returns = more, safe_pillar, stored_returns
        names = [re.escape(entry.lower()) for entry in more if _NAME.fullmatch(entry)]
        self._words, self._endings = _WORDS, "|".join([_ENDINGS, *(f"(?<![a-z]){name}" for name in names)])
        # The same reasons come with return after return.
        self._remembered = functools.lru_cache(maxsize=1024)(self._redact)
        self._hints = "|".join([_NAME_HINTS, _SHAPE_HINTS, _READERS, *names])

    # Every salt-run makes a redactor, and few use it, so each pattern is compiled when it is first needed.

    @functools.cached_property
    def _is_secret(self) -> Callable[[str], object]:
        return re.compile(rf"{_WORDS}|(?:{self._endings})$", re.IGNORECASE).search

    @functools.cached_property
    def _has_hint(self) -> Callable[[str], object]:
        return re.compile(self._hints).search

    def _compile(self, pattern: str) -> re.Pattern[str]:
        # `/etc/passwd: denied` names a file, and so does `password_file: /etc/x`.
        name = rf"(?<!/)(?:(?:{self._words})[\w-]{{0,40}}(?<!file)(?<!path)|{self._endings})"
        return re.compile(pattern.replace("{name}", name), re.IGNORECASE | re.MULTILINE)

    @functools.cached_property
    def _of_one_line(self) -> list[tuple[re.Pattern[str], list[re.Pattern[str]]]]:
        """Each group comes after a quick test for it, in lower case."""
        groups = (_SHAPE_HINTS, _BY_SHAPE), (rf"{self._words}|(?:{self._endings})(?![a-z])", _BY_NAME)
        return [(re.compile(test), [self._compile(each) for each in group]) for test, group in groups]

    @functools.cached_property
    def _of_several_lines(self) -> list[tuple[re.Pattern[str], re.Pattern[str]]]:
        return [(re.compile(test), self._compile(pattern)) for test, pattern in _OF_SEVERAL_LINES]

    @functools.cached_property
    def _find_hints(self) -> Callable[[bytes], Iterator[re.Match[bytes]]]:
        import re2  # On a whole return, it is 20 times as fast.

        options = re2.Options()
        options.encoding, options.case_sensitive = re2.Options.Encoding.LATIN1, False
        return cast(re.Pattern[bytes], re2.compile(rf"{self._hints}|\x1b\[".encode(), options)).finditer

    def hints_in(self, packed: bytes) -> Iterator[int] | None:
        """Give the places in a packed value near which a secret may be. None means that it may be anywhere."""
        if self._of_the_site or not "".join(self._more).isascii():
            return None
        return (found.start() for found in self._find_hints(packed))

    @functools.cached_property
    def _of_the_site(self) -> list[re.Pattern[str]]:
        return [pattern for pattern in map(site_pattern, self._more) if pattern is not None]

    def text(self, text: str) -> str:
        """Give `text` with each secret that a pattern finds replaced. Doing it twice changes nothing more."""
        return self._remembered(text) if len(text) <= _SHORT else self._redact(text)

    def _redact(self, text: str) -> str:
        # A colour can stand between a name and its value.
        if "\x1b" in text and (plain := COLOUR.sub("", text)) != (redacted := self._text(plain)):
            return redacted
        if _TAG_SEPARATOR in text and "\n" not in text:
            return _TAG_SEPARATOR.join(map(self._text, text.split(_TAG_SEPARATOR)))
        return self._text(text)

    def _text(self, text: str) -> str:
        for pattern in self._of_the_site:
            if pattern.search(encodable := as_text(text)):
                text = pattern.sub(_hide_for_site, encodable)
        if not self._has_hint(text.lower()):
            return text
        for test, pattern in self._of_several_lines:
            if test.search(text):
                text = pattern.sub(_hide, text)
        return "\n".join([self._line(line) if self._has_hint(line.lower()) else line for line in text.split("\n")])

    def _line(self, line: str) -> str:
        for test, patterns in self._of_one_line:
            for pattern in patterns if test.search(line.lower()) else ():
                line = pattern.sub(_hide, line)
        return line

    def value(self, value: object, depth: int = 0) -> Any:
        """Redact every text in a return, and the value of every key that has a secret's name."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bytes):
            return self.text(value.decode("latin-1")).encode("latin-1", "replace")
        if not isinstance(value, (dict, list, tuple)):
            return value
        if depth > _MAX_DEPTH:
            return REDACTED
        if not isinstance(value, dict):
            return [self.value(each, depth + 1) for each in value]
        redacted = {}
        for key, each in value.items():
            name = self.text(key) if isinstance(key, str) else key
            while name in redacted:  # Two states may differ only in a secret, and neither may be lost.
                name = f"{name} "
            hidden = isinstance(key, str) and self._names_a_secret(key) and not _is_state_run(each)
            redacted[name] = _blank(each, depth) if hidden else self.value(self._by_state_name(key, each), depth + 1)
        return redacted

    def _names_a_secret(self, key: str) -> bool:
        return bool((_NAME.fullmatch(key) and self._is_secret(key)) or _READER.fullmatch(key))

    def _by_state_name(self, tag: object, state: object) -> object:
        """Redact the changes that only a state's name shows to be secret, such as the diff of `.pgpass`."""
        parts = tag.split(_TAG_SEPARATOR) if isinstance(tag, str) else ()
        if len(parts) != 4 or not isinstance(state, dict) or not isinstance(changes := state.get("changes"), dict):
            return state
        module, _, name, _ = parts
        if (key := _CHANGE_BY_NAME.get(module)) not in changes:
            return state
        is_secret = _READER.fullmatch(name) if module == "module" else self._is_secret(name.rpartition("/")[2])
        return {**state, "changes": {**changes, key: _blank(changes[key], 0)}} if is_secret else state

    def target(self, tgt: object, tgt_type: object) -> object:
        """Redact the value that a target asks of a grain or a pillar key with a secret's name."""
        if tgt_type in ("grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact") and isinstance(tgt, str):
            return self._term(tgt)
        # Whoever forgets `-C` sends a compound target as a glob.
        if tgt_type == "list" or not isinstance(tgt, (str, list, tuple)):
            return tgt
        if not isinstance(tgt, str):
            return [self.target(word, tgt_type) if isinstance(word, str) else word for word in tgt]
        return "".join(self._term(word) if _TERM.match(word.lstrip("(")) else word for word in re.split(r"(\s+)", tgt))

    def _term(self, term: str) -> str:
        parts = _DELIMITER.split(term)
        for at in range(0, len(parts) - 1, 2):
            if self._is_secret(parts[at].rpartition("@")[2]) and not _NO_SECRET.fullmatch("".join(parts[at + 2 :])):
                return "".join(parts[: at + 2]) + REDACTED
        return self.text(term)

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
        if depth < _MAX_DEPTH and (inner := next(filter(_is_about_secrets, _words(args)), None)):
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
        if depth > _MAX_DEPTH:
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
        if not isinstance(value, dict) or depth > _MAX_DEPTH:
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
    return any(map(_READER.fullmatch, _words(args)))


def _words(args: Sequence[object], depth: int = 0) -> Iterator[str]:
    """Like `_values`, but it also gives the items of each list, and of each text that holds one."""
    for arg in args if depth < _MAX_DEPTH else ():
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
        return {key: _blank(each, 0) if by_position or hides(key) else each for key, each in arg.items()}
    if isinstance(arg, str) and (found := KEYWORD.match(arg)):
        if bare and found.end() == len(arg):  # Base64 ends with `=`.
            return REDACTED
        return found[0] + REDACTED if hides(found[1]) else arg
    return _blank(arg, 0) if bare else arg


def _is_state_run(value: object) -> bool:
    """An orchestration holds state runs under the ids of minions, such as `token-server`."""
    return isinstance(value, dict) and bool(value) and all(_TAG_SEPARATOR in as_text(key) for key in value)


def _blank(value: object, depth: int) -> object:
    """A mapping keeps its keys, such as the `old` and `new` of a change."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {key: _blank(each, depth + 1) for key, each in value.items()}
    return value if value is None or isinstance(value, bool) else REDACTED


def _hide(found: re.Match[str]) -> str:
    secret = found["secret"]
    if _NO_SECRET.fullmatch(secret):
        return found[0]
    quote = next((each for each in ('\\"', '"', "'") if secret.startswith(each) and secret.endswith(each)), "")
    start, end = (at - found.start() for at in found.span("secret"))
    return f"{found[0][:start]}{quote}{REDACTED}{quote}{found[0][end:]}"


def _hide_for_site(found: re.Match[str]) -> str:
    """The secret is the pattern's first group, or all that it matches if it has none."""
    start, end = found.span(1 if found.re.groups and found.start(1) >= 0 else 0)
    whole = found[0]
    return whole if start == end else whole[: start - found.start()] + REDACTED + whole[end - found.start() :]


_in_force = Redactor()


def in_force() -> Redactor:
    """Give this process's redactor. It has the site's options once the master's config has been read."""
    return _in_force


def put_in_force(redactor: Redactor) -> None:
    global _in_force
    _in_force = redactor


def quote(value: object, limit: int = 300) -> str:
    """Like `brief`, for what a minion said. It redacts first, since patterns need whole lines and whole secrets."""
    head = value[: limit * 8] if isinstance(value, (str, bytes)) else value
    return brief(_in_force.text(as_text(head)[: limit * 8]), limit)


def quote_last_line(text: str) -> str:
    """Quote the last line of `text` that says anything."""
    return quote(text[-2000:].strip().rpartition("\n")[2])
