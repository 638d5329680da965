"""Verdicts that depend on what the SLS files declare. The files are real, and the returns are made up."""

import os
import random
import time
from dataclasses import replace

import pytest

from bench.state_trees import generate
from lab import wait_until
from saltext.reconcile import sls_files
from saltext.reconcile.declarations import library as library_module
from saltext.reconcile.declarations.names import HOLE, GlobIndex, may_match
from saltext.reconcile.declarations.renderers import SlsParser, Syntax
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import first_said, rewrite
from saltext.reconcile.master.judging import jid_time
from tests.unit.verdict_builders import ONCHANGES_SKIPPED, book, command_state, job, only, run, state, verdict

pytestmark = pytest.mark.once

REPORT, QUIET, IDLE = command_state(), state("quiet"), state("restart", function="service.running")
HANDLER = state("restart", comment=ONCHANGES_SKIPPED, function="service.running")
LOOP = ("- onchanges:", "{% for id in ids %}", "  - cmd: {{ id }}", "{% endfor %}")
LENDS = "extend: {restart: {service: [use_in: [cmd: report]]}}"
SITE = "quiet: file.managed\nreport: {cmd.run: [name: /opt/report daily, %s]}\nrestart: {service.running: [%s]}\n"


def site(report="", restart="", rest=""):
    return SITE % (report, restart) + rest


class Master:
    def __init__(self, folder, **opts):
        self.folder = folder
        roots = {"base": [str(folder / "base")], "dev": [str(folder / "dev")]}
        self.library = sls_files.library({"__role": "master", "cachedir": str(folder), "file_roots": roots, **opts})

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def serve(self, **files):
        for name, text in files.items():
            self.write(f"base/{name}.sls", text)
        return self

    def context(self, failhard=False, **times):
        return RunContext.reading(self.library, failhard)._replace(**times)

    def verdict(self, *states, args=("site",), fun="state.apply", rules=None, **context):
        return verdict(run(*states, args=args, fun=fun), rules or only(), self.context(**context))


@pytest.fixture
def master(tmp_path):
    return Master(tmp_path)


def check(found, why):
    """`why` is a part of the reason for a red verdict, or None for a green one."""
    assert found.passed == (why is None), found.reason
    assert (why or "") in (found.reason or "")


def block(*arguments):
    lines = "".join(f"    {line}\n" for line in arguments)
    return f"quiet: file.managed\nreport: cmd.run\nrestart:\n  service.running:\n{lines}"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (site(restart="onchanges: [file: quiet]"), None),
        (site(restart="onchanges: [file: report]"), None),
        (site(restart="onchanges: [cmd: report]"), "onchanges is set at salt://site.sls line 3"),
        (site(restart="onchanges: [report]"), "line 3"),
        (site(restart="onchanges_any: [file: quiet, cmd: /opt/report daily]"), "onchanges_any"),
        (site(restart="onchanges: [cmd: 'rep*']"), "line 3"),
        (site(restart="onchanges: [sls: site]"), "line 3"),
        (site("onchanges_in: [service: restart]"), "onchanges_in is set at salt://site.sls line 2"),
        (site("onchanges_in: [file: quiet]"), None),
        (site(rest="extend: {restart: {service: [onchanges: [cmd: report]]}}"), "line 4"),
        (site(rest="extend: {/opt/report daily: {cmd: [onchanges_in: [restart]]}}"), "line 4"),
        (site(restart="use: [test: a]", rest="a: {test.nop: [onchanges_any: [report]]}"), "line 4"),
        (site(restart="use: [test: a]", rest="a: {test.nop: [onchanges: [report]]}"), None),
        (site(rest="a: {test.nop: [onchanges_any: [report], use_in: [service: restart]]}"), "line 4"),
        (site(restart="names: [restart: [onchanges: [report]], other]"), "line 3"),
        (site(restart="names: [restart, other: [onchanges: [report]]]"), None),
        (block("- onchanges:", "  - file: conf-{{ site }}"), None),
        (block("- onchanges:", "  - cmd: conf-{{ site }}"), None),
        (block("- onchanges:", "  - cmd: {{ which }}"), "salt://site.sls line 6 may name it in onchanges"),
        (block("{% set which = 'oth' ~ 'er' %}", "- onchanges:", "  - cmd: {{ which }}"), None),
        (block("- onchanges:", "  - cmd: {{ 'conf-%s' % site }}"), None),
        (block("- onchanges:", "  - cmd: {{ 're%(end)s' % site }}"), "line 6"),
        (block("- onchanges:", "  - cmd: {{ 'conf-{0}'.format(site) }}"), None),
        (block("- onchanges:", "  - cmd: {{ '{}{}'.format('rep', 'ort') }}"), "line 6"),
        (block("- onchanges:", "  - cmd: {{ ('conf-' ~ site) | yaml_dquote }}"), None),
        (block("- onchanges:", "  - cmd: repor[t{{ end }}"), "line 6"),
        (site(restart="onfail: [quiet], onchanges: [quiet], watch_any: [report, quiet]"), "watch_any is set"),
        ("{% set ids = ['a', 'b'] %}" + block(*LOOP), None),
        ("{% set ids = {'a': 1, 'report': 2} %}" + block(*LOOP), "line 7"),
        ("{% set ids = ['a'] %}{% do ids.append(more) %}" + block(*LOOP), "line 7"),
        (block("- onchanges:", "  {{ map.requisites | yaml(False) | indent(6) }}"), "line 6 may name it"),
        (block("- onchanges: {{ map.requisites | json }}"), "line 5"),
        (block("{% for key, value in more.items() %}", "- {{ key }}: {{ value }}", "{% endfor %}"), "line 6"),
        (block("- onchanges:", "{% if a %}", "  - file: quiet", "{% else %}", "  - report", "{% endif %}"), "line 9"),
        (site(rest="{{ pillar.states | yaml }}"), "salt://site.sls line 4 could declare anything"),
        ("#!py\ndef run(): ...", "salt://site.sls line 1 is for the renderer py"),
        ("report: cmd.run", "the state restart was not found in the SLS site"),
    ],
)
def test_a_skipped_handler_counts_only_if_it_may_wait_for_the_forgiven_state(master, text, why):
    check(master.serve(site=text).verdict(QUIET, REPORT, HANDLER), why)


