"""An `Agent` for each way that the page's conversations are set up. They share the embedded model."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from teashi.agent import setup
from teashi.agent.agent import Agent
from teashi.agent.person import Person
from teashi.agent.roles import TEAM, Role
from teashi.agent.run import Run
from teashi.config.keys import as_list
from teashi.config.settings import given_settings
from teashi.core.jsonio import JsonObject, dumps
from teashi.core.model import Model
from teashi.core.secrets import redact_url
from teashi.core.specs import BundledSpec, DataSpec
from teashi.models import can_open, providers_with_keys

_KEPT_OPEN = 3
_ADDED = ("servers", "data", "roots")
_MODEL = ("model", "base_url", "model_options")


@dataclass(frozen=True)
class Choice:
    """How one conversation differs from the options that the page was started with."""

    keywords: JsonObject = field(default_factory=dict)
    """Of `Agent`. Servers, data and roots add to the page's; the others replace them."""
    model: str | None = None
    off: frozenset[str] = frozenset()
    """Servers whose tools are not offered."""

    @property
    def data(self) -> list[str]:
        return list(self.keywords.get("data", ()))

    def having(self, **keywords: Any) -> "Choice":
        return replace(self, keywords=self.keywords | keywords)


def source_name(source: object) -> str:
    return Path(redact_url(str(source))).name if isinstance(source, str | Path) else type(source).__name__


def _is_local(model: str) -> bool:
    return model.partition(":")[0] == "local"


class Agents:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self.home = Agent(**options)
        """It holds the store and the embedded model, and starts no server."""
        self._agents: dict[str, Agent] = {}
        self._roles: dict[tuple[Role, frozenset[str]], Role] = {}
        self._opened: list[Agent] = []
        self._users: Counter[Agent] = Counter()

    @property
    def given_data(self) -> list[str]:
        """The names of the files and databases that every conversation has."""
        bundled = (spec for spec in self.home.settings.servers if isinstance(spec, BundledSpec))
        return [
            data.options.get("name") or source_name(data.source) for spec in bundled for data in spec.data
        ]

    def of(self, choice: Choice) -> Agent:
        """Raises `ConfigError` for a choice that cannot be used. Nothing is started."""
        keywords = {
            name: value
            for name, value in choice.keywords.items()
            if (value if name in _ADDED else value != self._options.get(name))
        }
        key = dumps(sorted(keywords.items()))
        if key not in self._agents:
            added = {name: [*self._given(name), *keywords[name]] for name in _ADDED if name in keywords}
            self._agents[key] = Agent(**{**self._options, **keywords, **added})
        return self._agents[key]

    @asynccontextmanager
    async def using(self, choice: Choice, person: Person) -> AsyncIterator[Agent]:
        agent = self.of(choice)
        self._opened = [*(other for other in self._opened if other is not agent), agent]
        self._users[agent] += 1
        try:
            await self._close_unused()
            yield agent.variant(self._without(agent.role, choice.off), person)
        finally:
            self._users[agent] -= 1

    def model_name(self, choice: Choice) -> str:
        agent = self.of(choice)
        model = choice.model or agent.role.model or agent.settings.model.model
        return model if isinstance(model, str) else model.name

    async def model(self, choice: Choice) -> str | Model | None:
        name = self.model_name(choice)
        if _is_local(name):
            return await self.home.open_model(name)
        return None if name == self.model_name(replace(choice, model=None)) else name

    def with_model(self, choice: Choice, name: str) -> Choice:
        """An endpoint that a conversation remembered was for the model that it had."""
        if name == self.model_name(choice):
            return choice
        kept = {key: value for key, value in choice.keywords.items() if key not in (*_MODEL, "headers")}
        return replace(choice, keywords=kept, model=name)

    def model_names(self, choice: Choice) -> list[str]:
        used = [
            run.model for run in self.home.runs.list(50) if can_open(run.model) and not _is_local(run.model)
        ]
        offered = [model for _, model in providers_with_keys()]
        names = [self.model_name(Choice()), "local", *offered, *used, self.model_name(choice)]
        return list(dict.fromkeys(names))

    def agent_names(self, choice: Choice) -> list[str]:
        return list(
            dict.fromkeys([*self.of(choice).settings.agents, *(self._options.get("agents") or ()), TEAM])
        )

    def choice_of(self, run: Run) -> Choice:
        """What the run had, wherever it was begun. Raises `ConfigError` if that cannot be had again."""
        named = {name: self._options.get(name) for name in (*setup.PATHS, *_MODEL, "instructions")}
        own, had = setup.of(**named), run.setup
        differing = {name: had.get(name) for name in ("agent", setup.FOLDER)} | {
            name: had[name]
            for name in ("config", "python", "instructions")
            if had.get(name) not in (None, own.get(name))
        }
        for name in _ADDED:
            differing[name] = [
                item for item in as_list(had.get(name, ())) if item not in as_list(own.get(name, ()))
            ]
        if any(own.get(name) != had.get(name) for name in _MODEL):
            differing |= {name: had.get(name) for name in _MODEL} | {"headers": None}
        choice = Choice(setup.restored(differing, {}))
        return replace(choice, model=run.model) if can_open(run.model) else choice

    async def reload(self) -> None:
        """Read the saved settings again. Runs that are going on keep the servers that they have."""
        self._agents.clear()
        await self._close_unused()

    async def aclose(self) -> None:
        await asyncio.gather(*(agent.aclose() for agent in self._opened))
        await self.home.aclose()

    async def _close_unused(self) -> None:
        kept = [agent for agent in self._opened[-_KEPT_OPEN:] if agent in self._agents.values()]
        unused = [agent for agent in self._opened if agent not in kept and not self._users[agent]]
        self._opened = [agent for agent in self._opened if agent not in unused]
        await asyncio.gather(*(agent.aclose() for agent in unused))

    def _given(self, name: str) -> list[Any]:
        given = self._options.get(name)
        if not isinstance(given, Mapping):
            return [] if given is None else as_list(given)
        if name == "servers":
            return list(given_settings(given).servers)
        return [DataSpec(source, {"name": table}) for table, source in given.items()]

    def _without(self, role: Role, off: frozenset[str]) -> Role:
        """The same object each time, since a role's catalog is kept by its identity."""
        if off and (role, off) not in self._roles:
            self._roles[role, off] = replace(
                role,
                servers=tuple(name for name in role.servers if name not in off),
                agents=tuple(self._without(member, off) for member in role.agents),
            )
        return self._roles.get((role, off), role)
