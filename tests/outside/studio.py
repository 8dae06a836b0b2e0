"""Stands in for LM Studio: the server side of its SDK's WebSocket protocol, with chats, and a model behind a URL."""

import json
import os
import queue
import secrets
import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Cancelled, ModelServer, ToolCall

MODULES = Path(__file__).parent / "node_modules"
SDKS = {"1.5": "@lmstudio/sdk", "2.0": "lmstudio-sdk-2"}
NO_CONFIG = {"fields": []}


def build(folder, sdk):
    """Dependencies, an entry file and esbuild, with the options that LM Studio's installer gives it."""
    # Wine makes no links, so this package only passes on to the real one.
    (package := folder / "node_modules/@lmstudio/sdk").mkdir(parents=True)
    real = MODULES / SDKS[sdk]
    loader = f"require('node:module').createRequire({json.dumps(str(MODULES))})"
    (package / "index.js").write_text(f"module.exports = {loader}({json.dumps(SDKS[sdk])});")
    (package / "index.d.ts").write_text(f"export * from {json.dumps((real / 'dist/index.js').as_posix())};")
    (folder / ".lmstudio").mkdir()
    shutil.copyfile(Path(__file__).with_name("plugin_entry.ts"), folder / ".lmstudio/entry.ts")
    options = ["--platform=node", "--target=node18.16.0", "--bundle", "--packages=external", "--tree-shaking=true"]
    files = [".lmstudio/entry.ts", "--outfile=.lmstudio/production.js", "--log-level=warning"]
    subprocess.run(["node", MODULES / "esbuild/bin/esbuild", *files, *options], cwd=folder, check=True)


def text_message(role, text):
    return {"role": role, "content": [{"type": "text", "text": text}]}


class Turn:
    """One task of the plugin's. `answers` are the user's, in order: results of the permission prompt, or functions."""

    def __init__(self, history, answers=()):
        self.id, self.history, self.answers = secrets.token_hex(8), history, list(answers)
        self.updates, self.questions, self.ended = [], [], queue.SimpleQueue()

    def of(self, kind):
        return [update for update in self.updates if update["type"] == kind]

    def text(self, style=None):
        blocks = {each["id"] for each in self.of("contentBlock.create") if each.get("style", {}).get("type") == style}
        return "".join(each["text"] for each in self.of("contentBlock.appendText") if each["id"] in blocks)

    def statuses(self):
        return [each["state"] for each in self.of("status.create")]

    def wait(self, seconds=60):
        self.outcome = self.ended.get(timeout=seconds)
        assert self.outcome["type"] != "error", self.outcome
        return self


