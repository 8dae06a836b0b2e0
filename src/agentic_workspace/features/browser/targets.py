"""Finds the element that a model means: by its reference, else by its name, else as a CSS selector."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as Overdue

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.browser import outline
from agentic_workspace.features.browser.tabs import Tabs
from agentic_workspace.features.web import untrusted

MAX_MASKED = 30
MAX_DEPTH = 100
"""Playwright never answers for a tree several hundred deep."""
_REFERENCE = re.compile(r"[\[@]?(?:ref[=: ] ?)?((?:f\d+)?e\d+)(?:\]| .*)?")
_DESCRIBE = "e => [e.localName, e.innerText || e.getAttribute('name') || e.id, e.getAttribute('href') || '']"


class Target(NamedTuple):
    locator: Locator
    label: str
    """What it is, for the person who approves."""


async def snapshot(page: Page) -> list[Any]:
    tree = await _tree(page)
    # The snapshot has what is in a password field, which the user may have typed.
    filled = [node for node in outline.nodes(tree) if node["role"] == "textbox" and node.get("text")]
    for place, node in enumerate(filled):
        kind: str | None = "password"
        if place < MAX_MASKED and "ref" in node:
            with suppress(Error):
                kind = await page.locator(f"aria-ref={node['ref']}").get_attribute("type", timeout=2000)
        if (kind or "").lower() == "password":
            node["text"] = "(hidden)"
    return tree


async def _tree(page: Page) -> list[Any]:
    """Playwright waits for a frame that has not loaded, as a lazy one never may, and leaves it out at the time-out."""
    seconds = 4 if all(frame.url for frame in page.frames) else 1
    while True:  # The call's own deadline ends this.
        with suppress(Overdue):
            return list(await page.aria_snapshot_json(mode="ai", depth=MAX_DEPTH, timeout=seconds * 1000) or ())
        seconds *= 2


async def find(tabs: Tabs, wanted: str, *, typing: bool = False) -> Target:
    page, again = tabs.page, f"See the page as it is: {hint('browser', 'read')}"
    known = [node for node in outline.nodes(await snapshot(page)) if "ref" in node]
    controls = [node for node in known if (node["role"] in outline.FIELDS if typing else outline.is_control(node))]
    if reference := _REFERENCE.fullmatch(wanted := wanted.strip()):
        if tabs.outlined != tabs.documents.get(page):
            raise Refusal("STALE", f"The page has changed since {reference[1]} was given. {again}")
        found = [node for node in known if node["ref"] == reference[1]]
    else:
        name = wanted.strip("\"'").casefold()
        found = [node for node in controls if not name or outline.name_of(node).casefold() == name]
        if not found and (selected := await _selected(page, wanted)):
            return selected
        found = found or [node for node in controls if name in outline.name_of(node).casefold()]
    if len(found) == 1:
        label = outline.describe(found[0] | {"text": ""} if found[0]["role"] in outline.FIELDS else found[0])
        link = f" to {clip(found[0]['url'], 2000)}" if found[0].get("url") else ""
        return Target(page.locator(f"aria-ref={found[0]['ref']}"), label + link)
    choices = "\n".join(map(outline.describe, (found or controls)[:15]))
    tabs.outlined = tabs.documents.get(page, 0)
    output = choices and untrusted.framed(choices)
    if found:
        message = f"{len(found)} elements match {clip(wanted)!r}. Send one's reference, such as {found[0]['ref']}."
        raise Refusal("AMBIGUOUS_MATCH", message, output=output)
    raise Refusal("NOT_FOUND", f"The page has no {clip(wanted)!r} to act on. {again}", output=output)


async def _selected(page: Page, selector: str) -> Target | None:
    locator = page.locator(f"css={selector}")
    try:
        matches = await locator.count() if ">>" not in selector else 0  # That would start another kind of selector.
    except Error:
        return None
    if matches > 1:
        message = f"{matches} elements match {clip(selector)!r}. Use a reference from: {hint('browser', 'read')}"
        raise Refusal("AMBIGUOUS_MATCH", message)
    if not matches:
        return None
    tag, text, link = map(str, await locator.evaluate(_DESCRIBE))
    return Target(locator, f'[{clip(tag, 30)} "{clip(text, 100)}"] at {selector}{link and f" to {clip(link, 2000)}"}')
