"""`salt-reconcile` against a scripted server and a made-up clock. tests/daemons/test_client.py has the real ones."""

import contextlib
import json
import sys
import threading
import types
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import salt.utils.args
import salt.utils.yaml
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from lab import free_port
from saltext.reconcile.client import following, main
from saltext.reconcile.client.api import Api
from saltext.reconcile.client.settings import read_settings
from saltext.reconcile.client.words import read_value, split_words

PASSWORD = "correct-horse"
NO_JOB = {"error": "No job.", "retcode": 2}
STARTED = {"jid": "20270101120000000000", "minions": ["web1"]}
HANG_UP = object()
RUN = ("run", "web*", "state.apply", "app")


def job(status, retcode):
    running = status == "running"
    return {
        **dict.fromkeys(("policy", "reason", "schedule", "user")),
        **dict.fromkeys(("changed", "reboot", "ssh"), False),
        **{key: [] for key in ("root_cause", "args", "notes", "steps")},
        "status": status,
        "retcode": retcode,
        "settled": not running,
        "summary": {status: 1},
        "minions": {},
        "jid": STARTED["jid"],
        "fun": "state.apply",
        "tgt": "web*",
        "tgt_type": "glob",
        "started": "2027-01-01T12:00:00.000+00:00",
        "outstanding": ["web1"] * running,
    }


RUNNING, FAILED, OK = job("running", 5), job("failed", 1), job("ok", 0)


