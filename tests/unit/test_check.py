"""`check` on files as people save them. Salt's own pillar compiler reads them, with no daemon."""

import codecs
import datetime
import textwrap

import pytest
import salt.config
import salt.loader
import salt.pillar
import yaml

from saltext.reconcile.commands.policies.check import check
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.policy import language
from saltext.reconcile.views.terminal_policies import policy_lines

CLEAN = """\
reconcile:
  presets: [puppet]
  policies:
    empty-report:
      match: {command: '/opt/report *'}
      when:
        retcode: [2, 3]
        output: 'no rows'
      outcome: warning
      reason: The report exits 3 on days without sales.
      expires: 2999-06-30
      examples:
        - {command: /opt/report daily, retcode: 3, output: no rows, expect: warning}
"""
REVISION = language.revision(language.validate(yaml.safe_load(CLEAN)["reconcile"]))


@pytest.fixture(autouse=True)
def _quick_grains(monkeypatch):
    """Collecting them would take most of these tests' time. tests/daemons runs `check` with real ones."""
    monkeypatch.setattr(salt.loader, "grains", lambda opts: {"id": opts["id"], "os": "Debian"})


@pytest.fixture
def config(tmp_path):
    (tmp_path / "pillar").mkdir()
    config = {"root_dir": str(tmp_path), "id": "boss", "pillar_roots": {"base": [str(tmp_path / "pillar")]}}
    (tmp_path / "master").write_text(yaml.safe_dump(config))
    return MasterConfig.read(salt.config.master_config(str(tmp_path / "master")))


@pytest.fixture
def write(tmp_path):
    def write(content, name="policies.sls"):
        path = tmp_path / "pillar" / name
        path.parent.mkdir(exist_ok=True)
        text = yaml.safe_dump(content) if isinstance(content, dict) else content
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return str(path)

    return write


def compiled_by_salt(config, write):
    write({"base": {"*": ["policies"]}}, "top.sls")
    return salt.pillar.Pillar(dict(config.opts), {"os": "Debian"}, config.id, None).compile_pillar()


