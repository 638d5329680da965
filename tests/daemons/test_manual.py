"""The manual's examples, run as they are written.

A block that starts with a path in a comment is written to that file. In a `console` block each command ends with
`echo $?`, and the lines after it are text that it must print, and then that exit code.
"""

import ast
import re
from pathlib import Path

import pytest
import yaml

from saltext.reconcile.options import Options, engine_config, read_options
from saltext.reconcile.policy import language

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


def steady(text):
    """`text` without its layout, and without what differs from run to run: jids, revisions, times and the user."""
    varying = r"\b(\d{20}|[0-9a-f]{12}|\d{4}-\d\d-\d\d [\d:]{8} UTC( by [\w-]+)?)"
    return " ".join(re.sub(varying, "#", text.removesuffix("...")).split())


def follow(lab, name):
    """Do what a page says, from top to bottom. Returns how many commands it ran."""
    folders = {"/etc/salt": lab.master.conf_dir, "/srv": lab.root}
    commands = 0
    for kind, text in blocks(ROOT / "docs" / name):
        for theirs, ours in folders.items():
            text = text.replace(f"{theirs}/", f"{ours}/")
        if re.match(r"# (\S+\.\w+)\n", text):
            lab.write(text.split()[1], text)
        elif text == "systemctl restart salt-master\n":
            lab.restart_master()
            lab.master.wait_engine()
        elif kind == "console":
            for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)+)", text, re.M):
                *phrases, code = expected.splitlines()
                done = lab.run("sh", "-c", command)
                assert done.stdout.split()[-1] == code, done
                assert all(steady(phrase) in steady(done.stdout) for phrase in phrases), done
                commands += 1
    return commands


def test_the_quick_start(make_lab):
    assert follow(make_lab(engine=False), "quickstart.md") == 10


def test_the_guides(make_lab):
    lab = make_lab()
    lab.write_sls("app", "app: test.succeed_with_changes")
    guides = {"orchestration": 3, "running": 2, "waves": 1, "reports": 1, "every-morning": 2, "writing-policies": 2}
    guides |= {"operating": 1, "monitoring": 0}
    assert {name: follow(lab, f"{name}.md") for name in guides} == guides
    assert all((lab.root / name).exists() for name in ("drift.xml", "salt.xml", "salt.html", "salt.md"))

    lab.restart_master()
    lab.job("web1", "test.ping")
    failed = lab.job("web1", "cmd.run", """echo '"{{ odd }}: text'; exit 4""")
    alert = lab.events.wait("site/alert", lambda data: data["jid"] == failed.jid).data
    assert (alert["status"], '"{{ odd }}: text' in alert["reason"]) == ("failed", True)
    assert "ok" not in {event.data["status"] for event in lab.events.matching("site/alert")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_policies_options_commands_and_links_are_real(page):
    for kind, text in blocks(page):
        data = yaml.safe_load(text) if kind == "yaml" and re.search(r"^(reconcile|engines):", text, re.M) else {}
        if "reconcile" in data:
            language.validate(data["reconcile"])
        if "engines" in data:
            assert not read_options(engine_config({"__role": "master", **data})).problems

    tree = ast.parse((ROOT / "runners/reconcile.py").read_text())
    runners = {node.name: node.args for node in tree.body if isinstance(node, ast.FunctionDef)}
    for name, rest in re.findall(r"salt-run reconcile\.(\w+)([^`\n|]*)", page.read_text()):
        known = {argument.arg for argument in runners[name].args + runners[name].kwonlyargs}
        assert runners[name].kwarg or set(re.findall(r" (\w+)=", rest)) <= known, (name, rest)

    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}, anchor


def test_every_option_is_described():
    options = re.findall(r"^\| `(\w+)` \| [^|]+ \| [^|]+ \|$", (ROOT / "docs/operating.md").read_text(), re.M)
    assert {*options, "problems"} == set(Options._fields)