@pytest.mark.parametrize(
    ("restart", "why"),
    [
        ("watch_any: [cmd: report, file: quiet]", "watch_any is set"),
        ("watch_any: [file: quiet]", None),
        ("require_any: [cmd: report, file: quiet]", None),
        ("listen: [cmd: report]", None),
    ],
)
def test_watch_any_leaves_no_trace_but_its_declaration(master, restart, why):
    check(master.serve(site=site(restart=restart)).verdict(QUIET, REPORT, IDLE), why)


@pytest.mark.parametrize(
    ("text", "other", "why"),
    [
        (site(rest="# failhard: True"), "", None),
        (site(restart="failhard: True"), "", None),
        (site("failhard: False"), "", None),
        (site("failhard: True"), "", "before restart (failhard is set at salt://site.sls line 2)"),
        (site("failhard: oFF"), "", "failhard"),
        (site("failhard: 'no'"), "", "failhard"),
        (site("failhard: {{ strict }}"), "", "salt://site.sls line 2 may set failhard"),
        (site("failhard: True", rest="exclude: [id: restart]"), "", None),
        (site("use: [service: restart]", "failhard: True"), "", "line 3"),
        (site(rest="include: [other]"), "extend: {report: {cmd: [failhard: True]}}", "salt://other.sls line 1"),
        (site(rest="include: ['oth*']"), "extend: {report: {cmd: [failhard: True]}}", "salt://other.sls line 1"),
        (site(rest="include:\n- {{ role }}"), "extend: {report: {cmd: [failhard: True]}}", "salt://other.sls line 1"),
        (site(), "extend: {report: {cmd: [failhard: True]}}", None),
        (site("failhard: True", rest="include: [other]"), "extend: {report: {cmd: [failhard: False]}}", None),
        (site(restart="failhard: True", rest="include: [other]"), LENDS, "salt://site.sls line 3"),
        (site("'name{{ s }}': [/opt/report daily: [failhard: True]]"), "", "line 2 may set failhard"),
        (site(rest="include: [nosuch]"), "", "the SLS nosuch was not found"),
    ],
)
def test_failhard_counts_only_on_the_state_itself(master, text, other, why):
    check(master.serve(site=text, other=other).verdict(QUIET, REPORT), why)


