"""Reads the policies that `check` and `replay` try. Salt's own pillar compiler reads them, so the two cannot differ."""

import codecs
import contextlib
import copy
import glob
import logging
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from saltext.reconcile.commands.policies.source_lines import Sources
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.model.answers import Problem
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.pillar.yaml_aliases import limit_aliases
from saltext.reconcile.policy import language
from saltext.reconcile.policy.fields import InvalidError
from saltext.reconcile.text import brief, listing

_WIDE = {"UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)}
_RENDER_FAILED = re.compile(r"Rendering SLS '(.*?)' failed, render error:\n(.*)", re.S)
_MARK = re.compile(r'\s*in "<[\w ]+>", (?:line (\d+), column|position) \d+:?|; line (\d+)')
# Each key is a part of a parser's error message, and its value is the fix.
_FIXES = {
    "conflicting ID": "The key is there twice. Merge the two, or rename one.",
    "escape": "Put a pattern in single quotes, where a backslash is a backslash.",
    "aliases repeat": "Do not nest aliases so deeply, and let none refer to itself.",
    "alias": "Put a value that starts with * in quotes.",
    "another document": "Remove the second ---: a pillar file is one YAML document.",
    "Jinja": "To keep {{, {% or {# as text, put it between {% raw %} and {% endraw %}.",
    "not allowed in this context": "Check the indentation, and quote any value that has a colon and a space in it.",
    "characters are not allowed": "Remove the control character.",
}
# Each key is a pattern in the lines where the parser stopped. These fixes outrank the others.
_FIXES_BY_LINE = {
    r"^[ -]*\t": "It is indented with a tab. Use spaces.",
    "^```": "Remove the Markdown fence.",
    "^ *\xa0|:\xa0": "It has a no-break space, which is not a space to YAML. Type the spaces again.",
}


@dataclass
class Reading:
    """`policies` is None if there are errors."""

    sources: Sources
    policies: language.PolicySet | None = None
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def validate(self, value: object) -> "Reading":
        self.errors += [self.sources.problem("invalid", path, cause) for path, cause in _misread_names(value)]
        try:
            policies = language.validate(value)
            self.policies = None if self.errors else policies
        except InvalidError as error:
            self.errors += [self.sources.problem("invalid", path, cause) for path, cause in error.problems]
        return self


def _misread_names(value: object) -> Iterator[tuple[tuple[str, ...], str]]:
    """YAML reads a name such as `on`, `no`, `null` or `1.10` as a value, and how it was written is lost."""
    for section in ("policies", "budgets"):
        named = value.get(section) if isinstance(value, dict) else None
        for name in named if isinstance(named, dict) else ():
            if name is None or isinstance(name, (bool, float)):
                yield ("reconcile", section, str(name)), f"YAML reads this name as the value {name}. Put it in quotes."


def read_files(config: MasterConfig, file: object) -> Reading:
    """Render `file`, or a list of them, and merge them in that order."""
    paths = _paths(file)
    reading = Reading(Sources(paths))
    reading.errors += filter(None, map(_unreadable, paths))
    if reading.errors:
        return reading
    rendered = _Compiler(config, reading).render(paths)
    if reading.errors:
        return reading

    import salt.utils.dictupdate

    opts = config.opts
    merged: dict[str, object] = {}
    for path, pillar in rendered:
        reading.warnings += _misplaced(path, pillar, reading.sources)
        before = copy.deepcopy(merged.get("reconcile"))
        strategy = opts.get("pillar_source_merging_strategy") or "smart"
        merged = salt.utils.dictupdate.merge(merged, pillar, strategy, opts["renderer"], opts.get("pillar_merge_lists"))
        reading.warnings += _overwritten(path, before, pillar.get("reconcile"), merged.get("reconcile"))
    return reading.validate(merged.get("reconcile"))


def read_master_pillar(config: MasterConfig) -> Reading:
    """Compile the master's pillar as `refresh` does."""
    from saltext.reconcile.pillar.compiling import master_pillar

    roots = [root for env in config.opts["pillar_roots"].values() for root in env]
    reading = Reading(Sources(path for root in roots for path in sorted(Path(root).rglob("*.sls"))))
    pillar, problems = master_pillar(config, policy_store(config))
    if problems:
        reading.errors += [Problem("render", f"{each} reconcile.check file=PATH shows the line.") for each in problems]
        return reading
    if "reconcile" not in pillar:
        message = f"The master's pillar has no reconcile key. Give the id {config.id} your policies in the top file."
        reading.warnings.append(Problem("no-policies", message))
    return reading.validate(pillar.get("reconcile"))


def _paths(file: object) -> list[Path]:
    names = file if isinstance(file, (list, tuple)) else [file]
    if isinstance(file, str) and not os.path.exists(file):
        names = [name.strip() for name in file.split(",")]
    if not names or not all(isinstance(name, (str, int)) and str(name) and "\0" not in str(name) for name in names):
        raise CommandError("file: expected the path of a pillar file, or several with commas between them.")
    paths: list[Path] = []
    for name in (os.path.expanduser(str(name)) for name in names):
        found = [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True))
        if not found:
            raise CommandError(f"file: {brief(name)} does not exist. A relative path starts at {os.getcwd()}.")
        if odd := [each for each in found if not os.path.isfile(each)]:
            fix = f"For those in a folder, write file='{brief(odd[0]).rstrip('/')}/*.sls'."
            raise CommandError(f"file: {brief(odd[0])} is not a file. {fix}")
        paths += map(Path, found)
    return paths


