"""A server that counts its writes, and a model that orders from it and insists when an order is in doubt."""

import json
import sys
import time
from collections import Counter
from pathlib import Path

from teashi.core.messages import ToolMessage
from teashi.core.model import Traits
from teashi.testing import ScriptedModel, call
from tests.support.providers.script import Say

SERVER = Path(__file__).with_name("ledger_server.py")


class Ledger:
    def __init__(self, folder):
        self.path = folder / "ledger"
        self.path.touch()
        self.hold = folder / "ledger.hold"
        """While this file exists, an order is written down and gets no reply."""
        self.command = [sys.executable, str(SERVER), str(self.path)]
        self.config = folder / "ledger.json"
        entry = {"command": self.command[0], "args": self.command[1:]}
        self.config.write_text(json.dumps({"mcpServers": {"shop": entry}}))

    def writes(self):
        return Counter(self.path.read_text(encoding="utf-8").splitlines())


def wait_until(condition, seconds=90):
    """For what happens in another process."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


def _next_order(question, results):
    """The question is `Order ITEM ITEM:SECONDS ...`."""
    settled = sum("outcome is unknown" not in result for result in results)
    wanted = question.partition("Order ")[2].partition("\n")[0].split()[settled:]
    item, _, seconds = wanted[0].partition(":") if wanted else ("", "", "")
    return item and {"item": item, "seconds": float(seconds or 0)}


def buyer_at_endpoint(request):
    order = _next_order(request.questions[-1], request.results)
    return Say(calls=[("shop__order", order)]) if order else Say("Done.")


class Buyer:
    """The same model in this process. It keeps nothing, so it can serve any number of runs."""

    def __init__(self, seconds=0):
        self._seconds = seconds

    name, traits = "buyer", Traits()

    async def reply(self, prompt, emit):
        results = [message.text for message in prompt.messages if isinstance(message, ToolMessage)]
        order = _next_order(prompt.messages[0].text, results)
        turn = call("shop__order", **order) if order else "Done."
        return await ScriptedModel([turn], seconds=self._seconds).reply(prompt, emit)

    async def aclose(self):
        pass
