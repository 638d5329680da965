"""Where salt-api is and who logs in, from the variables that pepper reads too."""

import contextlib
import ipaddress
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.text import brief

_NEEDED = {
    "SALTAPI_URL": "salt-api's address, such as https://salt.example.com:8000",
    "SALTAPI_USER": "a user that the master's external_auth allows",
    "SALTAPI_PASS": "that user's password",
}


@dataclass(frozen=True)
class Settings:
    url: str
    user: str
    password: str = field(repr=False)
    eauth: str
    tls: ssl.SSLContext
    request_timeout: float

    @property
    def is_local(self) -> bool:
        host = (urlsplit(self.url).hostname or "").rstrip(".")
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(host).is_loopback
        return host == "localhost"

    @property
    def sends_in_clear(self) -> bool:
        return self.url.startswith("http:") and not self.is_local


def read_settings(environ: Mapping[str, str], ca_file: str | None, request_timeout: float) -> Settings:
    if missing := [f"{name} is not set. Set it to {what}." for name, what in _NEEDED.items() if not environ.get(name)]:
        raise CommandError(" ".join(missing))
    ca_file = ca_file or environ.get("SALTAPI_CA_FILE") or None
    try:
        tls = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise CommandError(
            f"The CA file {brief(ca_file, 100)} cannot be used: {cause}. Give the path of a file in PEM format."
        ) from None
    user, password, eauth = environ["SALTAPI_USER"], environ["SALTAPI_PASS"], environ.get("SALTAPI_EAUTH") or "auto"
    return Settings(_read_url(environ["SALTAPI_URL"].strip()), user, password, eauth, tls, request_timeout)


def _read_url(url: str) -> str:
    """The errors do not quote it, since it may hold a password."""
    if "@" in url:
        raise CommandError("SALTAPI_URL holds a user or a password. Give those in SALTAPI_USER and SALTAPI_PASS.")
    try:
        parts = urlsplit(url)
        valid = re.fullmatch(r"https?://[!-~]+", url) and (parts.hostname or "").encode("idna") and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "?" in url or "#" in url:
        raise CommandError(f"SALTAPI_URL is not an address. Set it to {_NEEDED['SALTAPI_URL']}.")
    return url.rstrip("/")
