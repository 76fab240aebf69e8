"""The `teashi` command. A subcommand's module is loaded only when it is used."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from teashi.core.errors import ConfigError, TeashiError

INTERRUPTED = 130

# Each is `command` in the module of that name. Their summaries stand here so that --help loads none of them.
COMMANDS = {
    "ask": "Ask one question.",
    "chat": "Have a conversation.",
    "web": "Open the web page.",
    "compare": "Ask with and without tools, or across models.",
    "eval": "Run a suite of questions with expectations.",
    "tools": "List the servers' tools.",
    "call": "Call a tool, with no model.",
    "resources": "List the servers' resources, or read one.",
    "prompts": "List the servers' prompts, or fill one in.",
    "inspect": "Explore servers interactively.",
    "servers": "Add, import, export and check servers.",
    "serve": "Serve a bundled server, a Python file or an agent over MCP.",
    "runs": "List, show, resume, replay, export and delete past runs.",
    "batch": "Ask once for each row of a file.",
    "worker": "Carry out a cluster's batches.",
    "config": "Show and change saved settings.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"teashi.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click looks for near names only among loaded commands
            word = error.command_name
            if " " in word or not word.isascii():
                ctx.fail(f"No such command {word!r}. To ask it, write `teashi ask` before the question.")
            if word in self._runs_commands(ctx):
                ctx.fail(f"No such command {word!r}. Did you mean 'runs {word}'?")
            raise click.NoSuchCommand(word, possibilities=COMMANDS, ctx=ctx) from None

    def _runs_commands(self, ctx: click.Context) -> list[str]:
        runs = self.get_command(ctx, "runs")
        return runs.list_commands(ctx) if isinstance(runs, click.Group) else []

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Shift_JIS has no emoji, for one
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (TeashiError, OSError) as error:
            from teashi.cli.terminal import complain

            complain(str(error))
            sys.exit(2 if isinstance(error, ConfigError) else 1)
        except (KeyboardInterrupt, click.Abort):
            sys.exit(INTERRUPTED)


@click.group("teashi", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="teashi")
def main() -> None:
    """Connect a language model to MCP servers and answer from their data.

    \b
    Example:
      teashi ask "Which region sold the most?" --data sales.csv
    """
    # Python's last search for garbage would hold up the exit for a tenth of a second.
    atexit.register(gc.freeze)