SAME = {
    "clean": CLEAN,
    "bom-crlf": codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
    "spellings": CLEAN.replace("[2, 3]", "2, 3")
    .replace(": warning\n", ": Warning\n")
    .replace("2999-06-30", "'2999-06-30'"),
    "jinja": "{% set code = 3 if grains.os == 'Debian' else 4 %}\n" + CLEAN.replace("[2, 3]", "[2, {{ code }}]"),
    "leading-zero": CLEAN.replace("[2, 3]", "['2', 03]"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_that_passes_gives_the_master_the_same_policies(config, write, name):
    answer = check(config, write(SAME[name]), True)
    assert (answer.retcode, answer.errors, answer.warnings, answer.revision) == (0, [], [], REVISION)
    assert language.revision(language.validate(compiled_by_salt(config, write)["reconcile"])) == REVISION


BROKEN = {
    "utf-16": (CLEAN.encode("utf-16"), None, "saved as UTF-16"),
    "latin-1": (CLEAN.replace("sales", "caf\xe9s").encode("latin-1"), 10, "0xe9 is not UTF-8"),
    "tab": (CLEAN.replace("      outcome", "\toutcome"), 9, "Use spaces"),
    "twice": (CLEAN.replace("      reason", "      outcome: ok\n      reason"), 10, "there twice"),
    "backslash": (CLEAN.replace("'no rows'", '"no \\d rows"'), 8, "single quotes"),
    "star": (CLEAN.replace("'no rows'", "*rows"), 8, "starts with * in quotes"),
    "jinja": (CLEAN.replace("sales", "{{ sails }}"), 10, "'sails' is undefined"),
    "fence": (f"```yaml\n{CLEAN}```\n", 1, "Markdown fence"),
    "list": ("- reconcile\n", None, "does not render to a dictionary"),
}


@pytest.mark.parametrize(
    "name", [n if n in ("utf-16", "tab", "twice", "jinja") else pytest.param(n, marks=pytest.mark.once) for n in BROKEN]
)
def test_a_file_that_salt_cannot_read_gets_its_line_cause_and_fix(config, write, name):
    content, line, words = BROKEN[name]
    path = write(content)
    answer = check(config, path, False)
    (error,) = answer.errors
    assert (answer.retcode, error.file, error.line) == (1, path, line)
    assert words in error.message
    assert "_errors" in compiled_by_salt(config, write)


def nested_aliases(shape):
    return "".join(f"a{n}: &a{n} {shape.replace('X', f'*a{n - 1}')}\n" for n in range(1, 40))


@pytest.mark.parametrize(
    "aliases",
    [
        nested_aliases("[X, X, X]"),
        nested_aliases("{<<: [X, X, X]}"),
        "{% for n in range(1, 40) %}\na{{ n }}: &a{{ n }} [*a{{ n - 1 }}, *a{{ n - 1 }}]\n{% endfor %}\n",
        "a1: &a1 [*a1]\n",
    ],
    ids=["lists", "merges", "jinja", "itself"],
)
def test_aliases_that_multiply_are_refused_in_a_file_and_in_pillar(config, write, aliases):
    (error,) = check(config, write(f"a0: &a0 {{a: b}}\n{aliases}{CLEAN}"), False).errors
    assert "aliases repeat more than 500,000 values" in error.message
    write({"base": {"*": ["policies"]}}, "top.sls")
    (error,) = check(config, None, False).errors
    assert "Rendering SLS 'policies' failed" in error.message


@pytest.mark.once
def test_ordinary_aliases_are_read(config, write):
    text = CLEAN.replace("empty-report:", "empty-report: &report") + "    other: {<<: *report, priority: 1}\n"
    answer = check(config, write(text), False)
    assert (answer.errors, answer.counts["policies"]) == ([], 2)


@pytest.mark.once
@pytest.mark.parametrize("name", ["on", "No", "null", "1.10"])
def test_a_name_that_yaml_reads_as_a_value_must_be_quoted(config, write, name):
    (error,) = check(config, write(CLEAN.replace("empty-report", name)), False).errors
    assert (error.line, error.message.endswith("Put it in quotes.")) == (4, True)
    assert check(config, write(CLEAN.replace("empty-report", f"'{name}'")), True).retcode == 0


@pytest.mark.once
def test_every_invalid_key_is_placed_even_below_jinja_and_in_an_included_file(config, write):
    broken = CLEAN.replace("retcode: [2, 3]", "retcod: 2").replace("outcome: warning", "outcome: fine")
    inner = write("{% set a = 1 -%}\n{# two\nlines #}\n" + broken, "app/rules.sls")
    answer = check(config, write("include: [.rules]\n", "app/init.sls"), False)
    assert [(e.file, e.line, e.policy, e.key) for e in answer.errors] == [
        (inner, 10, "empty-report", "when:retcod"),
        (inner, 12, "empty-report", "outcome"),
    ]
    assert policy_lines(answer)[0] == (
        "failed",
        f"{inner}:10: error: empty-report: when:retcod: unknown key. Did you mean 'retcode'?",
    )


@pytest.mark.once
def test_several_files_are_merged_as_pillar_merges_them(config, write):
    first = write(CLEAN, "a.sls")
    second = write({"reconcile": {"presets": ["rsync"], "policies": {"empty-report": {"priority": 1}}}}, "b.v2.yaml")
    answer = check(config, f"{first},{second}", False)
    assert (answer.retcode, answer.counts["policies"], answer.counts["presets"]) == (0, 1, 1)
    assert "puppet would be dropped" in answer.warnings[0].message
    assert "merges the two" in answer.warnings[1].message
    strict = [check(config, [first, second], flag).retcode for flag in (True, 1, "1", "yes", 0, "False")]
    assert strict == [1, 1, 1, 1, 0, 0]


@pytest.mark.once
@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("reconcil: {}\n", "has only reconcil"),
        ("reconcile:\npresets: [puppet]\n", "Indent it"),
        ("reconcile:\n\xa0\xa0presets: [puppet]\n", "invisible character"),
    ],
)
def test_a_file_that_holds_no_policies_is_pointed_out(config, write, content, words):
    (warning,) = check(config, write(content), False).warnings
    assert words in warning.message


