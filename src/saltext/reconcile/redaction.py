"""Takes secrets out of arguments, reasons and returns.

Each repetition in these patterns is bounded or ends the match, so the time taken is linear in the text.
A site's own patterns run on RE2.
"""

import fnmatch
import functools
import json
import re
from collections.abc import Sequence
from typing import Any

from saltext.reconcile.text import as_text, brief

REDACTED = "<redacted>"
KEYWORD = re.compile(r"([^\d\W][\w.-]{0,200})=(?!=)")
_MAX_DEPTH = 50
_SHORT = 500
_MAX_PILLAR_TEXT = 4096
# Salt joins the parts of a state's tag with this, and a tag must keep its four parts.
_TAG_SEPARATOR = "_|-"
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
    r"(?:(?<![a-z])|require|root|user|admin|db|bind)pass|[_.-](?:key|pwd|pw)|(?:root|bind)pw"
    r"|(?:api|access|private|auth|license)key|(?<![a-z])psk"
)
# Text that has none of these holds nothing that the built-in patterns find.
_HINTS = (
    r"pass|secret|token|credential|authorization|cookie|key|pw|psk|://|bearer|identified"
    r"|mysql|mariadb|login|redis-cli|curl|\$|gh[pousr]_|glpat-|xox|hvs\."
)
_QUOTED = r"""\\"[^"\n]*"?|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?"""
_VALUE = rf"""(?P<secret>{_QUOTED}|[^\s"']+)"""
_LINE_START = r"^[-+<> \t]{0,80}(?![-+<> \t])(?:export |set )?[\w.-]{0,80}?"
_TO_LINE_END = r"(?P<secret>\S[^\r\n]*)"
_BLOCK = r"(?P<secret>[|>][-+]?(?:\r?\n(?P=indent)[ \t][^\r\n]*)+)"
# `{name}` stands for the name of a secret.
_BY_NAME = (
    r"^(?P<indent>[-+]?[ \t]{0,80})(?:- )?[\w.-]{0,80}?{name}:[ \t]{1,9}" + _BLOCK,
    # This is a line of a config file, of its diff, or of a render error's context.
    _LINE_START + r"{name}(?:[ \t]{0,40}:[ \t]{1,40}|[ \t]{1,40}=[ \t]{0,40})" + _TO_LINE_END,
    _LINE_START + r"{name}[ \t]{1,40}" + rf"(?P<secret>{_QUOTED}|[^\s=:]\S*)(?=;?[ \t]{{0,40}}\r?$)",
    r"""{name}(?:\\?["']\]?)?[ \t]{0,40}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,9}(?:(?:basic|bearer|token) )?""" + _VALUE,
    r"(?:(?<= )-|(?<![\w-])--)[\w-]{0,40}?{name}[ \t]{1,9}(?![-=:])" + _VALUE,
    r"""\(["'][\w.-]{0,80}?{name}["'],[ \t]{0,9}""" + f"(?P<secret>{_QUOTED})",
    r"<[\w.:-]{0,80}?{name}>(?P<secret>[^<\n]+)",
)
_BY_SHAPE = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>(?s:.+?))(?=-----END|\Z)",
    r"""(?:authorization|cookie):[ \t]{0,9}(?P<secret>[^\s"'][^\r\n"']*)""",
    r"\bbearer (?P<secret>[\w.~+/=-]{16,})",
    r"""://[^\s:/@"']{0,200}:(?!\d{1,5}[/\s])(?P<secret>[^\s"']{1,300})@""",
    r"\b(?:mysql|mariadb)[\w-]{0,20}\s[^\n|;]{0,300}?(?<!\S)(?-i:-p)" + _VALUE,
    r"\b(?:sshpass|(?:docker|podman) login)\s[^\n|;]{0,300}?(?<!\S)(?-i:-p) ?" + _VALUE,
    r"\bredis-cli\s[^\n|;]{0,300}?(?<!\S)-a " + _VALUE,
    r"""\bcurl\s[^\n|;]{0,300}?(?<!\S)(?:-u ?|--user[ =])["']?[^\s:]{0,100}:(?P<secret>[^\s"']+)""",
    rf"\b(?:identified (?:with \w{{1,40}} )?by|(?:with|encrypted|login) password) (?P<secret>{_QUOTED})",
    r"(?P<secret>\$(?:[156y]|2[aby]|apr1)\$[\w$./=]{20,})",
    r"(?P<secret>\b(?-i:gh[pousr]_|glpat-|xox[abprs]-|hvs\.)[\w-]{20,})",
)
_NO_SECRET = re.compile(r"""\\?["']?(?:true|false|yes|no|none|null|<redacted>|)\\?["']?[,;.)}\]]{0,9}""", re.IGNORECASE)
# These functions take a secret by position, after the name that it is for.
_SETS_A_SECRET = re.compile(r"\.(?:set_?passw|ch(?:ange_?)?pass|user_chpass)|^(?:runner\.)?sdb\.set")


