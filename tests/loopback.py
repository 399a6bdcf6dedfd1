"""A real HTTP server on the loopback interface, to stand in for an outside service.

with serve(lambda request: Reply({"ok": True})) as server:
    call(server.url)
    assert server.requests[0].headers["Authorization"] == "Bearer secret"
"""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    #: Looked up in any letter case; None when absent.
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    #: Bytes are sent as they are, anything else as JSON.
    body: object = b""
    status: int = 200
    #: A Content-Length beyond the body's makes a reply that is cut short.
    headers: dict = field(default_factory=dict)


@dataclass
class Server:
    url: str
    requests: list


@contextmanager
def serve(answer):
    """`answer` takes a Request and returns a Reply, or None to hang up without one."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            request = Request(
                self.command, url.path, dict(parse_qsl(url.query)), self.headers, body
            )
            requests.append(request)
            if reply := answer(request):
                with suppress(ConnectionError):  # the caller may have stopped listening
                    _send(self, reply)

        do_GET = do_POST = do_PUT = do_PATCH = do_CONNECT = respond  # noqa: N815

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield Server(f"http://127.0.0.1:{server.server_port}", requests)
        finally:
            server.shutdown()


def _send(handler, reply):
    is_raw = isinstance(reply.body, bytes)
    body = reply.body if is_raw else json.dumps(reply.body).encode()
    kind = "application/octet-stream" if is_raw else "application/json"
    handler.send_response_only(reply.status)
    for name, value in {"Content-Type": kind, "Content-Length": len(body), **reply.headers}.items():
        handler.send_header(name, str(value))
    handler.end_headers()
    handler.wfile.write(body)
