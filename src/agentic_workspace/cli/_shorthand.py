"""The ways in which people start other agents, such as `agentic-workspace -p "TASK"`, spelled as our commands."""

from collections.abc import Container, Sequence

_ROOT_FLAGS = ("-h", "--help", "--version")
_PRINT = ("-p", "--print")


def expand(words: Sequence[str], commands: Container[str], has_terminal: bool) -> list[str]:
    """Puts `chat` or `run` into a command line that names no command."""
    folder_words = 0
    if words and words[0].startswith("-C"):
        folder_words = 2 if words[0] == "-C" else 1
    folder, rest = list(words[:folder_words]), list(words[folder_words:])
    if not rest:
        return [*folder, "chat"] if has_terminal and len(folder) == folder_words else folder
    if rest[0] in (*_ROOT_FLAGS, "--") or _is_one_word(rest[0]):
        return list(words)
    prints = any(word in _PRINT for word in rest)
    if rest[-1] in commands and not prints:
        return list(words)  # A flag is misplaced, as in `--json status`.
    command = "chat" if has_terminal and not prints else "run"
    return [*folder, command, *(word for word in rest if word not in _PRINT)]


def _is_one_word(word: str) -> bool:
    """Such a word is a command or a mistyped one, and must not go to the model. Chinese has no spaces."""
    return word.isascii() and not word.startswith("-") and len(word.split()) <= 1