def test_failhard_in_the_config_cuts_nothing_off_after_the_last_state(master):
    check(master.serve(site=site()).verdict(QUIET, REPORT, failhard=True), "failhard is set for the whole run")
    check(master.verdict(QUIET, IDLE, REPORT, failhard=True), None)
    unfinished = state("restart", comment="Started in a separate process", function="service.running")
    check(master.verdict(QUIET, unfinished, REPORT, failhard=True), "before restart")
    check(master.serve(site=site("failhard: False")).verdict(QUIET, REPORT, failhard=True), None)


@pytest.mark.parametrize(
    ("target", "why"),
    [("web*", "other.sls"), ("G@os:Debian", "other.sls"), ("db*", None), ("L@db1,db2", None)],
)
def test_a_highstate_has_the_files_that_the_top_file_may_give_it(master, target, why):
    master.serve(site=site(), other="extend: {report: {cmd: [failhard: True]}}")
    check(master.serve(top=f"base: {{'*': [site], '{target}': [other]}}").verdict(QUIET, REPORT, args=()), why)


def test_without_a_saltenv_every_one_counts(master):
    master.serve(site=site()).write("dev/site.sls", site("failhard: True"))
    check(master.verdict(QUIET, REPORT), "may set failhard")
    check(master.verdict(QUIET, REPORT, args=["site", "saltenv=base"]), None)


@pytest.mark.parametrize("args", [["site", "terse=True"], ["site"]], ids=["terse", "state_data"])
def test_a_handler_that_is_missing_from_a_terse_return_is_unknown(master, args):
    check(master.serve(site=site(restart="onchanges: [report]")).verdict(REPORT, args=args), "restart is missing")
    listener = state("listener_restart", changes={"a": 1}, function="service.mod_watch", name="restart")
    check(master.verdict(REPORT, listener, args=args), "restart is missing")
    check(master.verdict(REPORT, state("restart", changes={"a": 1}, function="service.running"), args=args), None)
    check(master.serve(site=site(restart="onchanges: [quiet]")).verdict(REPORT, args=args), None)


@pytest.mark.parametrize(
    ("report", "milliseconds", "why"),
    [
        ("hide_output: True, timeout: 2", 2010, "It may have timed out: timeout is set at salt://site.sls line 2"),
        ("hide_output: True, timeout: 2", 10, None),
        ("hide_output: True, timeout: {{ limit }}", 10, "line 2 may set timeout"),
        ("hide_output: True", 2010, None),
        ("timeout: 2", 2010, None),  # Salt would have said so in the output.
    ],
)
def test_a_silent_exit_1_may_be_a_timeout(master, report, milliseconds, why):
    silent = command_state(retcode=1, stdout="", duration=milliseconds)
    master.serve(site=site(report, "timeout: 2"))
    check(master.verdict(silent, QUIET, rules=only(when={"retcode": 1})), why)


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("a: {cmd.run: [ignore_retcode: True]}\ns: {module.run: [cmd.retcode: [cmd: x]]}", False),
        ("s: {module.run: [cmd.retcode: [cmd: x], 'cmd.retcode:b': [ignore_retcode: True]]}", False),
        ("s: {module.run: [cmd.retcode: [cmd: x, ignore_retcode: False]]}", False),
        ("s: {module.run: [cmd.retcode: [cmd: x, ignore_retcode: True]]}", True),
        ("s: {module.run: [cmd.retcode: {cmd: x, ignore_retcode: True}]}", True),
        ("s: {module.run: [name: cmd.retcode, kwargs: {ignore_retcode: True}]}", True),
        ("s: {module.run: [cmd.retcode: {{ arguments }}]}", True),
    ],
)
def test_ignore_retcode_counts_only_on_its_own_call(master, text, passes):
    ran = state("s", changes={"cmd.retcode": 1}, function="module.run")
    assert master.serve(site=text).verdict(ran, rules=book()).passed is passes


@pytest.mark.parametrize(
    ("restart", "status"),
    [
        ("onfail: [cmd: report], onfail_stop: False", "warning"),
        ("onfail: [file: quiet], onfail_stop: False", "failed"),
        ("onfail: [cmd: report]", "failed"),
    ],
)
def test_salt_may_pass_a_failed_state_only_for_its_own_onfail_stop(master, restart, status):
    ret = replace(run(REPORT, IDLE, args=["site"]), retcode=0, success=True)
    assert verdict(ret, book(), master.serve(site=site(restart=restart)).context()).status == status


