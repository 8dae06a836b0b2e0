import signal
import sys

import click

from agentic_workspace.cli._common import enclosing_folder, say, working_folder
from agentic_workspace.spawn.guard import refuse_under_command


@click.command("review")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--open/--no-open", "open_browser", default=None, help="Open a browser. Default: from a terminal.")
def command(port: int, open_browser: bool | None) -> None:
    """Open the page for approvals, history, jobs, boards and settings."""
    refuse_under_command()

    from agentic_workspace.apps.review_page import serving
    from agentic_workspace.apps.review_page.backend import Backend

    backend = Backend(enclosing_folder(), working_folder())
    root = backend.open()[0].root
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # So that the launcher file is removed.

    def announce(link: str) -> None:
        say(f"Reviewing {root}\n{link}\nWhoever has this link can approve, so keep it from the model. Ctrl-C stops.")

    serving.serve(backend, port, sys.stdout.isatty() if open_browser is None else open_browser, announce)
