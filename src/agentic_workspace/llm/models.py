"""What each kind of server says of its models, read into one shape."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

ServerKind = Literal["lmstudio", "lmstudio-plugin", "llama.cpp", "ollama", "vllm", "other"]
Fetch = Callable[..., dict[str, Any]]
"""`fetch(path, body=None)`: the JSON object at a path below the server's root, or an empty one."""
SMALLEST_CONTEXT = 8192
COMFORTABLE_CONTEXT = 16_384
LLAMA_CPP_TEMPERATURE = 0.8
"""What it samples at when neither its flags nor the model's file say."""
_SIZE = re.compile(r"(?i)(?<![a-z\d.])e?(?:(\d{1,3})x)?(\d{1,4}(?:\.\d+)?)(b|(?<=\d\d)m|(?<=\.\d)m)(?![a-z\d])")


@dataclass(frozen=True)
class Model:
    id: str
    loaded: bool = True
    context: int = 0
    """As loaded, or as we will have Ollama load it, which is often far below `max_context`. 0 when unknown."""
    max_context: int = 0
    trained_for_tool_use: bool | None = None
    """None when the server does not say."""
    size_bytes: int = 0
    params: str = ""
    instances: tuple[str, ...] = ()
    """LM Studio's ids of the loaded copies."""
    architecture: str = ""
    template: str = field(default="", repr=False)
    takes_tools: bool = True
    """False when the server says that its template has no place for them."""
    has_sampling: bool = True
    """The server has sampling values of its own for it, or may have."""
    sees_images: bool = False
    is_remote: bool = False
    """Ollama passes its requests on to another machine."""

    @property
    def billions(self) -> float | None:
        """Of parameters: as the server says, else as the name does. Of `30B-A3B` or `8x7B`, all of them count."""
        for text in (self.params, self.id):
            if found := _SIZE.search(text):
                return int(found[1] or 1) * float(found[2]) / (1000 if found[3] in "mM" else 1)
        return None


def discover(listed: dict[str, Any], fetch: Fetch) -> tuple[ServerKind, list[Model]]:
    """`listed` is the OpenAI-style list, which every server has and none fills with all that we need."""
    entries = _objects(listed.get("data"), "id")
    owners = {str(entry.get("owned_by")) for entry in entries}
    if "lmstudio-plugin" in owners:
        return "lmstudio-plugin", [_lent(entry) for entry in entries]
    if "vllm" in owners:
        return "vllm", [_plain(entry) for entry in entries]
    if "llamacpp" in owners:
        models = [_plain(entry) for entry in entries]
        return "llama.cpp", [_with_props(models[0], fetch("/props"))] if len(models) == 1 else models
    studio = fetch("/api/v1/models").get("models")
    if studio == [] or _objects(studio, "key"):
        return "lmstudio", [_studio(entry) for entry in _objects(studio, "key") if _chats(entry)]
    if older := _objects(fetch("/api/v0/models").get("data"), "state"):
        return "lmstudio", [_older_studio(entry) for entry in older if _chats(entry)]
    if "models" in (running := fetch("/api/ps")):
        contexts = {entry["name"]: _number(entry, "context_length") for entry in _objects(running["models"], "name")}
        tags = {entry["name"]: entry for entry in _objects(fetch("/api/tags").get("models"), "name")}
        shown = {entry["id"]: fetch("/api/show", {"model": entry["id"]}) for entry in entries}
        chatting = (name for name in shown if "embed" not in name and not _lists(shown[name], "embedding"))
        return "ollama", [_ollama(name, contexts, tags.get(name, {}), shown[name]) for name in chatting]
    return "other", [replace(_plain(entry), has_sampling=False) for entry in entries if "embed" not in entry["id"]]


def _plain(entry: dict[str, Any]) -> Model:
    context = _number(entry, "meta", "n_ctx") or _number(entry, "max_model_len") or _number(entry, "context_length")
    loaded = _at(entry, "status", "value") in (None, "loaded", "loading", "sleeping")
    most, size = _number(entry, "meta", "n_ctx_train"), _number(entry, "meta", "size")
    params = f"{count / 1e9:.1f}B" if (count := _number(entry, "meta", "n_params")) else ""
    return Model(entry["id"], loaded, context, most, size_bytes=size, params=params)


