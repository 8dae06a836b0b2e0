"""What a model is told of a page."""

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.fitting import first_lines
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import hint
from agentic_workspace.features.browser import outline, targets
from agentic_workspace.features.browser.tabs import Tabs
from agentic_workspace.features.web import untrusted

OUTLINE_CHARS = 3500
MAX_SHOWN_EVENTS = 8


async def view(tabs: Tabs, lead: str, budget: int, offset: int = 0, containing: str = "") -> Result:
    """The outline from line `offset`, after whatever went wrong since the last view."""
    page = tabs.page
    document = tabs.documents.get(page, 0)
    lines = [line for line in outline.lines(await targets.snapshot(page)) if containing.casefold() in line.casefold()]
    tabs.outlined = document
    address, title = tabs.shown(page.url), clip(await page.title(), 100)
    head = [*filter(None, [title and f"Title: {title}"]), *events(tabs, budget // 3)]
    room = min(OUTLINE_CHARS, budget - untrusted.FRAME_CHARS - len("\n".join(head)))
    shown = first_lines(lines[offset:], max(0, room))
    end = offset + len(shown)
    nothing = (
        "(no line has that text)" if containing else f"(no more lines: it has {len(lines)})" if offset else "(empty)"
    )
    body = "\n".join(shown) or nothing
    rest = hint("browser", "read", offset=end, **({"text": containing} if containing else {}))
    more = f"{count(len(lines) - end, 'more line')}: {rest}" if end < len(lines) else ""
    notice, tabs.notice = tabs.notice, ""
    data = {"url": address[:2000], "tabs": len(tabs.pages), "lines": len(lines), "untrusted": True}
    summary = f"{lead} {clip(address, 200)}. {notice}".strip()
    return Result(summary, untrusted.framed("\n".join([*head, body])), more, data)


def events(tabs: Tabs, room: int) -> list[str]:
    """Each is told once."""
    lines = [f"! {event}" + (f" ({times} times)" if times > 1 else "") for event, times in tabs.events.items()]
    tabs.events.clear()
    shown = [line for line in lines[:MAX_SHOWN_EVENTS] if (room := room - len(line)) > 0]
    if len(shown) < len(lines):
        shown.append(f"! And {len(lines) - len(shown)} more.")
    return shown