class Scripted(BaseHTTPRequestHandler):
    """Each kind of request takes the next answer from its list, and the last one repeats."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        low = {} if self.path == "/login" else salt.utils.yaml.safe_load(body)[0]
        kind = {None: "login", "reconcile.lookup_jid": "lookup"}.get(low.get("fun"), "start")
        self.server.seen[kind].append(low)
        answers = self.server.script[kind]
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if answer is HANG_UP:
            return
        status, text = answer if isinstance(answer, tuple) else (200, json.dumps({"return": [answer]}))
        self.send_response(status)
        if 300 <= status < 400:
            self.send_header("Location", text)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as made:
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        yield made
        made.shutdown()


@pytest.fixture
def call(server, monkeypatch, capfd, tmp_path):
    clock = types.SimpleNamespace(now=1.0, interrupts=False)

    def sleep(seconds):
        if clock.interrupts:
            raise KeyboardInterrupt
        clock.now += seconds

    monkeypatch.setattr(following, "time", types.SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    monkeypatch.setattr(main.signal, "signal", lambda *_: None)
    monkeypatch.setattr("ssl.SSLContext.load_default_certs", lambda *_: None)  # This only saves time.
    monkeypatch.chdir(tmp_path)

    def run(*args, login=({"token": "abc"},), start=(STARTED,), lookup=(NO_JOB, OK), interrupts=False, **env):
        server.script = {"login": [*login], "start": [*start], "lookup": [*lookup]}
        server.seen = {kind: [] for kind in server.script}
        clock.interrupts = interrupts
        own = {"SALTAPI_URL": f"http://127.0.0.1:{server.server_port}", "SALTAPI_USER": "ci", "SALTAPI_PASS": PASSWORD}
        for name, value in (own | {"SALTAPI_CA_FILE": "", "no_proxy": "*"} | env).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(sys, "argv", ["salt-reconcile", *args])
        code, (out, err) = main.main(), capfd.readouterr()
        assert PASSWORD not in out + err
        return types.SimpleNamespace(code=code, out=out, err=err, seconds=clock.now - 1, **server.seen)

    return run


@pytest.mark.parametrize(("status", "code"), [("ok", 0), ("failed", 1), ("offline", 3), ("busy", 4)])
def test_it_prints_the_jid_and_progress_and_exits_with_the_jobs_code(call, status, code):
    done = call(*RUN, "fail_on=drift", lookup=[NO_JOB, RUNNING, RUNNING, job(status, code)])
    assert (done.code, done.out.split()[0]) == (code, status.upper())
    assert done.err.startswith(f"Job {done.start[0]['jid']}\n")
    assert done.err.count("1 running. Waiting for web1.") == 1
    assert all(low["kwarg"]["fail_on"] == ["drift"] and "wait" not in low["kwarg"] for low in done.lookup)


UNCLEAR = [
    HANG_UP,
    *((status, "") for status in (408, 500, 502, 503, 504)),
    (200, "<html>"),
    f"Unexpected exception while handling request: {PASSWORD}",
    {"minions": []},
]


@pytest.mark.parametrize("answer", UNCLEAR, ids=range(len(UNCLEAR)))
@pytest.mark.parametrize(
    "command", [RUN, ("orchestrate", "deploy"), ("rollout", *RUN[1:], "waves=1,100%")], ids=lambda words: words[0]
)
def test_a_start_that_may_have_gone_is_never_sent_again(call, command, answer):
    found = call(*command, start=[answer], lookup=[NO_JOB, NO_JOB, (502, ""), FAILED])
    assert (found.code, len(found.start)) == (1, 1)

    unknown = call(*command, "--out=json", start=[answer], lookup=[NO_JOB])
    doc = json.loads(unknown.out)
    assert (unknown.code, len(unknown.start), doc["jid"]) == (5, 1, unknown.err.split()[1])
    assert "not known whether" in doc["error"]


@pytest.mark.parametrize("refusal", [(401, ""), (302, "/login"), "Failed to authenticate"])
def test_a_refused_token_is_renewed_once(call, refusal):
    renewed = call(*RUN, start=[refusal, STARTED])
    assert (renewed.code, len(renewed.login), renewed.start[0]) == (0, 2, renewed.start[1])
    assert call(*RUN, start=[refusal]).code == 77


@pytest.mark.parametrize(
    ("script", "code", "advice"),
    [
        ({"SALTAPI_URL": "closed"}, 69, "that salt-api is running"),
        ({"login": [(401, "")]}, 77, "refused the login of ci"),
        ({"login": [(500, f"<p>{PASSWORD}</p>")]}, 69, "<redacted>"),
        ({"login": [(301, "https://127.0.0.1:1/login")]}, 69, "put it in SALTAPI_URL"),
        ({"login": [(404, "")]}, 69, "Check SALTAPI_URL"),
        ({"login": [{}]}, 69, "gave no token"),
        ({"lookup": [(400, "Client disabled: 'runner'")]}, 77, "netapi_enable_clients"),
        ({"lookup": [(500, "")]}, 69, "has saltext-reconcile installed"),
        ({"lookup": [{"retcode": 0}]}, 69, "cannot be read"),
        ({"lookup": [OK]}, 69, "already"),
        ({"SALTAPI_PASS": ""}, 64, "SALTAPI_PASS is not set"),
        ({"SALTAPI_URL": f"https://ci:{PASSWORD}@127.0.0.1"}, 64, "holds a user or a password"),
        ({"SALTAPI_URL": "127.0.0.1:8000"}, 64, "is not an address"),
        ({"SALTAPI_URL": "https://127.0.0.1:port"}, 64, "is not an address"),
        ({"SALTAPI_CA_FILE": __file__}, 64, "holds no certificate"),
    ],
)
def test_a_fault_before_the_start_sends_nothing(call, script, code, advice):
    if script.get("SALTAPI_URL") == "closed":
        script = {"SALTAPI_URL": f"http://127.0.0.1:{free_port()}"}
    done = call(*RUN, **script)
    assert (done.code, advice in done.out, done.start) == (code, True, []), done.out


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("", "Give a command"),
        ("ran", "Did you mean 'run'?"),
        ("run web1", "fun is missing"),
        ("run web1 state.apply batch_size=1", "Did you mean batch=?"),
        ("run web1 state.apply failon=drift", "Did you mean fail_on=?"),
        ("run web1 state.apply fail_on=drfit", "Did you mean 'drift'?"),
        ("run web1 state.apply timeout=soon", "not a length of time"),
        ("run web1 state.apply report=missing/salt.xml", "does not exist"),
        ("run web1 state.apply kwarg=3", "expected a mapping"),
        ("run web1 state.apply -b 1", "no option '-b'"),
        (f"run web1 state.apply --password={PASSWORD}", "no option '--password'"),
        ("run web1 state.apply --out=xml", "invalid choice"),
        ("orchestrate deploy tset=True", "Did you mean 'test'?"),
        ("orchestrate deploy prod", "one argument too many"),
        ("orchestrate deploy pillar={broken", "expected a mapping"),
        ("fleet maxage=1h", "Did you mean 'max_age'?"),
        ("fleet report=fleet.xml", "ends in .html"),
        ("lookup 1 timeout=3", "has no such argument"),
    ],
)
def test_wrong_arguments_are_refused_before_any_request(call, words, advice):
    done = call(*words.split())
    assert (done.code, advice in done.out, done.login) == (64, True, []), done.out


def test_arguments_reach_salt_as_salt_run_would_read_them(call):
    words = ("007,web2", "test.arg", "3", "tgt_type=list", "pillar={80: x}", "kwarg={timeout: 9}", "--", "-la")
    (low,) = call("run", *words).start
    assert (low["tgt"], low["arg"], low["kwarg"]) == (["007", "web2"], [3, "-la"], {"pillar": {80: "x"}, "timeout": 9})


def test_a_batch_run_is_a_detached_rollout_under_the_printed_jid(call):
    done = call(*RUN, "batch=10%", "test=True", start=[RUNNING])
    (low,) = done.start
    wanted = {"batch": "10%", "detach": True, "jid": done.err.split()[1], "arg": ["app"], "kwarg": {"test": True}}
    assert (done.code, low["fun"], {key: low["kwarg"][key] for key in wanted}) == (0, "reconcile.rollout", wanted)
    assert call(*RUN, "batch=10%", start=[{"error": "Add the user to api_users.", "retcode": 77}]).code == 77


def test_an_hours_job_takes_few_requests_and_survives_an_outage(call):
    done = call(*RUN, lookup=[NO_JOB, *[RUNNING] * 240, *[(502, "")] * 50, NO_JOB, (401, ""), FAILED])
    assert (done.code, done.seconds > 3600, len(done.login)) == (1, True, 2)
    assert done.err.count("Waiting for web1") > 50  # A CI system may end a job that is quiet for long.


@pytest.mark.parametrize(
    ("options", "script", "said"),
    [
        (["timeout=30"], {"lookup": [NO_JOB, RUNNING]}, "The wait of 30 seconds ran out with web1 outstanding"),
        (["--patience=30"], {"lookup": [NO_JOB, RUNNING, HANG_UP]}, "its result cannot be read"),
        ([], {"lookup": [NO_JOB, (401, "")], "login": [{"token": "abc"}, (401, "")]}, "refused the login"),
        ([], {"lookup": [NO_JOB, RUNNING], "interrupts": True}, "Interrupted"),
    ],
)
def test_giving_up_after_the_start_exits_5_with_the_jid(call, options, script, said):
    done = call(*RUN, *options, **script)
    assert (done.code, said in done.out, len(done.start), done.seconds < 45) == (5, True, 1, True), done.out
    assert f"salt-reconcile lookup {STARTED['jid']}" in done.out


def test_a_final_verdict_keeps_its_code_if_the_returns_and_the_report_cannot_be_had(call, tmp_path):
    (tmp_path / "salt.xml").write_text("from an earlier run")
    done = call(*RUN, "report=salt.xml", "--patience=5", lookup=[NO_JOB, FAILED, (504, "")])
    assert (done.code, "salt.xml was not written" in done.out, (tmp_path / "salt.xml").exists()) == (1, True, False)


def test_a_lookup_asks_once_unless_it_waits(call):
    once = call("lookup", "1", "raw=True", "--out=yaml", lookup=[RUNNING, OK])
    assert (once.code, yaml.safe_load(once.out)["status"], [low["kwarg"]["raw"] for low in once.lookup]) == (
        5,
        "running",
        [True],
    )
    assert call("lookup", "1", "wait=1m", lookup=[RUNNING, OK]).code == 0
    assert call("lookup", "1", "wait=1m", lookup=[NO_JOB]).code == 2


PIECES = [*"0179_.-:,#|!&*'\"{}[]= \n", "a", "None", "on", "null", "0x1f", "2027-01-01", "e3", "a: ", "---", "<<: "]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_a_word_is_read_as_salt_reads_it(word):
    positional, keywords = split_words([word])
    ours = [*map(read_value, positional)], {name: read_value(text) for name, text in keywords.items()}
    with contextlib.suppress(RecursionError):  # An alias can make a list that holds itself.
        assert ours == salt.utils.args.parse_input([word], condition=False)


@pytest.mark.parametrize(("host", "proxied"), [("localhost", False), ("127.0.0.2", False), ("salt.example.com", True)])
def test_the_password_for_this_host_goes_to_no_proxy(monkeypatch, host, proxied):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:3128")
    settings = read_settings({"SALTAPI_URL": f"http://{host}:8000", "SALTAPI_USER": "ci", "SALTAPI_PASS": "x"}, None, 1)
    proxies = [each for each in Api(settings)._opener.handlers if getattr(each, "proxies", {}).get("http")]
    assert (bool(proxies), settings.sends_in_clear) == (proxied, proxied)
