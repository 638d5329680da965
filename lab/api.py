"""salt-api on loopback, without TLS. Every user's password is one throwaway secret."""

import http.client
import json
import secrets
from typing import Any

from lab.daemons import Config
from lab.fleet import Lab
from lab.forks import ForkedDaemon
from lab.ports import free_port, listening
from lab.waiting import PATIENCE


def api_config(users: Config | None = None) -> dict[str, Any]:
    """What the master's config needs. `users` gives each one's `external_auth` rights; by default `admin` has all."""
    return {
        "rest_cherrypy": {"host": "127.0.0.1", "port": free_port(), "disable_ssl": True, "thread_pool": 4},
        "netapi_enable_clients": ["local", "local_async", "local_batch", "runner", "runner_async", "wheel"],
        "sharedsecret": secrets.token_hex(16),
        "external_auth": {"sharedsecret": dict(users or {"admin": [".*", "@runner", "@wheel", "@jobs"]})},
    }


class SaltApi(ForkedDaemon):
    """Serves once made, and ends with the lab."""

    def __init__(self, lab: Lab) -> None:
        config = lab.master.config
        if "rest_cherrypy" not in config:
            raise ValueError("This master has no salt-api settings. Make the lab with master=api_config().")
        self.port: int = config["rest_cherrypy"]["port"]
        self._secret = config["sharedsecret"]
        super().__init__([lab.venv / "bin/salt-api", "-c", lab.master.conf_dir], lab.root / "api.log", lab.env)
        lab.cleanup.callback(self.kill)
        self.start()

    def wait_ready(self) -> None:
        self.wait_for(lambda: listening(self.port), "salt-api")

    def login(self, user: str = "admin") -> str:
        """A session token."""
        status, body = self.request("/login", {"username": user, "password": self._secret, "eauth": "sharedsecret"})
        if status != 200:
            raise PermissionError(f"salt-api answered {status} to {user}. Is the master up?")
        return str(body["return"][0]["token"])

    def post(self, lowstate: Config, user: str = "admin") -> tuple[int, Any]:
        """The HTTP status, and what the one call returned, or else the body of the refusal."""
        status, body = self.request("/", [lowstate], {"X-Auth-Token": self.login(user)})
        return status, body["return"][0] if status == 200 else body

    def request(self, path: str, data: Any, headers: Config | None = None) -> tuple[int, Any]:
        """The status and the body, parsed if it is JSON, of any POST."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            plain = {"Content-Type": "application/json", "Accept": "application/json"}
            connection.request("POST", path, json.dumps(data), {**plain, **(headers or {})})
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        finally:
            connection.close()
        return response.status, json.loads(text) if "json" in response.getheader("Content-Type", "") else text