@pytest.mark.parametrize(
    ("fun", "args", "why"),
    [
        ("state.single", ["cmd.run", "/opt/report daily", "failhard=True"], None),
        ("state.high", [{"report": {"cmd": ["run"]}, "next": {"test": ["nop"]}}], "the minion's config"),
        ("state.high", [{"report": {"cmd": ["run"]}}], None),
        ("state.high", [{"report": {"cmd": ["run", {"failhard": True}]}, "next": {"test": ["nop"]}}], "before next"),
        ("state.template_str", [site("failhard: True")], "failhard is set at the job's arguments"),
        ("state.template", ["/tmp/on-the-minion.sls"], "was not found"),
    ],
)
def test_states_in_the_jobs_arguments_are_read_there(master, fun, args, why):
    check(master.verdict(command_state(__sls__=None), fun=fun, args=args), why)


def test_macros_and_included_templates_are_followed_and_watched_for_changes(master):
    master.serve(site=block("{% from 'lib.jinja' import wait_for %}", "{{ wait_for('report') }}"))
    master.write("base/lib.jinja", "{% macro wait_for(id) -%}\n- onchanges: [file: {{ id }}]\n{% endmacro %}")
    check(master.verdict(QUIET, REPORT, HANDLER), None)
    master.write("base/lib.jinja", "{% macro wait_for(id) -%}\n- onchanges: [cmd: {{ id }}]\n{% endmacro %}")
    check(master.verdict(QUIET, REPORT, HANDLER), "salt://lib.jinja line 2")


def test_a_file_is_parsed_once_until_it_changes(master, monkeypatch):
    parsed, parse = [], library_module.parse
    monkeypatch.setattr(library_module, "parse", lambda *args: parsed.append(args[1]) or parse(*args))
    for text in (site(), site("failhard: False")):
        master.serve(site=text)
        for _ in range(3):
            check(master.verdict(QUIET, REPORT), None)
    assert parsed == ["site.sls", "site.sls"]


def test_a_file_that_changed_after_the_job_started_is_unknown(master):
    before = time.time() - 5
    os.utime(master.serve(site=site()).folder / "base/site.sls", (0, 0))  # As `rsync -a` may leave it.
    check(master.verdict(QUIET, REPORT, published=before), "salt://site.sls changed after the job started")
    check(master.verdict(QUIET, REPORT, published=time.time()), None)
    # A scheduled job has no jid to date it by.
    check(master.verdict(QUIET, command_state(duration=60_000), arrived=time.time()), "changed after")
    check(master.verdict(QUIET, command_state(duration=60_000), arrived=time.time() + 61), None)


def test_a_jid_is_read_as_utc():
    assert jid_time("19700101000100500000") == jid_time("19700101000100500000_77") == 60.5
    assert [jid_time(jid) for jid in ("req", "20261399000000000000", "2026")] == [None] * 3


@pytest.mark.parametrize(
    ("opts", "path"),
    [
        ({"fileserver_backend": ["roots", "gitfs"]}, "gitfs/refs/base/site/init.sls"),
        ({"fileserver_backend": ["minionfs"]}, "minions/site/files/init.sls"),
        ({"__role": "minion"}, "files/base/site.sls"),
    ],
)
def test_each_backend_is_read_from_its_folder(tmp_path, opts, path):
    master = Master(tmp_path, **opts)
    check(master.verdict(QUIET, REPORT), "the SLS site was not found")
    master.write(path, site())
    check(master.verdict(QUIET, REPORT), None)
    master.write(path, site("failhard: True"))
    check(master.verdict(QUIET, REPORT, args=["site", "saltenv=base"]), "failhard is set")


def test_a_root_for_any_saltenv_is_read(tmp_path):
    master = Master(tmp_path, file_roots={"__env__": [f"{tmp_path}/envs/__env__"]})
    master.write("envs/a/site.sls", site())
    master.write("envs/b/site.sls", site("failhard: True"))
    check(master.verdict(QUIET, REPORT, args=["site", "saltenv=a"]), None)
    check(master.verdict(QUIET, REPORT), "failhard")


@pytest.mark.parametrize("backend", ["own", "hg", "s3fs", "azurefs", "svnfs"])
def test_a_backend_that_is_not_read_may_shadow_those_after_it(tmp_path, backend):
    why = f"may come from the fileserver backend {backend.removesuffix('fs')}"
    check(Master(tmp_path, fileserver_backend=[backend, "roots"]).serve(site=site()).verdict(QUIET, REPORT), why)
    check(Master(tmp_path, fileserver_backend=["roots", backend]).verdict(QUIET, REPORT), None)


