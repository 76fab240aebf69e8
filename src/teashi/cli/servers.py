"""`teashi servers`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from teashi.cli import options as shared
from teashi.cli.config import project_option, report_saved
from teashi.core.errors import ConfigError

if TYPE_CHECKING:
    from teashi.hub import ServerStatus

APPS = "claude-desktop, claude-code, cursor, vscode, cline, windsurf"
name_option = click.option("--name", help="Default: from the file, URL or command.")
replace_option = click.option("--replace", is_flag=True, help="Overwrite a server of the same name.")


@click.group("servers")
def command() -> None:
    """Add, import, export and check servers.

    \b
    Example:
      teashi servers add "uvx mcp-server-git"
    """


@command.command("list")
@shared.config_option
@shared.json_option
def list_(config: str | None, as_json: bool) -> None:
    """List the saved servers, without starting them.

    \b
    Example:
      teashi servers list --config .vscode/mcp.json
    """
    from teashi.cli.terminal import note, print_json, print_table, warn
    from teashi.config.listing import listed_servers
    from teashi.config.settings import stored_layers

    layers = stored_layers(config)
    for notice in (notice for layer in layers for notice in layer.notices):
        warn(notice)
    servers = listed_servers(layers)
    if as_json:
        print_json([server._asdict() for server in servers])
    elif servers:
        rows = [(s.name, f"(disabled) {s.target}" if s.disabled else s.target, s.file or "") for s in servers]
        print_table(("Name", "Server", "From"), rows)
    else:
        note("No servers are saved. See `teashi servers add` and `teashi servers import`.")


@command.command()
@click.argument("words", metavar="[NAME] SPEC", nargs=-1, required=True, shell_complete=shared.file_names)
@click.option("--env", multiple=True, metavar="NAME=VALUE", callback=shared.pairs("="), help="Repeatable.")
@click.option("--header", multiple=True, metavar="NAME:VALUE", callback=shared.pairs(":"), help="Repeatable.")
@click.option("--transport", type=click.Choice(["http", "sse"]), help="For a URL. Default: try both.")
@shared.python_option
@project_option
@replace_option
def add(words: tuple[str, ...], project: bool, replace: bool, **extras: Any) -> None:
    """Save a server. SPEC is a bundled name, a .py file, a URL or a quoted command line.

    \b
    Examples:
      teashi servers add calc.py
      teashi servers add news "npx -y tavily-mcp" --env 'TAVILY_API_KEY=${TAVILY_API_KEY}'
      teashi servers add git -- uvx mcp-server-git --repository .
    """
    from teashi.config.adding import add_server

    report_saved(f"Saved the server {add_server(words, project=project, replace=replace, **extras)}", project)


@command.command()
@click.argument("name")
@project_option
def remove(name: str, project: bool) -> None:
    """Remove a saved server.

    \b
    Example:
      teashi servers remove calc
    """
    from teashi.config.saving import remove_server

    remove_server(name, project=project)
    report_saved(f"Removed the server {name}", project)


@command.command("import", epilog=f"Apps: {APPS}.")
@click.argument("sources", metavar="[APP_OR_FILE]...", nargs=-1, shell_complete=shared.file_names)
@project_option
@replace_option
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and save nothing.")
def import_(sources: tuple[str, ...], project: bool, replace: bool, dry_run: bool) -> None:
    """Copy the servers of other apps. With none named, all that are found are read.

    \b
    Examples:
      teashi servers import
      teashi servers import claude-desktop .vscode/mcp.json
    """
    from pathlib import Path

    from teashi.cli.terminal import note, say, warn
    from teashi.config.apps import app_and_file, apps
    from teashi.config.hiding import describe
    from teashi.config.importing import import_servers
    from teashi.core.text import counted

    paths = [app_and_file(source)[1] for source in sources]
    if not sources:
        paths = [path for app in apps().values() for path in app.files if path.is_file()]
        # A project's file may have come with a download, so it is imported only when named.
        for name in (app.project_file for app in apps().values()):
            if Path(name).is_file() and Path(name).absolute() not in paths:
                note(f"This folder has {name}. Read it, then run `teashi servers import {name}`.")
    count, failed = 0, False
    for path in paths:
        try:
            imported = import_servers(path, project=project, replace=replace, dry_run=dry_run)
        except ConfigError as error:
            warn(str(error))
            failed = True
            continue
        note(str(path))
        for name, entry in imported.added.items():
            say(f"{name}: {'(disabled) ' if entry.get('disabled') else ''}{describe(entry)}")
        for name, reason in imported.skipped.items():
            warn(f"{name} was not imported. {reason}")
        count += len(imported.added)
    if count and not dry_run:
        report_saved(f"Saved {counted(count, 'server')}", project)
    elif not count:
        note("There was nothing to import. A file can be named: `teashi servers import FILE`.")
    sys.exit(2 if failed else 0)


@command.command(epilog=f"Apps: {APPS}.")
@click.argument("server", required=False, shell_complete=shared.file_names)
@click.option(
    "--to",
    "target",
    required=True,
    metavar="APP_OR_FILE",
    help="Where to install it.",
    shell_complete=shared.file_names,
)
@name_option
@shared.agent_option
@shared.config_option
@shared.data_option
@shared.python_option
@replace_option
@click.option("--with-secrets", is_flag=True, help="Allow a key or password to be written to the file.")
def export(
    server: str | None, target: str, name: str | None, replace: bool, with_secrets: bool, **options: Any
) -> None:
    """Install a server or an agent in another app.

    SERVER is a saved one's name, or anything that --server takes.
    The app's file keeps its other content, and a backup is made.

    \b
    Examples:
      teashi servers export calc.py --to claude-desktop
      teashi servers export data --data sales.csv --to .vscode/mcp.json
      teashi servers export --agent analyst --config teashi.json --to cursor
    """
    from pathlib import Path

    from teashi import Agent
    from teashi.cli.terminal import note
    from teashi.config import exporting
    from teashi.config.apps import app_and_file
    from teashi.servers.scripts import interpreter_for

    if "." not in target and target not in APPS.split(", "):
        raise click.BadParameter(f"name a JSON file, or one of: {APPS}", param_hint="--to")
    app, path = app_and_file(target)
    agent = options.pop("agent")
    if server == "agent" or (agent and not server):
        own_name, entry, data = exporting.chosen_agent(agent, **options)
        # So that an unknown name or a faulty definition is reported here, and not in the app's log.
        Agent(agent=agent, **options)
    elif server and not agent:
        own_name, entry, data = exporting.chosen_server(server, **options)
    else:
        raise click.UsageError("Name a server, or give --agent.")
    if "script" in entry:
        entry.setdefault("python", str(interpreter_for(Path(entry["script"]))))
    written = exporting.entry_for(app, entry, data)
    if exporting.holds_secret(written) and not with_secrets:
        raise ConfigError(
            f"This would write a key or password into {path}. Add --with-secrets to allow that."
        )
    backup = exporting.install(app, path, name or own_name, written, replace=replace)
    note(f"{name or own_name} is installed in {path}. Restart the app to use it.", "")
    if backup:
        note(f"The file as it was: {backup}")


@command.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@shared.server_options
@shared.json_option
def check(names: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Start servers and report on each.

    It gives the version, start time and schema problems. The exit status is 1 if any is not ready.

    \b
    Examples:
      teashi servers check
      teashi servers check --server http://localhost:4200/api/mcp
    """
    import asyncio

    from teashi.cli.terminal import note, print_json, print_table, warn

    statuses = asyncio.run(_statuses(names, options))
    if as_json:
        print_json(statuses)
    elif not statuses:
        note("There are no servers to check. Name one with --server, or see `teashi servers add`.")
    else:
        print_table(("Name", "State", "Protocol", "Start", "Tools", "Server"), map(_row, statuses))
        for status in statuses:
            for problem in (status.error, *status.problems):
                if problem:
                    warn(f"{status.name}: {problem}")
    sys.exit(0 if all(status.state == "ready" for status in statuses) else 1)


