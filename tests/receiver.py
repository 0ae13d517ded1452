"""A webhook's receiver on loopback, which checks each push with the standard's own verifier."""

import base64
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from tests.commands import free_port

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver:
    """`answer(event)` gives each push's status, or "hang" or "trickle". It can be opened again."""

    def __init__(self, answer=lambda event: 204):
        self.answer, self.port = answer, free_port()
        self.url = f"http://127.0.0.1:{self.port}/hook?token=t"
        self.attempts = []
        """The path, the `webhook-id`, the event and the answer of each."""

    @property
    def taken(self):
        return {event["id"]: event for _, _, event, answer in self.attempts if answer == 204}

    def __enter__(self):
        receiver, self._closed = self, (closed := threading.Event())

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                event = Webhook(SECRET).verify(body, dict(self.headers))
                answer = receiver.answer(event)
                receiver.attempts.append((self.path, self.headers["webhook-id"], event, answer))
                with suppress(OSError):
                    while answer in ("hang", "trickle") and not closed.wait(0.05):
                        self.wfile.write(b"H" * (answer == "trickle"))
                    if isinstance(answer, int):
                        self.send_response(answer)
                        self.send_header("location", "/elsewhere")
                        self.end_headers()

            def do_GET(self):
                receiver.attempts.append((self.path, None, None, None))

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
