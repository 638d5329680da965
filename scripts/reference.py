#!/usr/bin/env python3
"""Writes what is generated from the code's own data: the JSON Schema, and the marked tables of the manual."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from saltext.reconcile import contract_files
from saltext.reconcile.contracts import files as contracts
from saltext.reconcile.patches.table import FEATURES
from saltext.reconcile.policy import fields, language, queries, result, shell, shipped

ROOT = Path(__file__).resolve().parent.parent
PAGES = ("policies.md", "presets.md", "builtins.md", "patches.md")
_BLOCK = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.S)


def table(head: str, rows: Iterable[Iterable[Any]]) -> str:
    lines = [head.split("|"), ["---"] * (head.count("|") + 1), *rows]
    return "".join("| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def keys(known: Mapping[str, fields.Field]) -> str:
    return table("Key|Meaning", ((f"`{key}`", field.schema["description"]) for key, field in known.items()))


def limits() -> str:
    rows = [
        ("Policies in a set, and budgets", language.MAX_POLICIES, "The set is refused."),
        ("Characters in a glob, pattern or reason", fields.MAX_PATTERN, "The set is refused."),
        ("Globs in a list", fields.MAX_LIST, "The set is refused."),
        ("Characters in a command line", shell.MAX_COMMAND, "No preset or passing `command` matches it."),
        ("Characters scanned of each output", result.MAX_SCANNED, "Both ends are searched. The rest is unknown."),
        ("Copies of its data that a query makes", queries.MAX_COPIES, "The set is refused."),
        ("Steps that a query takes on one result", queries.MAX_STEPS, "Its answer is unknown."),
    ]
    return table("What|Limit|Beyond it", ((what, f"{limit:,}", beyond) for what, limit, beyond in rows))


def patches() -> str:
    rows = []
    for feature in FEATURES:
        since = "" if feature.since == (3006, 0) else " Needs Salt {}.{}.".format(*feature.since)
        about = [feature.name, feature.otherwise + since]
        for patch in feature.patches:
            rows.append((about[0], f"`{patch.target}`", patch.purpose, about[1]))
            about = ["", ""]
    count = len({patch.target for feature in FEATURES for patch in feature.patches})
    return f"{count} functions are patched:\n\n" + table("Feature|Function|The patch|Without the feature", rows)


def outcomes(name: str) -> Iterator[tuple[str, ...]]:
    for rule in shipped.preset(name)["rules"]:
        codes = fields.RETCODES.read(rule["when"]["retcode"]) if "retcode" in rule["when"] else []
        tested = " and the output" if rule["when"].keys() & {"output", "stderr", "not_output", "query"} else ""
        outcome = f"`{rule['outcome']}`" + (", reboot" if rule.get("reboot") else "")
        yield f"`{name}`", (", ".join(map(str, codes)) or "any") + tested, outcome, rule["reason"]


def blocks() -> dict[str, str]:
    presets = {name: shipped.preset(name) for name in shipped.preset_names()}
    checked = {True: "Run against the real tool", False: "Read from its manual or source"}
    return {
        "pillar": keys(language.PILLAR),
        "policy": keys(language.POLICY),
        "match": keys(language.MATCH),
        "when": keys(language.WHEN),
        "example": keys(language.EXAMPLE),
        "budget": keys(language.BUDGET),
        "limits": limits(),
        "patches": patches(),
        "presets": table(
            "Preset|For|Checked|Source",
            ((f"`{name}`", each["about"], checked[each["tried"]], each["source"]) for name, each in presets.items()),
        ),
        "preset-codes": table(
            "Preset|Exit code|Status|Reason", dict.fromkeys(row for name in presets for row in outcomes(name))
        ),
        "builtins": table(
            "Rule|Corrects|Gives",
            (
                (
                    f"`{name}`",
                    each["about"],
                    ", ".join(dict.fromkeys(f"`{r['outcome']}`" for r in each["rules"])) or "varies",
                )
                for name, each in shipped.builtins().items()
            ),
        ),
        "builtin-functions": table("Rule|Functions", builtin_functions()),
    }


def builtin_functions() -> Iterator[tuple[str, ...]]:
    """The functions whose contracts report a failure under a rule other than `contract`."""
    by_rule: dict[str, set[str]] = {}
    for module, path in contract_files.module_files().items():
        for name, variants in contracts.load(path).items():
            for rule in {shape.rule for variant in variants for shape in variant.fails if shape.rule}:
                by_rule.setdefault(rule, set()).add(f"`{module}.{name}`")
    return ((f"`{rule}`", ", ".join(sorted(functions))) for rule, functions in sorted(by_rule.items()))


def generated() -> dict[Path, str]:
    """Each file, as it should read."""
    tables = blocks()
    files = {ROOT / "reconcile.schema.json": json.dumps(language.json_schema(), indent=1) + "\n"}
    for page in (ROOT / "docs" / name for name in PAGES):
        files[page] = _BLOCK.sub(lambda found: found[1] + tables[found[2]] + found[3], page.read_text())
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
