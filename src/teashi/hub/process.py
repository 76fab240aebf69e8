"""A stdio server's process and pipes.

Threads serve the pipes: they work on every platform's event loop (a notebook on Windows has no subprocess
support), keep a flood of output off the loop, and finish their work even if the loop has gone.
"""

import asyncio
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from io import BufferedReader
from typing import Literal, cast

from teashi.core.errors import ToolError
from teashi.core.specs import StdioSpec
from teashi.core.text import shown
from teashi.core.threads import LoopThread
from teashi.hub.failures import missing_command
from teashi.hub.identity import environment
from teashi.hub.process_tree import ProcessTree
from teashi.hub.programs import executable
from teashi.hub.wire import WireLog

MAX_MESSAGE_BYTES = 256 * 2**20
_EXIT_GRACE_SECONDS = 1.0
_TAIL_BYTES = 16_384
_TAIL_LINES = 12
_TAIL_LINE_LENGTH = 300


class Process:
    def __init__(self, spec: StdioSpec, wire: WireLog | None) -> None:
        """Raises `ToolError` with the end of a sentence that says why it cannot be spawned."""
        if spec.cwd and not spec.cwd.is_dir():
            raise ToolError(f"its folder {spec.cwd} does not exist. Correct `cwd` in its config.")
        if not (program := executable(spec)):
            raise ToolError(missing_command(spec.command))
        self.lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        """Lines of stdout that may be JSON-RPC, then `None`."""
        self._wire = wire
        self._post = LoopThread().call
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._tail = b""
        self._written = self._read = self._overflowed = False
        self._first_write = threading.Lock()
        self._exited, self._gone = asyncio.Event(), asyncio.Event()
        self._tree = ProcessTree()
        # Holding the reading end as well shows whether the server has begun to read.
        reading, writing = os.pipe()
        self._unread, self._stdin = open(reading, "rb", 0), open(writing, "wb")  # noqa: PTH123, SIM115
        try:
            self._child = self._tree.spawn(
                [program, *spec.args],
                environment(spec),
                cwd=spec.cwd,
                stdin=reading,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except (OSError, ValueError) as error:
            self._unread.close()
            self._stdin.close()
            self._tree.end()
            _in_thread(self._tree.wait)
            raise ToolError(f"`{spec.command}` cannot be run ({error}). Check its config.") from error
        self._spawned_at = time.monotonic()
        _in_thread(self._supervise)

    def send(self, line: bytes) -> None:
        self._outbox.put(line)

    @property
    def has_read(self) -> bool:
        """Whether it has taken what was sent, which tells a server that is silent from one still booting."""
        if sys.platform == "win32":
            # A pipe that another process is reading cannot be peeked at, so allow for a slow boot.
            return self._exited.is_set() or time.monotonic() - self._spawned_at > 7
        import fcntl
        import termios

        with self._first_write, suppress(OSError, ValueError):
            if self._written and not self._read:
                self._read = not any(fcntl.ioctl(self._unread, termios.FIONREAD, bytes(4)))
        return self._read

    @property
    def exited(self) -> bool:
        return self._child.returncode is not None

    @property
    def ending(self) -> str:
        """How it ended, as a predicate."""
        status = self._child.returncode
        if self._overflowed:
            return f"sent a message over the limit of {MAX_MESSAGE_BYTES // 2**20} MB"
        if status is None:
            return "closed its output"
        return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"

    @property
    def stderr(self) -> str:
        """Its last lines, with any stray ones from stdout."""
        tail = self._tail
        lines = shown(tail.decode(errors="replace").replace("\r", "\n")).splitlines()
        if len(tail) == _TAIL_BYTES:
            # The cut may have split a secret, which would then not be recognised.
            lines[:1] = ["…" + line[_TAIL_LINE_LENGTH:][-_TAIL_LINE_LENGTH:] for line in lines[:1]]
        return "\n".join([line[: _TAIL_LINE_LENGTH + 1] for line in lines if line.strip()][-_TAIL_LINES:])

    def kill(self) -> None:
        self._outbox.put(None)
        self._tree.end()

    async def stop(self, *, gently: bool = False) -> None:
        """`gently` first closes its input and gives it time to save its work."""
        try:
            if gently:
                self._outbox.put(None)
                await _within(_EXIT_GRACE_SECONDS, self._exited)
        finally:
            self.kill()
        await _within(3, self._gone)

    def _supervise(self) -> None:
        _in_thread(self._write_stdin)
        readers = [_in_thread(self._read_stderr), _in_thread(self._read_stdout)]
        self._child.wait()
        self._post(self._exited.set)
        self._read = self.has_read
        self._unread.close()
        self.kill()
        self._tree.wait()
        for reader in readers:
            # Bounded, since a descendant that escaped may hold the pipe open.
            reader.join(0.5)
        self._post(self.lines.put_nowait, None)
        self._post(self._gone.set)

    def _write_stdin(self) -> None:
        with suppress(OSError), self._stdin:
            while (line := self._outbox.get()) is not None:
                # A server may read its first line and exit before this thread runs again. That line is short,
                # so writing it never blocks.
                with nullcontext() if self._written else self._first_write:
                    self._stdin.write(line)
                    self._stdin.flush()
                    self._written = True

    def _read_stdout(self) -> None:
        with cast(BufferedReader, self._child.stdout) as pipe:
            while line := pipe.readline(MAX_MESSAGE_BYTES):
                if len(line) == MAX_MESSAGE_BYTES:
                    self._overflowed = True
                    break
                if b'"jsonrpc"' in line:
                    self._post(self.lines.put_nowait, line)
                elif line.strip():
                    self.note("stdout", line)
                del line  # or it stays in memory until the next one comes
        # A server with no output is of no use; one that is exiting keeps its own exit status.
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_EXIT_GRACE_SECONDS)
        self.kill()

    def _read_stderr(self) -> None:
        with cast(BufferedReader, self._child.stderr) as pipe:
            # The log needs whole lines, to find secrets in them. Otherwise a flood is cheaper in bulk.
            read = pipe.readline if self._wire else pipe.read1
            while data := read(2**20):
                self.note("stderr", data)

    def note(self, stream: Literal["stdout", "stderr"], data: bytes) -> None:
        """Keep output that is not JSON-RPC."""
        self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if self._wire:
            self._post(self._wire.record, stream, shown(data.decode(errors="replace")).rstrip("\n"))


def _in_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="teashi-server", daemon=True)
    thread.start()
    return thread


async def _within(seconds: float, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