def test_a_name_from_a_minion_cannot_lead_out_of_a_root(master):
    master.serve(site=site()).write("secret.sls", "")
    files = master.library.open_fileserver()
    assert len(files.find(["site.sls"], None)) == 1
    assert files.find(["../secret.sls", f"{master.folder}/secret.sls", "a\0.sls"], None) == []
    assert list(files.sls_copies("..", None)) == []


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("{% if false %}a: test.nop{% endif %}", None),
        ("include: [empty]", None),
        ("__defaults: &a {test.nop: []}", None),
        ("#!nosuch\na: test.nop", "names the renderer nosuch"),
        ("#!mako|yaml\n", "names the renderer mako"),
        ("include: [broken]", "salt://broken.sls line 1 names the renderer nosuch"),
        ("__setup: test.nop", "the id __setup at salt://site.sls line 1 starts with __"),
    ],
)
def test_an_empty_run_passes_only_if_no_state_can_have_been_dropped(master, text, why):
    master.serve(site=text, empty="", broken="#!nosuch\na: test.nop")
    check(verdict(job("state.apply", {}, 2, ["site"]), book(), master.context()), why)


@pytest.mark.parametrize(
    ("other", "why"),
    [
        ("", None),
        ("#!nosuch\na: test.nop", "salt://other.sls line 1 names the renderer nosuch"),
        ("#!jinja|yaml|gpg\na: test.nop", "names the renderer gpg"),
        ("#!jinja|yaml|gpg\n{% if a %}\na: test.nop\n{% endif %}", None),
        ("#!own\nnothing", None),
        ("__setup: test.nop", "__setup"),
        ("{% if a %}\n__setup: test.nop\n{% endif %}", None),
        ("__base: {file.managed: [mode: 600]}\nextend: {quiet: {file: [use: [file: __base]]}}", None),
    ],
)
@pytest.mark.parametrize("args", [["site,other"], ["both"], []])
def test_a_run_that_surely_dropped_states_fails(master, other, why, args):
    master.serve(site="quiet: file.managed", other=other, both="include: [site, other]", top="base: {'*': [both]}")
    master.write("base/_renderers/own.py", "")
    ret = run(QUIET, args=args)
    judgement = judge(ret, book(), master.context())
    assert rewrite(ret, judgement).retcode == (2 if why else 0)
    assert (why or "") in (judgement.verdict.reason or "")
    assert verdict(ret, book(builtins={"dropped-states": False}), master.context()).passed


def test_a_scheduled_run_that_meets_the_lock_is_busy():
    lock = ['The function "state.apply" is running as PID 7 and was started at 2027, Jan 01 with jid 2027']
    found = verdict(job("state.highstate", lock, 1, success=True, scheduled=True))
    assert found[:2] == ("busy", "builtin:reported-failure")


def test_no_text_makes_the_reader_raise():
    rng, reader = random.Random(1), SlsParser(Syntax())
    pieces = [*"{}[]:-&*!|>#'\"?\n\t\0", "{{", "}}", "{%", "%}", "<<: ", "---\n", "\ue000", "\x85", "{% endif %}"]
    readable = 0
    for seed in range(300):
        files = generate(seed, "report").files
        text = files["site/init.sls"]
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(3) :]
        for sls in ("site", None):
            readable += library_module.parse(reader, "site/init.sls", sls, text, files.get)[0].unreadable is None
    assert 100 < readable < 600


NOT_FAILED = state("restart", comment="State was not run because onfail req did not change", function="service.running")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (site("failhard: True", "onfail: [report]"), None),
        (site("failhard: True, onfail_in: [service: restart]"), None),
        (site("failhard: True", "onchanges: [quiet]"), None),
        (site("failhard: True", "onchanges: [quiet]", "next: {test.nop: [onchanges: [restart]]}"), None),
        (site("failhard: True", "onchanges: [next]", "next: test.nop"), "before next"),
        (site("failhard: True", "onchanges: [quiet, report]"), "before restart"),
        (site("failhard: True", "onfail: [report], prereq: [next]", "next: {test.nop: [onfail: [report]]}"), "restart"),
        (site("failhard: True", "onfail: [report], onchanges: [report], watch: [report]"), "before restart"),
        (site("failhard: True", "onfail: [{% if a %}report{% endif %}]"), "before restart"),
        (site("failhard: True", "onfail: []"), "before restart"),
    ],
)
def test_failhard_cuts_off_no_state_that_would_have_been_skipped_anyway(master, text, why):
    check(master.serve(site=text).verdict(QUIET, REPORT), why)


