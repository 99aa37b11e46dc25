"""An API on loopback for the chores, a git server, and a few awkward responses.

Usage: API_TOKEN=... python server.py [CERT_FILE KEY_FILE]
"""

import json
import os
import ssl
import subprocess
import sys
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = os.environ.get("API_TOKEN", "")
CREATED = 1700000000
MODELS = ("mock-small", "mock-large")
PIECES = ("Water", " the", " plants", " on", " Monday.")
NOTES = b"Count the shelves.\nOrder more labels.\nSweep the store room.\n"


class Handler(BaseHTTPRequestHandler):
    """Gives fixed answers."""

    protocol_version = "HTTP/1.1"

    def reply(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def reply_json(self, value: object, status: int = 200) -> None:
        body = json.dumps(value).encode()
        self.reply(status, body, {"Content-Type": "application/json"})

    def fail(self, status: int, message: str) -> None:
        error = {"message": message, "type": "invalid_request_error"}
        self.reply_json({"error": error}, status)

    def authorized(self) -> bool:
        if self.headers.get("Authorization") == f"Bearer {TOKEN}":
            return True
        self.fail(401, "missing or wrong token")
        return False

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", "0")))
        body = b""
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return body

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path.startswith("/git/"):
            self.git(b"")
        elif url.path == "/large":
            self.large(int(url.query), TOKEN.encode())
        elif url.path == "/cut":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nstart\r\n")
            self.close_connection = True
        elif url.path == "/old":
            self.reply(302, b"", {"Location": "/notes.txt"})
        elif url.path == "/notes.txt":
            self.reply(200, NOTES, {"Content-Type": "text/plain; charset=utf-8"})
        elif url.path == "/items":
            if self.authorized():
                self.items(parse_qs(url.query).get("page", ["1"])[0])
        elif url.path == "/v1/models":
            if self.authorized():
                common = {"object": "model", "created": CREATED, "owned_by": "mock"}
                data = [{"id": name, **common} for name in MODELS]
                self.reply_json({"object": "list", "data": data})
        else:
            self.fail(404, "not found")

    def do_HEAD(self) -> None:
        self.do_GET()

    def large(self, megabytes: int, end: bytes) -> None:
        """Each megabyte ends with these bytes."""
        self.send_response(200)
        self.send_header("Content-Length", str(megabytes * 1_000_000))
        self.end_headers()
        for _ in range(megabytes):
            self.wfile.write(end.rjust(1_000_000, b"."))

    def git(self, body: bytes) -> None:
        """Serves the repositories in the current folder, to a user whose password is the token."""
        if self.headers.get("Authorization") != f"Basic {b64encode(f'me:{TOKEN}'.encode()).decode()}":
            self.reply(401, b"", {"WWW-Authenticate": "Basic realm=git"})
            return
        url = urlsplit(self.path)
        variables = {
            "GIT_PROJECT_ROOT": os.getcwd(),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path.removeprefix("/git"),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        command = ["git", "http-backend"]
        answer = subprocess.check_output(command, input=body, env=os.environ | variables)
        head, _, content = answer.partition(b"\r\n\r\n")
        self.reply(200, content, dict(line.split(": ", 1) for line in head.decode().split("\r\n")))

    def do_POST(self) -> None:
        if self.path.startswith("/git/"):
            self.git(self.read_body())
            return
        try:
            request = json.loads(self.read_body())
        except ValueError:
            request = None
        if urlsplit(self.path).path != "/v1/chat/completions":
            self.fail(404, "not found")
        elif self.authorized():
            if not isinstance(request, dict) or not request.get("messages"):
                self.fail(400, "expected a JSON object with messages")
            elif request.get("model") not in MODELS:
                self.fail(404, "no such model")
            elif request.get("stream"):
                self.stream(request["model"])
            else:
                self.complete(request["model"])

    def items(self, text: str) -> None:
        if text not in {"1", "2", "3"}:
            self.fail(404, "no such page")
            return
        page = int(text)
        ids = range(page * 3 - 2, page * 3 + 1)
        items = [{"id": n, "name": f"item-{n}", "size": n * 10} for n in ids]
        self.reply_json({"items": items, "next": page + 1 if page < 3 else None})

    def complete(self, model: str) -> None:
        message = {"role": "assistant", "content": "".join(PIECES)}
        usage = {"prompt_tokens": 12, "completion_tokens": 5, "total_tokens": 17}
        self.reply_json(
            {
                "id": "chatcmpl-1",
                "object": "chat.completion",
                "created": CREATED,
                "model": model,
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": usage,
            }
        )

    def chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def stream(self, model: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        deltas = [{"role": "assistant"}, *({"content": p} for p in PIECES), {}]
        for delta in deltas:
            finish = None if delta else "stop"
            event = {
                "id": "chatcmpl-2",
                "object": "chat.completion.chunk",
                "created": CREATED,
                "model": model,
                "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
            }
            self.chunk(f"data: {json.dumps(event)}\n\n".encode())
        self.chunk(b"data: [DONE]\n\n")
        self.chunk(b"")


def main() -> None:
    args = sys.argv[1:]
    if not TOKEN or len(args) not in {0, 2}:
        sys.exit(__doc__)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if args:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(args[0], args[1])
            # Shake hands in each connection's thread, not in the accept loop.
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        print(server.server_port, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
