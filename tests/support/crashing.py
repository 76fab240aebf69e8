"""A team that places orders. As a program, it is killed after its 1st, 2nd, ... stored event."""

import gc
import itertools
import json
import os
import shutil
import signal
import sys
from pathlib import Path

from teashi import Agent, events
from teashi.core.messages import AssistantMessage
from teashi.testing import ScriptedModel, call
from tests.support.agents import guarded

REPLIES = 7


def following(*moves):
    """A model that finds its place in the script from the prompt, and insists on a call that may have run."""

    def turn(prompt):
        last = prompt.messages[-1]
        if "outcome is unknown" in last.text and last.call.arguments == call("", item="miso").arguments:
            return call("shop__order", item="miso")
        replies = sum(isinstance(message, AssistantMessage) for message in prompt.messages)
        retries = sum(
            "was denied" in message.text for message in prompt.messages[1:] if "Report" not in message.text
        )
        return moves[replies - retries]

    return ScriptedModel([turn] * 20)


def team(folder):
    def order(item: str) -> str:
        with (folder / "writes").open("a") as writes:
            print(json.dumps(item), file=writes)
        return "ordered"

    buyer = following(
        [call("shop__order", item="tea"), call("shop__order", item="rice")], "Bought 77 bags.", "Bought."
    )
    lead = following(
        call("delegate", agent="buyer", task="Buy."),
        call("delegate", agent="buyer", task="No guesses.", send_back="r1"),
        call("shop__order", item="miso"),
        "All ordered.",
    )
    tools = [guarded(order)]
    agents = {"buyer": {"model": buyer, "tools": tools}}
    return Agent(lead, tools=tools, agents=agents, approve="all", store=folder / "runs.db")


def run_until(folder, last):
    stored = itertools.count(1)

    def count(event):
        is_counted = isinstance(event, events.StoredEvent) and not isinstance(event, events.RunFinished)
        if is_counted and next(stored) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    folder.mkdir()
    with team(folder) as agent:
        agent.run_sync("Restock.", on_event=count)


if __name__ == "__main__":
    # One whole run first, or each fork would import what a run needs.
    run_until(whole := Path(sys.argv[1]) / "whole", None)
    shutil.rmtree(whole)
    gc.freeze()
    for last in itertools.count(1):
        folder = Path(sys.argv[1]) / f"{last:03}"
        if not (child := os.fork()):
            run_until(folder, last)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == 0:
            shutil.rmtree(folder)
            break
        (folder / "status").write_text(str(status))
        assert status == -signal.SIGKILL
