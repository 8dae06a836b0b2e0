"""The command line. Each module without a leading underscore is one command, imported only when it is run."""

import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import click

from agentic_workspace import __version__
from agentic_workspace.base.texts.display import visible
from agentic_workspace.base.texts.words import nearest
from agentic_workspace.cli import _shorthand
from agentic_workspace.errors import Refusal, io_refusal, to_a_person

WRONG_USAGE = 64


def _command_names() -> list[str]:
    return sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _command_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (names := self.list_commands(ctx)):
            near = "".join(f" Did you mean {name}?" for name in nearest(cmd_name, names))
            raise click.UsageError(f"There is no command {cmd_name!r}.{near}", ctx)
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group("agentic-workspace", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "folder", metavar="FOLDER", help="The workspace. Default: the nearest parent with .agentic/.")
@click.version_option(__version__)
@click.pass_context
def root(ctx: click.Context, folder: str | None) -> None:
    """Let a local model work on a real folder, with approvals and undo.

    With no command it opens `chat`, and "TASK" in quotes is its first message. -p "TASK" is short for `run`.
    """
    ctx.obj = folder


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    has_terminal = bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
    words = _shorthand.expand(sys.argv[1:], _command_names(), has_terminal)
    try:
        sys.exit(root.main(words, prog_name="agentic-workspace", standalone_mode=False, windows_expand_args=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        sys.exit(0)
    except click.ClickException as error:
        where = error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "agentic-workspace"
        _fail(f"{error.format_message()}\nSee: {where} --help", WRONG_USAGE)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except (Refusal, OSError) as error:
        _fail(str(io_refusal(error)))
    except Exception as error:
        if os.environ.get("AGENTIC_DEBUG"):
            raise
        _fail(f"INTERNAL: {type(error).__name__}: {error}\nSet AGENTIC_DEBUG=1 to see where.")


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo(visible(to_a_person(message)), err=True)
    sys.exit(status)
