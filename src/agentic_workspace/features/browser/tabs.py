"""The open pages, and what has happened in them since a model last heard. All of it runs on the browser's thread."""

import asyncio
import re
import time
from collections import Counter
from contextlib import suppress

from playwright.async_api import BrowserContext, ConsoleMessage, Dialog, Error, Page, Request, Response

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.web import urls
from agentic_workspace.features.web.proxy import Proxy

MAX_TABS = 8
MAX_EVENTS = 50
QUIET_SECONDS = 0.15
SETTLE_SECONDS = 2
STUCK_SECONDS = 2


def cause(error: Error) -> str:
    """Playwright's first line, without the name of its own method."""
    return clip(re.sub(r"^\w+\.\w+: (Error: )?", "", error.message.partition("\n")[0]), 300)


class Tabs:
    def __init__(self, proxy: Proxy, own_origin: str) -> None:
        self.context: BrowserContext
        self.pages: list[Page] = []
        """The last one is the one that is acted on."""
        self.documents: dict[Page, int] = {}
        """A number for what each page now holds, which no other document has had."""
        self.outlined = 0
        """The document whose references the model has."""
        self.events: Counter[str] = Counter()
        self.refused: Refusal | None = None
        """Why the last navigation was not let through."""
        self.notice = ""
        self._proxy, self._own_origin = proxy, own_origin
        self._loads = 0
        self._busy: set[Request] = set()

    def watch(self, context: BrowserContext) -> None:
        self.context = context
        context.on("page", self._opened)
        context.on("console", self._logged)
        context.on("weberror", lambda error: self._tell(f"Uncaught {error.error.name}: {error.error.message}"))
        context.on("dialog", self._asked)
        context.on("request", lambda request: self._busy.add(request))
        context.on("requestfinished", lambda request: self._busy.discard(request))
        context.on("requestfailed", self._failed)
        context.on("response", self._answered)

    @property
    def page(self) -> Page:
        if not self.pages:
            raise no_page()
        return self.pages[-1]

    def shown(self, text: str) -> str:
        """With the workspace's files under their own names."""
        return text.replace(f"{self._own_origin}/", "").replace(self._own_origin, "the workspace")

    async def settle(self, seconds: float) -> None:
        """Gives what an action set off a moment to arrive. A page that polls is never quiet, hence the limit."""
        deadline, quiet = time.monotonic() + min(SETTLE_SECONDS, seconds), 0
        while quiet < 2 and time.monotonic() < deadline:
            await asyncio.sleep(QUIET_SECONDS)
            quiet = 0 if self._busy else quiet + 1
        self._busy.clear()
        with suppress(Error):
            if self.pages:
                await self.page.wait_for_load_state("domcontentloaded", timeout=max(1, seconds * 1000))

    async def drop_stuck(self) -> None:
        """Tabs of one site share a process, so one endless script can hold several."""
        await asyncio.gather(*map(self._drop_if_stuck, self.pages))

    async def _drop_if_stuck(self, page: Page) -> None:
        with suppress(Error):
            try:
                await asyncio.wait_for(page.evaluate("1"), STUCK_SECONDS)
            except TimeoutError:
                await self._drop(page)

    async def _drop(self, page: Page) -> None:
        self._closed(page)
        with suppress(Error):
            await page.close()

    async def _opened(self, page: Page) -> None:
        if self.pages:
            self._tell("A new tab opened, and is now the current one. Open the earlier address to go back.")
        self.pages.append(page)
        self._loaded(page)
        page.on("domcontentloaded", self._loaded)
        page.on("close", self._closed)
        page.on("crash", self._crashed)
        page.on("download", lambda download: self._tell(f"The download of {download.url} was refused."))
        if len(self.pages) > MAX_TABS:
            await self._drop(self.pages[0])

    def _loaded(self, page: Page) -> None:
        self._loads += 1
        self.documents[page] = self._loads

    def _closed(self, page: Page) -> None:
        self.documents.pop(page, None)
        self.pages = [other for other in self.pages if other is not page]

    async def _crashed(self, page: Page) -> None:
        self._tell("A page crashed.")
        await self._drop(page)

    def _logged(self, message: ConsoleMessage) -> None:
        # A failed request is told of with its address and cause.
        if message.type in ("error", "assert") and not message.text.startswith("Failed to load resource"):
            where = message.location
            place = f" ({where['url']}:{where['lineNumber'] + 1})" if where.get("url") else ""
            self._tell(f"Console error: {clip(message.text, 200)}{place}")

    async def _asked(self, dialog: Dialog) -> None:
        self._tell(f"Answered OK to the {dialog.type} dialog: {dialog.message}")
        with suppress(Error):
            await dialog.accept(dialog.default_value)

    def _answered(self, response: Response) -> None:
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            self._tell(f"HTTP {response.status}: {response.url}")

    def _failed(self, request: Request) -> None:
        self._busy.discard(request)
        refusal = None
        with suppress(Refusal):
            url = urls.parse(request.url[:2000])
            refusal = self._proxy.refusals.get((url.host, url.port)) if "SOCKS" in (request.failure or "") else None
        if request.is_navigation_request():
            self.refused = refusal
        if refusal or "ERR_ABORTED" not in (request.failure or ""):
            why = refusal.cause if refusal else request.failure
            self._tell(f"Not loaded: {clip(self.shown(request.url), 120)}: {why}")

    def _tell(self, event: str) -> None:
        event = clip(self.shown(event[:2000]), 300)
        self.events[event if event in self.events or len(self.events) < MAX_EVENTS else "Further events"] += 1


def no_page() -> Refusal:
    return Refusal("NOT_FOUND", f"No page is open. Open one: {hint('browser', 'open', url=...)}")
