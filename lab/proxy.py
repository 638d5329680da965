"""A reverse proxy before a lab's salt-api, which loses what a test tells it to."""

import contextlib
import http.client
import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

from lab.api import SaltApi
from lab.waiting import PATIENCE

# The first two hang up on the client. The third passes the request on, and answers 504.
Fault = Literal["lose request", "lose answer", "gateway timeout"]


class Proxy(ThreadingHTTPServer):
    """Use it in a `with` block. It answers 504 after `time_limit` seconds, and 502 while salt-api is down."""

    def __init__(
        self, api: SaltApi, fault: Callable[[str], Fault | None] = lambda _: None, time_limit: float = PATIENCE
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api, self.fault, self.time_limit = api, fault, time_limit
        # This holds the body of each request.
        self.requests: list[str] = []
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(api.tls["ssl_crt"], api.tls["ssl_key"])
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Proxy

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(body.decode())
        fault = self.server.fault(body.decode())
        if fault == "lose request":
            return
        status, headers, answer = self._pass_on(body)
        if fault == "lose answer":
            return
        if fault == "gateway timeout":
            status, headers, answer = 504, [], b""
        with contextlib.suppress(OSError):  # The client may have gone.
            self.send_response(status)
            for name, value in headers:
                if name in ("Content-Type", "Location"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    def _pass_on(self, body: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
        api = self.server.api
        context = ssl.create_default_context(cafile=api.tls["ssl_crt"])
        connection = http.client.HTTPSConnection("127.0.0.1", api.port, timeout=self.server.time_limit, context=context)
        try:
            connection.request("POST", self.path, body, dict(self.headers))
            response = connection.getresponse()
            return response.status, response.getheaders(), response.read()
        except (OSError, http.client.HTTPException) as error:
            return 504 if isinstance(error, TimeoutError) else 502, [], b""
        finally:
            connection.close()

    def log_message(self, *_: object) -> None:
        pass