def _with_props(model: Model, props: dict[str, Any]) -> Model:
    temperature = _at(props, "default_generation_settings", "params", "temperature")
    return replace(
        model,
        context=model.context or _number(props, "default_generation_settings", "n_ctx"),
        sees_images=_at(props, "modalities", "vision") is True,
        template=str(props.get("chat_template") or ""),
        takes_tools=_at(props, "chat_template_caps", "supports_tools") is not False,
        has_sampling=not (isinstance(temperature, float) and round(temperature, 3) == LLAMA_CPP_TEMPERATURE),
    )


def _lent(entry: dict[str, Any]) -> Model:
    """As LM Studio's SDK describes it."""
    return Model(
        entry["id"],
        context=_number(entry, "contextLength"),
        max_context=_number(entry, "maxContextLength"),
        trained_for_tool_use=bool(entry.get("trainedForToolUse")),
        size_bytes=_number(entry, "sizeBytes"),
        params=str(entry.get("paramsString") or ""),
        architecture=str(entry.get("architecture") or ""),
    )


def _studio(entry: dict[str, Any]) -> Model:
    instances = _objects(entry.get("loaded_instances"), "id")
    trained = _at(entry, "capabilities", "trained_for_tool_use")
    return Model(
        entry["key"],
        loaded=bool(instances),
        context=min((_number(each, "config", "context_length") for each in instances), default=0),
        max_context=_number(entry, "max_context_length"),
        trained_for_tool_use=trained if isinstance(trained, bool) else None,
        sees_images=_at(entry, "capabilities", "vision") is True,
        size_bytes=_number(entry, "size_bytes"),
        params=str(entry.get("params_string") or ""),
        instances=tuple(each["id"] for each in instances),
        architecture=str(entry.get("architecture") or ""),
    )


def _older_studio(entry: dict[str, Any]) -> Model:
    contexts = _number(entry, "loaded_context_length"), _number(entry, "max_context_length")
    facts = str(entry.get("id")), entry["state"] == "loaded", *contexts, _lists(entry, "tool_use")
    return Model(*facts, architecture=str(entry.get("arch") or ""), sees_images=entry.get("type") == "vlm")


def _ollama(name: str, contexts: dict[str, int], tag: dict[str, Any], shown: dict[str, Any]) -> Model:
    architecture = str(_at(shown, "model_info", "general.architecture") or "")
    most = _number(shown, "model_info", f"{architecture}.context_length")
    modelfile = dict(re.findall(r"(?m)^(\w+) +(\S+)", str(shown.get("parameters"))))
    own = int(modelfile["num_ctx"]) if modelfile.get("num_ctx", "").isdecimal() else 0
    # Any other size than the loaded one makes it load the model again.
    context = loaded if (loaded := contexts.get(name, 0)) >= SMALLEST_CONTEXT else own or COMFORTABLE_CONTEXT
    return Model(
        name,
        loaded=name in contexts,
        context=min(context, most or context),
        max_context=most,
        trained_for_tool_use=_lists(shown, "tools"),
        sees_images=bool(_lists(shown, "vision")),
        size_bytes=_number(tag, "size"),
        params=str(_at(shown, "details", "parameter_size") or ""),
        architecture=architecture,
        template=str(shown.get("template") or ""),
        takes_tools=_lists(shown, "tools") is not False,
        has_sampling="temperature" in modelfile or "top_p" in modelfile,
        is_remote=bool(tag.get("remote_host")),
    )


def _chats(entry: dict[str, Any]) -> bool:
    return not str(entry.get("type")).startswith("embed")


def _lists(entry: dict[str, Any], capability: str) -> bool | None:
    return capability in listed if isinstance(listed := entry.get("capabilities"), list) else None


def _objects(value: object, key: str) -> list[dict[str, Any]]:
    items = value if isinstance(value, list) else []
    return [item for item in items if isinstance(item, dict) and isinstance(item.get(key), str)]


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _number(value: object, *keys: str) -> int:
    return max(0, found) if isinstance(found := _at(value, *keys), int) else 0
