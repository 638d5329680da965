"""No rule passes a result on evidence that Salt trimmed, masked, hid or replaced."""

import random
from dataclasses import replace

import pytest

from saltext.reconcile.model.returns import MASKED, TRIMMED
from saltext.reconcile.policy import shipped
from saltext.reconcile.policy.result import MAX_SCANNED
from tests.unit.verdict_builders import (
    TRACEBACK,
    book,
    command,
    command_state,
    job,
    only,
    policy,
    run,
    state,
    verdict,
    with_option,
)

pytestmark = pytest.mark.once

SUDO_LOG = "[ERROR   ] Command 'check_disk' failed with return code: 2\n[ERROR   ] retcode: 2"
RAISED = f"An exception occurred in this state: {TRACEBACK}"
NO_LOG = {"changes": dict.fromkeys(("pid", "retcode", "stdout"), MASKED) | {"stderr": ""}, "comment": MASKED}
UNLESS_FULL = {"not_output": "disk full"}


def text_job(output, retcode=3, line="/opt/report daily", fun="cmd.run", **keywords):
    return job(fun, output, retcode, [line, {**keywords, "__kwarg__": True}])


def masked(result=False):
    return run(state("report", result, function="cmd.run", name="/opt/report daily", **NO_LOG))


@pytest.mark.parametrize(
    ("when", "ret"),
    [
        (UNLESS_FULL, command(stdout=TRIMMED)),
        (UNLESS_FULL, command(stderr=TRIMMED)),
        (UNLESS_FULL, text_job(TRIMMED)),
        (UNLESS_FULL, run(command_state(stdout=TRIMMED))),
        (UNLESS_FULL, run(state("a", False, comment=TRIMMED))),
        (UNLESS_FULL, run(state("a", False, {"ret": {"stdout": "disk full"}}, "It ran.", "module.run"))),
        (
            UNLESS_FULL,
            run(state("a", False, {"retcode": 3, "stdout": "", "stderr": "", "error": "disk full"}, "", "cmd.run")),
        ),
        (UNLESS_FULL, command(stdout="disk full".encode("utf-16-le").decode() * 2)),
        (UNLESS_FULL, text_job("", stdout=None)),
        (UNLESS_FULL, text_job(SUDO_LOG, 1)),
        ({"output": "."}, command(stdout=TRIMMED)),
        ({"output": "."}, masked()),
        ({"query": "!contains(stdout, 'disk full')"}, command(stdout=TRIMMED)),
        ({"query": "length(stdout) < `100`"}, command(stdout=TRIMMED)),
        ({"query": "!contains(to_string(@), 'disk full')"}, command(stdout=TRIMMED)),
        ({"query": "!contains(values(@), 'disk full')"}, command(stdout=TRIMMED)),
        ({"query": "!errors[0]"}, job("site.go", {"errors": TRIMMED}, 1)),
        ({"query": "changes.pkgs != ['vim']"}, run(state("a", False, {"pkgs": TRIMMED}))),
        ({"query": "changes.retcode != `2`"}, masked()),
        ({"query": "stderr == ''"}, command(stdout="", hide_output=True)),
        ({"query": "stderr == ''"}, command("/opt/report 2>/dev/null")),
        ({"query": "@ == ''"}, text_job("", hide_output=True)),
        ({"status": "failed"}, run(state("a", False, comment=MASKED))),
        ({"status": "failed"}, job("site.go", TRIMMED, 1)),
        ({"status": "failed"}, job("site.go", "", 1)),
        ({"retcode": 1}, text_job(SUDO_LOG, 1)),
        ({"retcode": 1}, text_job("sudo: a password is required", 1)),
        ({"retcode": 1}, text_job("", 1, output_loglevel="quiet")),
        ({"retcode": 1}, text_job("", 1, fun="cmd.run_all")),
        ({"retcode": 1}, text_job("", 1, fun="cmd.retcode")),
        ({"retcode": 1}, command("sudo /opt/report 2>/dev/null", 1)),
        ({"retcode": 1}, command("sudo /opt/report", 1, stderr=TRIMMED)),
        ({"retcode": 1}, text_job(1, 1, r"C:\tools\report.exe", "cmd.retcode")),
        ({"retcode": 2}, text_job(2, 2, "/opt/report <(sort a)", "cmd.retcode")),
        ({"retcode": 127}, command(retcode=127, stderr=TRIMMED)),
        ({"retcode": 3}, run(command_state(comment=TRIMMED))),
    ],
)
def test_a_passing_policy_needs_evidence(when, ret):
    assert not verdict(ret, only(when=when)).passed


