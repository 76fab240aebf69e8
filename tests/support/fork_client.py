"""Imported as the fork server's Python starts. It has the server run `python FILE ...`, and stands in for it.

The underscored modules load in a fraction of the time that `socket` and `signal` take.
"""

import _signal
import _socket
import marshal
import os
import sys


def hand_over():
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(f"{sys.prefix}/socket")
    streams = [
        {name: getattr(stream, name) for name in ("encoding", "errors", "line_buffering", "write_through")}
        for stream in (sys.stdin, sys.stdout, sys.stderr)
    ]
    folder = os.getcwd()  # noqa: PTH109
    request = marshal.dumps((os.getpid(), sys.orig_argv[1:], dict(os.environ), folder, streams))
    descriptors = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
    server.sendmsg([len(request).to_bytes(4)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    server.sendall(request)

    for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(number, lambda number, frame: None)
    # Python writes each signal's number there, which is all that the server needs to pass it on.
    server.setblocking(False)
    _signal.set_wakeup_fd(server.fileno())
    server.settimeout(86_400)
    status = int.from_bytes(server.recv(2, _socket.MSG_WAITALL) or b"\0\1", signed=True)
    if status < 0:
        if status != -_signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        _signal.raise_signal(-status)
    os._exit(status)


if sys.orig_argv[1:] and not sys.orig_argv[1].startswith("-") and "PYTHONPATH" not in os.environ:
    hand_over()
