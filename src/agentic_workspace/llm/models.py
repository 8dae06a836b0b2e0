"""What each kind of server says of its models, read into one shape."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlencode

from agentic_workspace.base.settings import Settings

ServerKind = Literal["lmstudio", "lmstudio-plugin", "llama.cpp", "ollama", "vllm", "other"]
Fetch = Callable[..., dict[str, Any]]
"""`fetch(path, body=None)`: the JSON object at a path below the server's root, or an empty one."""
SMALLEST_CONTEXT = 8192
COMFORTABLE_CONTEXT = 16_384
LLAMA_CPP_TEMPERATURE = 0.8
"""What it samples at when neither its flags nor the model's file say."""
SMALL_BILLIONS = 9
"""Many models that are sold as 8B have almost 9 billion parameters."""
SMALL_BYTES = 3_000_000_000
"""For a model of which only the file's size is known."""
USUAL_BITS = 4
SCALE_BITS = 0.7
"""A quantised file spends about this much more on each weight than its name says."""
_LABEL = re.compile(
    r"(?i)(?<![a-z\d.])e?(?:(?P<experts>\d{1,3})x)?(?P<count>\d{1,4}(?:\.\d+)?)"
    r"(?P<unit>b|(?<=\d\d)m|(?<=\.\d)m)(?![a-z\d])"
)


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
    bits: int = 0
    """For each weight, as quantised. 0 when unknown."""
    slots: int = 0
    """How many requests the server runs on it at once. 0 when the server does not say."""
    is_routed: bool = False
    """It is one of the models behind llama.cpp's router, which must be told its name in every request."""
    has_flash_attention: bool | None = None
    is_partly_on_cpu: bool = False
    """It was too large for the GPU."""

    @property
    def billions(self) -> float | None:
        """All of its parameters, not only the active ones: `30B-A3B` has 30."""
        labels = [label for text in (self.params, self.id) if (label := _LABEL.search(text))]
        if not labels:
            return None
        label = labels[0]
        count = float(label["count"]) / (1000 if label["unit"].lower() == "m" else 1)
        if not label["experts"]:
            return count
        # In `64x994M`, each expert's figure includes the weights that all share, so the product is far too high.
        if self.size_bytes:
            return self.size_bytes * 8 / ((self.bits or USUAL_BITS) + SCALE_BITS) / 1e9
        return int(label["experts"]) * count

    def needs_guidance(self, settings: Settings) -> bool:
        """What the user has measured outranks the guess from its size."""
        if self.id.lower() in map(str.lower, settings.guided_models):
            return True
        return self.id.lower() not in map(str.lower, settings.tool_models) and is_small(self)


def is_small(model: Model) -> bool:
    """Whether the model needs to be led through a task, because it cannot be trusted to drive the tools."""
    if model.trained_for_tool_use is False:
        return True
    size = model.billions
    if size is None:
        return 0 < model.size_bytes < SMALL_BYTES
    return size < SMALL_BILLIONS


def discover(listed: dict[str, Any], fetch: Fetch) -> tuple[ServerKind, list[Model]]:
    """`listed` is the OpenAI-style list, which every server has and none fills with all that we need."""
    entries = _objects(listed.get("data"), "id")
    owners = {str(entry.get("owned_by")) for entry in entries}
    if "lmstudio-plugin" in owners:
        return "lmstudio-plugin", [_lent(entry) for entry in entries]
    if "vllm" in owners:
        return "vllm", [_plain(entry) for entry in entries]
    if "llamacpp" in owners:
        return "llama.cpp", [_llama(entry, fetch) for entry in entries]
    studio = fetch("/api/v1/models").get("models")
    if studio == [] or _objects(studio, "key"):
        return "lmstudio", [_studio(entry) for entry in _objects(studio, "key") if _chats(entry)]
    if older := _objects(fetch("/api/v0/models").get("data"), "state"):
        return "lmstudio", [_older_studio(entry) for entry in older if _chats(entry)]
    if "models" in (running := fetch("/api/ps")):
        loaded = {entry["name"]: entry for entry in _objects(running["models"], "name")}
        tags = {entry["name"]: entry for entry in _objects(fetch("/api/tags").get("models"), "name")}
        shown = {entry["id"]: fetch("/api/show", {"model": entry["id"]}) for entry in entries}
        chatting = (name for name in shown if "embed" not in name and not _lists(shown[name], "embedding"))
        return "ollama", [_ollama(name, loaded.get(name, {}), tags.get(name, {}), shown[name]) for name in chatting]
    return "other", [replace(_plain(entry), has_sampling=False) for entry in entries if "embed" not in entry["id"]]