def test_a_handler_that_also_waits_for_a_failure_counts_only_if_one_remains(master):
    master.serve(site=site(restart="onchanges: [report], onfail: [quiet]"))
    check(master.verdict(QUIET, REPORT, NOT_FAILED), None)
    both = judge(run(state("quiet", False), REPORT, HANDLER, args=["site"]), only(), master.context())
    assert [part.verdict.status for part in both.parts] == ["failed", "failed"]


@pytest.mark.parametrize(
    ("other", "rest", "why"),
    [
        ("db: pkg.installed\n{{ more | yaml }}", "", None),
        ("{% if a %}\ndb: pkg.installed\n{% endif %}\n{{ more | yaml }}", "", "other.sls line 4"),
        ("db: pkg.installed\n{{ more | yaml }}", "exclude: [sls: other]", "other.sls line 2"),
    ],
)
def test_the_file_of_another_role_does_not_count_if_its_states_are_not_in_the_run(master, other, rest, why):
    master.serve(site=site(restart="onchanges: [quiet]", rest=rest), other=other)
    master.serve(top="base: {'*': [site], 'G@role:db': [other]}")
    check(master.verdict(QUIET, REPORT, HANDLER, args=()), why)


def test_returns_share_a_look_at_the_files_only_if_it_came_after_their_rendering(master):
    opened, open_fileserver = [], master.library.open_fileserver
    master.library.open_fileserver = lambda: opened.append(1) or open_fileserver()
    context = master.serve(site=site(restart="onchanges: [quiet]")).context()

    def found(published, milliseconds):
        ret = run(QUIET, command_state(duration=milliseconds), HANDLER, args=["site"])
        return verdict(ret, only(), context._replace(published=published, arrived=arrived))

    first = arrived = time.time()
    check(found(first, 5000), None)
    opened.clear()
    check(found(first, 5000), None)
    assert opened == []
    check(found(first - 60, 5000), "changed after the job started")
    check(found(first, 5000), None)
    written = master.serve(site=site(restart="onchanges: [report]")).folder / "base/site.sls"
    wait_until(lambda: written.touch() or written.stat().st_ctime > first, "the file system's coarse clock", every=0.01)
    arrived = time.time()
    check(found(arrived, 5000), "onchanges is set")
    check(found(first, 0), "changed after the job started")


def test_a_kept_tree_learns_of_a_new_file(master):
    context = master.serve(site=site(restart="onchanges: [quiet]", rest="include: ['more*']")).context()
    ret = run(QUIET, REPORT, HANDLER, args=["site"])
    check(verdict(ret, only(), context), None)
    master.serve(more="extend: {restart: {service: [onchanges: [report]]}}")
    check(verdict(ret, only(), context), "more.sls line 1")


MACROS = """
{% macro arguments(given) %}
    {% for key, value in given.items() %}
    - {{ key }}: {{ value | json }}
    {% endfor %}
{% endmacro %}
{%- macro indented(given) -%}
  {%- filter indent(4) %}{% for pair in given.items() %}
- {{ pair | join(': ') }}
  {%- endfor %}{% endfilter %}
{%- endmacro %}
{%- macro sources(names, width=6) %}
  {%- for name in names %}
{{ ('- salt://' ~ folder ~ name) | replace('//', '/') | indent(width, true) }}
  {%- endfor %}
{%- endmacro %}
"""


@pytest.mark.parametrize(
    "text",
    [
        "a:\n  file.managed:\n    {{ m.arguments(map.a) }}\n    - source:\n      {{ m.sources(['a']) }}\n    - a: b",
        "a:\n  file.managed:\n    {{- m.indented(map.a) }}\n    - mode: 644",
        "a:\n  file.managed:\n    - contents: |\n{{ map.text | indent(width=8, first=true) }}",
        "a:\n{% if on %}\n  service.running:\n    - a: b\n{% else %}\n  service.dead\n{% endif %}\nb: test.nop",
        "{% if not map.a %}{{ salt['test.exception']('Set a.') }}{% endif %}",
    ],
)
def test_the_idioms_of_formulas_hide_nothing_about_other_states(master, text):
    master.serve(site=site(restart="onchanges: [quiet]", rest="include: [formula]")).write("base/m.jinja", MACROS)
    master.serve(formula="{% import 'm.jinja' as m %}\n" + text)
    check(master.verdict(QUIET, REPORT, HANDLER), None)


