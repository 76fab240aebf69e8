"""What a model was shown of a result, and where each figure of an answer came from."""

from typing import Literal

from msgspec import Struct


class Part(Struct, frozen=True, omit_defaults=True):
    """A piece of a handle's value: all that is at `pointer`, or a range of its items or characters."""

    pointer: str = ""
    start: int = 0
    stop: int | None = None


class View(Struct, frozen=True, omit_defaults=True):
    """The text that stands for a result in the prompt."""

    text: str
    parts: tuple[Part, ...] | None = None
    """What a preview showed. `None` when the result was shown whole."""
    table: tuple[str, int] | None = None
    """The pointer and the row count of the table that a preview announced."""
    terse: bool = False
    """Made for a model that reads slowly, so further pages are short too."""


class Figure(Struct, frozen=True, omit_defaults=True):
    """A number or date in an answer, or a link with no source. `start` and `end` count characters of it."""

    text: str
    start: int
    end: int
    source: str | None
    """A handle with a JSON Pointer, `"user"` when the user gave the figure, or `None`."""
    kind: Literal["value", "count", "key", "note", "link"] = "value"
    """What it is of the source: its value, its number of rows, its key, or text sent beside the value."""
    span: tuple[int, int] | None = None
    """Where it stands in the source's string (or the note), unless it is all of it."""
    row: int | None = None
    """Counted from 0, where the source is in a table."""
    column: str | None = None
    hedged: bool = False
    """It has no source, and is worded as a suggestion or an estimate."""

    @property
    def handle(self) -> str:
        """Of the result that it came from. Empty if its source is no result."""
        return self.source.partition("/")[0] if self.source and self.source != "user" else ""
