"""Serves the current folder on ports 8000 and 8443, with a few paths that do more."""

import json
import ssl
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    def answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        echo = {"path": self.path, "type": self.headers["Content-Type"], "body": body}
        headers = {"Content-Type": "application/json", "Set-Cookie": "id=1; Path=/"}
        self.answer(200, headers, json.dumps(echo).encode())

    def do_GET(self) -> None:
        if self.path == "/moved":
            self.answer(302, {"Location": "/file"})
        elif self.path == "/private" and "Authorization" not in self.headers:
            self.answer(401, {"WWW-Authenticate": 'Basic realm="test"'})
        elif self.path.endswith(("/echo", "/private")):
            self.do_POST()
        else:
            super().do_GET()


threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever).start()
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/srv/cert", "/srv/key")
secure = ThreadingHTTPServer(("127.0.0.1", 8443), Handler)
secure.socket = context.wrap_socket(secure.socket, server_side=True)
secure.serve_forever()
