from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Result, Tool, Verbatim
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store

if TYPE_CHECKING:
    from agentic_workspace.features.browser.driver import Driver

tool = Tool(
    "browser",
    "Use a real browser: open a url or a workspace HTML file, then click or type by a reference such as e5.",
    {"url": "", "target": "", "text": "", "script": "", "offset": "", "image": ""},
    switches=("browser_enabled",),
    open_world=True,
)
Target = Annotated[
    str, Aliases("ref", "selector", "element", "uid", "id", "locator", "name", "label"), Field(max_length=1000)
]
TARGET = "A reference from the outline, a control's name, or a CSS selector."


class Open(Args):
    url: Annotated[str, Aliases("path", "file", "link", "uri", "href", "address", "target")] = Field(
        min_length=1, description="An http or https address, or an HTML file in the workspace."
    )


class Click(Args):
    target: Annotated[Target, Aliases("text")] = Field(min_length=1, description=TARGET)


class Type(Args):
    target: Target = Field("", description=TARGET)
    text: Annotated[str, Verbatim(), Aliases("value", "content", "input", "option")] = Field(
        max_length=100_000, description="Replaces what the field holds. A final line break presses Enter."
    )
    submit: Annotated[bool, Aliases("enter", "press_enter")] = Field(False, description="Press Enter afterwards.")


class Evaluate(Args):
    script: Annotated[str, Verbatim(), Aliases("expression", "function", "code", "js", "javascript")] = Field(
        min_length=1, max_length=100_000, description="JavaScript: an expression, a function or a function's body."
    )


class Read(Args):
    text: Annotated[str, Aliases("query", "search", "filter")] = Field(
        "", max_length=200, description="Only the lines that have this."
    )
    offset: int = Field(0, ge=0, description="Lines of the outline to skip.")


class Screenshot(Args):
    target: Target = Field("", description=TARGET)
    image: Annotated[bool, Aliases("return_image", "include_image", "inline")] = Field(
        False, description="Return the picture too, for a model that can see."
    )
    full_page: Annotated[bool, Aliases("full")] = Field(False, description="The whole page, not only the window.")


@tool.action(
    "open",
    "Open an address, a port of one of our jobs, or a workspace HTML file, and give its outline.",
    {"url": "https://example.com"},
    aliases=("navigate", "goto", "go", "visit", "load", "browse", "browser_navigate"),
    gated=True,
)
def open_page(args: Open, workspace: Workspace, store: Store, settings: Settings, call: Call) -> Effect:
    from agentic_workspace.features.browser import programs

    program = programs.executable(workspace.root, settings)
    return _driver(workspace, store, settings, call).open(args.url, program)


@tool.action("click", "Click an element.", {"target": "e5"}, aliases=("tap", "check", "browser_click"), gated=True)
def click(args: Click, workspace: Workspace, store: Store, settings: Settings, call: Call) -> Effect:
    return _driver(workspace, store, settings, call).click(args.target)


@tool.action(
    "type",
    "Fill a field, or choose an option of a list.",
    {"target": "e5", "text": "hello"},
    aliases=("fill", "input", "write", "select", "select_option", "browser_type"),
    gated=True,
)
def type_text(args: Type, workspace: Workspace, store: Store, settings: Settings, call: Call) -> Effect:
    return _driver(workspace, store, settings, call).type(args.target, args.text, args.submit)


@tool.action(
    "evaluate",
    "Run JavaScript in the page and give its value. Needs the browser_allow_evaluate setting.",
    {"script": "document.title"},
    aliases=("eval", "execute", "run", "js", "browser_evaluate"),
    gated=True,
)
def evaluate(args: Evaluate, workspace: Workspace, store: Store, settings: Settings, call: Call) -> Effect:
    if not settings.browser_allow_evaluate:
        cure = setting_cure("browser_allow_evaluate", "on")
        raise Refusal("NOT_ALLOWED", f"Running scripts is off; read, click and type need none. {cure}")
    return _driver(workspace, store, settings, call).evaluate(args.script)


@tool.action(
    "read",
    "Give the page's outline with its references, and new console errors.",
    aliases=("snapshot", "outline", "content", "console", "show", "view", "status", "browser_snapshot"),
    polls=True,
)
def read(args: Read, workspace: Workspace, store: Store, settings: Settings, call: Call) -> Result:
    return _driver(workspace, store, settings, call).read(args.offset, args.text)


@tool.action("screenshot", "Store a picture of the page.", aliases=("take_screenshot", "capture"), writes=True)
def screenshot(args: Screenshot, workspace: Workspace, store: Store, settings: Settings, call: Call) -> Result:
    return _driver(workspace, store, settings, call).screenshot(args.target, args.full_page, args.image)


@tool.action("close", "End the browser, and forget its pages and cookies.", aliases=("quit", "exit", "stop"))
def close(args: Args, workspace: Workspace) -> Result:
    from importlib.util import find_spec

    if find_spec("playwright"):
        from agentic_workspace.features.browser import session

        if session.close(workspace.root):
            return Result("Closed the browser.")
    return Result("No browser was open.")


def _driver(workspace: Workspace, store: Store, settings: Settings, call: Call) -> "Driver":
    from agentic_workspace.features.browser import programs

    programs.require_extra()
    from agentic_workspace.features.browser.driver import Driver

    return Driver(workspace, store, settings, call)
