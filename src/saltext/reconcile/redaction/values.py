"""Takes secrets out of texts, returns and targets. A site's own patterns run on RE2."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from saltext.reconcile.redaction import patterns
from saltext.reconcile.text import as_text

REDACTED = "<redacted>"
MAX_DEPTH = 50
_SHORT = 500
# Salt joins the parts of a state's tag with this, and a tag must keep its four parts.
_TAG_SEPARATOR = "_|-"
# For each module of states, this key of its changes holds what the state's name refers to.
_CHANGE_BY_NAME = {"file": "diff", "module": "ret", "grains": "added"}
COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")
_NAME = re.compile(r"[\w.-]+")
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


class ValueRedactor:
    """`more` is the option `redact`."""

    def __init__(self, more: Sequence[str] = ()) -> None:
        self._more = more
        names = [re.escape(entry.lower()) for entry in more if _NAME.fullmatch(entry)]
        self._words, self._endings = (
            patterns.WORDS,
            "|".join([patterns.ENDINGS, *(f"(?<![a-z]){name}" for name in names)]),
        )
        # The same reasons come with return after return.
        self._remembered = functools.lru_cache(maxsize=1024)(self._redact)
        self._hints = "|".join([patterns.NAME_HINTS, patterns.SHAPE_HINTS, patterns.READERS, *names])

    # Every salt-run makes a redactor, and few use it, so each pattern is compiled when it is first needed.

    @functools.cached_property
    def _is_secret(self) -> Callable[[str], object]:
        return re.compile(rf"{patterns.WORDS}|(?:{self._endings})$", re.IGNORECASE).search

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
        groups = (
            (patterns.SHAPE_HINTS, patterns.BY_SHAPE),
            (rf"{self._words}|(?:{self._endings})(?![a-z])", patterns.BY_NAME),
        )
        return [(re.compile(test), [self._compile(each) for each in group]) for test, group in groups]

    @functools.cached_property
    def _of_several_lines(self) -> list[tuple[re.Pattern[str], re.Pattern[str]]]:
        return [(re.compile(test), self._compile(pattern)) for test, pattern in patterns.OF_SEVERAL_LINES]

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
        for test, group in self._of_one_line:
            for pattern in group if test.search(line.lower()) else ():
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
        if depth > MAX_DEPTH:
            return REDACTED
        if not isinstance(value, dict):
            return [self.value(each, depth + 1) for each in value]
        redacted = {}
        for key, each in value.items():
            name = self.text(key) if isinstance(key, str) else key
            while name in redacted:  # Two states may differ only in a secret, and neither may be lost.
                name = f"{name} "
            hidden = isinstance(key, str) and self._names_a_secret(key) and not _is_state_run(each)
            redacted[name] = blank(each, depth) if hidden else self.value(self._by_state_name(key, each), depth + 1)
        return redacted

    def _names_a_secret(self, key: str) -> bool:
        return bool((_NAME.fullmatch(key) and self._is_secret(key)) or patterns.READER.fullmatch(key))

    def _by_state_name(self, tag: object, state: object) -> object:
        """Redact the changes that only a state's name shows to be secret, such as the diff of `.pgpass`."""
        parts = tag.split(_TAG_SEPARATOR) if isinstance(tag, str) else ()
        if len(parts) != 4 or not isinstance(state, dict) or not isinstance(changes := state.get("changes"), dict):
            return state
        module, _, name, _ = parts
        if (key := _CHANGE_BY_NAME.get(module)) not in changes:
            return state
        is_secret = patterns.READER.fullmatch(name) if module == "module" else self._is_secret(name.rpartition("/")[2])
        return {**state, "changes": {**changes, key: blank(changes[key], 0)}} if is_secret else state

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
            if self._is_secret(parts[at].rpartition("@")[2]) and not patterns.NO_SECRET.fullmatch(
                "".join(parts[at + 2 :])
            ):
                return "".join(parts[: at + 2]) + REDACTED
        return self.text(term)


def _is_state_run(value: object) -> bool:
    """An orchestration holds state runs under the ids of minions, such as `token-server`."""
    return isinstance(value, dict) and bool(value) and all(_TAG_SEPARATOR in as_text(key) for key in value)


def blank(value: object, depth: int) -> object:
    """A mapping keeps its keys, such as the `old` and `new` of a change."""
    if isinstance(value, dict) and depth < MAX_DEPTH:
        return {key: blank(each, depth + 1) for key, each in value.items()}
    return value if value is None or isinstance(value, bool) else REDACTED


def _hide(found: re.Match[str]) -> str:
    secret = found["secret"]
    if patterns.NO_SECRET.fullmatch(secret):
        return found[0]
    quote = next((each for each in ('\\"', '"', "'") if secret.startswith(each) and secret.endswith(each)), "")
    start, end = (at - found.start() for at in found.span("secret"))
    return f"{found[0][:start]}{quote}{REDACTED}{quote}{found[0][end:]}"


def _hide_for_site(found: re.Match[str]) -> str:
    """The secret is the pattern's first group, or all that it matches if it has none."""
    start, end = found.span(1 if found.re.groups and found.start(1) >= 0 else 0)
    whole = found[0]
    return whole if start == end else whole[: start - found.start()] + REDACTED + whole[end - found.start() :]