@pytest.mark.parametrize(
    ("when", "ret"),
    [
        ({"retcode": 3}, command(stdout=TRIMMED)),
        ({"retcode": 3}, text_job(TRIMMED)),
        ({"retcode": 3}, command(stdout="", hide_output=True)),
        ({"output": "no rows"}, command(stdout=TRIMMED, stderr="no rows")),
        ({"query": "retcode == `3` && contains(keys(@), 'stdout')"}, command(stdout=TRIMMED)),
        ({"query": "stderr == ''"}, command(stdout=TRIMMED)),
        ({"status": "failed"}, masked()),
        ({"retcode": 1}, text_job("", 1)),
        ({"status": "failed"}, job("runner.site.go", "", 1)),
        ({"retcode": 1}, replace(job("site.go", "", 1), called_by_state=True)),
        ({"retcode": 1}, text_job("sudo: unable to resolve host web1\nno rows", 1)),
        ({"retcode": 1}, text_job(1, 1, "grep -q 'a*' /etc/hosts", "cmd.retcode")),
        (UNLESS_FULL, command(output_loglevel="quiet")),
    ],
)
def test_what_is_left_of_a_return_still_counts(when, ret):
    assert verdict(ret, only(when=when)).passed


@pytest.mark.parametrize(
    ("when", "ret", "cause"),
    [
        ({"output": "ERROR"}, command(retcode=0, stdout=TRIMMED), "max_event_size"),
        ({"output": "ERROR"}, command(retcode=0, stdout="", hide_output=True), "hide_output"),
        ({"output": "ERROR"}, command(retcode=0, stdout="x" * (MAX_SCANNED + 1)), "characters"),
        ({"output": "ERROR"}, masked(True), "no_log"),
        ({"not_output": "Done"}, command(retcode=0, stdout=TRIMMED), "max_event_size"),
        ({"query": "errors[0]"}, job("site.go", {"errors": TRIMMED}), "max_event_size"),
    ],
)
def test_a_failing_policy_that_cannot_be_checked_fails_the_result_and_says_why(when, ret, cause):
    found = verdict(ret, only(when=when, outcome="failed"))
    assert found[:2] == ("failed", "p")
    assert "could not be checked" in found.reason
    assert cause in found.reason


@pytest.mark.parametrize(
    "ret",
    [
        text_job(0, 0, fun="cmd.retcode"),
        command("/opt/report > log", 0),
        job("grains.items", {"os": "Debian"}),
        job("pillar.get", MASKED),
        job("pkg.list_pkgs", {"all": TRIMMED}),
    ],
)
def test_a_failing_policy_leaves_alone_what_passed_and_never_had_that_output(ret):
    assert verdict(ret, only(when={"output": "ERROR"}, outcome="failed")) == verdict(ret)


@pytest.mark.parametrize("fun", ["cp.get_file_str", "saltutil.runner", "file.find"])
def test_no_built_in_rule_fails_a_return_for_being_large(fun):
    assert verdict(job(fun, TRIMMED)).status == "ok"


def test_trimmed_arguments_rule_out_no_failing_policy():
    policies = {"any": policy(), "deploy": policy({"command": "deploy *"}, outcome="failed")}
    assert verdict(replace(command(), args=TRIMMED), book(policies=policies))[:2] == ("failed", "deploy")


# Each way that Salt thins a return is a function of the return and a random source. It gives the thinned return
# and the option that the SLS would show, if any.


def trimmed(ret, rng):
    def trim(value):
        if isinstance(value, dict):
            return {key: trim(each) for key, each in value.items()}
        return TRIMMED if value and isinstance(value, (str, list)) and rng.random() < 0.5 else value

    if ret.fun != "state.apply":
        return replace(ret, value=trim(ret.value), args=TRIMMED if rng.random() < 0.15 else ret.args), None
    return each_state(ret, lambda body: trim({key: body[key] for key in ("changes", "comment")})), None


def no_log(ret, rng):
    def mask(value):
        return {key: mask(each) for key, each in value.items()} if isinstance(value, dict) else value and MASKED

    def masked_state(body):
        return {"changes": mask(body["changes"]), "comment": mask(body["comment"])} if rng.random() < 0.7 else {}

    return (each_state(ret, masked_state) if ret.fun == "state.apply" else ret), None


def hide_output(ret, _):
    blank = {"stdout": "", "stderr": ""}
    if ret.fun == "state.apply":
        hide = lambda body: {"changes": body["changes"] | blank} if "pid" in body["changes"] else {}  # noqa: E731
        return each_state(ret, hide), "hide_output"
    value = ret.value | blank if isinstance(ret.value, dict) else ""
    return (replace(ret, value=value, args=[ret.args[0], {"hide_output": True}]) if "cmd" in ret.fun else ret), None


