"""SQL over rows that are already in hand, such as tools' results. It can reach nothing else."""

from collections.abc import Mapping, Sequence

from teashi.core.jsonio import JsonObject
from teashi.tables.jobs import Job, run_job


async def query_rows(tables: Mapping[str, Sequence[JsonObject]], sql: str) -> JsonObject:
    """Run one DuckDB SELECT.

    Returns `rows` and `row_count`, with `total_row_count` and a `note` if it was cut. Text that is an ISO
    date or a plain number computes as one, and a value that comes back in its own column is written as it
    was given. Raises `ToolError`.
    """

    def work(job: Job) -> JsonObject:
        from teashi.tables.apart import run_apart
        from teashi.tables.records import query_records

        return run_apart(query_records, tables, sql, job=job)

    return await run_job(work)
