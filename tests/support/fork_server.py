"""A virtualenv whose `python FILE` and `teashi` are forks of a process that has done the slow imports.

Importing the MCP SDK takes a second, which is most of what a test of a command would cost. A fork is a
process of its own, with the caller's arguments, environment, folder, streams, signals and exit status. It
is not the caller's child, so `send_signal` kills it, and tests of process trees use the real interpreter.
"""

import atexit
import gc
import importlib
import io
import marshal
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

# Nothing of teashi.cli, whose consoles look at the terminal when they are imported.
PRELOADED = """
anyio._backends._asyncio click duckdb jsonschema_rs matplotlib.backends.backend_agg matplotlib.figure
mcp.server.mcpserver platformdirs prompt_toolkit rich.live rich.markdown rich.progress sqlglot uvicorn
teashi.agent.agent teashi.hub.connection teashi.hub.requests teashi.models.providers.openai
teashi.servers.data.server teashi.servers.serving.tools teashi.servers.scripts.running
teashi.servers.scripts.takeover teashi.servers.scripts.fastmcp_names teashi.servers.serving.targets
teashi.results.charts.png teashi.results.figures teashi.tables.files.delimited teashi.tables.files.source
teashi.agent.sources chardet docstring_parser httpcore2 pkgutil rich._emoji_codes rich.logging truststore
"""


@contextmanager
def forking_python(original, modules):
    """It has the packages of the virtualenv whose Python is `original`."""
    with tempfile.TemporaryDirectory(prefix="teashi-forks-") as name:
        folder = Path(name)
        subprocess.run([original, "-m", "venv", "--without-pip", folder], check=True)
        python, packages = folder / "bin" / "python", next(folder.glob("lib/*/site-packages"))
        lent = next(original.parents[1].glob("lib/*/site-packages"))
        shutil.copy(Path(__file__).with_name("fork_client.py"), packages)
        (packages / "forks.pth").write_text(
            f"import fork_client\nimport site; site.addsitedir({str(lent)!r})\n"
        )
        command = python.with_name("teashi")
        command.write_text(f"#!{python}\nfrom teashi.cli.main import main\nmain()\n")
        command.chmod(0o700)
        # With no terminal of its own, a fork can use its caller's.
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
        with subprocess.Popen([python, "-P", __file__, *modules], cwd=folder, **options) as server:
            assert server.stdout.readline() == b"ready\n"
            yield python


def send_signal(process, number):
    """To the fork itself, since the process that stands in for it cannot pass SIGKILL or SIGSTOP on."""
    note = Path(sys.executable).parents[1] / f"{process.pid}.fork"
    os.kill(int(note.read_text()) if note.exists() else process.pid, number)


def _request(caller):
    """Its streams and its request, or nothing if the caller was ended as it started."""
    with suppress(OSError):
        size, descriptors, _, _ = socket.recv_fds(caller, 4, 3)
        request = caller.recv(int.from_bytes(size), socket.MSG_WAITALL)
        if size and len(request) == int.from_bytes(size):
            return descriptors, marshal.loads(request)
        for descriptor in descriptors:
            os.close(descriptor)
    return None


def _supervise(callers, readable):
    """Passes signals on and exit statuses back. If a caller is killed, so is its fork."""
    for child, caller in list(callers.items()):
        if caller in readable:
            number = b""
            with suppress(OSError):
                number = caller.recv(1)
            os.kill(child, number[0] if number else signal.SIGKILL)
            if not number:
                callers.pop(child).close()
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with suppress(KeyError, OSError), callers.pop(ended[0]) as caller:
                caller.sendall(os.waitstatus_to_exitcode(ended[1]).to_bytes(2, signed=True))


def _next_fork():
    """Returns a request, in a new process each time. The server ends when its stdin does."""
    callers = {}
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    with woken, waker, socket.create_server(f"{sys.prefix}/socket", family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        while True:
            readable = select.select([listener, sys.stdin, woken, *callers.values()], [], [])[0]
            if sys.stdin in readable:
                for child in callers:
                    os.kill(child, signal.SIGKILL)
                os._exit(0)
            if woken in readable:
                woken.recv(4096)
            _supervise(callers, readable)
            if listener not in readable:
                continue
            caller = listener.accept()[0]
            if not (request := _request(caller)):
                caller.close()
                continue
            callers[child := os.fork()] = caller
            if not child:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                signal.set_wakeup_fd(-1)
                for caller in callers.values():
                    caller.close()
                return request
            for descriptor in request[0]:
                os.close(descriptor)


def _become(caller, arguments, environment, folder, streams):
    Path(sys.prefix, f"{caller}.fork").write_text(str(os.getpid()))
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    for number, (name, options) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        buffering = 0 if number and options["write_through"] else -1
        binary = open(number, "wb" if number else "rb", buffering, closefd=False)  # noqa: SIM115
        stream = io.TextIOWrapper(binary, **options)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    sys.argv = arguments
    sys.path.insert(0, str(Path(arguments[0]).resolve().parent))


def _run(file):
    """Ends as Python does, but for taking every module apart, which costs more than most commands."""
    try:
        runpy.run_path(file, run_name="__main__")
        status = 0
    except SystemExit as leaving:
        status = leaving.code or 0
    if not isinstance(status, int):
        print(status, file=sys.stderr)
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        if not stream.closed:
            stream.flush()
    os._exit(status)


def _main():
    gc.disable()
    for name in sys.argv[1:]:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    descriptors, request = _next_fork()
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    _become(*request)
    _run(sys.argv[0])


if __name__ == "__main__":
    _main()
