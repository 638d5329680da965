"""Writes the narrowest policy for one failure, and YAML that a pillar file can hold whatever a minion printed."""

import glob
import hashlib
import json
import re
from collections.abc import Iterable, Mapping

import yaml

from saltext.reconcile.commands.policies.reevaluate import Finding
from saltext.reconcile.history.causes import pieces_of_outage
from saltext.reconcile.model.error_lines import both_ends, outage_in, telling_line
from saltext.reconcile.policy.fields import Values
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.shell import read_command
from saltext.reconcile.redaction import REDACTED
from saltext.reconcile.text import as_text, brief

_MAX_LINE = 200
_MAX_VALUE = 1000
_JINJA_OPENS = re.compile(r"\{(?=[{%#])")
_LABELS = ("pid", "process", "bytes", "seconds", "milliseconds")
_OTHER_OUTPUT = "Some other error"


def draft(finding: Finding, minion: str, as_step: bool = False) -> Values | None:
    """Draft a policy for this failure, with examples to choose from. Return None if nothing sets the failure apart."""
    result = finding.result
    about = _identity(result, as_step)
    when: dict[str, object] = {"retcode": result.retcode} if result.retcode else {"status": finding.status}
    evidence: dict[str, object] = {"retcode": 1 if result.retcode is None else result.retcode}
    if line := _last_message(result):
        when["output"] = _pattern(line)
        evidence["output"] = line[:_MAX_VALUE]
    elif not result.retcode:
        value = json.dumps(result.value, default=as_text) if result.id is None or as_step else None
        if value is None or len(value) > _MAX_VALUE:
            return None
        when["query"] = "@ == `" + value.replace("`", "\\`") + "`"
        evidence = {"retcode": int(not result.salt_verdict.passed), "return": json.loads(value)}

    example = {**about, "minion": minion, **evidence, "expect": "warning"}
    if "args" in example:
        example["args"] = [example["args"]]
    other = {"output": _OTHER_OUTPUT} if line else {"retcode": (result.retcode or 0) + 1}
    whole = json.dumps(result.value, default=as_text) if result.id is None else ""
    # A built-in rule may need the whole return to see the failure.
    exact = {key: value for key, value in example.items() if key != "output"} | {
        "retcode": int(not result.salt_verdict.passed)
    }
    return {
        "match": {**{key: glob.escape(value) for key, value in about.items()}, "minion": [glob.escape(minion)]},
        "when": when,
        "outcome": "warning",
        "reason": f"{finding.label} is known to fail in this way.",
        "examples": [
            example,
            *([{**exact, "return": json.loads(whole)}] if 0 < len(whole) <= _MAX_VALUE else ()),
            {**example, **other, "expect": "failed"},
        ],
    }


def name_for(policy: Values) -> str:
    """Give the same name to the same failure, whichever minions had it."""
    match = {key: value for key, value in policy["match"].items() if key != "minion"}
    subject = match.get("id") or read_command(match.get("command", "")).tool or match.get("fun", "")
    words = re.findall("[a-z0-9]+", subject.lower())
    digest = hashlib.sha256(json.dumps([match, policy["when"]], sort_keys=True).encode()).hexdigest()[:6]
    return "-".join(["-".join(words)[:40].strip("-") or "failure", digest])


def _identity(result: Result, as_step: bool) -> dict[str, str]:
    """A state is the same one whichever function ran it, so `fun` is left out for it."""
    keys: dict[str, str | None] = {"fun": result.fun}
    if result.id is not None and (as_step or result.state not in ("salt.function", "salt.runner", "salt.wheel")):
        keys = {"state": result.state, "id": result.id, "name": result.name, "sls": result.sls}
        if as_step:
            keys["fun"] = result.fun
    elif result.command is not None:
        keys["command"] = result.command.text
    else:
        keys["args"] = next((arg for arg in result.args if arg.strip() and REDACTED not in arg), None)
    # A policy's text is trimmed, so it cannot match a value that starts or ends with white space.
    return {key: as_text(value) for key, value in keys.items() if value and value == value.strip()}


def _last_message(result: Result) -> str:
    """Give the line that reports an outage, or else the last line of stderr, of stdout or of the comment."""
    texts = [text.decode(errors="replace") for text in result.searched]
    if result.id is not None and isinstance(result.value, dict) and "changes" in result.value and texts:
        # A command's state has the same comment however it failed.
        *texts, comment = texts
        texts = texts if result.retcode else [comment, *texts]
    lines = (text[-4000:].strip("\0 \t\r\n").rpartition("\n")[2].strip() for text in reversed(texts))
    return telling_line([both_ends(text) for text in reversed(texts)], only_outages=True) or next(
        filter(None, lines), ""
    )


def _pattern(line: str) -> str:
    """Whatever differs each time that the same thing goes wrong is matched by its shape."""
    pattern, room = r"^[\s-]*" if outage_in(line) else r"^\s*", _MAX_LINE
    for piece, varies in pieces_of_outage(line[: 10 * _MAX_LINE]):
        if varies:
            pattern += _shape(piece)
        elif len(piece) > room:
            return pattern + _escaped(piece[:room])
        else:
            pattern, room = pattern + _escaped(piece), room - len(piece)
    return pattern + (r"[\s-]*$" if outage_in(line) else r"\s*$")


def _escaped(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def _shape(piece: str) -> str:
    """A time keeps its form. Of anything else, such as an address or `pid 7`, each word but a label may be any word."""
    if re.fullmatch(r"[\d/: -]*\d(?:[.,]\d+)?(?: ?m?s)?", piece) and "::" not in piece and piece[0] != "/":
        return re.sub(r"\d+", r"\\d+", _escaped(piece))
    return " +".join(word if word.lower() in _LABELS else r"\S+" for word in piece.split())


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    plain = text.isascii() and text.isprintable() and not _JINJA_OPENS.search(text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if plain else '"')


_Dumper.add_representer(str, _represent_text)


def as_pillar(comments: Iterable[str], reconcile: Mapping[str, object]) -> str:
    """Write ASCII in which Jinja finds no tag, since Salt renders a pillar file before it parses it."""
    lines = [re.sub("[^ -~]", lambda odd: ascii(odd[0])[1:-1], brief(comment, 600)) for comment in comments]
    head = "".join(f"# {_JINJA_OPENS.sub('{ ', line)}\n" for line in lines)
    body = yaml.dump({"reconcile": reconcile}, Dumper=_Dumper, sort_keys=False, width=2**30) if reconcile else ""
    # In block style a brace with one of these after it can only be between double quotes, where escapes work.
    return head + _JINJA_OPENS.sub(r"\\x7b", body)