@pytest.mark.once
def test_a_path_that_is_no_file_is_a_usage_error(config, tmp_path):
    for file, words in (
        (str(tmp_path / "gone.sls"), "does not exist"),
        (str(tmp_path), "not a file"),
        ([], "expected"),
    ):
        with pytest.raises(CommandError, match=f"^file: .*{words}"):
            check(config, file, False)


@pytest.mark.once
def test_a_failed_example_says_which_key_missed(config, write):
    answer = check(config, write(CLEAN.replace("retcode: 3,", "retcode: 4,")), False)
    (error,) = answer.errors
    assert (answer.retcode, error.line, error.key) == (1, 13, "examples:1")
    assert "Expected warning, got failed" in error.message
    assert "when.retcode: Wanted 2 or 3, got 4." in error.message


def policy(match=None, when=None, **more):
    about = {"match": match or {"command": "report *"}, "when": when or {"retcode": 3}}
    return {**about, "outcome": "ok", "reason": "Harmless.", **more}


def day(offset):
    return str(datetime.datetime.now(datetime.timezone.utc).date() + datetime.timedelta(offset))


EXAMPLES = [{"command": "report x", "retcode": 3, "expect": "ok"}]
# Each set has its own command, so that one file can hold them all.
MISTAKES = {
    "any-command": (policy({"fun": "cmd.*", "minion": "a*"}, {"retcode": 41}), "too-broad"),
    "any-state": (policy({"state": "cmd.run"}, {"retcode": 42}), "too-broad"),
    "any-code": (policy({"command": "b *"}, {"retcode": "1-255"}), "too-broad"),
    "any-output": (policy({"command": "c *"}, {"output": "no rows|"}), "too-broad"),
    "any-failure": (policy({"sls": "d"}, {"status": "failed"}), "too-broad"),
    "crash": (policy({"id": "e"}, {"status": "crashed"}), "too-broad"),
    "one-id": (policy({"id": "f"}, {"status": "failed"}), None),
    "one-message": (policy({"fun": "cmd.*"}, {"output": "^no rows$"}), None),
    "relabels": (policy({"fun": "state.*"}, {"status": "changed"}), None),
    "wide": (policy({"command": "g *"}, {"retcode": "1-5"}, priority=1), None),
    "under-wide": (policy({"command": "g daily *", "minion": "bi*"}), "shadowed"),
    "beside-wide": (policy({"command": "g daily"}, {"retcode": [5, 6]}), None),
    "pipeline": (policy({"command": "g daily | tee log"}), None),
    "audited": (policy({"command": "h *"}, priority=1, mode="audit"), None),
    "under-audited": (policy({"command": "h x"}), None),
    "expired": (policy(expires=day(-2), examples=EXAMPLES), "expired"),
    "expiring": (policy({"command": "i"}, expires=day(5)), "expiring"),
    "lasting": (policy({"command": "j"}, expires=day(60)), None),
    "curly": (policy({"command": "\u2018k *\u2019"}), "odd-character"),
    "idle-example": (policy({"command": "l"}, examples=[{"command": "l", "expect": "ok"}]), "untested"),
}


