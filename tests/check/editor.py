"""As much of an editor as it takes to talk to `lcel server`."""

import json
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from threading import Timer


class Editor:
    def __init__(self, server):
        self.server = server
        self._ids = count()

    def tell(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def ask(self, method, params):
        self.tell(method, params, id=(number := next(self._ids)))
        return next(each for each in self._received() if each.get("id") == number)

    def open(self, file):
        document = {"uri": file.as_uri(), "languageId": "python", "version": 1}
        self.tell("textDocument/didOpen", {"textDocument": document | {"text": ""}})

    def save(self, file, text):
        file.write_text(text, "utf-8")
        self.tell("textDocument/didSave", {"textDocument": {"uri": file.as_uri()}})

    def told(self, method):
        """The parameters of each notification of this kind."""
        return (each["params"] for each in self._received() if each.get("method") == method)

    def diagnostics(self, file):
        """The next that are published for a file."""
        published = self.told("textDocument/publishDiagnostics")
        return next(each["diagnostics"] for each in published if each["uri"] == file.as_uri())

    def _received(self):
        while line := self.server.stdout.readline():
            if line.startswith(b"Content-Length:"):
                length = int(line.split()[1])
            elif not line.strip():
                yield json.loads(self.server.stdout.read(length))


@contextmanager
def editing(root, *arguments, env=None, patience=300):
    """A server that hangs is killed after `patience` seconds."""
    command = [sys.executable, "-m", "lcel", "server", *arguments]
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        (watchdog := Timer(patience, server.kill)).start()
        try:
            editor = Editor(server)
            editor.ask("initialize", {"rootUri": root.as_uri(), "capabilities": {}})
            editor.tell("initialized", {})
            yield editor
        finally:
            watchdog.cancel()
            server.kill()