class Studio:
    def __init__(self, folder, model_url, *, context=16_384, params="30B", env=None):
        self.model = ModelServer(model_url)
        self.info = {
            **dict.fromkeys(("modelKey", "identifier", "displayName", "path", "indexedModelIdentifier"), "picked"),
            "type": "llm",
            "format": "gguf",
            "publisher": "local",
            "instanceReference": "1",
            "sizeBytes": 1,
            "vision": False,
            "trainedForToolUse": True,
            "contextLength": context,
            "maxContextLength": 65_536,
            "paramsString": params,
            "deviceIdentifier": None,
            "ttlMs": None,
            "lastUsedTime": None,
        }
        self.turns, self.channels, self.settings, self.predictions = {}, {}, None, []
        self._ready, self._cancels = threading.Event(), {}
        self._server = serve(self._talk, "127.0.0.1", 0, max_size=None)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        address = {"LMS_PLUGIN_BASE_URL": f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"}
        login = {"LMS_PLUGIN_CLIENT_IDENTIFIER": "plugin", "LMS_PLUGIN_CLIENT_PASSKEY": "passkey"}
        argv = [shutil.which("node"), ".lmstudio/production.js"]
        self._plugin = subprocess.Popen(argv, cwd=folder, env=os.environ | address | login | (env or {}))
        assert self._ready.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._plugin.kill()
        self._plugin.wait()
        self._server.shutdown()

    def predict(self, history, answers=(), chat="one", **panel):
        """Starts the reply to a chat that ends with the user's message."""
        fields = [{"key": key, "value": str(value)} for key, value in panel.items()]
        task = {"type": "handlePredictionLoop", "pluginConfig": {"fields": fields}, "workingDirectoryPath": chat}
        return self._start("setPredictionLoopHandler", Turn(history, answers), task)

    def preprocess(self, message, history=()):
        task = {"type": "preprocess", "input": message, "pluginConfig": NO_CONFIG, "workingDirectoryPath": None}
        return self._start("setPromptPreprocessor", Turn(list(history)), task).wait()

    def stop(self, turn):
        self.channels["setPredictionLoopHandler"]({"type": "abort", "taskId": turn.id})

    def _start(self, channel, turn, task):
        self.turns[turn.id] = turn
        common = {"config": NO_CONFIG, "globalPluginConfig": NO_CONFIG, "enabledPluginInfos": []}
        self.channels[channel](task | common | {"taskId": turn.id, "pci": turn.id, "token": "t"})
        return turn

    def _talk(self, socket):
        def send(**packet):
            with suppress(ConnectionClosed):
                socket.send(json.dumps(packet))

        with suppress(ConnectionClosed):
            send(success=json.loads(socket.recv())["clientPasskey"] == "passkey")
            for packet in map(json.loads, socket):
                if packet["type"] == "rpcCall":
                    self._call(packet, send)
                elif packet["type"] == "channelCreate":
                    self._open(packet, send)
                elif packet["type"] == "channelSend":
                    self._hear(packet["channelId"], packet["message"])
                elif packet["type"] == "keepAlive":
                    send(type="keepAliveAck")
                else:
                    assert packet["type"] != "communicationWarning", packet

    def _hear(self, channel, message):
        if message["type"] == "cancel":
            self._cancels[channel].set()
        else:
            self.turns[message["taskId"]].ended.put(message)

    def _call(self, packet, send):
        def answer():
            result = self._result(packet["endpoint"], packet.get("parameter"))
            send(type="rpcResult", callId=packet["callId"], **({} if result is None else {"result": result}))

        if packet["endpoint"] == "processingHandleRequest":
            threading.Thread(target=answer, daemon=True).start()  # A person may take their time.
        else:
            answer()

    def _result(self, endpoint, given):
        turn = self.turns.get((given or {}).get("pci"))
        match endpoint:
            case "pluginInitCompleted":
                return self._ready.set()
            case "setConfigSchematics":
                self.settings = given["schematics"]
            case "processingHandleUpdate":
                turn.updates.append(given["update"])
            case "processingHandleRequest":
                turn.questions.append(given["request"])
                if not turn.answers:  # Fail now, not when the wait runs out.
                    turn.ended.put({"type": "error", "unexpected question": given["request"]})
                result = turn.answers.pop(0) if turn.answers else {"type": "deny"}
                result = result(turn) if callable(result) else result
                return {"response": {"type": "confirmToolCall", "result": result}}
            case "processingPullHistory":
                return {"messages": turn.history}
            case "processingGetOrLoadTokenSource":
                return {"tokenSourceIdentifier": {"type": "model", "identifier": "picked"}}
            case "getModelInfo":
                return self.info
            case "getLoadConfig":
                return {"fields": [{"key": "llm.load.contextLength", "value": self.info["contextLength"]}]}
            case "applyPromptTemplate":
                return {"formatted": json.dumps(given["history"])}
            case "countTokens":
                return {"tokenCount": len(given["inputString"]) // 4}
            case _:
                raise AssertionError(endpoint)

    def _open(self, packet, send):
        def tell(message):
            send(type="channelSend", channelId=packet["channelId"], message=message)

        def predict():
            try:
                self._predict(packet["creationParameter"], tell, self._cancels[packet["channelId"]])
                send(type="channelClose", channelId=packet["channelId"])
            except Refusal as refusal:
                send(type="channelError", channelId=packet["channelId"], error={"title": refusal.message})

        if packet["endpoint"] == "getOrLoad":
            tell({"type": "alreadyLoaded", "info": self.info})
            send(type="channelClose", channelId=packet["channelId"])
        elif packet["endpoint"] == "predict":
            self._cancels[packet["channelId"]] = threading.Event()
            threading.Thread(target=predict, daemon=True).start()
        else:
            self.channels[packet["endpoint"]] = tell

    def _predict(self, asked, tell, cancelled):
        def fragments(kind):
            rest = {"tokensCount": 1, "containsDrafted": False, "reasoningType": kind, "isStructural": False}
            return lambda text: tell({"type": "fragment", "fragment": {"content": text, **rest}})

        layers = asked["predictionConfigStack"]["layers"]
        config = {each["key"].rpartition(".")[2]: each["value"] for one in layers for each in one["config"]["fields"]}
        self.predictions.append(config)
        messages, stats = [_as_sent(each) for each in asked["history"]["messages"]], {"stopReason": "userStopped"}
        with suppress(Cancelled):
            sinks = {"on_text": fragments("none"), "on_thinking": fragments("reasoning")}
            answer = self.model.complete("picked", messages, cancelled=cancelled, **sinks, **_fields(config))
            for call in answer.calls:
                tell({"type": "toolCallGenerationStart"})
                tell(_call_end(call))
            stats = {
                "stopReason": "maxPredictedTokensReached" if answer.finish == "length" else "eosFound",
                "promptTokensCount": answer.usage.prompt_tokens,
                "predictedTokensCount": answer.usage.output_tokens,
            }
        configs = {"loadModelConfig": NO_CONFIG, "predictionConfig": NO_CONFIG}
        tell({"type": "success", "stats": stats, "modelInfo": self.info, **configs})


def _call_end(call):
    if (arguments := call.parsed()) is None:
        raw = f'<tool_call>{{"name": "{call.name}", "arguments": {call.arguments}}}</tool_call>'
        return {"type": "toolCallGenerationFailed", "error": {"title": "Failed to parse tool call"}, "rawContent": raw}
    request = {"id": call.id, "type": "function", "name": call.name, "arguments": arguments}
    return {"type": "toolCallGenerationEnd", "toolCallRequest": request}


def _fields(config):
    fields = {"max_tokens": config["maxPredictedTokens"]["value"]}
    if "temperature" in config:
        fields["temperature"] = config["temperature"]
    if "tools" in config:
        fields["tools"] = config["tools"]["tools"]
    if "structured" in config:
        assert "tools" not in config
        schema = {"name": "answer", "schema": config["structured"]["jsonSchema"]}
        fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    return fields


def _as_sent(message):
    parts = message["content"]
    if message["role"] == "tool":
        return {"role": "tool", "tool_call_id": parts[0]["toolCallId"], "content": parts[0]["content"]}
    requests = [part["toolCallRequest"] for part in parts if part["type"] == "toolCallRequest"]
    calls = [ToolCall(each["id"], each["name"], json.dumps(each["arguments"])).wire() for each in requests]
    text = "".join(part["text"] for part in parts if part["type"] == "text")
    return {"role": message["role"], "content": text, **({"tool_calls": calls} if calls else {})}
