"""A chat completions server on the loopback interface, which plays the replies it is given."""

import json
import threading
from collections import deque
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}


def event(delta=None, finish_reason=None, **fields):
    choices = [{"index": 0, "delta": delta or {}, "finish_reason": finish_reason}]
    return {"id": "r1", "model": "tiny", "choices": choices, **fields}


def says(*tokens, calls=(), finish_reason="stop"):
    """Play a reply, as a stream or whole, whichever is asked for."""

    def play(exchange):
        if not exchange.body.get("stream"):
            message = {"role": "assistant", "content": "".join(tokens), "tool_calls": calls or None}
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            whole = {"id": "r1", "model": "tiny", "choices": [choice], "usage": USAGE}
            return exchange.answer(200, whole)
        exchange.begin(event({"role": "assistant"}), *(event({"content": t}) for t in tokens))
        for index, call in enumerate(calls):
            name, arguments = call["function"].values()
            exchange.emit(
                event({"tool_calls": [{**call, "index": index, "function": {"name": name}}]})
            )
            for letter in arguments:
                piece = {"index": index, "function": {"arguments": letter}}
                exchange.emit(event({"tool_calls": [piece]}))
        exchange.emit(event(finish_reason=finish_reason), {"choices": [], "usage": USAGE})
        return exchange.end()

    return play


def asks(name, arguments, id="c1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def refuses(status, message="no"):
    return lambda exchange: exchange.answer(status, {"error": {"message": message}})


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(self.body)
        self.server.keys.append(self.headers["Authorization"])
        self.server.script.popleft()(self)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def answer(self, status, body):
        data = json.dumps(body).encode()
        self._head(status, "application/json", "Content-Length", len(data))
        self.wfile.write(data)

    def begin(self, *events):
        self._head(200, "text/event-stream", "Transfer-Encoding", "chunked")
        self.emit(*events)

    def emit(self, *events):
        for each in events:
            data = f"data: {json.dumps(each)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end(self):
        self.wfile.write(b"0\r\n\r\n")

    def _head(self, status, kind, *length):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("retry-after-ms", "1")
        self.send_header(*length)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server:
        server.script, server.requests, server.keys = deque(), [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