def _unreadable(path: Path) -> Problem | None:
    """Say why Salt could not read this file as text, if it could not."""
    fix = "Salt's pillar reads only UTF-8. Save it as that."
    try:
        data = path.read_bytes()
    except OSError as error:
        return Problem("unreadable", f"The file cannot be read: {error.strerror}. Check its permissions.", str(path))
    for name, marks in _WIDE.items():
        if data.startswith(marks) or (name == "UTF-16" and data[:200].count(0) > len(data[:200]) // 4):
            return Problem("encoding", f"The file is saved as {name}. {fix}", str(path))
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return Problem("encoding", f"The byte {data[error.start]:#x} is not UTF-8. {fix}", str(path), line)
    return None


class _Compiler:
    """Salt's pillar compiler, given files in place of a top file. Includes and imports are looked up beside them."""

    def __init__(self, config: MasterConfig, reading: Reading) -> None:
        self._config, self._reading = config, reading
        self._files: dict[str, Path] = {}

    def render(self, paths: list[Path]) -> list[tuple[Path, dict[str, object]]]:
        import salt.loader
        import salt.pillar

        opts = copy.deepcopy({key: value for key, value in self._config.opts.items() if key != "grains"})
        known = [Path(root).absolute() for env in opts["pillar_roots"].values() for root in env]
        roots = {path: _root_of(Path(os.path.abspath(path)), known) for path in paths}
        searched = [*roots.values(), *opts["pillar_roots"].get("base", ())]
        opts["pillar_roots"] = {"base": list(dict.fromkeys(map(str, searched)))}
        opts.update(ext_pillar=[], pillarenv=None, pillar_safe_render_error=False)
        grains = salt.loader.grains({**opts, "enable_fqdns_grains": False})
        compiler = salt.pillar.Pillar(opts, grains, self._config.id, "base")
        limit_aliases(compiler)
        find = compiler.client.get_state

        def get_state(sls: str, *args: object, **kwargs: object) -> dict[str, str]:
            # A file from `file=` may have a name that Salt cannot look up as an SLS.
            if path := self._files.get(sls):
                return {"source": f"salt://{sls.replace('.', '/')}/{path.name}", "dest": os.path.abspath(path)}
            found: dict[str, str] = find(sls, *args, **kwargs)
            if found.get("dest"):
                self._files[sls] = Path(found["dest"])
                self._reading.sources.include(self._files[sls])
            return found

        compiler.client.get_state = get_state
        rendered = []
        for path in paths:
            sls = _sls_name(Path(os.path.abspath(path)).relative_to(roots[path]))
            self._files[sls] = path
            with _quiet("salt.pillar", "salt.template", "salt.utils.templates"):
                pillar, errors = compiler.render_pillar({"base": [sls]})
            self._reading.errors += [self._problem(path, str(error)) for error in errors]
            rendered.append((path, pillar))
        return rendered

    def _problem(self, given: Path, error: str) -> Problem:
        found = _RENDER_FAILED.match(error)
        if not found:
            fix = "Start it with reconcile: on a line of its own." if "dictionary" in error else "Check its include."
            return Problem("render", f"{brief(error).rstrip('.')}. {fix}", str(given))
        path = self._files.get(found[1], given)
        if problem := _unreadable(path):
            return problem
        # What follows the dashes is the file's text, which may hold secrets.
        complaint = found[2].partition("\n---\n")[0]
        line = next(
            (int(mark[1] or mark[2]) for mark in reversed([*_MARK.finditer(complaint)]) if mark[1] or mark[2]), None
        )
        cause = brief(_MARK.sub(",", complaint)).rstrip(",. ")
        text = self._reading.sources.text(path)
        fix = next((fix for words, fix in _FIXES.items() if words in cause), "Check the indentation and the quotes.")
        # Salt gives no line for some errors. For the others it counts lines after Jinja has run.
        if written := self._reading.sources.broken_line(path, complaint):
            line = written
        elif line and "{%" in text and "Jinja" not in cause:
            return Problem("render", f"It does not render: {cause}, on line {line} after Jinja. {fix}", str(path))
        near = "\n".join(text.split("\n")[max(0, (line or 0) - 2) : line or 0])
        fix = next((advice for sign, advice in _FIXES_BY_LINE.items() if re.search(sign, near, re.M)), fix)
        return Problem("render", f"It does not render: {cause}. {fix}", str(path), line)


def _root_of(path: Path, known: list[Path]) -> Path:
    return next((each for each in path.parents if each in known or (each / "top.sls").exists()), path.parent)


def _sls_name(relative: Path) -> str:
    parts = relative.with_suffix("").parts
    name = ".".join(parts[:-1] if parts[-1] == "init" and len(parts) > 1 else parts)
    return re.sub(r"[*?\[]", "_", name)  # Salt takes the name for a glob.


@contextlib.contextmanager
def _quiet(*loggers: str) -> Iterator[None]:
    """Salt logs a traceback for each error that we are about to report."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    for name in loggers:
        logging.getLogger(name).addFilter(drop)
    try:
        yield
    finally:
        for name in loggers:
            logging.getLogger(name).removeFilter(drop)


def _misplaced(path: Path, pillar: Mapping[str, object], sources: Sources) -> Iterator[Problem]:
    """Warn of a file that is valid YAML, but has its policies in the wrong place or has none."""
    keys = [str(key) for key in pillar]
    if odd := [key for key in keys if key != key.strip("\xa0\ufeff\u200b\u3000")]:
        message = f"The key {odd[0]!a} has an invisible character, which YAML takes for a letter. Type the line again."
        yield Problem("no-policies", message, str(path), sources.line_in(path, (odd[0],)))
    elif stray := [key for key in keys if key in language.PILLAR]:
        message = f"{listing(stray)} stands outside the reconcile key and has no effect. Indent it under reconcile:."
        yield Problem("no-policies", message, str(path), sources.line_in(path, (stray[0],)))
    elif "reconcile" not in pillar:
        has = f"has only {brief(listing(keys), 150)}" if keys else "is empty"
        message = f"There is no top-level reconcile key: the file {has}. Put the policies under reconcile:."
        yield Problem("no-policies", message, str(path))


def _overwritten(path: Path, before: object, own: object, after: object) -> Iterator[Problem]:
    """Warn of what this file overwrites in the files before it."""
    if not isinstance(before, dict):
        return
    own, after = (each if isinstance(each, dict) else {} for each in (own, after))
    for section in language.PILLAR:
        old, new = before.get(section), after.get(section)
        if not isinstance(old, (dict, list)):
            continue
        kept = new if isinstance(new, (dict, list)) else [new]
        if lost := [str(name) for name in old if str(name) not in set(map(str, kept))]:
            fix = "Write them as a mapping in every file." if section == "presets" else "Remove the empty key."
            message = f"This file replaces the {section} before it, and {listing(lost)} would be dropped. {fix}"
            yield Problem("overwritten", message, str(path), key=section)
        elif section in ("policies", "budgets") and isinstance(old, dict) and isinstance(own.get(section), dict):
            for name in (name for name, spec in own[section].items() if old.get(name, spec) != spec):
                message = "An earlier file defines it too, and pillar merges the two key by key. Rename one."
                yield Problem("overwritten", message, str(path), policy=str(name))
