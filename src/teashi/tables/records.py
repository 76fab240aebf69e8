"""Rows that a program made, as a table. Their text is taken as it stands: nothing is tidied or guessed."""

from collections.abc import Mapping, Sequence
from typing import Any

from teashi.core.errors import ConfigError, ToolError
from teashi.core.jsonio import JsonObject, dumps
from teashi.tables import duck
from teashi.tables.answers import json_value
from teashi.tables.cells import Records
from teashi.tables.dates import iso_dates
from teashi.tables.grid import Grid
from teashi.tables.jobs import Job
from teashi.tables.numbers import plain_numbers
from teashi.tables.readings import Propose, Reading, booleans, find_all_readings
from teashi.tables.schema import distinct_names

TEXT = Reading("true", "{v}")
JSON = Reading("true", "{v}::JSON")

_Tables = Mapping[str, Sequence[JsonObject]]


def is_nested(types: set[type]) -> bool:
    return bool(types) and types <= {dict, list}


def exact_readings(grid: Grid, *, numbers_in_text: bool) -> list[Reading]:
    """A reading for each column."""
    proposers: dict[int, list[Propose]] = {}
    for index, types in enumerate(grid.types):
        if types == {bool}:
            proposers[index] = [booleans]
        elif not is_nested(types):
            proposers[index] = (
                [iso_dates, plain_numbers] if numbers_in_text or types != {str} else [iso_dates]
            )
    findings = dict(find_all_readings(grid, proposers))
    readings = []
    for index, types in enumerate(grid.types):
        if is_nested(types):
            readings.append(JSON)
        elif found := findings[index].readings:
            readings.append(found[0])
        elif types and all(issubclass(kind, float | int) for kind in types - {bool}) and types - {int, bool}:
            readings.append(Reading("true", "TRY_CAST({v} AS DOUBLE)"))  # Wider than any decimal.
        else:
            readings.append(TEXT)
    return readings


def query_records(tables: _Tables, sql: str, job: Job) -> JsonObject:
    with duck.connect_locked() as db:
        return _query(db, tables, sql, job)


def _query(db: duck.Connection, tables: _Tables, sql: str, job: Job) -> JsonObject:
    columns: dict[str, list[str]] = {}
    spellings: dict[str, dict[Any, Any]] = {}
    for name, records in tables.items():
        try:
            with job.interrupted_by(db.interrupt):
                columns[name] = _load(db, name, records, job, spellings)
        except (duck.Error, ConfigError) as error:
            raise ToolError(f"{name} cannot be used as a table: {error}") from None
    result = duck.run_query(db, sql, job, columns)
    for row in result["rows"] if spellings else ():
        for name in row.keys() & spellings.keys():
            if isinstance(row[name], str | int | float):
                row[name] = spellings[name].get(dumps(row[name]), row[name])
    return result


def _as_grid(db: duck.Connection, records: Sequence[JsonObject], job: Job) -> Grid:
    if not isinstance(records, Records):
        grid = Grid(db, [])
        grid.add_records(records, lambda _: job.check())
        return grid
    # Its cells are text already. Making numbers of them and text again would take most of the time.
    grid = Grid(db, distinct_names(records.columns), keys=records.columns)
    grid.add(records.texts(), lambda _: job.check())
    grid.types = [{int} if is_numeric else {str} for is_numeric in records.is_numeric]
    return grid


def _load(
    db: duck.Connection,
    name: str,
    records: Sequence[JsonObject],
    job: Job,
    spellings: dict[str, dict[Any, Any]],
) -> list[str]:
    """Also notes how each value was written, where its column's type will write it another way."""
    grid = _as_grid(db, records, job)
    if not grid.names:
        db.execute(f"CREATE TABLE {duck.quote(name)} AS SELECT c0 AS value FROM grid")
        return ["value"]
    readings = exact_readings(grid, numbers_in_text=True)
    cells = (
        f"{reading.on(f'c{index}')} AS {duck.quote(column)}"
        for index, (column, reading) in enumerate(zip(grid.names, readings, strict=True))
    )
    db.execute(f"CREATE TABLE {duck.quote(name)} AS SELECT {', '.join(cells)} FROM grid")
    for index, (key, column, reading) in enumerate(zip(grid.keys, grid.names, readings, strict=True)):
        if reading not in (TEXT, JSON):
            value = reading.on(f"c{index}")
            quoted = str in grid.types[index] and "DATE)" not in reading.value
            changed = f"{value} IS NOT NULL" if quoted else f"({value})::VARCHAR <> c{index}"
            firsts = f"SELECT {value}, min(rowid) FROM {grid.holding(index)} WHERE {changed} GROUP BY 1"
            for typed, row in db.execute(firsts).fetchall():
                spellings.setdefault(column, {}).setdefault(dumps(json_value(typed)), records[row][key])
    db.execute("DROP TABLE grid")
    return grid.names