@pytest.mark.once
def test_warnings_name_the_doubtful_policies_and_no_others(config, write):
    budgets = {"most": {"match": {"fun": "*"}, "failed": "90%", "reason": "Spare."}}
    policies = {name: spec for name, (spec, _) in MISTAKES.items()}
    answer = check(config, write({"reconcile": {"policies": policies, "budgets": budgets}}), False)
    assert (answer.retcode, answer.errors) == (0, [])
    expected = {name: kind for name, (_, kind) in MISTAKES.items() if kind} | {"most": "too-broad"}
    assert {each.policy: each.kind for each in answer.warnings} == expected
    assert all(each.line for each in answer.warnings)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A master with three keys, a module and a state module of its own, and two SLS files."""
    root = tmp_path_factory.mktemp("site")
    files = {
        "salt/_modules/shop_linux.py": (
            "__virtualname__ = 'shop'\n__func_alias__ = {'list_': 'list'}\ndef list_(): pass\ndef deploy(): pass\n"
        ),
        "salt/_states/shop.py": "def stocked(name): pass\n",
        "salt/webserver/init.sls": "reload-nginx: cmd.run\nconf-{{ pillar.a }}: file.absent\n{{ pillar.b }}: test.nop",
        "salt/webserver/certs.sls": "fetch-mirror: cmd.run\n",
        **{f"pki/minions/{name}": "" for name in ("web1.example.net", "web2.example.net", "database")},
    }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    config = {"root_dir": str(root), "id": "boss", "pki_dir": "pki", "file_roots": {"base": [str(root / "salt")]}}
    (root / "master").write_text(yaml.safe_dump(config))
    return MasterConfig.read(salt.config.master_config(str(root / "master")))


def failing(**matches):
    return {"reconcile": {"policies": {name: {"match": match, "outcome": "failed"} for name, match in matches.items()}}}


def test_a_misspelt_name_gets_a_warning_with_the_nearest(site, write):
    wrong = [
        ("fun", "cmd.runn", "'cmd.run'"),
        ("fun", "cdm.run_all", "'cmd.run_all'"),
        ("fun", "pkgg.*", "'pkg.*'"),
        ("fun", "shop.depoly", "'shop.deploy'"),
        ("fun", "shop.list_", "'shop.list'"),
        ("fun", "runner.state.orchestrat", "'runner.state.orchestrate'"),
        ("fun", "jobs.lookup_jid", "'runner.jobs.lookup_jid'"),
        ("fun", "file.managed", "Write state:"),
        ("state", "service.runing", "'service.running'"),
        ("state", "shop.stoked", "'shop.stocked'"),
        ("state", "cmd.run_all", "Write fun:"),
        ("state", "webserver.certs", "Write sls:"),
        ("state", "reload-nginx", "Write id:"),
        ("minion", "databse", "'database'"),
        ("minion", "Database", "'database'"),
        ("minion", "web1", "'web1.example.net'"),
        ("minion", "wbe*", "'web*'"),
        ("minion", "web*.exmaple.net", "'web*.example.net'"),
        ("sls", "websever.*", "'webserver.*'"),
        ("sls", "webserver/certs.sls", "'webserver.certs'"),
        ("id", "reload-ngnix", "'reload-nginx'"),
    ]
    pillar = failing(**{f"p{number}": {key: name} for number, (key, name, _) in enumerate(wrong)})
    rescue = {"match": {"id": "reload-nginx"}, "when": {"rescued_by": "fetch-miror"}, "outcome": "ok", "reason": "So."}
    pillar["reconcile"]["policies"]["rescue"] = rescue
    pillar["reconcile"]["budgets"] = {"few": {"match": {"fun": "state.aply"}, "failed": 1, "reason": "Spares."}}
    checked = check(site, write(pillar), True)
    found = {each.policy: each for each in checked.warnings if each.kind == "matches-nothing"}
    said = [getattr(found.get(f"p{number}"), "message", "") for number in range(len(wrong))]
    assert [(name, text) for (_, name, fix), text in zip(wrong, said, strict=True) if fix not in text] == []
    assert (found["rescue"].key, "'fetch-mirror'" in found["rescue"].message) == ("when:rescued_by", True)
    assert (found["few"].key, "'state.apply'" in found["few"].message) == ("match:fun", True)
    assert checked.retcode == 1
    assert all(each.line for each in found.values())


def test_a_name_that_exists_anywhere_passes_and_a_strange_one_gets_only_a_note(site, write):
    known = {
        "fun": [
            "runner.state.orch",
            "pkg.update",
            "win_wua.install",
            "service.*",
            "shop.list",
            "wheel.key.accept",
            "*",
        ],
        "state": [
            "cmd.wait",
            "service.mod_watch",
            "salt.function",
            "reg.present",
            "stateconf.set",
            "pip.installed",
            "shop.*",
        ],
        "minion": ["web[12].*", site.id],
        "sls": ["webserver", "*.certs"],
        "id": ["conf-blog", "conf-*", "listener_reload-nginx"],
    }
    strange = {"fun": ["inventory.scan", "myapp.status"], "minion": ["bi*", "mail1.example.net"]}
    checked = check(site, write(failing(known=known, strange=strange)), True)
    assert (checked.retcode, checked.warnings) == (0, [])
    assert [note.split("'")[1] for note in checked.notes] == [*strange["fun"], *strange["minion"]]


def test_a_master_with_no_keys_doubts_no_name(config, write):
    checked = check(config, write(failing(p={"fun": "cmd.runn", "minion": "web1"})), True)
    assert (checked.warnings, checked.notes) == ([], [])


def test_a_compound_target_in_the_wrong_place_fails_a_strict_check_on_any_master(config, write):
    pillar = failing(a={"minion": "G@role:laptop"}, b={"minion": "web* and not web1"}, c={"target": "role:laptop"})
    pillar["reconcile"]["budgets"] = {"d": {"match": {"minion": "N@laptops"}, "missing": 1, "reason": "Away."}}
    checked = check(config, write(pillar), True)
    assert (checked.retcode, [each.policy for each in checked.warnings]) == (1, ["a", "b", "c", "d"])
    assert "Write target: instead" in checked.warnings[0].message


def test_a_list_of_ids_as_a_target_fails_a_strict_check(config, write):
    checked = check(config, write(failing(a={"target": "web1,web2"}, b={"target": "L@web1,web2"})), True)
    assert [(each.policy, each.message.endswith("Start a list with L@.")) for each in checked.warnings] == [("a", True)]


def test_a_target_is_set_against_the_masters_nodegroups_and_minions(site, write, monkeypatch):
    monkeypatch.setitem(site.opts, "nodegroups", {"front": "web*"})
    checked = check(site, write(failing(a={"target": "N@frnt"}, b={"target": "front"}, c={"target": "G@a:b"})), True)
    assert [(each.policy, "'front'" in each.message) for each in checked.warnings] == [("a", True)]
    assert ["'G@a:b'" in note for note in checked.notes] == [True]


def test_examples_can_give_grains_a_start_and_a_restart(config, write):
    def example(expect, **given):
        return {"command": "sync", "retcode": 3, "expect": expect, **given}

    examples = [
        example("ok"),
        example("ok", grains={"role": "laptop"}, started="2027-01-09T03:00+01:00"),
        example("failed", grains={"role": "db"}),
        example("failed", started="2027-01-09T03:00Z"),
        example("ok", started="2027-01-10T02:30+01:00"),
    ]
    night = policy({"command": "sync", "target": "G@role:laptop"}, {"retcode": 3}, outcome="ok", examples=examples)
    restarts = [{"id": "boot", "restarted_after": n, "expect": status} for n, status in (("9m", "ok"), (601, "failed"))]
    policies = {
        "night": {**night, "during": "Sat 02:00-04:00 Europe/Berlin"},
        "boot": policy({"id": "boot"}, {"restarted_within": "10m"}, outcome="ok", examples=restarts),
    }
    checked = check(config, write({"reconcile": {"policies": policies}}), True)
    assert ([each.key for each in checked.errors], checked.warnings) == (["examples:5"], [])
    assert "the job started on Sun 2027-01-10 02:30 Europe/Berlin" in checked.errors[0].message
