"""Every preset and built-in rule gives its own examples the status that they expect."""

import pytest

from saltext.reconcile.judge.examples import try_example
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.policy import language, patterns, queries, shipped
from saltext.reconcile.policy.contracts.model import RULES
from tests.unit.verdict_builders import TODAY, book

FILES = {f"preset:{name}": shipped.preset(name) for name in shipped.preset_names()}
FILES |= {f"builtin:{name}": file for name, file in shipped.builtins().items()}
SHOWN_ON_DAEMONS = [name for name, file in FILES.items() if not file["examples"]]
EXAMPLES = [
    pytest.param(name, example, id=f"{name}-{number}")
    for name, file in FILES.items()
    for number, example in enumerate(file["examples"], 1)
]


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_example(name, example):
    """The example gets its status with its own preset alone, and with every preset on."""
    language.POLICY["examples"].read([example])
    own = [name.removeprefix("preset:")] if name.startswith("preset:") else []
    for presets in (own, shipped.preset_names()):
        verdict = try_example(example, book(presets=presets), TODAY)
        assert (verdict.status, verdict.reboot) == (example["expect"], example.get("reboot", False))


@pytest.mark.parametrize("name", [name for name, file in FILES.items() if name not in SHOWN_ON_DAEMONS])
def test_a_shipped_rule_decides_its_examples_unless_it_is_off(name):
    kind, _, short = name.partition(":")
    on, off = (book(**{f"{kind}s": {short: switch}}) for switch in (True, False))
    assert name in {try_example(example, on, TODAY).policy for example in FILES[name]["examples"]}
    assert name not in {try_example(example, off, TODAY).policy for example in FILES[name]["examples"]}


@pytest.mark.parametrize("name", FILES)
def test_rules_have_reasons_and_their_patterns_compile(name):
    for rule in FILES[name]["rules"]:
        assert rule["reason"].endswith(".") if "reason" in rule else rule["when"]["known_fault"].startswith(RULES)
        for key, pattern in {**rule.get("match", {}), **rule["when"]}.items():
            if key in ("output", "stderr", "not_output", "argv"):
                patterns.regex(pattern)
            elif key == "query":
                queries.parse(pattern)


@pytest.mark.parametrize("name", shipped.preset_names())
def test_a_preset_names_its_source_and_shows_both_a_pass_and_a_failure(name):
    file = shipped.preset(name)
    assert list(file) == ["about", "source", "tried", "rules", "examples"]
    assert {example["expect"] in PASSING for example in file["examples"]} == {True, False}


@pytest.mark.parametrize(
    ("line", "retcode"),
    [("grep x f", 1), ("ansible-playbook site.yml", 4), ("clamscan /", 1), ("aide --check", 1), ("aide --check", 7)],
)
def test_no_preset_forgives(line, retcode):
    example = {"command": line, "retcode": retcode}
    assert try_example(example, book(presets=shipped.preset_names()), TODAY).status == "failed"
