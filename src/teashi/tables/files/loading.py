"""What every reader is given: where tables go, the source's options, and a way to tell the user."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from teashi.core.errors import ConfigError
from teashi.core.events import Emit, Notice, Progress
from teashi.tables import duck
from teashi.tables.grid import Grid
from teashi.tables.jobs import Job
from teashi.tables.options import Options, Selection
from teashi.tables.readings import Reading, without
from teashi.tables.schema import MAX_LABELS, Column, Table, kind_of, labels_among

_QUIET_SECONDS = 0.5
_FEW = 2 * MAX_LABELS


@dataclass
class Loading:
    db: duck.Connection
    scratch: Path
    job: Job
    emit: Emit
    label: str
    """The source, as messages name it."""
    names: tuple[str, ...]
    """The name of its only table, then the names that it takes on a clash."""
    selection: Selection
    tables: list[Table]
    """Those of all sources so far."""
    lesser: list[Table] = field(default_factory=list)
    """Those of this source that share their sheet with a larger one."""
    _started: float = field(default_factory=time.monotonic)

    @property
    def options(self) -> Options:
        return self.selection.options

    def notice(self, text: str, part: str = "") -> None:
        self.emit(Notice(f"{self.label}{f' ({part})' if part else ''}: {text}"))

    def progress(self, done: float, total: float | None = None, unit: Literal["", "bytes"] = "") -> None:
        self.job.check()
        if time.monotonic() - self._started > _QUIET_SECONDS:
            self.emit(Progress(f"Reading {self.label}", done, total, unit))

    def plan_for(self, columns: int) -> None:
        """DuckDB's search for repeated expressions pays on a long table, and is quadratic in a wide one."""
        disabled = duck.SLOWS_LOADING + (",common_subexpressions" if columns > 500 else "")
        self.db.execute(f"SET disabled_optimizers = '{disabled}'")

    def spellings(self, part: str) -> tuple[str, ...]:
        """How options may name a sheet or inner table, or with no `part`, the source's only table."""
        return (part or self.names[0],)

    def visible(self, part: str, columns: Sequence[str]) -> list[int]:
        return [i for i, name in enumerate(columns) if not self.selection.hides(self.spellings(part), name)]

    def keeps_text(self, part: str, column: str) -> bool:
        return self.selection.keeps_text(self.spellings(part), column)

    def reject(self, place: str, cause: str) -> None:
        """One row cannot be read. A table without it would give wrong sums."""
        raise ConfigError(f"{place} {cause}")

    def add_grid(
        self, part: str, grid: Grid, readings: dict[int, Reading], missing: dict[int, list[str]] | None = None
    ) -> None:
        cells = {
            grid.names[index]: reading.on(without(f"c{index}", (missing or {}).get(index, ())))
            for index, reading in readings.items()
        }
        self.add_table(part, cells, "grid", [reading.note for reading in readings.values()])
        self.db.execute("DROP TABLE grid")

    def add_table(self, part: str, cells: dict[str, str], source: str, notes: Sequence[str] = ()) -> None:
        """`cells` has the SQL of each column. The table gets its real name once all sources are read."""
        if not cells:
            return
        relation = f"loaded_{len(self.tables)}_{self.scratch.name}"
        selected = ", ".join(f"{sql} AS {duck.quote(name)}" for name, sql in cells.items())
        relation = duck.quote(relation)
        self.plan_for(len(cells))
        self.db.execute(f"CREATE TABLE {relation} AS SELECT {selected} FROM {source}")
        described = self.db.execute(f"SELECT * FROM {relation} LIMIT 0").description
        columns = [Column(name, kind_of(str(sql_type))) for name, sql_type, *_ in described]
        for column, note in zip(columns, notes, strict=False):
            column.note = note
        name, *longer = (part, *(f"{name}_{part}" for name in self.names)) if part else self.names
        table = Table(name, columns, relation, tuple(longer))
        table.rows = duck.scalar(self.db, f"SELECT count(*) FROM {relation}")
        self.selection.describe(table, *self.spellings(part))
        texts = [column for column in columns if column.kind == "text" and self.options.values]
        counted = few_values(self.db, relation, [duck.quote(column.name) for column in texts])
        for column, counts in zip(texts, counted, strict=True):
            column.labels = labels_among(column.name, list(counts), sum(counts.values()))
        self.tables.append(table)


def few_values(db: duck.Connection, relation: str, cells: Sequence[str]) -> list[dict[str, int]]:
    """For each column, how often each value occurs, commonest first, or nothing if it has many."""
    if not cells:
        return []
    # Looking at the first rows alone rules most columns out.
    limit = max(500, min(2000, 200_000 // len(cells)))
    selected = ", ".join(f"{cell}::VARCHAR" for cell in cells)
    head = db.execute(f"SELECT {selected} FROM {relation} LIMIT {limit}").fetchall()
    counts = [Counter(row[index] for row in head if row[index] is not None) for index in range(len(cells))]
    if len(head) == limit and (few := [index for index, found in enumerate(counts) if len(found) <= _FEW]):
        # The estimate keeps a column that grows varied further down from being counted in memory.
        estimates = duck.aggregates(
            db, relation, [f"approx_count_distinct({cells[i]}::VARCHAR)" for i in few]
        )
        for index in few:
            counts[index].clear()
        few = [index for index, estimate in zip(few, estimates, strict=True) if estimate <= 4 * _FEW]
        histograms = duck.aggregates(db, relation, [f"histogram({cells[i]}::VARCHAR)" for i in few])
        for index, histogram in zip(few, histograms, strict=True):
            counts[index].update(histogram)
    return [dict(found.most_common()) if len(found) <= _FEW else {} for found in counts]
