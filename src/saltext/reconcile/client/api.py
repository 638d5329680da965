"""Requests to salt-api. Each error says whether the master may have acted on the request."""

import html
import http.client
import json
import re
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping
from typing import Any

import msgspec
import yaml

from saltext.reconcile.client.settings import Settings
from saltext.reconcile.model.document import Document, T, read_document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.status import EXIT_NOT_ALLOWED, EXIT_UNAVAILABLE
from saltext.reconcile.text import brief

# Tornado answers 200 whatever happens, with one of these in place of the return if the master refused the caller.
_TORNADO_REFUSALS = (
    "Failed to authenticate",
    'Unexpected exception while handling request: Authentication failure of type "token" occurred',
)


class ApiError(CommandError):
    """A request got no usable answer. The master may have acted on it."""

    def __init__(self, message: str, retcode: int = EXIT_UNAVAILABLE) -> None:
        super().__init__(message, retcode)


class NotSent(ApiError):
    """It is certain that the master did not act on the request."""


class LoginRefused(NotSent):
    pass


class _Unauthorized(Exception):
    """Salt gives the same answer for a token that has expired as for a function that the user may not call."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following a redirect would hand the token to another address."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


# These runners act with the master's own rights.
_AS_THE_MASTER = {"reconcile.rollout", "reconcile.resume", "reconcile.cancel"}


class Api:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # A proxy would read the password of an http:// request, and has a localhost of its own.
        proxies = urllib.request.ProxyHandler({} if settings.is_local else None)
        self._opener = urllib.request.build_opener(
            proxies, urllib.request.HTTPSHandler(context=settings.tls), _NoRedirects
        )
        # These are the runners that the command in hand calls. A refusal of one names the rights for all of them.
        self.runners: tuple[str, ...] = ()
        self._token = ""

    def runner(self, fun: str, /, **keywords: object) -> dict[str, Any]:
        """Call one of our runners, and give its document. Keywords are used, since Salt would parse `arg` again."""
        document = self.call({"client": "runner", "fun": fun, "kwarg": keywords})
        if type(document.get("retcode")) is not int:
            raise ApiError(f"The master's answer to {fun} has no retcode. Upgrade saltext-reconcile on the master.")
        return document

    def call(self, low: Mapping[str, object]) -> dict[str, Any]:
        """Send one command. It is sent again only if Salt refused the token, and so did nothing."""
        # JSON would turn the numbers among a mapping's keys into text.
        body = yaml.safe_dump([dict(low)], sort_keys=False)
        for _ in range(2):
            self._token = self._token or self._log_in()
            try:
                return self._post("/", body, {"Content-Type": "application/x-yaml", "X-Auth-Token": self._token}, low)
            except _Unauthorized:
                self._token = ""
        what = f"{low['fun']} on {brief(low['tgt'], 60)}" if "tgt" in low else f"the runner {low['fun']}"
        needs = f" This command needs '@runner': [{', '.join(self.runners)}]" if self.runners else ""
        needs += (
            ", and the user among the engine's api_users." if _AS_THE_MASTER & {*self.runners} else "." * bool(needs)
        )
        raise NotSent(
            f"The user {self._settings.user} may not run {what}. Allow it under external_auth in the master's config."
            + needs,
            EXIT_NOT_ALLOWED,
        )

    def _log_in(self) -> str:
        settings = self._settings
        body = json.dumps({"username": settings.user, "password": settings.password, "eauth": settings.eauth})
        try:
            token = self._post("/login", body, {"Content-Type": "application/json"}, {}).get("token")
        except _Unauthorized:
            raise LoginRefused(
                f"salt-api refused the login of {settings.user} with eauth {settings.eauth}. Check SALTAPI_USER, "
                "SALTAPI_PASS and SALTAPI_EAUTH against external_auth in the master's config.",
                EXIT_NOT_ALLOWED,
            ) from None
        except ApiError as error:
            raise NotSent(str(error), error.retcode) from None
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise NotSent(f"{settings.url} gave no token for the login. Check that SALTAPI_URL is salt-api's address.")
        return token

    def _post(self, path: str, body: str, headers: dict[str, str], low: Mapping[str, object]) -> dict[str, Any]:
        url = self._settings.url
        request = urllib.request.Request(url + path, body.encode(), {"Accept": "application/json", **headers})
        try:
            with self._opener.open(request, timeout=self._settings.request_timeout) as response:
                text = response.read()
        except urllib.error.HTTPError as error:
            with error:
                raise self._status_error(error, low) from None
        except urllib.error.URLError as error:  # urllib raises this only until the whole request has been written.
            raise NotSent(_unreachable(url, error.reason)) from None
        except (OSError, http.client.HTTPException) as error:
            raise ApiError(
                f"salt-api at {url} gave no answer: {self._quote(error)}. Check that salt-api and the master are up."
            ) from None
        try:
            (value,) = json.loads(text)["return"]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ApiError(
                f"{url} does not answer as salt-api does: {self._quote(text)!r}. Check SALTAPI_URL."
            ) from None
        if isinstance(value, str) and value.startswith(_TORNADO_REFUSALS):
            raise _Unauthorized
        if not isinstance(value, dict):
            raise ApiError(f"salt-api answered: {self._quote(value)}. {_where_to_look(low)}")
        return value

    def _status_error(self, error: urllib.error.HTTPError, low: Mapping[str, object]) -> Exception:
        code, moved_to = error.code, error.headers.get("Location")
        # Tornado sends a caller whose token has expired to /login.
        if code == 401 or (code, moved_to) == (302, "/login"):
            return _Unauthorized()
        try:
            page = error.read(20_000).decode(errors="replace")
        except (OSError, http.client.HTTPException):
            page = ""
        if code == 400 and low and re.search("Client disabled|Invalid Client", page):
            return NotSent(
                f"salt-api does not serve the {low['client']} client. Add it to netapi_enable_clients in the master's "
                "config, and restart salt-api.",
                EXIT_NOT_ALLOWED,
            )
        # CherryPy gives its reason in the first paragraph of an HTML page.
        reason = re.search(r"<p>(.+?)</p>", page)
        said = (
            f"{self._settings.url} answered {code} {self._quote(html.unescape(reason[1]) if reason else error.reason)}."
        )
        if code == 500:
            return ApiError(f"{said} {_where_to_look(low)}")
        if code > 500 or code == 408:
            return ApiError(f"{said} Check that salt-api and the master are up.")
        if code == 403:
            return NotSent(f"{said} Allow this host in api_acl, and in any proxy before salt-api.", EXIT_NOT_ALLOWED)
        if moved_to:
            return NotSent(f"{said} It points to {self._quote(moved_to)}. If that is salt-api, put it in SALTAPI_URL.")
        return NotSent(f"{said} Check SALTAPI_URL, and any proxy before salt-api.")

    def _quote(self, value: object) -> str:
        """Quote a server, which may have echoed the request."""
        text = brief(value, 20_000)
        for secret in (self._settings.password, json.dumps(self._settings.password)[1:-1], self._token):
            text = text.replace(brief(secret), "<redacted>") if secret.strip() else text
        return brief(text).rstrip(".")


def read_answer(document: Document, kind: type[T]) -> T:
    try:
        return read_document(document, kind)
    except msgspec.ValidationError as error:
        raise ApiError(
            f"The master's answer cannot be read: {error}. Install the release that the master has."
        ) from None


def _where_to_look(low: Mapping[str, object]) -> str:
    if str(low.get("fun")).startswith("reconcile."):
        return "Check that the master is up and has saltext-reconcile installed, and see salt-api's log."
    return "Check that the master is up, and see salt-api's log."


def _unreachable(url: str, reason: object) -> str:
    if isinstance(reason, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {url} cannot be verified: {brief(reason.verify_message).rstrip('.')}. "
            "Give its CA's certificate in SALTAPI_CA_FILE, and use a host name that the certificate has."
        )
    cause = reason.strerror if isinstance(reason, OSError) and reason.strerror else reason
    return f"salt-api at {url} cannot be reached: {brief(cause)}. Check SALTAPI_URL, and that salt-api is running."