@command.command()
@click.argument("server")
@shared.config_option
@shared.wire_log_option
def login(server: str, **options: Any) -> None:
    """Sign in to a remote server in the browser. SERVER is a saved one's name, or a URL.

    \b
    Example:
      teashi servers login https://mcp.example.com/mcp
    """
    import asyncio

    from teashi.cli.display import Display
    from teashi.cli.opening import open_agent
    from teashi.cli.terminal import note
    from teashi.config.settings import given_settings
    from teashi.core.events import Event, Notice

    given = given_settings([server]).servers if "://" in server else ()

    def show(event: Event) -> None:
        if isinstance(event, Notice):
            note(event.text, "")

    async def sign_in() -> None:
        async with open_agent(options | {"servers": list(given) or None}, Display()) as agent:
            for notice in agent.settings.notices:
                show(Notice(notice))
            await (await agent.hub()).login(given[0].name if given else server, show)

    asyncio.run(sign_in())
    note("Signed in.", "")


async def _statuses(names: tuple[str, ...], options: dict[str, Any]) -> "list[ServerStatus]":
    import asyncio

    from teashi.agent.status import server_names, server_status
    from teashi.cli.display import Display
    from teashi.cli.opening import open_agent
    from teashi.cli.terminal import err, warn
    from teashi.core.events import Progress

    async def settled(name: str) -> "ServerStatus":
        """The first start of an `npx` or `uvx` server downloads it, and giving up would end the download."""
        while (status := await server_status(agent, name)).state == "starting":
            display(Progress(f"Still starting {name}. {status.stderr.strip().rpartition(chr(10))[2]}"))
        return status

    display = Display()
    async with open_agent(options, display) as agent:
        for notice in agent.settings.notices:
            if notice not in agent.settings.left_out.values():
                warn(notice)
        with display.showing():
            if err.is_terminal:
                display(Progress("Starting servers"))
            return await asyncio.gather(*map(settled, names or server_names(agent)))


def _row(status: "ServerStatus") -> tuple[str, ...]:
    if status.state != "ready":
        return status.name, status.state.replace("_", " "), "", "", "", ""
    protocol = f"{status.protocol_version} {status.transport}"
    return (
        status.name,
        "ready",
        protocol,
        f"{status.start_seconds:.2f} s",
        str(status.tool_count),
        status.server_info,
    )
