"""pillar.example is valid, shows every key, and its examples hold."""

from pathlib import Path

import jsonschema
import pytest
import yaml

from saltext.reconcile.commands.policies.check import run_examples
from saltext.reconcile.policy import language
from saltext.reconcile.policy.rulebook import Policies
from tests.unit.verdict_builders import TODAY

TEXT = (Path(__file__).parents[2] / "pillar.example").read_text()
PILLAR = yaml.safe_load(TEXT)["reconcile"]
POLICIES = language.validate(PILLAR)["policies"].values()
EXAMPLES = [example for policy in POLICIES for example in policy["examples"]]


def test_its_examples_hold():
    assert list(run_examples(Policies(language.validate(PILLAR)), TODAY, {})) == []


@pytest.mark.parametrize(
    ("keys", "tables"),
    [
        (language.PILLAR, [PILLAR]),
        (language.POLICY, POLICIES),
        (language.MATCH, [policy["match"] for policy in POLICIES]),
        (language.WHEN, [policy["when"] for policy in POLICIES]),
        (language.EXAMPLE, EXAMPLES),
        (language.BUDGET, PILLAR["budgets"].values()),
    ],
)
def test_it_shows_every_key(keys, tables):
    assert {key for table in tables for key in table} == set(keys)


def test_salt_reads_it_the_same_and_the_schema_accepts_it():
    import salt.utils.yaml

    pillar = salt.utils.yaml.safe_load(TEXT)
    assert language.validate(pillar["reconcile"]) == language.validate(PILLAR)
    jsonschema.validate(pillar, language.json_schema())
