"""The pre-commit hook for pillar repositories."""

import re
import sys
from pathlib import Path

import pytest
import yaml

from saltext.reconcile.commands.policies import hook

ROOT = Path(__file__).parents[2]


@pytest.mark.once
def test_the_hook_checks_each_file_without_a_master(tmp_path, monkeypatch, capsys):
    good, bad = tmp_path / "reconcile.sls", tmp_path / "web-reconcile.sls"
    good.write_text("reconcile: {presets: [puppet]}")
    bad.write_text("reconcile:\n  presets: [pupet]")
    (declared,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert re.search(declared["files"], "pillar/web-reconcile.sls")

    monkeypatch.setattr(sys, "argv", [declared["entry"], str(good)])
    assert hook.main() == 0
    monkeypatch.setattr(sys, "argv", [declared["entry"], str(bad), str(good)])
    assert hook.main() == 1
    assert f"{bad}:2" in capsys.readouterr().out
