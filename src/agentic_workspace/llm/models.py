"""What each kind of server says of its models, read into one shape."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

ServerKind = Literal["lmstudio", "llama.cpp", "ollama", "vllm", "other"]
Fetch = Callable[..., dict[str, Any]]
"""`fetch(path, body=None)`: the JSON object at a path below the server's root, or an empty one."""
_SIZE = re.compile(r"(?i)(?<![a-z\d.])e?(?:(\d{1,3})x)?(\d{1,4}(?:\.\d+)?)(b|(?<=\d\d)m|(?<=\.\d)m)(?![a-z\d])")


@dataclass(frozen=True)
class Model:
    id: str
    loaded: bool = True
    context: int = 0
    """As loaded, which is often far below `max_context`. 0 when unknown."""
    max_context: int = 0
    trained_for_tool_use: bool | None = None
    """None when the server does not say."""
    size_bytes: int = 0
    params: str = ""
    instances: tuple[str, ...] = ()
    """LM Studio's ids of the loaded copies."""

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
    if "vllm" in owners:
        return "vllm", [_plain(entry) for entry in entries]
    if "llamacpp" in owners:
        models = [_plain(entry) for entry in entries]
        if len(models) == 1 and not models[0].context:
            models = [replace(models[0], context=_number(fetch("/props"), "default_generation_settings", "n_ctx"))]
        return "llama.cpp", models
    studio = fetch("/api/v1/models").get("models")
    if studio == [] or _objects(studio, "key"):
        return "lmstudio", [_studio(entry) for entry in _objects(studio, "key") if _chats(entry)]
    if older := _objects(fetch("/api/v0/models").get("data"), "state"):
        return "lmstudio", [_older_studio(entry) for entry in older if _chats(entry)]
    if "models" in (running := fetch("/api/ps")):
        contexts = {entry["name"]: _number(entry, "context_length") for entry in _objects(running["models"], "name")}
        names = [entry["id"] for entry in entries if "embed" not in entry["id"]]
        sizes = {entry["name"]: _number(entry, "size") for entry in _objects(fetch("/api/tags").get("models"), "name")}
        models = [_ollama(name, contexts, fetch("/api/show", {"model": name})) for name in names]
        return "ollama", [replace(model, size_bytes=sizes.get(model.id, 0)) for model in models]
    return "other", [_plain(entry) for entry in entries if "embed" not in entry["id"]]


def _plain(entry: dict[str, Any]) -> Model:
    context = _number(entry, "meta", "n_ctx") or _number(entry, "max_model_len") or _number(entry, "context_length")
    loaded = _at(entry, "status", "value") in (None, "loaded")
    most, size = _number(entry, "meta", "n_ctx_train"), _number(entry, "meta", "size")
    params = f"{count / 1e9:.1f}B" if (count := _number(entry, "meta", "n_params")) else ""
    return Model(entry["id"], loaded, context, most, size_bytes=size, params=params)


def _studio(entry: dict[str, Any]) -> Model:
    instances = _objects(entry.get("loaded_instances"), "id")
    trained = _at(entry, "capabilities", "trained_for_tool_use")
    return Model(
        entry["key"],
        loaded=bool(instances),
        context=min((_number(each, "config", "context_length") for each in instances), default=0),
        max_context=_number(entry, "max_context_length"),
        trained_for_tool_use=trained if isinstance(trained, bool) else None,
        size_bytes=_number(entry, "size_bytes"),
        params=str(entry.get("params_string") or ""),
        instances=tuple(each["id"] for each in instances),
    )


def _older_studio(entry: dict[str, Any]) -> Model:
    contexts = _number(entry, "loaded_context_length"), _number(entry, "max_context_length")
    return Model(str(entry.get("id")), entry["state"] == "loaded", *contexts, _lists(entry, "tool_use"))


def _ollama(name: str, contexts: dict[str, int], shown: dict[str, Any]) -> Model:
    most = _number(shown, "model_info", f"{_at(shown, 'model_info', 'general.architecture')}.context_length")
    lines = map(str.split, str(shown.get("parameters")).splitlines())
    own = next((int(words[1]) for words in lines if words[:1] == ["num_ctx"] and words[-1].isdigit()), 0)
    params = str(_at(shown, "details", "parameter_size") or "")
    return Model(name, name in contexts, contexts.get(name) or own, most, _lists(shown, "tools"), params=params)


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
