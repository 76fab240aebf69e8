"""A model's SQL runs in another process, which is ended once it has taken too much memory or time.

DuckDB's own limits do not count or interrupt parsing, planning or the values that a function builds, and a
few hundred characters can make any of these exponential. So teashi's process does not even parse it.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, cast

import psutil

from teashi.core.errors import ToolError
from teashi.core.jsonio import JsonObject
from teashi.tables import answers, duck
from teashi.tables.jobs import Job

_AT_ONCE = 4
_KEPT_BYTES = 300_000_000
"""A worker that holds more after a query is ended, which gives the memory back."""


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=Path(sys.executable).anchor,  # It may outlive the current folder.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(p).absolute()) for p in sys.path if p)},
            start_new_session=True,  # Ctrl-C is for teashi, which may let the query end.
        )
        self._requests = cast(IO[bytes], self.process.stdin)
        self._replies = cast(IO[bytes], self.process.stdout)
        self._pid, self._fault = self.process.pid, ""

    def ask(self, request: object) -> JsonObject | str:
        """The result, or why there is none."""
        try:
            _send(request, self._requests)
            # On Windows, a virtualenv's python is only the worker's parent.
            self._pid = pickle.load(self._replies)
            with self._watched():
                return cast(JsonObject | str, pickle.load(self._replies))
        except (OSError, EOFError, pickle.UnpicklingError):
            self.end()
            ended = f"The query's process ended with status {self.process.returncode}. Ask for less."
            return self._fault or ended

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """From outside, since DuckDB can keep the worker's own threads from running."""
        # DuckDB's own limits come first where they apply. Loading, the query and its count each take time.
        most, end = self._bytes() + 1.25 * duck.QUERY_BYTES, time.monotonic() + 3 * answers.QUERY_SECONDS
        done = threading.Event()

        def watch() -> None:
            while not done.wait(0.01):
                if (late := time.monotonic() > end) or self._bytes() > most:
                    self._fault = answers.too_slow(answers.QUERY_SECONDS) if late else duck.too_large()
                    self.process.kill()
                    return

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def _bytes(self) -> int:
        try:
            return int(psutil.Process(self._pid).memory_info().rss)
        except psutil.NoSuchProcess:
            return 0

    def is_worth_keeping(self) -> bool:
        return not self._fault and self.process.poll() is None and self._bytes() < _KEPT_BYTES

    def end(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()
        self.process.wait()


_slots = threading.Semaphore(_AT_ONCE)
_idle: list[_Worker] = []
"""Starting one takes far longer than most queries."""


def run_apart(work: Callable[..., JsonObject], *arguments: Any, job: Job) -> JsonObject:
    """`work(*arguments, job)`, in another process."""
    while not _slots.acquire(timeout=0.05):
        job.check()
    try:
        worker = _next_worker()
        try:
            with job.interrupted_by(worker.process.kill):
                result = worker.ask((duck.QUERY_BYTES, answers.QUERY_SECONDS, work, arguments))
            job.check()
        except BaseException:
            worker.end()
            raise
        if worker.is_worth_keeping():
            _idle.append(worker)
        else:
            worker.end()
    finally:
        _slots.release()
    if isinstance(result, str):
        raise ToolError(result)
    return result


def _next_worker() -> _Worker:
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_worth_keeping():
            worker.end()
        return worker
    return _Worker()


@atexit.register
def end_idle_workers() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().end()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _receive(requests: SimpleQueue[Any]) -> None:
    """Input ends when teashi does, even if it is killed, and a running query must end with it."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)


def _answer(request: Any, replies: IO[bytes]) -> None:
    duck.QUERY_BYTES, answers.QUERY_SECONDS, work, arguments = request
    _send(os.getpid(), replies)
    try:
        result = work(*arguments, Job())
    except ToolError as error:
        result = str(error)
    except MemoryError:
        result = duck.too_large()
    _send(result, replies)


def _serve() -> None:
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests,), daemon=True).start()
    try:
        while True:
            _answer(requests.get(), replies)
    finally:
        os._exit(1)  # An orderly exit would wait for the thread that reads.


if __name__ == "__main__":
    _serve()
