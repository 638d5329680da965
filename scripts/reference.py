#!/usr/bin/env python3
"""Writes what is generated from the code's own data: the JSON Schema, and the marked tables of the manual."""

import inspect
import json
import re
import runpy
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec
import yaml

from saltext.reconcile import contract_files
from saltext.reconcile.contracts import files as contracts
from saltext.reconcile.minion.synced.patches import HOOKS
from saltext.reconcile.model import answers, fleet, readiness
from saltext.reconcile.patches.table import FEATURES
from saltext.reconcile.policy import fields, language, queries, result, shell, shipped

ROOT = Path(__file__).resolve().parent.parent
PAGES = ("policies.md", "presets.md", "builtins.md", "patches.md", "minion-side.md", "runners.md", "monitoring.md")
# This is what each runner returns. None stands for the job document, which the manual describes by hand.
ANSWERS: dict[str, type[msgspec.Struct] | None] = {
    **dict.fromkeys(("lookup_jid", "run", "rollout", "rerun", "resume")),
    "cancel": answers.Cancellation,
    "list_jobs": answers.JobList,
    "fleet": fleet.Fleet,
    "history": fleet.History,
    "problems": fleet.Problems,
    "ack": fleet.Acknowledged,
    "rebuild_history": fleet.Rebuild,
    "policies": fleet.Waivers,
    "explain": answers.Explanation,
    "check": answers.Check,
    "replay": answers.Replay,
    "readiness": readiness.Readiness,
    "suggest": answers.Suggestion,
    "report": answers.Report,
    "refresh": answers.Refresh,
    "status": answers.Status,
    "upgrade": answers.Upgrade,
    "migrate": answers.Migration,
}
_PATCH_COUNT = re.compile(r"\d+(?= of Salt's functions in memory)")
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
        lasts = ", ".join("{}.{}".format(*last) for last in feature.until)
        about = [feature.name, feature.otherwise + since + (f" On Salt up to {lasts}." if lasts else "")]
        for patch in feature.patches:
            rows.append((about[0], f"`{patch.target}`", patch.purpose, about[1]))
            about = ["", ""]
    return f"{patch_count()} functions are patched:\n\n" + table("Feature|Function|The patch|Without the feature", rows)


def minion_patches() -> str:
    return table("Function|The patch", ((f"`{hook.target}`", hook.purpose) for hook in HOOKS))


def patch_count() -> int:
    return len({patch.target for feature in FEATURES for patch in feature.patches})


def public_functions(file: str) -> dict[str, Callable[..., object]]:
    found = runpy.run_path(str(ROOT / file))
    own = {name: each for name, each in found.items() if inspect.isfunction(each) and each.__module__ == "<run_path>"}
    return {name: each for name, each in own.items() if not name.startswith("_")}


def describe(name: str, function: Callable[..., object]) -> str:
    """Give a loader function's signature and its docstring, with the arguments as a table and without the example."""
    parameters = inspect.signature(function).parameters.values()
    signature = ", ".join(str(each.replace(annotation=each.empty)) for each in parameters)
    text = re.split(r"CLI Example:|\.\. code-block::", inspect.getdoc(function) or "")[0].replace("``", "`")
    parts = [f"`reconcile.{name}({signature})`\n"]
    for paragraph in text.strip().split("\n\n"):
        arguments = re.findall(r"^(\w.*)\n((?:    .*\n?)+)", paragraph, re.M)
        rows = [(re.sub(r"\w+", r"`\g<0>`", names), " ".join(meaning.split())) for names, meaning in arguments]
        parts.append(table("Argument|Meaning", rows) if rows else paragraph + "\n")
    return "\n".join(parts)


def structs_in(annotation: object) -> Iterator[type[msgspec.Struct]]:
    if inspect.isclass(annotation) and not get_args(annotation) and issubclass(annotation, msgspec.Struct):
        yield annotation
    for each in get_args(annotation):
        yield from structs_in(each)


def answer_fields(answer: type[msgspec.Struct]) -> str:
    """List the fields of a runner's document, and those of each struct in it."""
    places: dict[type[msgspec.Struct], list[str]] = {answer: []}
    waiting, rows = [answer], {}
    for struct in waiting:
        known, tag = msgspec.structs.fields(struct), struct.__struct_config__.tag_field
        rows[struct] = ", ".join(f"`{name}`" for name in filter(None, [tag, *(each.encode_name for each in known)]))
        for field in known:
            for inner in structs_in(field.type):
                waiting += [] if inner in places else [inner]
                places.setdefault(inner, []).append(f"`{field.encode_name}`")
    return table(
        "In|Fields", ((", ".join(dict.fromkeys(places[each])) or "the document", rows[each]) for each in waiting)
    )


def runners() -> str:
    parts = []
    for name, function in public_functions("runners/reconcile.py").items():
        answer = ANSWERS[name]
        returns = answer_fields(answer) if answer else "It returns the [job document](results.md#the-job-document).\n"
        parts += [f"### {name}\n", describe(name, function), returns]
    return "\n".join(parts)


def states() -> str:
    functions = public_functions("states/reconcile.py")
    return "\n".join(f"### The {name} state\n\n{describe(name, each)}" for name, each in functions.items())


def alerts() -> Iterator[tuple[str, ...]]:
    for group in yaml.safe_load((ROOT / "contrib/alerts.yml").read_text())["groups"]:
        for rule in group["rules"]:
            summary = re.sub(r"\{\{ \$(?:labels\.)?(\w+) \}\}", lambda m: m[1].upper(), rule["annotations"]["summary"])
            yield f"`{rule['alert']}`", summary, rule.get("for", "at once")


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
        "minion-patches": minion_patches(),
        "runners": runners(),
        "states": states(),
        "alerts": table("Alert|Says|After", alerts()),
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
    files[ROOT / "README.md"] = _PATCH_COUNT.sub(str(patch_count()), (ROOT / "README.md").read_text())
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
