"""DuckDB, locked down.

A statement's type is no guard, since a SELECT can hold an INSERT or a COPY. So the connection cannot reach
files or change its settings, and as a second layer the parsed statement may hold only nodes that read.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import duckdb

from teashi.core.errors import ToolError
from teashi.core.jsonio import JsonObject, loads
from teashi.tables import answers
from teashi.tables.jobs import Job
from teashi.tables.schema import DUCKDB

Connection = duckdb.DuckDBPyConnection
Error = duckdb.Error
InvalidInput = duckdb.InvalidInputException

quote, literal = DUCKDB.quote, DUCKDB.literal

QUERY_BYTES = 2 * 10**9
SLOWS_LOADING = "late_materialization"
"""This optimizer makes a join of each look at a table's first rows."""
_NO_EXTENSIONS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
}
_TABLE_FUNCTIONS = frozenset(
    {"generate_series", "histogram", "json_each", "json_tree", "pragma_table_info", "range", "unnest"}
)
_READ_ONLY = "The data is read-only. Send one SELECT statement."
_TOO_DEEP = "The query is nested too deeply. Simplify it."
_HINTS = (
    (
        r"'i?(~~\*?|like|substr\w*|left)\((DATE|TIMESTAMP)",
        "Use year(x) and month(x), or compare with '2024-01-31'.",
    ),
    (
        r"'(sum|avg|[-+*/])\(.*VARCHAR|compare values of type VARCHAR",
        "Convert text with TRY_CAST(x AS DOUBLE).",
    ),
    (r"Overflow in", "Convert first, with CAST(x AS DOUBLE)."),
    (r"Referenced column .* not found", "Text values go in 'single quotes'."),
)


def connect_for_loading(path: str, memory: str) -> Connection:
    db = duckdb.connect(path, config={**_NO_EXTENSIONS, "memory_limit": memory})
    # In a notebook or a REPL it would print its own bar.
    return db.execute(f"SET enable_progress_bar = false; SET disabled_optimizers = '{SLOWS_LOADING}'")


def connect_locked(path: str | None = None) -> Connection:
    """A database file, read-only, or else an empty database in memory that never touches the disk."""
    # These go in `config`: a new cursor forgets some that were given by SET.
    config = {
        **_NO_EXTENSIONS,
        "temp_directory": f"{path}.{os.getpid()}.tmp" if path else "",
        "memory_limit": f"{QUERY_BYTES}B",
        "max_execution_time": int(answers.QUERY_SECONDS * 1000),
        "enable_external_access": False,
        "lock_configuration": True,
    }
    return duckdb.connect(path or ":memory:", read_only=bool(path), config=config)


def scalar(db: Connection, sql: str) -> Any:
    return db.execute(sql).fetchall()[0][0]


def aggregates(db: Connection, relation: str, expressions: Sequence[str]) -> Iterator[Any]:
    """A hundred in each scan, since planning is quadratic in their number."""
    for start in range(0, len(expressions), 100):
        yield from db.execute(
            f"SELECT {', '.join(expressions[start : start + 100])} FROM {relation}"
        ).fetchall()[0]


def run_query(
    db: Connection, sql: str, job: Job, columns: Mapping[str, Sequence[str]], limit: int = answers.MAX_ROWS
) -> JsonObject:
    """`columns` has each table's column names, for error messages."""
    with db.cursor() as cursor, job.interrupted_by(cursor.interrupt):
        try:
            _require_reading(cursor, sql)
            cursor.execute(sql)
            names = [_column_name(column[0]) for column in cursor.description]
            types = [str(column[1]) for column in cursor.description]
            result, more = answers.first_rows(names, answers.batched(cursor.fetchmany), limit)
        except duckdb.Error as error:
            job.check()
            raise ToolError(_explained(error, sql, columns)) from None
    _restore_types(result["rows"], types)
    return answers.cut(result, _count(db, sql, job)) if more else result


