"""What a model was asked for, which decides what its reply may change."""

import re
from dataclasses import dataclass

from agentic_workspace.features.syntax.likeness import words


class Unplaceable(Exception):
    """A reply cannot be merged safely. The message is a clause, such as "it holds only a stub"."""

    @property
    def reason(self) -> str:
        return str(self)


class Ambiguous(Unplaceable):
    """The reply fits several places."""


@dataclass(frozen=True)
class Brief:
    target: tuple[int, int] | None = None
    """The first and last line that the model was shown in order to change them, counted from 1."""
    request: str = ""
    after: int = 0
    """A line of the definition beside which new code goes."""
    fixing: bool = False

    @property
    def focus(self) -> int:
        """The line that the work is nearest to, or 0."""
        return self.after or (self.target[0] if self.target else 0)

    def names(self, name: str) -> bool:
        """Whether the request has `name` as a whole word."""
        return bool(name) and bool(re.search(rf"(?<![\w$-]){re.escape(name)}(?![\w$]|-\w)", self.request))

    def names_section(self, name: str) -> bool:
        """A request for "a script" names the section `scripts`."""
        return self.names(name) or self.names(re.sub(r"ies$", "y", name).removesuffix("s"))

    def names_all_of(self, text: str) -> bool:
        return bool(words(text)) and words(text.lower()) <= words(self.request.lower())

    def shows(self, first: int, last: int) -> bool:
        """Whether any of these lines was given to the model to change."""
        if self.target is None:
            return not self.after
        return first <= self.target[1] and self.target[0] <= last
