"""Turns what a small model sent into a valid call. What has one meaning is repaired; what has two is refused."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from agentic_workspace.actions import Action, Args, Step, Tool
from agentic_workspace.base.texts.words import clip, nearest
from agentic_workspace.dispatch import offers, routing
from agentic_workspace.dispatch.binding import MARKUP, Unclear, bind, bound_names, lacking, spellings
from agentic_workspace.dispatch.coerce import Unfit, coerce, is_blank, parse_text, squash
from agentic_workspace.dispatch.listing import options
from agentic_workspace.errors import TOOL_PREFIX, Refusal, blank

WRAPPERS = frozenset({"arguments", "args", "params", "parameters", "input", "kwargs", "properties", "payload"})
ACTION_KEYS = frozenset({"action", "type", "op", "operation", "command", "method", "subcommand", "kind"})
DRY_RUN_KEYS = frozenset({"dryrun", "preview", "previewonly", "simulate", "whatif", "checkonly"})
MAX_WRAPPERS = 3


class _Shape(NamedTuple):
    """What repair needs to know of a tool. Keys are squashed spellings."""

    own: dict[str, str]
    fields: dict[str, str]
    """`own`, and the aliases."""
    steps: list[Action]
    path_keys: set[str]
    batches: dict[str, Action]
    """The gated action that takes a list of steps under this key."""


@cache
def _shape(tool: Tool) -> _Shape:
    actions = tool.actions.values()
    own = {squash(name): name for action in actions for name in action.args.model_fields}
    spelled = [(action, key, name) for action in actions for key, name in spellings(action.args).items()]
    steps = [action for action in actions if action.step]
    path_keys = {key for action, key, name in spelled if [action] == steps[:1] and name == "path"}
    batches = {
        key: action
        for action, key, name in spelled
        if steps and action.gated and list[Step] in options(action.args.model_fields[name].annotation)
    }
    return _Shape(own, {key: name for _, key, name in spelled} | own, steps, path_keys, batches)


class Repair:
    """The reading of one call to `tool`. `others` are the tools it may be pointed to."""

    def __init__(self, tool: Tool, others: Sequence[Tool]) -> None:
        self.tool, self.others = tool, others
        self.log: list[str] = []
        self.dry_run = False
        self.action: Action | None = None
        self.meant_for: Tool | None = None
        """The tool that a refused call is certainly a read of."""
        self._shape = _shape(tool)
        self._inherited: dict[str, Any] = {}

    def read(self, arguments: object, word: str = "") -> tuple[Action, Args]:
        """`word` is an action that came with the tool's name."""
        if isinstance(arguments, str):
            self.log.append("arguments read from text")
            parsed = parse_text(arguments.strip() or "{}")
            arguments = arguments if parsed is None else parsed
        if not isinstance(arguments := {} if arguments is None else arguments, Mapping):
            first = next(iter(self.tool.actions.values()))
            raise _refusal("The arguments are not a JSON object.", offers.call(self.tool, first, {}))
        sent = self._unwrap(dict(arguments))
        action, word = self._choose(list(self.tool.actions.values()), sent, word)
        self.action = action = self._as_batch(action, sent)
        args = self._bind(action, word, sent, "")
        if self.dry_run and action.writes and not action.gated:
            raise Refusal("UNSUPPORTED", f"{action.name} has no dry run, so nothing was done. Send it without one.")
        return action, args

    def _unwrap(self, sent: dict[str, Any]) -> dict[str, Any]:
        for _ in range(MAX_WRAPPERS):
            for key, value in sent.items():
                wraps = squash(key) in (*WRAPPERS, f"workspace{self.tool.name}")
                if wraps and isinstance(value, str) and squash(key) not in self._shape.own:
                    value = parse_text(value)
                if not isinstance(value, dict):
                    continue
                if not wraps and len(sent) == 1 and routing.named(self.tool.actions.values(), key):
                    value = {"action": key, **value}
                elif not wraps and squash(key) != "action":
                    continue
                outer = {name: its for name, its in sent.items() if name != key and not self._names_tool(name, its)}
                if clash := next((name for name in outer if outer[name] != value.get(name, outer[name])), None):
                    raise Refusal("INVALID_INPUT", f"{clip(clash, 40)} was sent twice, differently. Send it once.")
                self.log.append(f"unwrapped {clip(key, 40)}")
                sent = outer | value
                break
            else:
                break
        return {key: value for key, value in sent.items() if not self._names_tool(key, value)}

    def _names_tool(self, key: str, value: object) -> bool:
        return key in ("name", "tool") and value == TOOL_PREFIX + self.tool.name

    def _choose(self, actions: list[Action], sent: dict[str, Any], word: str, where: str = "") -> tuple[Action, str]:
        """Takes the keys that name the action, or ask for a dry run, out of `sent`."""
        words = [word] if word else []
        action_keys = ACTION_KEYS - self._shape.own.keys()
        for key, value in list(sent.items()):
            name = squash(key)
            if name in DRY_RUN_KEYS and name not in self._shape.fields:
                try:
                    self.dry_run |= not is_blank(sent.pop(key)) and coerce(value, bool, {}, self._nested)
                except Unfit:
                    self.dry_run = True
            elif name == "action" or (name in action_keys and routing.named(actions, value)):
                del sent[key]
                words += [str(each) for each in (value if isinstance(value, list) else [value]) if not is_blank(each)]
        if any(MARKUP.search(each) for each in words):
            message = "action holds chat markup, so nothing was done. Send the call again."
            raise _refusal(where + message, offers.call(self.tool, actions[0], {}))
        if not words:
            return self._infer(actions, sent, where), ""
        found = [routing.named(actions, each) for each in words]
        if found[0] is None or None in found:
            raise self._unknown(words[found.index(None)], actions, sent, where)
        if any(other is not found[0] for other in found):
            message = f"{where}Two actions were named ({clip(' and '.join(words))}). Send one."
            raise _refusal(message, offers.call(self.tool, found[0], sent))
        action = routing.meant(found[0], self._shape.steps, self._inherited | sent)
        if words[0] != action.name:
            self.log.append(f"action {clip(words[0], 40)} is {action.name}")
        return action, words[0]

    def _infer(self, actions: list[Action], sent: dict[str, Any], where: str) -> Action:
        fits = routing.fitting(actions, (self._inherited if where else {}) | sent)
        fits = [action for action in fits if action.step] or fits  # `replace`, rather than `rename_symbol`.
        # A change that needs no more than a path, such as a delete, is never guessed.
        if len(fits) == 1 and (not fits[0].gated or set(lacking(fits[0].args, {})) - {"path"}):
            self.log.append(f"action is {fits[0].name}")
            return fits[0]
        if not fits and not where and (call := offers.elsewhere(self.others, "", sent)):
            raise Refusal("INVALID_INPUT", f"Those fields belong to another tool. Call: {call}")
        message = f"{where}action is missing. Choose from: {', '.join(action.name for action in fits or actions)}."
        raise _refusal(message, offers.call(self.tool, (fits or actions)[0], sent))

    def _unknown(self, word: str, actions: list[Action], sent: dict[str, Any], where: str) -> Refusal:
        message = f"{where}workspace_{self.tool.name} has no {'operation' if where else 'action'} {clip(word, 40)}."
        if blank("action") != word and (call := offers.elsewhere(self.others, word, sent)):
            refusal = Refusal("INVALID_INPUT", f"{message} It belongs to another tool. Call: {call}")
            tool, action = offers.owner(self.others, word, sent) or (self.tool, actions[0])
            # A change is only offered: the user's client may trust this tool, and not that one.
            if not (where or action.changes) and action.name == word and routing.takes_all(action, sent):
                self.meant_for = tool
            return refusal
        near = [self.tool.actions[name] for name in nearest(word, [action.name for action in actions])]
        best = (near or routing.fitting(actions, sent) or actions)[0]
        message += f" Choose from: {', '.join(action.name for action in actions)}."
        is_slip = not where and _is_slip(word, best.name) and routing.takes_all(best, sent)
        return _refusal(message, offers.call(self.tool, best, sent, is_meant=bool(is_slip)))

    def _as_batch(self, action: Action, sent: dict[str, Any]) -> Action:
        """`replace` with a list of operations, and too few fields of its own, means those operations."""
        for key, value in sent.items() if action.step else ():
            batch = self._shape.batches.get(squash(key))
            if batch and value and str(value).strip().lower() not in ("[]", "null", "none"):
                if not lacking(action.args, {name: its for name, its in sent.items() if not is_blank(its)}):
                    message = f"Both {action.name} and {clip(key, 40)} were sent. Send one or the other."
                    raise _refusal(message, offers.call(self.tool, batch, {}))
                self.log.append(f"action {action.name} is {batch.name}")
                self._inherited["action"] = action.name
                return batch
        return action

    def _bind(self, action: Action, word: str, sent: dict[str, Any], where: str) -> Args:
        for key, value in sent.items():
            if value and not where and squash(key) in self._shape.path_keys:
                self._inherited["path"] = value
        try:
            return bind(action.args, sent, self._shape.fields, action.gated, self._nested, self.log)
        except Unclear as problem:
            owners = [tool for tool in self.others if word != action.name and word in tool.actions]
            if call := offers.elsewhere(owners, word, sent):
                raise Refusal("INVALID_INPUT", f"{clip(word, 40)} belongs to another tool. Call: {call}") from None
            raise _refusal(f"{where}{action.name}: {problem}", offers.call(self.tool, action, sent)) from None

    def _nested(self, kind: Any, value: Mapping[str, Any]) -> Any:
        if kind is not Step:
            return bind(kind, value, {}, False, self._nested, self.log)
        sent, where = self._unwrap(dict(value)), "In an operation: "
        word = "" if ACTION_KEYS & set(map(squash, sent)) else self._inherited.get("action", "")
        action, word = self._choose(self._shape.steps, sent, word, where)
        names_a_place = not {"path", "glob"}.isdisjoint(bound_names(action.args, sent))
        if "path" in self._inherited and "path" in action.args.model_fields and not names_a_place:
            sent["path"] = self._inherited["path"]
        return Step(action.name, self._bind(action, word, sent, where))


def plain(action: str, args: Args) -> dict[str, Any]:
    """A repaired call as JSON arguments, which need no repair."""
    return {"action": action, **_plain(args)}


def _plain(value: Any) -> Any:
    if isinstance(value, Step):
        return plain(value.action, value.args)
    if isinstance(value, Args):
        return {name: _plain(its) for name, its in vars(value).items() if name in value.model_fields_set}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _is_slip(word: str, name: str) -> bool:
    """By one letter, since `undelete` is no way to spell `delete`."""
    return abs(len(word) - len(name)) <= 1 and bool(nearest(word, [name], cutoff=0.8))


def _refusal(message: str, call: str) -> Refusal:
    return Refusal("INVALID_INPUT", f"{message} Send: {call}")
