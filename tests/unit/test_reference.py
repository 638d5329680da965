"""The JSON Schema and the manual's reference pages say what the code does."""

import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml

from saltext.reconcile.commands.policies.lint import likely_mistakes
from saltext.reconcile.judge.examples import try_example
from saltext.reconcile.model.job import Job
from saltext.reconcile.policy import language
from saltext.reconcile.policy.rulebook import Policies, Rulebook

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
PAGES = "".join((ROOT / "docs" / name).read_text() for name in (*SCRIPT["PAGES"], "writing-policies.md"))
TODAY = "2027-01-01"


def test_the_committed_files_are_current():
    stale = [path.name for path, text in SCRIPT["generated"]().items() if path.read_text() != text]
    assert not stale, "Run scripts/reference.py."
    assert sorted(re.findall(r"<!-- generated: (\S+) -->", PAGES)) == sorted(SCRIPT["blocks"]())
    assert f" {SCRIPT['patch_count']()} of Salt's functions" in (ROOT / "README.md").read_text()


def test_every_field_of_the_job_document_is_described():
    described = set(re.findall(r"`(\w+)`", (ROOT / "docs/results.md").read_text()))
    # Only reports load these two.
    assert set(re.findall(r"`(\w+)`", SCRIPT["answer_fields"](Job))) - described == {"raw_return", "raw_success"}


@pytest.mark.parametrize("block", re.findall(r"```yaml\n((?:#.*\n)*reconcile:(?s:.*?))```", PAGES), ids=len)
def test_each_pillar_in_the_pages_is_valid_and_its_examples_hold(block):
    pillar = yaml.load(block, yaml.BaseLoader)
    jsonschema.validate(pillar, json.loads((ROOT / "reconcile.schema.json").read_text()))
    compiled = Policies(language.validate(pillar["reconcile"]))
    assert not list(likely_mistakes(compiled.spec, compiled.layer, TODAY))
    for policy in compiled.spec["policies"].values():
        for example in policy.get("examples", ()):
            assert try_example(example, Rulebook(compiled), TODAY).status == example["expect"]


def test_the_command_lines_in_the_pages_match_as_they_say():
    policy = {"match": {"command": "rsync *"}, "when": {"retcode": 24}, "outcome": "ok", "reason": "Harmless."}
    book = Rulebook(Policies(language.validate({"policies": {"sync": policy}})))
    lines = PAGES.partition("matches all of these:\n\n```text\n")[2].partition("```")[0].splitlines()
    assert [try_example({"command": line, "retcode": 24}, book, TODAY).status for line in lines] == ["ok"] * 4
