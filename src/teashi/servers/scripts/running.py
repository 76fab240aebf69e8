"""Running a server file, in its own interpreter."""

import gc
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from teashi.core.errors import ConfigError, TeashiError
from teashi.core.loading import long_lived
from teashi.servers.scripts.packages import provide_for
from teashi.servers.scripts.source import Source
from teashi.servers.serving.endpoint import Endpoint
from teashi.servers.serving.stdio import reserve_stdio

_PACKAGE_OF = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "tavily": "tavily-python",
    "yaml": "pyyaml",
}


def main(path: Path) -> None:
    try:
        _run(Source(path), Endpoint.from_environment())
    except TeashiError as error:
        sys.exit(str(error))
    except ImportError as error:
        traceback.print_exc(limit=-1)
        sys.exit(import_remedy(error, path))
    except KeyboardInterrupt:
        sys.exit(130)


def import_remedy(error: ImportError, path: Path) -> str:
    module = (error.name or "").partition(".")[0]
    if not module:
        return str(error)
    # The SDK's module is there, but not the name that the file wants of it.
    package = "mcp<2" if module == "mcp" else _PACKAGE_OF.get(module, module)
    if module not in ("mcp", "fastmcp") and not isinstance(error, ModuleNotFoundError):
        return f"The version of {package} in {sys.executable} does not fit: {error}. Install one that does."
    return (
        f"{path.name} needs {package}, which {sys.executable} lacks ({error}). Install it there, name "
        'another interpreter with --python, or add it to a "# /// script" block at the top of the file.'
    )


def _run(source: Source, endpoint: Endpoint) -> None:
    sys.argv = [str(source.path)]
    provide_for(source, streamable_http=endpoint.transport == "http")
    owns_transport = source.speaks_for_itself or source.mentions(r"stdio_server\(")
    if owns_transport and endpoint.transport != "stdio":
        raise ConfigError(f"{source.path.name} opens stdio itself, so it can be served on stdio only.")
    if source.speaks_for_itself:
        if endpoint.wire_log:
            raise ConfigError(
                f"{source.path.name} reads stdin itself. Give --wire-log to its client instead."
            )
        _execute(source.path)
        return
    if endpoint.transport == "stdio":
        reserve_stdio(endpoint)
    if source.is_plain_functions:
        with _long_lived():
            from teashi.servers.serving.targets import serve_targets

        serve_targets([source.path], endpoint)
        return

    with _long_lived():
        from teashi.servers.scripts.takeover import Takeover

        takeover = Takeover(_server_classes(source), endpoint)
    if source.uses("uvicorn"):
        import uvicorn

        uvicorn.run = takeover.serve_the_files_server
    try:
        _execute(source.path)
    except SystemExit as leaving:
        if leaving.code or takeover.has_served or not takeover.servers:
            raise
    if not takeover.has_served and not owns_transport:
        takeover.serve_the_files_server()


@contextmanager
def _long_lived() -> Iterator[None]:
    """The process is teashi's own, so what is imported is left out of later searches for garbage too."""
    with long_lived():
        yield
        gc.freeze()


def _server_classes(source: Source) -> list[Any]:
    # A file that imports no SDK gets its server from an installed package, which may use either.
    wants_fastmcp = source.uses("fastmcp") or not source.uses("mcp")
    classes = []
    if wants_fastmcp and importlib.util.find_spec("fastmcp"):
        classes.append(importlib.import_module("fastmcp").FastMCP)
    if not importlib.util.find_spec("mcp.server.mcpserver"):
        return [*classes, importlib.import_module("mcp.server.fastmcp").FastMCP]
    from mcp.server.mcpserver import MCPServer

    from teashi.servers.scripts import fastmcp_names

    fastmcp_names.install()
    return [*classes, fastmcp_names.FastMCP, MCPServer]


def _execute(path: Path) -> None:
    """As `python FILE` would. A sibling that imports the file gets this module, not a second server."""
    module = ModuleType("__main__")
    module.__file__ = str(path)
    sys.modules["__main__"] = module
    sys.modules.setdefault(path.stem, module)
    sys.path.insert(0, str(path.parent))
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
