"""The webhook, the fleet page and the dashboard, on a real master that is set up as the manual says."""

import http.server
import json
import re
import subprocess
import threading
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import yaml

from lab import find_program, free_port, wait_until
from lab.fake import FakeMinion, new_jid
from tests.unit.fleets import highstate, passed
from tests.unit.recorded_jobs import FORBIDDEN
from tests.unit.verdict_builders import policy, state

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[2]
SECRET = "T0P5ECRET"
HOSTILE = "{{ 7 * 7 }} {% raise %} '\"\\ \U0001f525 <!channel> ``` @all \x1b[2J\u202e"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server(http.server.BaseHTTPRequestHandler):
    """It is the webhook, and serves the metrics as node_exporter would."""

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.refusals.pop() if self.server.refusals else 200
        self.server.messages += [message] * (status == 200)
        self.send_response(status)
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.metrics.read_bytes())

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server) as made:
        folder = tmp_path_factory.mktemp("served")
        made.messages, made.refusals, made.metrics, made.page = [], [], folder / "salt.prom", folder / "fleet.html"
        threading.Thread(target=made.serve_forever, daemon=True).start()
        yield made
        made.shutdown()


@pytest.fixture(scope="module")
def site(make_module_lab, server):
    (text,) = re.findall(r"# In the master's config\n(.*?)```", (ROOT / "docs/monitoring.md").read_text(), re.S)
    config = yaml.safe_load(text.replace("/srv/webhook", str(ROOT / "contrib/webhook")))
    config["reconcile_webhook_url"] = f"http://127.0.0.1:{server.server_port}/{SECRET}"
    engine = {"fleet_page": str(server.page), "metrics_file": str(server.metrics), "refresh_seconds": 2}
    lab = make_module_lab(minions=(), engine=engine, master=config)
    lab.set_policies({"policies": {"empty-report": policy()}})
    return lab


def everywhere(fake, minions, state_on):
    loads = []
    for number in range(minions):
        ret = highstate(state_on(number))
        load = {"fun": "state.apply", "return": ret.value, "retcode": ret.retcode, "schedule": "hourly"}
        loads.append({**load, "id": f"web{number:03}", "jid": new_jid()})
    fake.send(loads)


def outage(number, name):
    said = f"E: Failed to fetch http://m.example/{number}.deb  503  Service Unavailable [IP: 192.0.2.{number} 80]"
    said += f" {HOSTILE}"
    return state(name, False, {"pid": 7, "retcode": 100, "stdout": "", "stderr": said}, "It ran.", "cmd.run")


@pytest.mark.parametrize("minions", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_an_outage_is_one_message_and_the_page_follows_it(site, server, minions):
    fake, known, name = FakeMinion(site, "web000"), len(server.messages), f"packages{minions}"

    def becomes(title, messages):
        wait_until(lambda: server.page.exists() and title in server.page.read_text(), title)
        wait_until(lambda: len(server.messages) >= known + messages, "a message")

    everywhere(fake, minions, lambda number: outage(number, name))
    becomes(f"Fleet failing: {minions} of", 1)
    everywhere(fake, minions, lambda _: passed(name, function="cmd.run"))
    becomes("Fleet passing", 2)
    first, last = server.messages[known:]
    assert [first["tag"], last["tag"]] == [
        f"reconcile/problem/{first['data']['id']}/{end}" for end in ("opened", "fixed")
    ]
    assert "503 Service Unavailable" in first["text"]
    assert "{{ 7 * 7 }} {% raise %} '\"\\ \U0001f525 &lt;!channel&gt; ''' @all" in first["text"]
    assert (first["text"].count("```"), FORBIDDEN & set(first["text"])) == (2, set())
    assert SECRET not in repr(site.events.matching("*"))


def test_a_halted_rollout_is_posted_though_the_webhook_is_busy_at_first(site, server):
    server.refusals.append(503)
    about = {"function": "state.apply", "target": "web*", "reason": "It is down.", "wave": 1, "waves": 3}
    site.fire(
        "reconcile/rollout/1/halted", {"jid": "1", **about, "not_reached": 9, "next": "salt-run reconcile.resume 1"}
    )
    (message,) = wait_until(lambda: [each for each in server.messages if "halted" in each["tag"]], "the message")
    assert message["text"].splitlines() == [
        *("A Salt rollout halted in wave 1 of 3", "```", "state.apply on web*", "It is down."),
        *("Minions not reached: 9", "salt-run reconcile.resume 1", "```"),
    ]


@pytest.mark.slow
@pytest.mark.needs("prometheus")
def test_each_query_of_the_dashboard_gives_data(site, server, tmp_path):
    everywhere(FakeMinion(site, "web000"), 1, lambda _: passed())
    scrape = {"job_name": "node", "static_configs": [{"targets": [f"127.0.0.1:{server.server_port}"]}]}
    (tmp_path / "config.yml").write_text(
        yaml.safe_dump({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]})
    )
    address = f"127.0.0.1:{free_port()}"
    options = [
        f"--config.file={tmp_path}/config.yml",
        f"--storage.tsdb.path={tmp_path}",
        f"--web.listen-address={address}",
    ]
    text = (ROOT / "contrib/grafana.json").read_text()
    for variable, value in {"$instance": ".*", "$__rate_interval": "1m", "$__range": "1h"}.items():
        text = text.replace(variable, value)
    queries = [target["expr"] for panel in json.loads(text)["panels"] for target in panel["targets"]]

    def answer(query):
        try:
            with DIRECT.open(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}") as response:
                return json.load(response)["data"]["result"]
        except OSError:  # It is still starting.
            return None

    with subprocess.Popen([find_program("prometheus"), *options], stderr=subprocess.DEVNULL) as prometheus:
        try:
            for query in queries:
                wait_until(lambda query=query: answer(query), query)
        finally:
            prometheus.kill()
    assert len(queries) > 10
