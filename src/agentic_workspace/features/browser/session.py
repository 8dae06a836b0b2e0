"""One browser for each workspace, on a thread of its own.

Playwright's objects belong to the thread that made them, and calls come from any. So that thread runs an event loop,
which also answers dialogs and gathers errors between calls. Playwright's driver ends the browser and deletes its
profile when our end of its pipe closes, so even a killed server leaves nothing behind.
"""

import asyncio
import atexit
import os
import secrets
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from playwright.async_api import Browser, Error, Playwright, async_playwright

from agentic_workspace.actions import Call
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.browser.site import Site
from agentic_workspace.features.browser.tabs import Tabs, cause
from agentic_workspace.features.web.proxy import Proxy
from agentic_workspace.files.workspace import Workspace

T = TypeVar("T")
MAX_BROWSERS = 3
LAUNCH_SECONDS = 90
FLAGS = (
    "--disable-background-networking",
    # These would send UDP, which no proxy sees.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_sessions: dict[Path, "Session"] = {}
_lock = threading.Lock()


class Session:
    def __init__(self, workspace: Workspace, program: str, headless: bool) -> None:
        self.id = secrets.token_hex(8)
        self.choice = program, headless
        self.site, self.proxy = Site(workspace), Proxy()
        self.proxy.sites[self.site.host] = self.site.serve
        self.tabs = Tabs(self.proxy, self.site.origin)
        self._closed_door = Proxy()
        """For what the browser asks on its own account: updates, sign-in, suggestions."""
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._turn = asyncio.Lock()
        # On Windows only this kind of loop can start a process, and a host may have chosen the other.
        self._loop: asyncio.AbstractEventLoop = getattr(asyncio, "ProactorEventLoop", asyncio.SelectorEventLoop)()
        self._thread = threading.Thread(target=self._loop.run_forever, name="browser", daemon=True)
        self._thread.start()
        self._started = asyncio.run_coroutine_threadsafe(self._start(), self._loop)

    @property
    def ended(self) -> bool:
        lost = not (self._browser and self._browser.is_connected())
        return self._started.done() and (lost or self._started.exception() is not None)

    def do(self, call: Call, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Runs `work` on the browser's thread, one at a time, and within the call's time."""
        if not _finished(self._started, call):
            raise Refusal("BUSY", "The browser is still starting. Send the same call again.")
        self._started.result()
        future = asyncio.run_coroutine_threadsafe(self._in_turn(work), self._loop)
        if _finished(future, call):
            return future.result()
        future.cancel()
        asyncio.run_coroutine_threadsafe(self._in_turn(self.tabs.drop_stuck), self._loop)
        message = "The page did not answer in time. If a script of its own never ends, the page is closed."
        raise Refusal("TIMEOUT", f"{message} See what became of it: {hint('browser', 'read')}")

    def close(self) -> None:
        wait([asyncio.run_coroutine_threadsafe(self._stop(), self._loop)], timeout=15)
        self.proxy.close()
        self._closed_door.close()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(5)
        if not self._loop.is_running():
            self._loop.close()

    async def _in_turn(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        async with self._turn:
            try:
                return await work()
            except Error as error:
                raise Refusal("UNAVAILABLE", f"The browser could not do that: {cause(error)}") from None

    async def _start(self) -> None:
        try:
            self._playwright = await async_playwright().start()
            self._browser = await self._launch(self._playwright)
            context = await self._browser.new_context(proxy=_through(self.proxy), accept_downloads=False)
        except Error as error:
            raise Refusal("UNAVAILABLE", f"The browser {self.choice[0]} did not start: {cause(error)}") from None
        self.tabs.watch(context)

    async def _launch(self, playwright: Playwright) -> Browser:
        program, headless = self.choice
        options: dict[str, Any] = {"executable_path": program, "headless": headless, "args": FLAGS}
        options |= {"proxy": _through(self._closed_door), "timeout": LAUNCH_SECONDS * 1000}
        # Ctrl-C in a terminal interrupts a turn; it must not end the browser.
        options["handle_sigint"] = False
        if getattr(os, "geteuid", lambda: 1)():  # Chromium's sandbox does not run as root.
            try:
                return await playwright.chromium.launch(**options, chromium_sandbox=True)
            except Error as error:
                if not (sys.platform.startswith("linux") and "sandboxing failed" in error.message.lower()):
                    raise
        self.tabs.notice = "Chromium's own sandbox cannot run on this machine, so it is off."
        return await playwright.chromium.launch(**options)

    async def _stop(self) -> None:
        with suppress(Refusal):
            await asyncio.wrap_future(self._started)
        with suppress(Error):
            if self._browser:
                await self._browser.close()
        if self._playwright:
            await self._playwright.stop()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


def running(root: Path) -> Session | None:
    return session if (session := _sessions.get(root)) and not session.ended else None


def started(workspace: Workspace, program: str, headless: bool) -> Session:
    with _lock:
        if (session := running(workspace.root)) and session.choice == (program, headless):
            return session
        if old := _sessions.pop(workspace.root, None):
            old.close()
        if len(_sessions) >= MAX_BROWSERS:
            _sessions.pop(next(iter(_sessions))).close()
        atexit.unregister(close_all)
        atexit.register(close_all)
        return _sessions.setdefault(workspace.root, Session(workspace, program, headless))


def close(root: Path) -> bool:
    with _lock:
        session = _sessions.pop(root, None)
    if session:
        session.close()
    return session is not None


def close_all() -> None:
    for root in list(_sessions):
        close(root)


def _through(proxy: Proxy) -> Any:
    """Chromium sends loopback addresses around a proxy unless it is told not to."""
    return {"server": f"socks5://{proxy.address}", "bypass": "<-loopback>"}


def _finished(future: Any, call: Call) -> bool:
    while not future.done() and not call.must_stop():
        wait([future], timeout=min(0.1, call.remaining()))
    return bool(future.done())
