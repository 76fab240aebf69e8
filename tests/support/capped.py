"""A test marked `limit` passes limits of docs/limits.md, under a cap on memory and CPU time."""

import math
import resource
import time

import psutil
import pytest

from teashi.tables.apart import end_idle_workers

MEMORY_BYTES = 2 * 2**30
CPU_SECONDS = 20


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """The caps are on top of what the process has used so far. Processes that it starts inherit them."""
    if not item.get_closest_marker("limit"):
        return (yield)
    used = psutil.Process().memory_info()
    caps = {
        resource.RLIMIT_DATA: getattr(used, "data", used.vms) + MEMORY_BYTES,
        resource.RLIMIT_CPU: math.ceil(time.process_time()) + CPU_SECONDS,
    }
    before = {kind: resource.getrlimit(kind) for kind in caps}
    end_idle_workers()  # They have no caps, and those that the test starts must not keep them.
    try:
        for kind, cap in caps.items():
            resource.setrlimit(kind, (cap, before[kind][1]))
        return (yield)
    finally:
        for kind, limits in before.items():
            resource.setrlimit(kind, limits)
        end_idle_workers()
