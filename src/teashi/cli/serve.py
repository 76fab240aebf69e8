"""`teashi serve`."""

import os
import signal
import sys
from typing import TYPE_CHECKING, Any

import click

from teashi.cli import options as shared
from teashi.core.errors import ConfigError
from teashi.core.loading import long_lived

if TYPE_CHECKING:
    from teashi.core.specs import ScriptSpec, ServerSpec
    from teashi.servers.serving.endpoint import Endpoint

AGENT = "agent"


@click.command("serve")
@click.argument("targets", metavar="TARGET...", nargs=-1, shell_complete=shared.file_names)
@click.option(
    "--transport",
    type=click.Choice(["stdio", "http", "sse"]),
    help="Default: http if a host, port or path is given, else stdio.",
)
@click.option("--host", help="Default: 127.0.0.1. An address that other machines can reach needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 8000. 0 takes a free one.")
@click.option("--path", help="Default: /mcp, or /sse.")
@click.option(
    "--token", envvar="TEASHI_SERVE_TOKEN", show_envvar=True, help="The bearer token that clients must send."
)
@shared.server_options
@shared.model_option
@shared.model_settings
@shared.run_options
def command(targets: tuple[str, ...], transport: str | None, token: str | None, **options: Any) -> None:
    """Serve bundled servers, a server file, files of plain typed functions, or an agent over MCP.

    An agent is one tool that takes a question, and has what `teashi ask` would have. Its approvals go to
    the client as elicitations; a client that cannot ask is denied. The options from --config on are an
    agent's, except --data, --python and --wire-log.

    \b
    Examples:
      teashi serve calc.py
      teashi serve data --data sales.csv
      teashi serve weather stocks --port 4200 --path /api/mcp
      teashi serve agent --data sales.csv
      teashi serve --agent analyst --config teashi.json
    """
    from teashi.config.settings import given_settings
    from teashi.core.specs import ScriptSpec
    from teashi.servers.serving.endpoint import Endpoint

    if not targets and not options["data"] and not options["agent"]:
        raise click.UsageError("Name what to serve, as in `teashi serve weather` or `teashi serve calc.py`.")
    address = {name: value for name in ("host", "port", "path") if (value := options.pop(name)) is not None}
    if address and transport == "stdio":
        raise click.UsageError("--host, --port and --path do not apply to stdio. Use --transport http.")
    transport = transport or ("http" if address else "stdio")
    address["path"] = "/" + address.get("path", "sse" if transport == "sse" else "mcp").strip("/")
    if log := options["wire_log"]:
        address["wire_log"] = "-" if str(log) == "-" else str(log.absolute())
    endpoint = Endpoint(transport, token=token, **address)

    if AGENT in targets or options["agent"]:
        if others := [target for target in targets if target != AGENT]:
            raise click.UsageError(f"An agent is served alone. To let it use {others[0]}, give --server.")
        _serve_agent(options, endpoint)
        return
    data, python = options.pop("data"), options.pop("python")
    del options["wire_log"]
    for param in click.get_current_context().command.params:
        if (value := options.get(param.name or "")) is not None and value is not False:
            raise click.UsageError(f"{param.opts[0]} applies only to an agent, as in `teashi serve agent`.")
    specs = given_settings(list(targets), data=data, python=python).servers
    if len(specs) == 1 and isinstance(specs[0], ScriptSpec):
        _become(specs[0], endpoint)
    else:
        _serve_here(specs, endpoint)


def _become(script: "ScriptSpec", endpoint: "Endpoint") -> None:
    """The file is served by its own interpreter."""
    import subprocess

    from teashi.servers.scripts import launch_spec

    launch = launch_spec(script)
    words, env = [launch.command, *launch.args], {**launch.env, **endpoint.as_environment()}
    os.chdir(launch.cwd or ".")
    try:
        if os.name == "posix":
            os.execve(launch.command, words, env)
        sys.exit(subprocess.call(words, env=env))
    except OSError as error:
        raise ConfigError(
            f"Cannot run {launch.command}: {error.strerror}. Name a Python with --python."
        ) from None


def _serve_here(specs: "tuple[ServerSpec, ...]", endpoint: "Endpoint") -> None:
    from pathlib import Path

    from teashi.core.specs import BUNDLED_SERVERS, BundledSpec, ScriptSpec
    from teashi.servers.scripts.source import Source

    targets: list[BundledSpec | Path] = []
    for spec in specs:
        if isinstance(spec, BundledSpec):
            targets.append(spec)
        elif not isinstance(spec, ScriptSpec):
            raise ConfigError(
                f"Cannot serve {spec.name}. Name a .py file, or one of: {', '.join(BUNDLED_SERVERS)}."
            )
        elif spec.python or not Source(spec.path).is_plain_functions:
            raise ConfigError(
                f"{spec.path.name} needs a process of its own. Serve it alone, and the rest on another port."
            )
        else:
            targets.append(spec.path)

    with long_lived():
        from teashi.servers.serving.targets import serve_targets

    _prepare(endpoint)
    try:
        serve_targets(targets, endpoint)
    except ModuleNotFoundError as error:
        raise ConfigError(f"{error}. Served alone, a file runs in its own project's environment.") from None


def _serve_agent(options: dict[str, Any], endpoint: "Endpoint") -> None:
    import asyncio

    from teashi.cli.display import Display
    from teashi.cli.opening import open_agent
    from teashi.cli.terminal import note
    from teashi.servers.serving.sdk import serve
    from teashi.servers.serving.tools import ToolServer

    async def run() -> None:
        async with open_agent(options, Display()) as agent:
            for notice in agent.settings.notices:
                note(notice, "")
            # Saved servers and data come along, so the operator is told what callers can reach.
            names = ", ".join(spec.name for spec in agent.settings.servers) or "none"
            note(f"Model: {agent.role.model or agent.settings.model.model}. Servers: {names}.")
            await serve(ToolServer(agent.role.name or "teashi", [agent.as_tool()]), endpoint)

    _prepare(endpoint)
    asyncio.run(run())


def _prepare(endpoint: "Endpoint") -> None:
    from teashi.servers.serving.stdio import reserve_stdio

    if endpoint.transport == "stdio":
        reserve_stdio(endpoint)
    else:
        # So that a service manager's stop also closes the servers and removes their temporary files.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
