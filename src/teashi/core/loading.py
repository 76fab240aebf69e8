"""Importing a large library."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


@contextmanager
def long_lived() -> Iterator[None]:
    """An SDK's import leaves little garbage, and a quarter of its time would go on the search for it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def import_sdk(name: str) -> ModuleType:
    with long_lived():
        return import_module(name)
