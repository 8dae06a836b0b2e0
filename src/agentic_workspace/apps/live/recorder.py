"""A relay on loopback between a driver and the model server, which records every prompt and reply.

Measuring here, and not inside the agent, counts every driver alike and misses no request, even one from a sub-agent's
own process.
"""

import json
import socket
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from agentic_workspace.apps.live.meter import Meter, ModelRequest
from agentic_workspace.apps.live.replies import KeptReply, ReplyCache
from agentic_workspace.llm import Connection, ModelServer, Usage, tokens
from agentic_workspace.llm.protocols import CHAT

CHUNK_BYTES = 65_536
_END_OF_STREAM = '\n\ndata: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'


class Recorder(ThreadingHTTPServer):
    daemon_threads = False  # So that closing waits until the last reply is recorded.

    def __init__(self, model: Connection, meter: Meter, cache: ReplyCache | None, late: threading.Event) -> None:
        """`late` is set when the task's time has run out."""
        super().__init__(("127.0.0.1", 0), _Relay)
        self.meter, self.late = meter, late
        self.upstream = urlsplit(model.server.provider.url)
        self.protocol, self.kind = model.server.protocol, model.server.kind
        self.cache = cache if self.protocol is CHAT else None
        self.failure = ""
        """Why the model server could not be reached, if it could not."""
        server = ModelServer(f"http://127.0.0.1:{self.server_port}{self.upstream.path}", model.server.provider.token)
        server.kind = model.server.kind
        self.model = Connection(server, model.model, model.settings)
        """The same model, reached through this relay."""
        self._last_parts: list[str] = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def asked(self, body: dict[str, Any]) -> ModelRequest:
        parts = [f"[tools]\n{json.dumps(body['tools'])}"] if body.get("tools") else []
        parts += [f"[{message['role']}]\n{_words(message)}" for message in body["messages"]]
        request = ModelRequest("\n\n".join(parts))
        self.meter.requests.append(request)

        repeated = 0
        while repeated < min(len(parts) - 1, len(self._last_parts)) and parts[repeated] == self._last_parts[repeated]:
            repeated += 1
        self._last_parts = parts
        opening = [f"[the first {repeated} as in the last prompt]"] if repeated else []
        self.meter.heard("prompt", "\n\n".join(opening + parts[repeated:]))
        return request

    def answered(self, request: ModelRequest, reply: KeptReply) -> None:
        """Tokens are estimated where the server gave no count, as most do not for a reply that the client cut off."""
        text = ""
        usage: dict[str, Any] = {}
        timings: dict[str, Any] = {}
        with suppress(ValueError, LookupError):  # A stream that was cut off may end inside an event.
            frames = (frame for frame in self.protocol.frames([reply.body.encode()]) if frame != "[DONE]")
            for event in self.protocol.chunks(map(json.loads, frames)):
                usage, timings = event.get("usage") or usage, event.get("timings") or timings
                text += "".join(_words(choice.get("delta") or {}) for choice in event.get("choices") or ())
        cached = timings.get("cache_n") or (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        prompt = usage.get("prompt_tokens") or timings.get("prompt_n", 0) + cached or tokens.estimate(request.prompt)
        written = usage.get("completion_tokens") or timings.get("predicted_n") or tokens.estimate(text)
        request.usage = Usage(prompt, written, cached, reply.seconds)
        cost = f"{prompt - cached} read, {cached} cached, {written} written, {reply.seconds:.1f} s"
        self.meter.heard("model", f"{text}\n[{cost}{', replayed' if request.replayed else ''}]")


def _words(message: dict[str, Any]) -> str:
    """All that a message, or a piece of one, says."""
    calls = [call.get("function", {}) for call in message.get("tool_calls") or ()]
    said = [message.get(key) for key in ("reasoning_content", "content")]
    said += [call.get(key) for call in calls for key in ("name", "arguments")]
    return "".join(str(each) for each in said if each)


class _Relay(BaseHTTPRequestHandler):
    server: Recorder

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        self._forward(None)

    def do_POST(self) -> None:
        recorder, cache = self.server, self.server.cache
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in body:
            self._forward(body)
            return

        request = recorder.asked(body)
        key = cache.key(body) if cache else ""
        if cache and (kept := cache.get(key)):
            request.replayed = True
            recorder.answered(request, kept)
            with suppress(OSError):
                self._begin(200, "text/event-stream")
                self.wfile.write((kept.body + _END_OF_STREAM).encode())
            return

        if recorder.kind == "llama.cpp":
            body["timings_per_token"] = True  # Then even a reply that the client cuts off has its token counts.
        started = time.monotonic()
        status, data = self._forward(body)
        reply = KeptReply(data.decode(errors="replace"), time.monotonic() - started)
        if status != 200:
            recorder.meter.heard("error", f"{status} {reply.body}")
            return
        recorder.answered(request, reply)
        if cache and request.usage.output_tokens and not recorder.late.is_set() and not recorder.failure:
            cache.put(key, reply)

    def _forward(self, body: object) -> tuple[int, bytes]:
        """Passes the answer on as it arrives. Returns its status, and as much of it as the client waited for."""
        address = self.server.upstream
        connect = HTTPSConnection if address.scheme == "https" else HTTPConnection
        headers = {name: self.headers[name] for name in ("Content-Type", "Authorization") if name in self.headers}
        status, data, client_left = 502, bytearray(), threading.Event()
        with closing(connect(address.hostname or "", address.port)) as upstream:
            try:
                upstream.request(self.command, self.path, None if body is None else json.dumps(body), headers)
                threading.Thread(target=self._follow_client, args=(upstream.sock, client_left), daemon=True).start()
                with upstream.getresponse() as response:
                    status = response.status
                    with suppress(ConnectionError):
                        self._begin(status, response.getheader("Content-Type", ""))
                    while chunk := response.read1(CHUNK_BYTES):
                        data += chunk
                        with suppress(ConnectionError):
                            self.wfile.write(chunk)
                self.server.failure = ""
            except (OSError, HTTPException) as error:
                if not client_left.is_set():
                    self.server.failure = str(error)
        return status, bytes(data)

    def _follow_client(self, upstream: socket.socket, client_left: threading.Event) -> None:
        """Hangs up as soon as the client does, which is what makes a model server stop generating."""
        with suppress(OSError):
            self.connection.recv(1)
        client_left.set()
        with suppress(OSError):
            upstream.shutdown(socket.SHUT_RDWR)

    def _begin(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
