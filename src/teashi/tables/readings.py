"""Choosing a column's type from every one of its values, without looking at each in Python.

Python proposes readings that fit a sample, and DuckDB looks through the whole column for values that do not
fit. Those join the sample, and the proposal widens or fails. A clean column costs one scan,
and in a short table, where planning is most of the cost, columns that are alike share it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from teashi.tables.duck import Connection, literal, scalar
from teashi.tables.grid import NARROW, Grid

_SAMPLE = 100
_MAX_ROUNDS = 40
_SHORT = 5_000


@dataclass(frozen=True)
class Reading:
    """One way to turn a column's text into values. In its SQL, `{v}` stands for the text."""

    fits: str
    value: str
    convention: str = ""
    """What it assumes where people differ: a decimal mark, or the order of day and month."""
    note: str = ""
    """For the model, such as a unit."""
    remark: str = ""
    """For the user: an assumption that the file cannot confirm."""

    def on(self, cell: str) -> str:
        return self.value.replace("{v}", cell)


Propose = Callable[[Sequence[str]], list[Reading]]
"""The readings that fit all the values: none, one, or one for each convention that they leave open."""
IsMissing = Callable[[str], bool]


def matches(pattern: str) -> str:
    return f"regexp_full_match({{v}}, {literal(pattern)})"


def booleans(values: Collection[str]) -> list[Reading]:
    if all(value.lower() in ("true", "false") for value in values):
        return [Reading("lower({v}) IN ('true', 'false')", "lower({v}) = 'true'")]
    return []


@dataclass
class Findings:
    readings: list[Reading]
    """Empty for a column that stays text."""
    sample: list[str]
    missing: list[str]
    """The words for a missing value that it holds, such as `NA`."""


def samples(db: Connection, width: int) -> list[list[str]]:
    """Some values of each column of the grid."""
    rows = db.execute(f"SELECT * FROM grid LIMIT {_SAMPLE}").fetchall()
    return [list(dict.fromkeys(row[i] for row in rows if row[i] is not None)) for i in range(width)]


def find_all_readings(
    grid: Grid, proposers: Mapping[int, list[Propose]], is_missing: IsMissing = lambda value: not value
) -> Iterator[tuple[int, Findings]]:
    """For each column that has proposers."""
    db, sampled = grid.db, samples(grid.db, len(grid.names))
    is_short = scalar(db, "SELECT count(*) FROM grid") <= _SHORT
    for _, part in groupby(proposers, lambda index: index // NARROW):
        findings = {index: Findings([], [], []) for index in part}
        alike = defaultdict(list)
        for index, found in findings.items():
            readings = _proposed(found, sampled[index], proposers[index], is_missing)
            found.readings = readings if found.sample else []
            for reading in readings:
                alike[misfit("v", reading, found.missing)].append(index)
        doubtful: set[int] = set()
        for where, indexes in alike.items():
            doubtful.update(_having(grid, indexes, where) if is_short else indexes)
        for index, found in findings.items():
            if index in doubtful:
                found = find_readings(grid, index, sampled[index], proposers[index], is_missing)
            yield index, found


def _having(grid: Grid, indexes: list[int], where: str) -> list[int]:
    """Those of the columns in which some value `v` meets the condition."""
    cells = ", ".join(f"c{index}" for index in indexes)
    values = f"SELECT unnest([{cells}]) AS v, unnest({indexes}) AS i FROM {grid.holding(indexes[0])}"
    return [i for (i,) in grid.db.execute(f"SELECT DISTINCT i FROM ({values}) WHERE {where}").fetchall()]


def _proposed(
    found: Findings, fresh: list[str], proposers: list[Propose], is_missing: IsMissing
) -> list[Reading]:
    """Once the fresh values have joined the findings."""
    for value in fresh:
        (found.missing if is_missing(value) else found.sample).append(value)
    proposals = (propose(found.sample) for propose in proposers)
    # With no value seen so far, a reading that fits nothing brings the first ones.
    return next(filter(None, proposals), []) if found.sample else [Reading("false", "NULL")]


def find_readings(
    grid: Grid, index: int, sample: list[str], proposers: list[Propose], is_missing: IsMissing
) -> Findings:
    found = Findings([], [], [])
    fresh, tried = sample, None
    for _ in range(_MAX_ROUNDS):
        readings = _proposed(found, fresh, proposers, is_missing)
        if not readings:
            break
        misfits = [_misfits(grid, index, reading, found.missing) for reading in readings]
        fresh = list(dict.fromkeys(value for values in misfits for value in values))
        known = {*found.sample, *found.missing}
        # A value can have the right shape and still not fit, as 30 February does.
        if known.issuperset(fresh) or (readings, found.missing) == tried:
            fitting = [reading for reading, bad in zip(readings, misfits, strict=True) if not bad]
            found.readings = fitting if found.sample else []
            break
        fresh, tried = [value for value in fresh if value not in known], (readings, found.missing[:])
    return found


def _misfits(grid: Grid, index: int, reading: Reading, missing: list[str]) -> list[str]:
    where = misfit(f"c{index}", reading, missing)
    rows = grid.db.execute(f"SELECT c{index} FROM {grid.holding(index)} WHERE {where} LIMIT 50").fetchall()
    return [value for (value,) in rows]


def misfit(cell: str, reading: Reading, missing: list[str]) -> str:
    return f"{without(cell, missing)} IS NOT NULL AND ({reading.fits.replace('{v}', cell)}) IS NOT TRUE"


def without(cell: str, missing: Collection[str]) -> str:
    if not missing:
        return cell
    return f"(CASE WHEN {cell} NOT IN ({', '.join(map(literal, sorted(missing)))}) THEN {cell} END)"
