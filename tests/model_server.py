"""A scripted stand-in for the Messages API on a loopback port, for the real SDK to talk to.

    with ModelServer(failure(529), reply({"complete": True})) as server:
        Model(server.settings()).ask(prompt, Verdict)

Responses are used in order. One function in place of them answers every request, which suits
concurrent questions: `ModelServer(lambda request: reply(...) if "lemma" in request.text else ...)`.
"""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from loopback import Loopback

from vcot_lift.model.settings import ModelSettings

KEY = "dummy-key-for-the-loopback-server"


@dataclass
class Request:
    headers: dict
    body: dict
    time: float

    @property
    def text(self):
        """All that the model would read."""
        blocks = [*self.body.get("system", []), *self.body["messages"][0]["content"]]
        return "\n".join(block["text"] for block in blocks)

    @property
    def schema(self):
        """The name of the class that the reply must be an instance of."""
        return self.body["output_config"]["format"]["schema"]["title"]


@dataclass
class Response:
    body: str
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})
    missing_bytes: int = 0
    midway: Callable = lambda: None
    """Called once the first event has been sent, and before the rest is."""


def reply(answer, stop_reason="end_turn", *, input_tokens=100, output_tokens=20, **cache_tokens):
    """A whole reply: a string as it is, anything else as JSON."""
    text = answer if isinstance(answer, str) else json.dumps(answer)
    return Response(
        _opening(text, input_tokens=input_tokens, **cache_tokens)
        + _event("content_block_stop", index=1)
        + _event("message_delta", delta={"stop_reason": stop_reason}, usage={"output_tokens": output_tokens})
        + _event("message_stop")
    )


def failure(status, kind="api_error", message="scripted failure", *, headers=(), **details):
    body = {"type": "error", "error": {"type": kind, "message": message, **details}}
    return Response(json.dumps(body), status, {"content-type": "application/json", **dict(headers)})


def cut_stream(text='{"', *, cleanly=True):
    """A reply that stops after `text`, with or without HTTP noticing."""
    return Response(_opening(text), missing_bytes=0 if cleanly else 1000)


def error_in_stream(kind):
    return Response(_opening('{"') + _event("error", error={"type": kind, "message": "scripted failure"}))


def _opening(text, input_tokens=100, **cache_tokens):
    usage = {"input_tokens": input_tokens, "output_tokens": 1, **cache_tokens}
    message = {"id": "msg", "type": "message", "role": "assistant", "content": [], "usage": usage}
    halves = text[: len(text) // 2], text[len(text) // 2 :]
    return (
        _event("message_start", message=message)
        + _event("content_block_start", index=0, content_block={"type": "thinking", "thinking": ""})
        + _event("content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": "Hmm."})
        + _event("content_block_stop", index=0)
        + _event("content_block_start", index=1, content_block={"type": "text", "text": ""})
        + "".join(
            _event("content_block_delta", index=1, delta={"type": "text_delta", "text": h}) for h in halves
        )
    )


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


class ModelServer(Loopback):
    def __init__(self, *script):
        super().__init__(_Handler)
        self.requests = []
        self._script = list(script)
        self._lock = threading.Lock()

    def settings(self, **changes):
        """Settings that reach this server and do not wait between attempts."""
        defaults = {"model": "scripted", "base_url": self.url, "api_key": KEY, "longest_wait": 0}
        return ModelSettings(**defaults | changes)

    def respond(self, request):
        with self._lock:
            self.requests.append(request)
            if not self._script:
                return failure(400, "invalid_request_error", "the test's script has no response left")
            if not callable(self._script[0]):
                return self._script.pop(0)
        return self._script[0](request)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Request(headers, body, time.monotonic()))
        content = response.body.encode()
        self.send_response_only(response.status)
        for name, value in {
            **response.headers,
            "content-length": len(content) + response.missing_bytes,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        first, gap, rest = content.partition(b"\n\n")
        self.wfile.write(first + gap)
        response.midway()
        self.wfile.write(rest)
