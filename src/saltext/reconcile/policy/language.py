"""The keys of the `reconcile` pillar. Validation, the JSON Schema and the manual's tables all come from here."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Literal, NoReturn, cast

from saltext.reconcile.contract_files import module_files
from saltext.reconcile.model.status import PASSING, SILENT, STATUSES
from saltext.reconcile.policy import fields as f
from saltext.reconcile.policy.contracts.own import CONTRACTS
from saltext.reconcile.policy.fields import Field, InvalidError, Schema, Values, invalid, shown
from saltext.reconcile.policy.shipped import builtin_names, preset_names
from saltext.reconcile.text import as_flag, as_text, brief, closest, nearest

MAX_POLICIES = 20_000

# A validated `reconcile` pillar: plain JSON data, with all of `SECTIONS` present.
PolicySet = Values
# A value in `builtins`.
Switch = bool | Literal["audit"]

_MODULE = r"(?:runner\.|wheel\.)?\w+"
_FUNCTION_SWITCH = rf"{_MODULE}\.(?:\*|\w+)"
_RESULT_STATUS = f.choice(*(status for status in STATUSES if status not in SILENT))

MATCH = {
    "fun": f.GLOBS.about("The job's function; `runner.NAME` for a runner, `wheel.NAME` for a wheel call."),
    "args": f.GLOBS.about("Any one argument of the job. A keyword argument reads `key=value`."),
    "minion": f.GLOBS.about("The minion's id."),
    "target": f.TARGETS.about("A compound target or a nodegroup that includes the minion, or a list of them."),
    "command": f.GLOBS.about("The command line of a `cmd.*` function or state."),
    "state": f.GLOBS.about("The function of a state or step, such as `cmd.run` or `salt.function`."),
    "id": f.GLOBS.about("The id of a state or step."),
    "name": f.GLOBS.about("The name of a state or step."),
    "sls": f.GLOBS.about("The SLS of a state or step."),
}
# Cheapest first: they are tested in this order.
WHEN = {
    "retcode": f.RETCODES.about("The exit code of the command that ran: a number, a range `100-127`, or a list."),
    "status": f.one_or_many(_RESULT_STATUS).about("The status that the result would have without policies."),
    "rescued_by": f.TEXT.about("The id of a state or step that really executed, and passed, later in the same run."),
    "restarted_within": f.WAIT.about("The minion gave a step no return, and started again within this time."),
    "query": f.QUERY.about("A JMESPath query that finds something true in the return or the state's result."),
    "output": f.REGEX.about("A regular expression found in stdout, stderr, the comment or a text return."),
    "not_output": f.REGEX.about("A regular expression found in none of those. All of them must be visible."),
}
EXAMPLE = {
    "expect": _RESULT_STATUS.about("The status that the example must get."),
    "fun": f.TEXT.about("The job's function. By default `cmd.run_all`, or `state.apply` for a state."),
    "args": f.many(f.TEXT).about("The job's arguments, after the command if there is one."),
    "minion": f.TEXT.about("The minion's id. By default `minion`."),
    "grains": f.MAPPING.about("The minion's grains, for `target`."),
    "pillar": f.MAPPING.about("The minion's pillar, for `target`."),
    "started": f.MOMENT.about("When the job started, for `during`. It is UTC unless it has an offset."),
    "command": f.TEXT.about("The command line."),
    "retcode": f.INTEGER.about("The exit code. By default 0."),
    "output": Field(lambda value: "" if value is None else as_text(value), {}).about("What it printed."),
    "return": f.ANYTHING.about("The whole return, or a state's whole result, in place of `output`."),
    "state": f.TEXT.about("The state's or step's function. By default `cmd.run`."),
    "id": f.TEXT.about("The state's id. Any of `state`, `id`, `name` and `sls` makes the example a state."),
    "name": f.TEXT.about("The state's name. By default the command, or the id."),
    "sls": f.TEXT.about("The state's SLS."),
    "rescued_by": f.TEXT.about("The id of a state that passes after it."),
    "restarted_after": f.WAIT.about("The minion gave a step no return, and started again after this time."),
    "reboot": f.FLAG.about("The `reboot` flag that the example must get."),
}


def _check_example(example: Values) -> None:
    if "expect" not in example:
        raise invalid("it is missing. Say which status the example must get.", "expect")
    try:
        example.update(json.loads(json.dumps(example, default=str, allow_nan=False)))
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"it must be plain data: {error}.", "return") from None


_EXAMPLES = f.many(f.table(EXAMPLE, _check_example, type="object", required=["expect"]))


def _read_examples(value: object) -> list[object]:
    # Salt appends lists when it merges a pillar file twice.
    return list({json.dumps(example): example for example in _EXAMPLES.read(value)}.values())


_MODE = f.choice("enforce", "audit").about("With `audit`, what it would change is recorded, and nothing changes.")
_EXPIRES = f.DATE.about("The last day, in UTC, on which it applies.")
_DURING = f.WINDOWS.about("It applies only to a job that starts in one of these windows of time.")
_OWNER = f.TEXT.about("Who answers for it. `reconcile.policies` shows this.")
_TICKET = f.TEXT.about("Where the work that ends it is tracked.")
POLICY = {
    "match": f.table(MATCH).about(
        "Picks results. Every key must hold. Each but `target` is a glob or a list of globs."
    ),
    "when": f.table(WHEN, dependentSchemas={"restarted_within": {"maxProperties": 1}}).about(
        "Tests them. Every key must hold."
    ),
    "outcome": f.choice("ok", "changed", "drift", "warning", "failed").about("The status to give."),
    "reason": f.TEXT.about("Why. It is shown with every verdict that the policy gives."),
    "reboot": f.FLAG.about("Raises the `reboot` flag."),
    "priority": f.INTEGER.about("Among policies that fit, the highest wins. By default 0."),
    "mode": _MODE,
    "expires": _EXPIRES,
    "during": _DURING,
    "owner": _OWNER,
    "ticket": _TICKET,
    "examples": Field(_read_examples, _EXAMPLES.schema).about("Cases that `check` runs."),
}
BUDGET = {
    "match": f.table(MATCH).about("Picks the minions of a job or step that the budget counts."),
    "failed": f.SHARE.about("How many may be `failed`, `crashed` or `busy`: a count, or a share rounded down."),
    "missing": f.SHARE.about("How many may be `offline` or `lost`: a count, or a share rounded down."),
    "reason": f.TEXT.about("Why that is acceptable."),
    "mode": _MODE,
    "expires": _EXPIRES,
    "during": _DURING,
    "owner": _OWNER,
    "ticket": _TICKET,
}


def _require(values: Values, keys: Iterable[str], why: str) -> None:
    if problems := [((key,), f"it is missing or empty. {why}") for key in keys if not values.get(key)]:
        raise InvalidError(*problems)


def check_policy(policy: Values) -> None:
    _require(policy, ["outcome"], "Give one of: ok, changed, drift, warning, failed.")
    if policy["outcome"] in PASSING:
        _require(policy, ["match", "when", "reason"], "A passing outcome needs match, when and reason.")
    elif not policy.get("match"):
        _require(policy, ["when"], "Without match or when, every result would fail.")
    when = policy.get("when", {})
    for key in ("rescued_by", "restarted_within"):
        if policy["outcome"] == "failed" and key in when:
            raise invalid("it can only make a result pass. Give the policy a passing outcome.", "when", key)
    if "restarted_within" in when and len(when) > 1:
        cause = "a minion that gave no return has nothing else to test. Move the other keys to a policy of their own."
        raise invalid(cause, "when", "restarted_within")


def _check_budget(budget: Values) -> None:
    _require(budget, ["match", "reason"], "A budget needs match and reason.")
    if "failed" not in budget and "missing" not in budget:
        raise invalid("it allows nothing. Give it failed, missing or both.")


def _named(item: Field) -> Field:
    def reserved(_: object) -> NoReturn:
        raise invalid("this name is not allowed. Use up to 200 characters, with no colon.")

    def read(value: object) -> Values:
        value = {} if value is None or value == [] else value
        if not isinstance(value, Mapping):
            raise invalid(f"expected a mapping from names to definitions, got {shown(value)}. Remove any dashes.")
        if len(value) > MAX_POLICIES:
            raise invalid(f"there are {len(value)}, and the limit is {MAX_POLICIES}. Merge some with lists of globs.")
        # A colon is how verdicts tell presets, built-in rules and budgets from policies.
        names = {brief(name, 201): spec for name, spec in value.items()}
        if len(names) < len(value):
            raise invalid("two names differ only in spacing or quoting. Rename one.")
        return f.read_each(
            [
                (name, item.read if 0 < len(name) <= 200 and ":" not in name else reserved, names[name])
                for name in sorted(names)
            ]
        )

    names = {"pattern": "^[^:]{1,200}$"}
    return Field(read, {"type": ["object", "null"], "propertyNames": names, "additionalProperties": item.schema})


def _read_presets(value: object) -> dict[str, bool]:
    """A mapping of names to true or false. A list, or one name, turns those on."""

    def unknown(name: object) -> NoReturn:
        raise invalid(f"there is no such preset. {nearest(name, preset_names())}")

    if isinstance(value, str):
        value = value.replace(",", " ").split()
    if isinstance(value, (list, tuple)):
        value = {brief(name): True for name in value}
    names = _by_name(value, preset_names()[0])
    return f.read_each(
        [(name, f.FLAG.read, names[name]) if name in preset_names() else (name, unknown, name) for name in names]
    )


def _read_builtins(value: object) -> dict[str, Switch]:
    """Each key names a rule, a function or a module. A module is stored as `MODULE.*`."""

    def switch(value: object) -> Switch:
        flag = "audit" if isinstance(value, str) and value.lower() == "audit" else as_flag(value)
        if flag is None:
            raise invalid(f"expected true, false or audit, got {shown(value)}.")
        return cast(Switch, flag)

    def unknown(name: str) -> NoReturn:
        fix = f"For a module of this name, write {name}.*." if name.isidentifier() else "A function is MODULE.FUNCTION."
        raise invalid(f"there is no such built-in rule. {nearest(name, builtin_names())} {fix}")

    def key_of(name: str) -> str | None:
        if name in builtin_names():
            return name
        if name.endswith(".*") or not re.fullmatch(_MODULE, name):
            return name if re.fullmatch(_FUNCTION_SWITCH, name) else None
        # A word that is nearly the name of a rule is more likely a slip than a module.
        is_module = "." in name or name in module_files() or not closest(name, builtin_names(), 0.75)
        return f"{name}.*" if is_module else None

    names = _by_name(value, builtin_names()[0])
    read = f.read_each([(name, switch, names[name]) if key_of(name) else (name, unknown, name) for name in names])
    return {key_of(name) or name: each for name, each in read.items()}


def _by_name(value: object, example: str) -> dict[str, object]:
    if value is not None and not isinstance(value, Mapping):
        raise invalid(f"expected a mapping such as {{{example}: false}}, got {shown(value)}.")
    names = {brief(name).lower(): each for name, each in (value or {}).items()}
    return {name: names[name] for name in sorted(names)}


def _filled(key: str) -> Schema:
    return {"required": [key], "properties": {key: {"type": "object", "minProperties": 1}}}


_WHEN_PASSING = {
    "if": {"properties": {"outcome": {"not": f.choice("failed").schema}}},
    "then": {"required": ["reason"], "allOf": [_filled("match"), _filled("when")]},
    "else": {
        "anyOf": [_filled("match"), _filled("when")],
        "properties": {"when": {"properties": {"rescued_by": False, "restarted_within": False}}},
    },
}
PILLAR = {
    "presets": Field(_read_presets, {}).about("Presets to turn on: a list, or a mapping to true."),
    "builtins": Field(_read_builtins, {}).about(
        "Built-in rules, modules or functions to turn off or to audit: `NAME: false` or `NAME: audit`."
    ),
    "policies": _named(f.table(POLICY, check_policy, type="object", required=["outcome"], **_WHEN_PASSING)).about(
        "Policies by name."
    ),
    "budgets": _named(
        f.table(
            BUDGET,
            _check_budget,
            type="object",
            required=["reason"],
            allOf=[_filled("match")],
            anyOf=[{"required": ["failed"]}, {"required": ["missing"]}],
        )
    ).about("Budgets by name. Only the master's pillar supplies them."),
    "contracts": CONTRACTS.about("How the site's own functions report failure: a line for each, by its name."),
}
_PILLAR = f.table(PILLAR)
# Every policy set has these. Any other key is left out while it is empty, so that it changes no revision.
SECTIONS = ("presets", "builtins", "policies", "budgets")


def validate(pillar: object) -> PolicySet:
    """The value of the `reconcile` pillar key in its normal form. Raises InvalidError with every problem."""
    values = f.read_each([("reconcile", _PILLAR.read, pillar)])["reconcile"]
    return {**{key: {} for key in SECTIONS}, **{key: value for key, value in values.items() if value}}


def revision(policies: PolicySet) -> str:
    """A short hash that names a policy set."""
    return hashlib.sha256(json.dumps(policies, sort_keys=True).encode()).hexdigest()[:12]


def json_schema() -> Schema:
    """A JSON Schema for a pillar file with a `reconcile` key."""

    def flags(names: tuple[str, ...]) -> Schema:
        return {"type": ["object", "null"], "propertyNames": {"enum": [*names]}, "additionalProperties": f.FLAG.schema}

    preset = {"enum": list(preset_names())}
    properties = {key: dict(field.schema) for key, field in PILLAR.items()}
    properties["presets"]["anyOf"] = [preset, {"type": "array", "items": preset}, flags(preset_names())]
    properties["builtins"].update(
        type=["object", "null"],
        propertyNames={"anyOf": [{"enum": [*builtin_names()]}, {"pattern": f"^(?:{_MODULE}|{_FUNCTION_SWITCH})$"}]},
        additionalProperties={"anyOf": [f.FLAG.schema, f.choice("audit").schema]},
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The reconcile pillar",
        "type": "object",
        "properties": {"reconcile": {**_PILLAR.schema, "properties": properties}},
    }
