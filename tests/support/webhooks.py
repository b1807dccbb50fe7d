"""A webhook on the loopback interface."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.services import free_port

SECRET = "T0000/B0000/qx7secret9path"


class Receiver:
    """It refuses connections until `start`. `answers` are given first, each a status, a body and headers."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/services/{SECRET}"
        self.answers, self.asked, self.messages = [], [], []
        self.meanwhile = lambda: None
        self._server = None

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.asked.append((self.path, self.headers["Content-Type"]))
                receiver.meanwhile()
                status, body, headers = receiver.answers.pop(0) if receiver.answers else (200, "ok", {})
                if status == 200:
                    receiver.messages.append(message)
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __enter__(self):
        return self

    def __exit__(self, *fault):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
