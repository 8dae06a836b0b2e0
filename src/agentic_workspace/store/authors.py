"""Who made a transaction, and as part of what. Undo goes by this to find a turn, an attempt or a model's own edit."""

import os
import secrets
from dataclasses import dataclass

USER = "user"
"""The caller of an undo that the user asked for."""
_CLIENT = "client"
_PROCESS_TOKEN = secrets.token_hex(3)


@dataclass(frozen=True)
class Author:
    caller: str = ""
    """A chat's id, `this_process()` or `USER`. A sub-agent has its parent's, a slash, and a name of its own."""
    turn: str = ""
    """The same for all that one message of the user's led to."""
    request: str = ""
    """The start of that message."""
    attempt: str = ""

    def is_part_of(self, caller: str) -> bool:
        """Whether it is that caller, or one of its sub-agents."""
        return f"{self.caller}/".startswith(f"{caller}/")

    def has_left(self) -> bool:
        """Whether it was a client whose server has ended. Clients restart their servers in mid-conversation."""
        import psutil

        kind, _, rest = self.caller.partition(":")
        pid = rest.partition(":")[0]
        if kind == _CLIENT and pid.isdecimal() and len(pid) < 10:
            return not psutil.pid_exists(int(pid))
        return not self.caller


def this_process() -> str:
    """The caller of every call that belongs to no chat of ours."""
    return f"{_CLIENT}:{os.getpid()}:{_PROCESS_TOKEN}"
