import asyncio
import gc
import os
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from teashi.core import secrets
from tests.support.agents import EXAMPLES
from tests.support.capped import pytest_runtest_call  # noqa: F401 (a hook)
from tests.support.fork_server import PRELOADED, forking_python
from tests.support.mcp_servers_real import python_with

PYTHON = Path(sys.executable)
PROVIDER_VARIABLES = (
    "OPENAI_",
    "AZURE_",
    "ANTHROPIC_",
    "GEMINI_",
    "GOOGLE_API",
    "DASHSCOPE_",
    "OCI_",
    "TAVILY_",
)


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """pytest's own `mktemp` reads the names of all the earlier folders each time."""
    parent = tmp_path_factory.mktemp("folders")
    return lambda prefix: Path(tempfile.mkdtemp(prefix=prefix, dir=parent))


@pytest.fixture(autouse=True)
def home(new_folder, monkeypatch):
    """Every test has its own state folder and working folder, and none of the user's keys or settings."""
    for name in list(os.environ):
        if name.startswith(("TEASHI_", "OTEL_", *PROVIDER_VARIABLES)):
            monkeypatch.delenv(name)
    folder = new_folder("home")
    monkeypatch.setenv("TEASHI_HOME", str(folder))
    monkeypatch.chdir(new_folder("cwd"))
    monkeypatch.setattr(secrets, "_known", ())
    return folder


@pytest.fixture
def skip_ahead(monkeypatch):
    """Moves asyncio's clock, so that a time limit runs out at a chosen moment and races with nothing."""
    time, skipped = asyncio.BaseEventLoop.time, []
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda loop: time(loop) + sum(skipped))
    return skipped.append


@pytest.fixture(scope="session")
def forking(request):
    """Gives an interpreter's forking stand-in, which is started once."""
    with ExitStack() as servers:

        @cache
        def start(python, *modules):
            if sys.platform != "linux" or request.config.getoption("no_forks"):
                return python
            return servers.enter_context(forking_python(python, modules))

        yield start


@pytest.fixture
def forks(forking, monkeypatch):
    """The test's commands and server files are forked from a process that has already done their imports."""
    python = forking(PYTHON, *PRELOADED.split())
    if python != PYTHON:
        monkeypatch.setattr(sys, "executable", str(python))
        monkeypatch.setenv("VIRTUAL_ENV", str(python.parents[1]))


@pytest.fixture
def forks_with(forking):
    """As `python_with`, with its SDK already imported. So teashi cannot lend it another."""

    def python(*packages):
        fastmcp = "fastmcp.server.server fastmcp.client.client uvicorn"
        modules = fastmcp if packages[0].startswith("fastmcp") else "mcp.server.fastmcp"
        return forking(python_with(*packages), "anyio._backends._asyncio", *modules.split())

    return python


@pytest.fixture
def examples(home, forks):
    """A copy in the working folder. In the checkout, its servers would start on the checkout's virtualenv."""
    shutil.copytree(EXAMPLES, "examples")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    # Nearly all that imports make is there to stay, and looking through it stalls a test for a second.
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


def pytest_addoption(parser):
    parser.addoption("--no-forks", action="store_true", help="start a new interpreter for every command")


def pytest_sessionstart():
    # A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("CI"):
        print(f"\nIn CI a skipped test is a failure: {', '.join(report.nodeid for report in skipped)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