def site_pattern(entry: str) -> Any:
    """Compile an entry of the option `redact`, or give None if it is a name. Raises ValueError."""
    if _NAME.fullmatch(entry):
        return None
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(f"(?m){entry}", options)
    except re2.error as error:
        raise ValueError(as_text(error.args[0])) from None


class Redactor:
    """It is made from the options `redact`, `safe_pillar` and `redact_returns`."""

    def __init__(self, more: Sequence[str] = (), safe_pillar: Sequence[str] = (), stored_returns: bool = False) -> None:
        self._more, self._safe_pillar, self.stored_returns = more, safe_pillar, stored_returns
        names = [re.escape(entry.lower()) for entry in more if _NAME.fullmatch(entry)]
        self._words, self._endings = _WORDS, "|".join([_ENDINGS, *(f"(?<![a-z]){name}" for name in names)])
        # The same reasons come with return after return.
        self._remembered = functools.lru_cache(maxsize=1024)(self._redact)
        self._has_hint = re.compile("|".join([_HINTS, *names])).search
        self._is_secret = re.compile(rf"{_WORDS}|(?:{self._endings})$", re.IGNORECASE).search

    @functools.cached_property
    def _built_in(self) -> list[re.Pattern[str]]:
        # `/etc/passwd: denied` names a file, and so does `password_file: /etc/x`.
        name = rf"(?<!/)(?:(?:{self._words})[\w-]{{0,40}}(?<!file)(?<!path)|{self._endings})"
        patterns = [*_BY_SHAPE, *(each.replace("{name}", name) for each in _BY_NAME)]
        return [re.compile(each, re.IGNORECASE | re.MULTILINE) for each in patterns]

    @functools.cached_property
    def _of_the_site(self) -> list[Any]:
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
        if self._has_hint(text.lower()):
            for pattern in self._built_in:
                text = pattern.sub(_hide, text)
        return text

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
            hidden = isinstance(key, str) and self._names_a_secret(key) and not isinstance(each, (bool, type(None)))
            redacted[name] = _blank(each, depth) if hidden else self.value(each, depth + 1)
        return redacted

    def _names_a_secret(self, key: str) -> bool:
        return bool(_NAME.fullmatch(key) and self._is_secret(key))

    def arguments(self, args: object, fun: object = "") -> Any:
        """Redact a job's arguments. Of `pillar`, the keys are kept, and the values that the site calls safe."""
        kept = self._argument(args, 0)
        if isinstance(kept, list) and isinstance(fun, str) and _SETS_A_SECRET.search(fun):
            kept[1:] = [arg if isinstance(arg, dict) or KEYWORD.match(as_text(arg)) else REDACTED for arg in kept[1:]]
        return kept

    def _argument(self, arg: object, depth: int) -> Any:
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

    def _keyword(self, name: str, value: object, depth: int) -> Any:
        if name.lower() in _PILLAR:
            if isinstance(value, str):
                return self._pillar_text(value)
            return self._pillar(value, "", depth) if isinstance(value, dict) else REDACTED
        return REDACTED if self._hides_value(name) else self._argument(value, depth)

    def _pillar(self, value: object, path: str, depth: int) -> Any:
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


def _blank(value: object, depth: int) -> Any:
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


def _hide_for_site(found: Any) -> str:
    """The secret is the pattern's first group, or all that it matches if it has none."""
    start, end = found.span(1 if found.re.groups and found.start(1) >= 0 else 0)
    whole: str = found[0]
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