def sudo_user(ret, rng):
    if ret.salt_passed:
        return ret, None
    logged = ret.fun == "cmd.run" or rng.random() < 0.5
    return replace(ret, value=SUDO_LOG if logged else "", retcode=1), None


def exit_code_only(ret, _):
    """What a command never gave Salt can keep a failure red. It cannot turn a pass red, so passes are left out."""
    return (replace(ret, fun="cmd.retcode", value=ret.code) if "cmd" in ret.fun and ret.code else ret), None


def one_stream(ret, rng):
    if ret.fun != "cmd.run_all" or not ret.code:
        return ret, None
    stream = rng.choice(["stdout", "stderr"])
    return replace(ret, fun=f"cmd.run_{stream}", value=ret.value[stream]), None


def each_state(ret, thin):
    return replace(ret, value={tag: body | thin(body) for tag, body in ret.value.items()})


LINES = [
    "/opt/report daily",
    "sudo diff a b",
    "diff a ${B:?}",
    "git diff --quiet",
    "check_disk -w 5",
    "borg extract ::a",
    "rsync --max-delete=5 a b",
    "zypper -n patch",
    "fsck -y /dev/a",
    "puppet apply site.pp",
    "terraform plan -detailed-exitcode",
    "choco install a b",
]
CODES = {"zypper": 102, "rsync": 24, "terraform": 2, "choco": 3010, "/opt/report": 3, "puppet": 0}
STDOUT = ["", "no rows", "disk full", "fsck.fat 4.2", "warning: %post(a) scriptlet failed, 1", "1 packages failed."]
STDERR = [
    "",
    "",
    "disk full",
    "error: no",
    TRACEBACK,
    "Deletions stopped due to --max-delete limit",
    "Error: /Stage[a]",
]
# What the wrapper or the shell says when it is the one that exits.
REFUSALS = {"sudo diff a b": "sudo: a password is required", "diff a ${B:?}": "bash: line 1: B: not set"}
WHENS = [
    {"retcode": "1-3"},
    {"retcode": 2},
    {"status": "failed"},
    {"output": "no rows"},
    {"output": "disk full"},
    {"output": "[A-Z*]{5}"},
    {"not_output": "disk full"},
    {"not_output": "no rows"},
    {"retcode": "1-200", "not_output": "rror"},
]
# A query reads one shape of return, so these are tried only where thinning keeps the shape.
QUERIES = [
    "contains(stdout || changes.stdout || '', 'disk full')",
    "!contains(to_string(@), 'disk full')",
    "(stderr || changes.stderr || '') == ''",
    "errors[0]",
    "!(errors[0])",
]
MATCHES = [{"fun": "*"}, {"fun": "*"}, {"command": "*"}, {"command": "*diff *"}, {"id": "a"}, {"state": "cmd.*"}]


def random_return(rng):
    line = rng.choice(LINES)
    code = rng.choice([0, 2, *[CODES.get(line.split()[0], 1)] * 4])
    stdout, stderr = rng.choice(STDOUT), rng.choice(STDERR)
    if line in REFUSALS and code == 1 and rng.random() < 0.5:
        stdout, stderr = "", REFUSALS[line]
    details = {"pid": 7, "retcode": code, "stdout": stdout, "stderr": stderr}
    other = state(
        "b", *rng.choice([(True, {}, "ok"), (True, {}, "disk full"), (False, {}, "no rows"), (False, {}, RAISED)])
    )
    return rng.choice(
        [
            job("cmd.run_all", details, code, [line]),
            job("cmd.run", f"{stdout}\n{stderr}".strip(), code, [line]),
            run(state("a", code == 0, details, "It ran.", "cmd.run", line), other),
            job("site.go", {"errors": [stderr] if stderr else [], "comment": stdout}, code),
        ]
    )


@pytest.mark.parametrize("thin", [trimmed, no_log, hide_output, sudo_user, exit_code_only, one_stream])
def test_thinning_a_return_never_turns_a_red_verdict_green(thin):
    rng = random.Random(thin.__name__)
    whens = WHENS + [{"query": query} for query in QUERIES if thin in (trimmed, no_log, hide_output)]
    red = 0
    for _ in range(150):
        policies = {
            name: policy(
                rng.choice(MATCHES), rng.choice(whens), rng.choice(["warning", "failed"]), priority=rng.randrange(2)
            )
            for name in "pqr"[: rng.randrange(4)]
        }
        rules = book(policies=policies, presets=shipped.preset_names())
        for ret in (random_return(rng) for _ in range(20)):
            thinned, option = thin(ret, rng)
            if thinned != ret and not verdict(ret, rules).passed:
                red += 1
                assert not verdict(thinned, rules, with_option(option)).passed, (policies, ret, thinned)
    assert red > 200
