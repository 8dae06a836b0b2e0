"""The browser's actions. An effect on a page is bound to the document, address and element that it was made for."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from posixpath import dirname

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as Overdue

from agentic_workspace.actions import Call, Effect, Result, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.browser import addresses, session, targets, views
from agentic_workspace.features.browser.tabs import Tabs, cause, no_page
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.web import untrusted
from agentic_workspace.features.web.guard import Guard
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, artifacts

ACT_SECONDS = 5
MAX_VALUE_CHARS = 200_000
MAX_PICTURE_HEIGHT = 8000


class Driver:
    """Made for one call."""

    def __init__(self, workspace: Workspace, store: Store, settings: Settings, call: Call) -> None:
        self.workspace, self.store, self.settings, self.call = workspace, store, settings, call
        self.guard = replace(Guard.of(settings), own_ports=partial(jobs.listening_ports, store))

    def open(self, raw: str, program: str) -> Effect:
        address = addresses.read(raw, self.workspace, self.guard)

        def run() -> Result:
            browser = self._under_rules(session.started(self.workspace, program, self.settings.browser_headless))
            browser.site.folder = dirname(address.file) if address.file else browser.site.folder
            url = browser.site.origin + address.url if address.file else address.url
            return browser.do(self.call, lambda: self._go(browser.tabs, url))

        what = f"the workspace's {address.shown}" if address.file else address.shown
        return Effect("web", f"Open {what}", f"Open {what} in the browser.", digest_of("open", address), run)

    def click(self, wanted: str) -> Effect:
        return self._on_element("Click", wanted, "", lambda element: element.click(timeout=self._patience()))

    def type(self, wanted: str, text: str, submit: bool) -> Effect:
        async def act(element: Locator) -> None:
            tag = await element.evaluate("e => e.localName", timeout=self._patience())
            line = text.removesuffix("\n") if tag in ("input", "select") else text
            if tag == "select":
                await element.select_option(line, timeout=self._patience())
            else:
                await element.fill(line, timeout=self._patience())
            if submit or (tag == "input" and line != text):
                await element.press("Enter", timeout=self._patience())

        enter = "\nThen press Enter." if submit or text.endswith("\n") else ""
        return self._on_element("Type into", wanted, f"\nText: {json.dumps(text, ensure_ascii=False)}{enter}", act)

    def evaluate(self, script: str) -> Effect:
        browser = self._running()
        tabs = browser.tabs
        place = browser.do(self.call, lambda: _place(tabs))

        async def run() -> Result:
            await _still(tabs, place)
            text = _spelled(await _value(tabs.page, script))
            cut = f" Cut to {MAX_VALUE_CHARS:,} characters." if len(text) > MAX_VALUE_CHARS else ""
            detail = untrusted.framed("\n".join([*views.events(tabs, 1000), text[:MAX_VALUE_CHARS]]))
            return Result(f"Ran the script in {clip(place[1], 200)}.{cut}", detail, data={"untrusted": True})

        preview, digest = f"In {place[1]}, run:\n{script}", digest_of("evaluate", browser.id, place, script)
        return Effect("web", f"Run a script in {place[1]}", preview, digest, lambda: browser.do(self.call, run))

    def read(self, offset: int, containing: str) -> Result:
        browser = self._running()
        return browser.do(self.call, lambda: views.view(browser.tabs, "At", self.call.budget, offset, containing))

    def screenshot(self, wanted: str, full_page: bool, image: bool) -> Result:
        browser = self._running()

        async def take() -> tuple[bytes, str]:
            page, address = browser.tabs.page, clip(browser.tabs.shown(browser.tabs.page.url), 200)
            if wanted:
                return await (await targets.find(browser.tabs, wanted)).locator.screenshot(), address
            area = {"x": 0, "y": 0, "width": 4000, "height": MAX_PICTURE_HEIGHT}
            return await page.screenshot(full_page=full_page, clip=area if full_page else None), address  # type: ignore[arg-type]

        picture, address = browser.do(self.call, take)
        saved = artifacts.save(self.store, "screenshot", picture, f"A picture of {address}", ".png")
        more = "" if image else f"If you can see images: {hint('browser', 'screenshot', image=True)}"
        summary = f"Saved a picture of {address} as {saved.path}."
        return Result(summary, "", more, {"path": saved.path}, artifacts=[saved], images=[picture] if image else [])

    def _on_element(self, verb: str, wanted: str, extra: str, act: Callable[[Locator], Awaitable[None]]) -> Effect:
        browser = self._running()
        tabs = browser.tabs
        place = browser.do(self.call, lambda: _place(tabs))
        target = browser.do(self.call, lambda: targets.find(tabs, wanted, typing=bool(extra)))

        async def run() -> Result:
            await _still(tabs, place)
            try:
                await act(target.locator)
            except Overdue:
                message = (
                    f"{clip(wanted)} may be disabled, hidden or covered, lack that option, or lead to a slow page."
                )
                raise Refusal("TIMEOUT", f"{message} Look before you try again: {hint('browser', 'read')}") from None
            await tabs.settle(self.call.remaining() / 3)
            if not tabs.pages:
                return Result("Done, and the page closed itself.")
            return await views.view(tabs, f"{'Typed' if extra else 'Clicked'}. Now at", self.call.budget)

        preview = f"On {place[1]}\n{verb} {target.label}{extra}"
        title = f"{verb} {clip(wanted, 60) or 'the field'} on {place[1]}"
        return Effect("web", title, preview, digest_of(browser.id, place, preview), lambda: browser.do(self.call, run))

    async def _go(self, tabs: Tabs, url: str) -> Result:
        if earlier := next((page for page in tabs.pages[:-1] if page.url == url), None):
            tabs.pages.sort(key=lambda page: page is earlier)
            return await views.view(tabs, "Back in the tab with", self.call.budget)
        page = tabs.page if tabs.pages else await tabs.context.new_page()
        seconds = max(0.5, min(self.settings.web_timeout_seconds, self.call.remaining() - 3))
        tabs.events.clear()
        tabs.refused = None
        try:
            # Going to a fragment of the same address would not show a file's new contents.
            if "#" in url and page.url.partition("#")[0] == url.partition("#")[0]:
                await page.goto("about:blank")
            response = await page.goto(url, wait_until="domcontentloaded", timeout=seconds * 1000)
        except Overdue:
            await tabs.drop_stuck()
            raise Refusal("TIMEOUT", f"The page did not load in {seconds:.0f} s. Try it again, or another.") from None
        except Error as error:
            await tabs.settle(1)  # The error page is a navigation too, and would interrupt the next.
            raise tabs.refused or Refusal("UNAVAILABLE", f"It did not open: {tabs.shown(cause(error))}") from None
        await tabs.settle(self.call.remaining() / 3)
        failed = f" (HTTP {response.status})" if response and not response.ok else ""
        return await views.view(tabs, f"Opened{failed}", self.call.budget)

    def _running(self) -> session.Session:
        if browser := session.running(self.workspace.root):
            return self._under_rules(browser)
        raise no_page()

    def _under_rules(self, browser: session.Session) -> session.Session:
        """Settings may have changed since the last call."""
        browser.proxy.use(self.guard)
        browser.site.workspace = self.workspace
        return browser

    def _patience(self) -> float:
        return max(0.2, min(ACT_SECONDS, self.call.remaining() / 2)) * 1000


async def _place(tabs: Tabs) -> tuple[int, str]:
    return tabs.documents[tabs.page], tabs.shown(tabs.page.url)


async def _still(tabs: Tabs, place: tuple[int, str]) -> None:
    if await _place(tabs) != place:
        raise Refusal("STALE", f"The page changed first, so nothing was done. Look again: {hint('browser', 'read')}")


async def _value(page: Page, script: str) -> object:
    """An expression, a function, or a function's body. A syntax error comes before any of the script has run."""
    try:
        try:
            return await page.evaluate(script)
        except Error as error:
            if not any(text in error.message for text in ("SyntaxError: Illegal return", "SyntaxError: await is only")):
                raise
        return await page.evaluate(f"async () => {{\n{script}\n}}")
    except Error as error:
        raise Refusal("INVALID_INPUT", "The script threw an error.", output=untrusted.framed(cause(error))) from None


def _spelled(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:  # It holds itself.
        return repr(value)