def llama_path(path: str, model: Model, *, loading: bool = False) -> str:
    """A path of llama.cpp's own API. Its router would load the model that we ask about, unless told not to."""
    if not model.is_routed:
        return path
    return f"{path}?{urlencode({'model': model.id} | ({} if loading else {'autoload': 'false'}))}"


def _plain(entry: dict[str, Any]) -> Model:
    context = _number(entry, "meta", "n_ctx") or _number(entry, "max_model_len") or _number(entry, "context_length")
    loaded = _at(entry, "status", "value") in (None, "loaded", "loading", "sleeping")
    most, size = _number(entry, "meta", "n_ctx_train"), _number(entry, "meta", "size")
    params = f"{count / 1e9:.1f}B" if (count := _number(entry, "meta", "n_params")) else ""
    return Model(entry["id"], loaded, context, most, size_bytes=size, params=params)


def _llama(entry: dict[str, Any], fetch: Fetch) -> Model:
    model = replace(_plain(entry), is_routed="status" in entry)
    if not model.loaded:
        return model
    props = fetch(llama_path("/props", model))
    temperature = _at(props, "default_generation_settings", "params", "temperature")
    return replace(
        model,
        context=model.context or _number(props, "default_generation_settings", "n_ctx"),
        sees_images=_at(props, "modalities", "vision") is True,
        template=str(props.get("chat_template") or ""),
        slots=_number(props, "total_slots"),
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
        bits=_number(entry, "quantization", "bits"),
        architecture=str(entry.get("architecture") or ""),
    )


def _studio(entry: dict[str, Any]) -> Model:
    instances = _objects(entry.get("loaded_instances"), "id")
    config = instances[0].get("config") if instances else {}
    return Model(
        entry["key"],
        loaded=bool(instances),
        context=min((_number(each, "config", "context_length") for each in instances), default=0),
        max_context=_number(entry, "max_context_length"),
        trained_for_tool_use=_flag(entry, "capabilities", "trained_for_tool_use"),
        sees_images=_at(entry, "capabilities", "vision") is True,
        size_bytes=_number(entry, "size_bytes"),
        params=str(entry.get("params_string") or ""),
        bits=_number(entry, "quantization", "bits_per_weight"),
        slots=_number(config, "parallel"),
        has_flash_attention=_flag(config, "flash_attention"),
        instances=tuple(each["id"] for each in instances),
        architecture=str(entry.get("architecture") or ""),
    )


def _older_studio(entry: dict[str, Any]) -> Model:
    contexts = _number(entry, "loaded_context_length"), _number(entry, "max_context_length")
    facts = str(entry.get("id")), entry["state"] == "loaded", *contexts, _lists(entry, "tool_use")
    return Model(*facts, architecture=str(entry.get("arch") or ""), sees_images=entry.get("type") == "vlm")


def _ollama(name: str, running: dict[str, Any], tag: dict[str, Any], shown: dict[str, Any]) -> Model:
    architecture = str(_at(shown, "model_info", "general.architecture") or "")
    most = _number(shown, "model_info", f"{architecture}.context_length")
    modelfile = dict(re.findall(r"(?m)^(\w+) +(\S+)", str(shown.get("parameters"))))
    own = int(modelfile["num_ctx"]) if modelfile.get("num_ctx", "").isdecimal() else 0
    # Any other size than the loaded one makes it load the model again.
    as_loaded = _number(running, "context_length")
    context = as_loaded if as_loaded >= SMALLEST_CONTEXT else own or COMFORTABLE_CONTEXT
    return Model(
        name,
        loaded=bool(running),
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
        is_partly_on_cpu=0 < _number(running, "size_vram") < _number(running, "size"),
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


def _flag(value: object, *keys: str) -> bool | None:
    found = _at(value, *keys)
    return found if isinstance(found, bool) else None