@pytest.mark.parametrize(
    ("restart", "why"),
    [
        ("", "restart did not run because of it"),
        ("onchanges: [quiet]", None),
        ("onfail: [quiet]", None),
        ("onchanges: [quiet, report]", "restart did not run because of it"),
        ("onchanges: [quiet], failhard: True", "restart did not run because of it"),
    ],
)
def test_a_blocked_state_passes_only_if_it_would_have_been_skipped_anyway(master, restart, why):
    blocked = state("restart", False, comment="One or more requisite failed: site.report", function="service.running")
    master.serve(site=site(restart=f"require: [report], {restart}", rest="last: test.nop"))
    ret = run(QUIET, REPORT, blocked, args=["site"])
    judgement = judge(ret, only(), master.context())
    check(judgement.verdict, why)
    assert rewrite(ret, judgement).value[blocked[0]]["result"] is (why is None)
    assert judgement.verdict.status == ("failed" if why else "warning")


@pytest.mark.parametrize(
    ("restart", "why"),
    [("require: [report], prereq_in: [quiet]", "only the dry run"), ("require: [quiet], prereq_in: [quiet]", None)],
)
def test_a_dry_run_that_passed_may_stand_for_a_blocked_state(master, restart, why):
    check(master.serve(site=site(restart=restart)).verdict(QUIET, REPORT, IDLE), why)


@pytest.mark.parametrize(
    ("idle", "why"),
    [
        (IDLE, "salt://other.sls line 1 is for the renderer py"),
        (state("restart", function="cmd.wait"), "salt://other.sls line 1"),
        (state("restart", function="mine.custom"), "salt://other.sls line 1"),
        (state("restart", function="service.running", skip_watch=True), None),
        (state("restart", function="service.enabled"), None),
        (state("restart", function="pkg.installed"), None),
        (state("restart", function="ssh_auth.present"), None),
        (state("restart", function="postgres_tablespace.present"), None),
    ],
)
def test_an_unreadable_file_counts_only_if_a_later_state_could_react_to_a_watch(master, idle, why):
    master.serve(site=site(rest="include: [other]"), other="#!py\ndef run(): return {}")
    check(master.verdict(QUIET, REPORT, idle), why)


@pytest.mark.parametrize(
    ("text", "others", "why"),
    [
        (site(restart="listen: [cmd: report]"), [QUIET, IDLE], "listen is set at salt://site.sls line 3"),
        (site(restart="listen: [report], onfail: [quiet]"), [QUIET, HANDLER], "listen is set"),
        (site("listen_in: [service: restart]"), [QUIET, IDLE], "listen_in is set at salt://site.sls line 2"),
        (site(restart="listen: [cmd: report]"), [], "listen is set"),  # A terse return
        (site(restart="listen: [file: quiet]"), [QUIET, IDLE], None),
        (
            site(restart="listen: [file: quiet, cmd: report]"),
            [QUIET, IDLE, state("listener_restart", name="restart", function="service.mod_watch")],
            None,
        ),
    ],
)
def test_a_command_that_failed_without_changes_calls_no_listener(master, text, others, why):
    failed = state("report", False, comment="No such folder", function="cmd.run", name="/opt/report daily")
    check(master.serve(site=text).verdict(*others, failed, rules=only(when={"status": "failed"})), why)


def test_a_template_that_may_be_missing_counts_once_it_is_there(master):
    master.serve(site=block("- onchanges:", "  - file: quiet", "{% include 'local.jinja' ignore missing %}"))
    check(master.verdict(QUIET, REPORT, HANDLER), None)
    master.write("base/local.jinja", "\n      - cmd: report\n")
    check(master.verdict(QUIET, REPORT, HANDLER), "salt://local.jinja line 2")


def test_a_call_that_raises_declares_nothing(master):
    guard = "{% if not site %}\n{{ salt.test.exception('Set the site.') }}\n{% endif %}\n"
    check(master.serve(site=guard + site(restart="onchanges: [quiet]")).verdict(QUIET, REPORT, HANDLER), None)


