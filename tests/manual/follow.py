"""Follows pages of the manual as a reader would, at a terminal, with the `subharness` on PATH.

    python3 tests/manual/follow.py [--update] PAGE...

Each page gets an empty folder, an empty home and one shell.

- A block with `title="PATH"` is saved as that file.
- In a `console` block, each line after `$ ` is typed, and what follows it must appear. `…` stands
  for any text within a line, or alone for any lines. What follows a prompt is typed at it.
- Ids, digests, times and dates may differ. The folder appears as /home/you/work.
- `replies/NAME.json`, for the page NAME.md, scripts a model. It is set up by the page's own
  `export SUBHARNESS_MODEL=…` and `export OPENAI_BASE_URL=…`, whose address is exchanged.

`--update` writes what appeared into the page, where it differs. FOLLOW_CACHE names a folder of
runtimes and compiled code to share.
"""

import difflib
import json
import os
import pty
import re
import select
import signal
import sys
import tempfile
import termios
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

READY = "<ready>"
TIMEOUT = 600
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:[^\n]*\\\n)*[^\n]*)\n((?:(?!\$ )[^\n]*\n)*)", re.M)
PROMPT = r"(?:\[N\] no|^mode \[\w+\]|^answer(?: \[.*\])?): "
MODEL_ADDRESS = "http://localhost:11434/v1"
VARYING = [
    r"\b[0-9a-f]{12,}\b",
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?Z?",
    r"\b\d+(\.\d+)? ?(µs|ms|s)\b( \d+ms\b)?",
]


class Shell:
    def __init__(self, root):
        self.root = str(root)
        ours = ("SUBHARNESS_", "OPENAI_", "ANTHROPIC_")
        variables = {name: text for name, text in os.environ.items() if not name.startswith(ours)}
        variables |= {"PS1": READY, "PS2": "", "TERM": "dumb", "NO_COLOR": "1", "TZ": "UTC"}
        variables |= {"SUBHARNESS_HOME": f"{root}/.subharness-home", "HISTFILE": "", "LC_ALL": "C"}
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.chdir(root / "work")
            termios.tcsetwinsize(0, (50, 100))
            modes = termios.tcgetattr(0)
            modes[3] &= ~termios.ECHO
            termios.tcsetattr(0, termios.TCSANOW, modes)
            os.execvpe("bash", ["bash", "--norc", "--noprofile", "--noediting"], variables)
        self.read([])

    def type(self, line):
        os.write(self.terminal, line.encode() + b"\n")

    def read(self, answers):
        """Gives what appears until the shell is ready again."""
        screen = b""
        while not screen.endswith(READY.encode()):
            if not select.select([self.terminal], [], [], TIMEOUT)[0]:
                sys.exit(f"nothing more appeared after:\n{screen!r}")
            screen += os.read(self.terminal, 65536)
            if re.search(PROMPT + r"\Z", screen.decode(errors="replace"), re.M):
                answer = answers.pop(0) if answers else ""
                self.type(answer)
                screen += answer.encode() + b"\n"
        text = screen.decode(errors="replace").removesuffix(READY).replace(self.root, "/home/you")
        return "".join(line.rstrip() + "\n" for line in text.splitlines())

    def close(self):
        os.kill(self.pid, signal.SIGHUP)
        os.waitpid(self.pid, 0)
        os.close(self.terminal)


def start_model(replies):
    """Each reply is `{"tool": NAME, "arguments": {…}}` or `{"text": TEXT}`."""

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            reply = replies.pop(0)
            message = {"role": "assistant", "content": reply.get("text")}
            if "tool" in reply:
                function = {"name": reply["tool"], "arguments": json.dumps(reply["arguments"])}
                call = {"id": f"call{len(replies)}", "type": "function", "function": function}
                message["tool_calls"] = [call]
            usage = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
            body = json.dumps({"choices": [{"message": message}], "usage": usage}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def steady(text):
    for pattern in VARYING:
        text = re.sub(pattern, "*", text)
    return text


def fits(shown, appeared):
    pattern = ""
    for line in steady(shown).splitlines():
        if line.strip() == "…":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(re.escape(part) for part in line.split("…")) + r"\n"
    return re.fullmatch(pattern, steady(appeared)) is not None


class Reader:
    def __init__(self, page, root):
        self.page = page
        self.work = root / "work"
        self.work.mkdir()
        if shared := os.environ.get("FOLLOW_CACHE"):
            cache = root / ".subharness-home/cache"
            cache.mkdir(parents=True)
            for name in ["runtimes", "compiled"]:
                (cache / name).symlink_to(Path(shared) / name)
        self.shell = Shell(root)
        replies = Path(__file__).parent / "replies" / f"{page.stem}.json"
        self.replies = json.loads(replies.read_text()) if replies.exists() else []
        self.model = start_model(self.replies)
        self.typed = 0
        self.wrong = 0

    def follow_block(self, block):
        kind, body = block.groups()
        if title := re.search(r'title="([^"]+)"', kind):
            file = self.work / title[1]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(body)
        elif kind == "console":
            body = COMMAND.sub(self.follow_command, body)
        return f"```{kind}\n{body}```"

    def follow_command(self, found):
        command, shown = found.groups()
        self.shell.type(command.replace(MODEL_ADDRESS, self.model))
        appeared = self.shell.read(re.findall(PROMPT + "?(.*)$", shown, re.M))
        appeared = appeared.replace(self.model, MODEL_ADDRESS)
        self.typed += 1
        if fits(shown, appeared):
            return found[0]
        self.wrong += 1
        print(f"{self.page}: $ {command}")
        lines = difflib.unified_diff(shown.splitlines(), appeared.splitlines(), lineterm="", n=20)
        print("\n".join(list(lines)[3:]) + "\n")
        return f"$ {command}\n{appeared}"


def follow(page, updates):
    with tempfile.TemporaryDirectory() as folder:
        reader = Reader(page, Path(folder).resolve())
        text = BLOCK.sub(reader.follow_block, page.read_text())
        reader.shell.close()
    if updates:
        page.write_text(text)
    unused = f", {len(reader.replies)} of the model's replies unused" if reader.replies else ""
    print(f"{page}: {reader.typed} commands, {reader.wrong} differ{unused}")
    return reader.typed > 0 and reader.wrong == 0 and not reader.replies


if __name__ == "__main__":
    pages = [Path(word) for word in sys.argv[1:] if word != "--update"]
    results = [follow(page, "--update" in sys.argv) for page in pages]
    sys.exit(0 if results and all(results) else 1)
