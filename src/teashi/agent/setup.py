"""Remembering how an agent was set up, so that a conversation can go on without naming it all again.

Only names, paths and URLs are kept. A `${VARIABLE}` is kept as written, and so is read again. A mapping
of servers may hold keys, and a DataFrame ends with its process.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from teashi.config.entries import working_folder
from teashi.config.hiding import secrets_in_arguments, shown
from teashi.config.keys import as_list
from teashi.config.origin import Origin
from teashi.config.shorthand import server_entry
from teashi.core.errors import ConfigError
from teashi.core.jsonio import JsonObject, dumps
from teashi.core.secrets import HIDDEN, is_secret_name, redact, redact_url

FOLDER = "folder"
TUNING = "tuning"
FINGERPRINT = "fingerprint"
PATHS = ("config", "servers", "data", "roots", "python")
_REPEATED = ("servers", "roots", "headers", "model_options")
_MAY_HOLD_SECRETS = ("servers", "data", "base_url")


def of(model_options: Mapping[str, Any] | None, **given: Any) -> JsonObject:
    setup: JsonObject = {FOLDER: str(Path.cwd())}
    for name, value in given.items():
        if isinstance(value, str | Path):
            setup[name] = _written(name, value)
        elif isinstance(value, list | tuple):
            setup[name] = [_written(name, item) for item in value if isinstance(item, str | Path)]
    if model_options:
        setup["model_options"] = {
            name: redact_url(value) if isinstance(value, str) else value
            for name, value in model_options.items()
            if isinstance(value, str | int | float) and not is_secret_name(name)
        }
    return setup


def tuning(headers: Mapping[str, str] | None, **given: Any) -> JsonObject:
    """What holds for one run and not for its conversation. Any header's value may be a key."""
    kept = {name: value for name, value in given.items() if value is not None}
    if headers:
        kept["headers"] = shown(headers, "headers")
    return {TUNING: kept} if kept else {}


def restored(setup: JsonObject, given: Mapping[str, Any], *, resuming: bool = False) -> dict[str, Any]:
    """`Agent` keywords: those that are `given` and not `None`, and for the rest what `setup` remembers."""
    if resuming:
        setup = setup | setup.get(TUNING, {})
    replaced = {FOLDER, TUNING, FINGERPRINT, *(name for name, value in given.items() if value is not None)}
    if given.get("model") not in (None, setup.get("model")):
        replaced |= {"base_url", "model_options", "headers", "reasoning_effort"}
    kept = {name: value for name, value in setup.items() if name not in replaced}
    for name, value in kept.items():
        if HIDDEN in dumps(value):
            flag = f"--{name.removesuffix('s') if name in _REPEATED else name}".replace("_", "-")
            raise ConfigError(f"That run's {flag} held a secret, which is never stored. Give {flag} again.")
    if (folder := Path(setup.get(FOLDER) or Path.cwd())) != Path.cwd():
        for server in as_list(kept.get("servers", ())):
            _refuse_local(server, Origin(folder=folder))
    return {**given, **kept}


def _refuse_local(server: str, origin: Origin) -> None:
    """Run from here, `git-server --repository .` would read and write another folder."""
    entry = server_entry(server, origin) if " " in server else {}
    if "command" in entry and working_folder(entry, origin):
        raise ConfigError(
            f"`{server}` names a path from {origin.folder}. Run teashi there, or give --server again."
        )


def enter_folder(setup: JsonObject, given: dict[str, Any]) -> None:
    """Its project file and relative commands are there. Paths that are given now still mean this folder."""
    if any(" " in server and not os.path.exists(server) for server in given["servers"] or ()):  # noqa: PTH110
        return  # a command line, in which paths cannot be told from other words
    for name in (*PATHS, "wire_log"):
        if isinstance(value := given.get(name), list):
            given[name] = [_absolute(name, item) for item in value]
        elif value:
            given[name] = type(value)(_absolute(name, str(value)))
    for variable in os.environ.keys() & {"TEASHI_HOME", "TEASHI_STORE"}:
        os.environ[variable] = _absolute(variable, os.environ[variable])
    with suppress(OSError):
        os.chdir(setup[FOLDER])


def _absolute(name: str, text: str) -> str:
    """`text` itself, unless it is a relative path."""
    path = Path(text.partition("#")[0])
    if name in ("servers", "python"):  # these may be names or command lines
        is_path = bool(path.suffix or name == "python") and os.path.exists(path)  # noqa: PTH110 (it never raises)
    else:
        is_path = not (text in ("", "-") or text.startswith(("~", "$")) or re.match(r"[\w+]*:", text))
    return str(Path.cwd() / text) if is_path else text


def _written(name: str, value: str | Path) -> str:
    text = _absolute(name, str(value)) if name in PATHS else str(value)
    text = redact(text)
    if name in _MAY_HOLD_SECRETS:
        for secret in secrets_in_arguments([*text.split(), *re.split("['\"]", text)]):
            text = text.replace(secret, HIDDEN)
    return text
