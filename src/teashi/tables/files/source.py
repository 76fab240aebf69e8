"""All of an agent's files as one SQL source.

Trusted code copies them into a private temporary database, which is then reopened read-only. A model's SQL
never touches the files themselves, because any path that DuckDB may read it may also write.
"""

import asyncio
import importlib
import re
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from teashi.core.errors import ConfigError
from teashi.core.events import Emit, Notice
from teashi.core.jsonio import JsonObject
from teashi.core.specs import DataSpec
from teashi.tables import answers, duck
from teashi.tables.files.loading import Loading
from teashi.tables.jobs import Job, run_job
from teashi.tables.options import ANY_SOURCE, WRITTEN_BY_HAND, Selection, parse_options
from teashi.tables.schema import DUCKDB, Table, as_name, settle_names

_LOAD_MEMORY = "1GB"
_AT_ONCE = 4
_FORMATS = (
    ("csv tsv tab txt", "delimited.read_delimited", ("encoding", "separator", *WRITTEN_BY_HAND)),
    ("json jsonl ndjson", "documents.read_json", ("encoding", "dates", "decimal", "text")),
    ("xlsx xlsm xlsb xls ods", "workbook.read_workbook", WRITTEN_BY_HAND),
    ("parquet pq", "typed.read_parquet", ()),
    ("sqlite sqlite3 db db3", "typed.read_sqlite", ()),
)
_SIGNATURES = {
    b"SQLite format 3\0": "sqlite",
    b"PAR1": "parquet",
    b"PK\3\4": "xlsx",
    b"\xd0\xcf\x11\xe0": "xls",
}


class FileSource:
    dialect = DUCKDB
    can_write = False
    address = ""

    def __init__(self) -> None:
        self.tables: list[Table] = []
        self._folder = tempfile.TemporaryDirectory(prefix="teashi-data-", ignore_cleanup_errors=True)
        self._path = str(Path(self._folder.name, "files.duckdb"))
        self._db: duck.Connection | None = None
        self._keywords: frozenset[str] = frozenset()
        self._slots = asyncio.Semaphore(_AT_ONCE)

    def load(self, specs: Sequence[DataSpec], others: Sequence[Table], emit: Emit, job: Job) -> None:
        """Blocks. `others` are the other sources' tables, whose names must differ from these."""
        with duck.connect_for_loading(self._path, _LOAD_MEMORY) as db, job.interrupted_by(db.interrupt):
            stems = [self._read(db, spec, emit, job) for spec in specs]
            settle_names([*self.tables, *others])
            for table in self.tables:
                db.execute(f"ALTER TABLE {table.relation} RENAME TO {duck.quote(table.name)}")
                table.relation = duck.quote(table.name)
            # A workbook's only sheet also answers to the file's name.
            taken = {table.name.casefold() for table in (*self.tables, *others)}
            for stem, tables in stems:
                if len(tables) == 1 and stem.casefold() not in taken:
                    taken.add(stem.casefold())
                    db.execute(f"CREATE VIEW {duck.quote(stem)} AS FROM {tables[0].relation}")
            reserved = db.execute(
                "SELECT keyword_name FROM duckdb_keywords()"
                " WHERE keyword_category IN ('reserved', 'type_function')"
            )
            self._keywords = frozenset(word for (word,) in reserved.fetchall())
        self._db = duck.connect_locked(self._path)

    def _read(self, db: duck.Connection, spec: DataSpec, emit: Emit, job: Job) -> tuple[str, list[Table]]:
        source = Path(spec.source) if isinstance(spec.source, str) else spec.source
        label = source.name if isinstance(source, Path) else str(spec.options.get("name", "The DataFrame"))
        before = len(self.tables)
        with faults_of(source, label, job):
            read, allowed = reader_for(source)
            selection = Selection(parse_options(spec.options, (*ANY_SOURCE, *allowed)))
            names = (selection.options.name,) if selection.options.name else _names(source)
            loading = Loading(db, Path(self._folder.name), job, emit, label, names, selection, self.tables)
            read(loading, source)
            selection.finish(lambda text: emit(Notice(f"{label}: {text}")))
            if len(self.tables) == before:
                raise ConfigError("it has no table with a column to show.")
        tables = [table for table in self.tables[before:] if table not in loading.lesser]
        if selection.options.name and len(tables) == 1:
            tables[0].name = selection.options.name
        return names[0], tables

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._folder.cleanup()

    def spelled(self, name: str) -> str:
        bare = re.fullmatch(r"[^\W0-9]\w*", name) and name.lower() not in self._keywords
        return name if bare else duck.quote(name)

    async def profile(self, tables: Sequence[Table]) -> None:
        """Loading has done it."""

    async def query(self, sql: str) -> JsonObject:
        from teashi.tables.apart import run_apart

        request = self._path, sql, self._columns, answers.MAX_ROWS
        return await self._run(lambda _, job: run_apart(duck.query_file, *request, job=job))

    async def select(self, sql: str, limit: int) -> JsonObject:
        return await self._run(lambda db, job: duck.run_query(db, sql, job, self._columns, limit))

    @cached_property
    def _columns(self) -> dict[str, list[str]]:
        return {
            self.spelled(table.name): [self.spelled(column.name) for column in table.columns]
            for table in self.tables
        }

    async def _run(self, work: Callable[[duck.Connection, Job], JsonObject]) -> JsonObject:
        assert self._db, "load() comes first"
        async with self._slots:
            return await run_job(partial(work, self._db))


@contextmanager
def faults_of(source: Any, label: str, job: Job) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ConfigError(f"There is no file {source}. Check the path.") from None
    except OSError as error:
        raise ConfigError(f"{source} cannot be read: {error.strerror or error}.") from None
    except duck.Error as error:
        job.check()
        raise ConfigError(f"{label} cannot be read: {str(error).splitlines()[0]}") from None
    except ConfigError as error:
        raise ConfigError(f"{label}: {error}") from None


def reader_for(source: Any) -> tuple[Callable[[Loading, Any], None], tuple[str, ...]]:
    """The function that reads it, and the options that this takes. Each is imported only if it is needed."""
    reader, options = "typed.read_frame", tuple[str, ...]()
    if isinstance(source, Path):
        if source.is_dir():
            raise ConfigError("it is a folder. Name the files in it.")
        with source.open("rb") as file:
            start = file.read(16)
        signed = (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature))
        kind = next(signed, source.suffix[1:].lower())
        # Many systems export plain text under this name, so that Excel opens it.
        if kind == "xls" and not start.removeprefix(BOM_UTF8).lstrip().startswith((*_SIGNATURES, b"<")):
            kind = "txt"
        for kinds, reader, options in _FORMATS:  # noqa: B007
            if kind in kinds.split():
                break
        else:
            known = (f".{kind}" for kinds, *_ in _FORMATS for kind in kinds.split())
            raise ConfigError(answers.list_of("its name does not say its format. These are known", known))
    elif not hasattr(source, "__arrow_c_stream__"):
        raise ConfigError(
            f"a {type(source).__name__} is not data. Give a path, a database URL or a DataFrame."
        )
    module, _, function = reader.partition(".")
    return getattr(importlib.import_module(f"teashi.tables.files.{module}"), function), options


def _names(source: Any) -> tuple[str, ...]:
    if not isinstance(source, Path):
        return ("df",)
    return (
        as_name(source.stem),
        as_name(source.name),
        as_name(f"{source.resolve().parent.name}_{source.stem}"),
    )