STRAY_TEXT = "{% if disks > 1 %}\nOne disk only!\n{% endif %}\n\ninclude: [empty]\n"


@pytest.mark.parametrize(
    ("other", "beside", "why"),
    [
        (STRAY_TEXT + "data:\n  file.directory:\n    - name: /srv", "empty", None),
        (STRAY_TEXT + "{% if a %}\ndata:\n  file.directory\n{% endif %}", "empty", "salt://other.sls line 2 cannot"),
        (STRAY_TEXT + "extend:\n  a.b:\n    cmd: []", "empty", "salt://other.sls line 2 cannot"),
        ("#!py\ndef run(): ...", "db", None),
        ("#!py\ndef run(): ...", "role", None),
        ("#!py\ndef run(): ...", "site", "salt://other.sls line 1"),
        ("#!py\ndef run(): ...", "secret", "salt://other.sls line 1"),
        ("include: [role]\nextend: {restart: {service: [onchanges: [report]]}}", "empty", None),
        ("include: [db]\nexclude: [sls: db]\nextend: {restart: {service: [onchanges: [report]]}}", "db", "line 3"),
        ("include: [other]\nextend: {restart: {service: [onchanges: [report]]}}", "empty", "other.sls line 2"),
    ],
)
def test_a_file_that_this_host_never_ran_holds_nothing_back(master, other, beside, why):
    master.serve(site=site(restart="onchanges: [quiet]"), other=other, empty="", role="include: [db]")
    master.serve(db="db: pkg.installed", secret="#!yaml|gpg\nkey: file.managed")
    master.serve(top=f"base: {{'*': [site], db: [match: nodegroup, other, {beside}]}}")
    check(master.verdict(QUIET, REPORT, HANDLER, args=()), why)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a: test.nop\nStray text\n\n# A comment\nb: test.nop", 2),
        ("Stray text\n\nb: test.nop", 1),
        ("a: test.nop\nb: {test.nop: [a\nc: test.nop\nd: test.nop", 2),
        ("a:\n  test.nop:\n    - b: 1\n   - c: 2", 4),
    ],
)
def test_a_reason_names_the_line_that_is_at_fault(master, text, line):
    check(master.serve(site=text).verdict(QUIET, REPORT, HANDLER), f"salt://site.sls line {line} is not YAML")


def test_a_reason_names_the_line_of_a_macro_that_prints_the_argument(master):
    master.serve(site="{% import 'm.jinja' as m %}\n" + block("{{- m.indented(map.a) }}")).write("base/m.jinja", MACROS)
    check(master.verdict(QUIET, REPORT, HANDLER), "salt://m.jinja line 9 may name it")


def test_the_index_of_globs_misses_no_name():
    rng = random.Random(1)
    globs, names = (
        ["".join(rng.choices(letters, k=rng.randrange(6))) for _ in range(200)]
        for letters in (f"aabb-*?[]{HOLE}", f"aaabbb--[]*{HOLE}")
    )
    index = GlobIndex((glob, glob) for glob in globs)
    for name in names:
        assert index.find(name) >= {glob for glob in globs if may_match(glob, name)}
    assert GlobIndex((f"conf-{n}-*", n) for n in range(100)).find("conf-42-a") == {42}


@pytest.mark.parametrize(
    ("arguments", "awaited", "why"),
    [
        ("", "quiet", None),
        ("", "report", "State state.highstate (module.run) failed: State report (cmd.run) would be warning"),
        (", failhard: True", "quiet", "Module function state.highstate executed"),
    ],
)
def test_a_highstate_inside_module_run_is_judged_as_a_run_of_its_own(master, arguments, awaited, why):
    master.serve(top="base: {'*': [site]}", site=site(restart=f"onchanges: [{awaited}]"))
    comment, inner = "Module function state.highstate executed", run(QUIET, REPORT, HANDLER).value
    outer = state("state.highstate", False, {"ret": inner}, comment, "module.run", __sls__=None)
    ret = run(
        outer, fun="state.template_str", args=[f"state.highstate: {{module.run: [name: state.highstate{arguments}]}}"]
    )
    judgement = judge(ret, only(), master.context())
    check(judgement.verdict, why)
    new = rewrite(ret, judgement)
    assert new.value[outer[0]]["changes"]["ret"][REPORT[0]]["result"] is (why is None)
    assert first_said(new).value == ret.value
