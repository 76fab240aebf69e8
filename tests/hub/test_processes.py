"""No child or grandchild outlives teashi, however it ends."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from teashi.hub import Hub, process_tree
from tests.support.commands import BIN
from tests.support.mcp_servers import call, raw, until

GRANDCHILDREN = {"detached": [False, True]}
HOST = f"""
import asyncio, os, sys, warnings
from pathlib import Path

os.setsid()
warnings.simplefilter("error")
sys.path.append({str(Path(__file__).parents[2])!r})
from teashi.hub import Hub
from tests.support.mcp_servers import call, raw

async def main():
    hub = Hub([raw(stubborn=True)], state=Path(sys.argv[1]), cache=Path(sys.argv[1]))
    print(os.getpid())
    print((await call(hub, "spawn", {GRANDCHILDREN})).text, flush=True)
    if sys.argv[2] != "return":
        await asyncio.Event().wait()

try:
    asyncio.run(main())
except KeyboardInterrupt:
    pass
"""


def alive(pids):
    def is_alive(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    return [pid for pid in pids if is_alive(pid)]


async def test_none_outlives_its_host(tmp_path, forks):
    Path("host.py").write_text(HOST)

    async def end_by(ending):
        # A fork would skip what Python does at its own end.
        python = BIN / "python" if ending == "return" else sys.executable
        host = await asyncio.create_subprocess_exec(
            python, "host.py", tmp_path, ending, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        group = int(await host.stdout.readline())
        pids = json.loads(await host.stdout.readline())
        assert len(alive(pids)) == 3
        if ending != "return":
            os.killpg(group, getattr(signal, ending))
        assert await host.communicate() == (b"", b"")
        await until(lambda: not alive(pids))

    await asyncio.gather(*map(end_by, ["return", "SIGINT", "SIGKILL"]))


@pytest.mark.parametrize("search", [process_tree._MARKED, process_tree._FROM_PS], ids=["own", "as on macOS"])
async def test_closing_lets_a_server_finish_and_ends_what_it_left(hub_of, journal, monkeypatch, search):
    monkeypatch.setattr(process_tree, "_MARKED", search)
    hub = hub_of(raw(journal=journal))
    pids = (await call(hub, "spawn", GRANDCHILDREN)).value
    await hub.aclose()
    assert journal.count("end of input") == 1
    await until(lambda: not alive(pids))


@pytest.mark.parametrize("turns", [0, 1, 5])
async def test_closing_during_a_start_leaves_nothing(hub_of, tmp_path, turns):
    before = set(psutil.Process().children())
    hub = hub_of(raw(gate=tmp_path / "never"))
    hub.warm("raw")
    assert set(psutil.Process().children()) > before
    for _ in range(turns):
        await asyncio.sleep(0)
    await hub.aclose()
    assert set(psutil.Process().children()) <= before


def test_a_hub_left_open_works_on_the_next_event_loop(home):
    hub = Hub([raw()], state=home, cache=home)
    pids = [asyncio.run(call(hub, "spawn", {"detached": []})).value[0] for _ in range(2)]
    assert not alive(pids)
