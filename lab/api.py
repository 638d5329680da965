"""salt-api on loopback. Every user's password is one throwaway secret."""

import datetime
import http.client
import json
import secrets
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import yaml

from lab.daemons import Config
from lab.fleet import Lab
from lab.forks import ForkedDaemon
from lab.ports import free_port, listening
from lab.waiting import PATIENCE


def make_certificate(folder: Path) -> dict[str, str]:
    """Write a self-signed certificate for 127.0.0.1, and give the settings of a server that uses it."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.timezone.utc)
    name, day = x509.Name.from_rfc4514_string("CN=lab"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "api.crt").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "api.key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return {"ssl_crt": str(folder / "api.crt"), "ssl_key": str(folder / "api.key")}


def api_config(users: Config | None = None) -> dict[str, Any]:
    """What the master's config needs. `users` gives each one's `external_auth` rights; by default `admin` has all."""
    return {
        "rest_cherrypy": {"host": "127.0.0.1", "thread_pool": 4},
        "netapi_enable_clients": ["local", "local_async", "local_batch", "runner", "runner_async", "wheel"],
        "sharedsecret": secrets.token_hex(16),
        "external_auth": {"sharedsecret": dict(users or {"admin": [".*", "@runner", "@wheel", "@jobs"]})},
    }


class SaltApi(ForkedDaemon):
    """Serves once made, and ends with the lab. `server` is `rest_cherrypy` or `rest_tornado`.

    With `tls`, it serves clients that are given `client_env`, and `post` and its kin don't work.
    """

    def __init__(self, lab: Lab, server: str = "rest_cherrypy", tls: bool = False, **overrides: Any) -> None:
        config = dict(lab.master.config)
        if "rest_cherrypy" not in config:
            raise ValueError("This master has no salt-api settings. Make the lab with master=api_config().")
        self.port = free_port()
        self._secret = config["sharedsecret"]
        folder = lab.root / f"api-{self.port}"
        folder.mkdir()
        self.tls = make_certificate(folder) if tls else {}
        settings = {**config.pop("rest_cherrypy"), "address": "127.0.0.1", "port": self.port, "disable_ssl": not tls}
        config |= {server: settings | self.tls, "api_pidfile": str(folder / "pid"), "api_logfile": str(folder / "log")}
        (folder / "master").write_text(yaml.safe_dump(config | overrides))
        super().__init__([lab.venv / "bin/salt-api", "-c", folder], folder / "output.log", lab.env)
        lab.cleanup.callback(self.kill)
        self.start()

    def wait_ready(self) -> None:
        self.wait_for(lambda: listening(self.port), "salt-api")

    def client_env(self, user: str = "admin") -> dict[str, str]:
        """The variables that `salt-reconcile` and pepper read."""
        return {
            "SALTAPI_URL": f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}",
            "SALTAPI_USER": user,
            "SALTAPI_PASS": self._secret,
            "SALTAPI_EAUTH": "sharedsecret",
            "SALTAPI_CA_FILE": self.tls.get("ssl_crt", ""),
        }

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