def query_file(path: str, sql: str, columns: Mapping[str, Sequence[str]], limit: int, job: Job) -> JsonObject:
    with connect_locked(path) as db:
        return run_query(db, sql, job, columns, limit)


def _count(db: Connection, sql: str, job: Job) -> int | None:
    """On a cursor of its own, since one that has unread rows refuses other work."""
    with db.cursor() as cursor, job.interrupted_by(cursor.interrupt):
        try:
            return int(cursor.sql(sql).count("*").fetchall()[0][0])
        except duckdb.Error:
            return None


def _column_name(name: str) -> str:
    return "count" if name == "count_star()" else name


def _restore_types(rows: list[JsonObject], types: list[str]) -> None:
    """Python gets JSON as text, and a 32-bit 1.1 as 1.100000023841858."""
    for name, sql_type in zip(rows[0] if rows else (), types, strict=False):
        if sql_type in ("JSON", "FLOAT"):
            for row in rows:
                if (value := row[name]) is not None:
                    row[name] = _parsed(value) if sql_type == "JSON" else _short_float(value)


def _parsed(text: str) -> Any:
    try:
        return loads(text)
    except ValueError:  # DuckDB's JSON allows NaN.
        return text


def _short_float(value: float) -> float:
    from numpy import float32

    return float(str(float32(value)))


def _require_reading(cursor: Connection, sql: str) -> None:
    statements = cursor.extract_statements(sql)
    if len(statements) != 1:
        raise ToolError("Send exactly one SELECT statement.")
    if statements[0].type != duckdb.StatementType.SELECT:
        pivot = " For PIVOT, list the values: ON x IN ('a', 'b')." if "pivot" in sql.lower() else ""
        raise ToolError(_READ_ONLY + pivot)
    try:
        tree = json.loads(scalar(cursor, f"SELECT json_serialize_sql({literal(statements[0].query)})"))
    except RecursionError:
        raise ToolError(_TOO_DEEP) from None
    if tree["error"]:
        raise ToolError(_READ_ONLY)
    for node in _nodes(tree):
        kind = node.get("type")
        if isinstance(kind, str) and kind.endswith("_QUERY_NODE"):
            raise ToolError(_READ_ONLY)
        if (
            kind == "TABLE_FUNCTION"
            and (name := node["function"].get("function_name")) not in _TABLE_FUNCTIONS
        ):
            raise ToolError(f"{name}() is not available. Select from the tables by name.")


def _nodes(tree: Any) -> Iterator[JsonObject]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)


def too_large() -> str:
    return f"The query needs more than {QUERY_BYTES / 10**9:g} GB of memory. Filter or aggregate sooner."


def _explained(error: duckdb.Error, sql: str, columns: Mapping[str, Sequence[str]]) -> str:
    if isinstance(error, duckdb.InterruptException):
        return answers.too_slow(answers.QUERY_SECONDS)
    if isinstance(error, duckdb.OutOfMemoryException):
        return too_large()
    if "max_expression_depth" in str(error):  # DuckDB advises a SET, which is locked.
        return _TOO_DEEP
    cause = re.split(r"\n\s*(?:LINE \d+:|Candidate (?:functions|bindings))", str(error))[0].strip()[:500]
    if isinstance(error, duckdb.PermissionException):
        return "Files cannot be read or written. " + answers.list_of("The tables are", columns)
    if missing := re.search(r"Table with name (.*) does not exist", cause):
        return f"There is no table {missing[1]}. " + answers.list_of("The tables are", columns)
    remedies = [hint for pattern, hint in _HINTS if re.search(pattern, cause)]
    if re.search(r"column .* not found|does not have a column", cause):
        used = [table for table in columns if table.casefold() in sql.casefold()]
        remedies[:0] = [answers.list_of(f"{table} has", columns[table]) for table in used[:4]]
    return " ".join([cause, *remedies])
