"""Reads a function's arguments from a command line, the way that `salt` and `salt-run` do."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import yaml

_KEYWORD = re.compile(r"([^\d\W][\w.-]*)=(?!=)(.*)$")


class _Loader(yaml.SafeLoader):
    """Salt's YAML has no octal numbers and no dates, and refuses a key that is given twice."""

    def read_int(self, node: yaml.ScalarNode) -> int:
        if not node.value.startswith(("0b", "0x")):
            node.value = node.value.lstrip("0") or "0"
        return int(self.construct_yaml_int(node))

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [self.construct_object(key) for key, _ in node.value if key.value not in ("<<", "=")]
        if len(set(keys)) < len(keys):
            raise ValueError("A key is given twice.")
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.read_int)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def split_words(words: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """Tell the positional arguments from the keywords."""
    positional, keywords = [], {}
    for word in words:
        if found := _KEYWORD.match(word):
            keywords[found[1]] = found[2]
        else:
            positional.append(word)
    return positional, keywords


def read_value(word: str) -> object:
    """Read one argument as YAML, except where that would spoil a shell command, a version or a jid."""
    if word.strip() in ("", "---", "...", "|", "!") or re.search(r"[\t\r\n]", word):
        return word
    if "_" in word and re.fullmatch(r"[0-9_]+", word.strip()):
        return word
    try:
        value = None if word == "None" else yaml.load(word, _Loader)
    except Exception:  # PyYAML raises several kinds of error for text that is not YAML.
        return word
    if "#" in word:
        return word if value is None or isinstance(value, str) else value
    if isinstance(value, (dict, list)):
        return value if word.startswith("{" if isinstance(value, dict) else "[") else word
    return value if value is None or isinstance(value, (str, int, float)) else word
