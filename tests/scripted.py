"""A scripted OpenAI-compatible model on loopback.

    with ScriptedModel([("edit", {"action": "create", ...}), "Made it."]) as model:
        project.session(model_url=model.url)

A reply is a text, a `(tool, arguments)` pair, a list of those for one reply with several parts, a `Raw` answer, a
`Silence`, or a function from the request to any of these. Once `replies` runs out it answers "Done.".

The loop's typed questions take no reply. They are answered from `answers`, by field, and kept in `questions`. An
answer may be a function of the text that is asked about. A request for an example to run is answered from `examples`.
"""

import json
import select
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agentic_workspace.agent.guided import reproducing


@dataclass
class Raw:
    """An answer as it goes on the wire. A body that is not text is sent as JSON."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Reasoning:
    """In a list: reasoning that comes before the rest."""

    text: str


class Silence:
    """Says nothing until `release` is set, then gives `reply`. `hung_up` is set if the client leaves first."""

    def __init__(self, reply="Done."):
        self.reply = reply
        self.reached, self.release, self.hung_up = threading.Event(), threading.Event(), threading.Event()


def events(*deltas, finish="stop", usage=None):
    """A stream of the given deltas."""
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}]
    chunks += [{"choices": [], "usage": usage}] if usage else []
    lines = [*(json.dumps(chunk, ensure_ascii=False) for chunk in chunks), "[DONE]"]
    return Raw("".join(f"data: {line}\n\n" for line in lines), headers={"Content-Type": "text/event-stream"})


def count_tokens(request):
    return len(json.dumps([request["messages"], request.get("tools", [])])) // 4


class ScriptedModel:
    """`prompts` holds each completion request, and `requests` the (path, headers, body) of everything.

    `pages` maps further paths to JSON, a `Raw`, or a function of the request's body. Like llama.cpp, it refuses a
    prompt over `context`, as `count` measures it, and a history whose calls and results are not paired.
    """

    def __init__(self, replies=(), *, context=8192, count=count_tokens):
        self.replies, self.prompts, self.requests = list(replies), [], []
        self.answers, self.questions, self.examples = {}, [], []
        self.counts_warming = False
        """Whether a request that only fills the server's cache is kept in `prompts`, and takes a reply."""
        self.context, self.count, self.overflows = context, count, 0
        self.pages = {"/v1/models": lambda body: {"data": [self._entry()]}}
        self._closed = False
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        if not self._closed:
            self._closed = True
            self._http.shutdown()
            self._http.server_close()

    def said(self, index=-1):
        """The text of all messages in one request."""
        return "\n".join(message.get("content") or "" for message in self.prompts[index]["messages"])

    def _entry(self):
        return {"id": "scripted", "owned_by": "llamacpp", "meta": {"n_ctx": self.context}}

    def _complete(self, request, connection):
        if request.get("max_tokens") == 1 and not self.counts_warming:
            return self._stream(["."], self.count(request))
        fields = request.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("required", ())
        if len(fields) == 1 and "tools" not in request and request.get("temperature") == 0:
            self.questions.append(request)
            answer = self.answers.get(fields[0])
            answer = answer(request["messages"][-1]["content"]) if callable(answer) else answer
            return self._stream([json.dumps({fields[0]: answer})], self.count(request))
        if request["messages"][0]["content"] == reproducing.ROLE:
            return self._stream([self.examples.pop(0) if self.examples else "No idea."], self.count(request))
        self.prompts.append(request)
        if fault := _unpaired(request["messages"]):
            return Raw({"error": {"message": fault}}, 400)
        if (size := self.count(request)) > self.context:
            self.overflows += 1
            error = {"type": "exceed_context_size_error", "n_prompt_tokens": size, "n_ctx": self.context}
            return Raw({"error": {"message": "the request exceeds the available context size", **error}}, 400)
        reply = self.replies.pop(0) if self.replies else "Done."
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Silence):
            reply.reached.set()
            while not reply.release.is_set():
                if self._closed or select.select([connection], [], [], 0.01)[0]:
                    return reply.hung_up.set()
            reply = reply.reply
        return reply if isinstance(reply, Raw) else self._stream(reply if isinstance(reply, list) else [reply], size)

    def _stream(self, parts, size):
        deltas, calls = [], 0
        for part in parts:
            if isinstance(part, Reasoning):
                deltas.append({"reasoning_content": part.text})
            elif isinstance(part, str):
                deltas += [{"content": part[start : start + 16]} for start in range(0, len(part), 16)]
            else:
                name = part[0] if "_" in part[0] else f"workspace_{part[0]}"
                text = part[1] if isinstance(part[1], str) else json.dumps(part[1])
                opening = {"id": f"call_{len(self.prompts)}_{calls}", "function": {"name": name, "arguments": text[:9]}}
                pieces = (opening, {"function": {"arguments": text[9:]}})
                deltas += [{"tool_calls": [{"index": calls, **piece}]} for piece in pieces]
                calls += 1
        usage = {"prompt_tokens": size, "completion_tokens": len(str(parts)) // 4}
        return events(*deltas, finish="tool_calls" if calls else "stop", usage=usage)


def _unpaired(messages):
    awaited = []
    for message in messages:
        if message["role"] == "tool":
            if not awaited or awaited.pop(0) != message["tool_call_id"]:
                return "a result without its call"
        elif awaited:
            break
        for call in message.get("tool_calls", ()):
            json.loads(call["function"]["arguments"])
            awaited.append(call["id"])
    return "a call without its result" if awaited else ""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        model, sent = self.server.model, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent else None
        model.requests.append((self.path, dict(self.headers), body))
        if self.path == "/v1/chat/completions":
            answer = model._complete(body, self.connection)
        else:
            answer = model.pages.get(self.path, Raw({}, 404))
            answer = answer(body) if callable(answer) else answer
        if answer is not None:
            self._send(answer if isinstance(answer, Raw) else Raw(answer))

    do_POST = do_GET

    def _send(self, answer):
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        try:
            self.send_response(answer.status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **answer.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # The client was cancelled.
