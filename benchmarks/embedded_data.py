"""Scores the embedded model on plain questions about tables, through the real `Agent`.

    python benchmarks/embedded_data.py [--set held-out|penguins|tuning] [--japanese | --japanese-headers]

An answer is right when the last result has just the expected rows and the answer's text states each expected
value. Each question has a new conversation, with the model already loaded.
"""

import argparse
import asyncio
import re
import statistics
import tempfile
import time
from pathlib import Path

import duckdb
import sqlglot
from embedded_calls import unpacked
from embedded_questions import JAPANESE_HEADERS, PENGUINS, TUNING, Question
from questions import held_out, tuning_gt, tuning_plotnine, tuning_us
from sqlglot import exp

from teashi import Agent
from teashi.config.folders import weights_folder
from teashi.core.specs import ModelSpec
from teashi.models.local import open_model


def questions_of(module) -> list[Question]:
    folder = unpacked(module.PACKAGE)
    return [Question(folder / file, *question) for file, *question in module.QUESTIONS]


TUNED_ON = (tuning_plotnine, tuning_gt, tuning_us)
SETS = {
    "held-out": lambda: questions_of(held_out),
    "penguins": lambda: PENGUINS,
    "tuning": lambda: [*TUNING, *(question for module in TUNED_ON for question in questions_of(module))],
}


def opened(table: Path) -> duckdb.DuckDBPyConnection:
    reader = "read_json(?)" if table.suffix == ".json" else "read_csv(?, nullstr = ['NA', ''])"
    return duckdb.connect().execute(f"CREATE TABLE t AS FROM {reader}", [str(table)])


def expected(question: Question) -> list[object]:
    return [value for (value,) in opened(question.table).execute(question.sql).fetchall()]


def in_japanese(table: Path, folder: str) -> tuple[Path, dict[str, str]]:
    """A copy of the table under Japanese headers, and the English name for each."""
    named = (entry for module in (held_out, *TUNED_ON) for entry in module.TABLES.items())
    known = {Path(file).name: names.values() for file, names in named}
    headers = known.get(table.name) or JAPANESE_HEADERS[table.name].split()
    rows, copy = opened(table).table("t"), Path(folder) / f"{table.stem}.csv"
    english = dict(zip(headers, rows.columns, strict=True))
    rows.select(", ".join(f'"{old}" AS "{new}"' for new, old in english.items())).write_csv(str(copy))
    return copy, english


def states(answer: str, value: object) -> bool:
    if isinstance(value, str):
        return value.casefold() in answer.casefold()
    return value in map(float, re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", answer)))


def is_right(run, values: list[object]) -> bool:
    if run.status != "completed" or not run.calls or run.calls[-1].status != "ok":
        return False
    rows = run.calls[-1].result.value["rows"]
    cells = [cell for row in rows for cell in row.values()]
    return len(rows) == len(values) and all(value in cells and states(run.answer, value) for value in values)


def filtered(sql: str, english: dict[str, str]) -> set[str]:
    """The columns that a query compares with a constant."""
    tests = (
        literal.find_ancestor(exp.Predicate)
        for literal in sqlglot.parse_one(sql, "duckdb").find_all(exp.Literal)
    )
    columns = (test.this.find(exp.Column) for test in tests if test and test.find_ancestor(exp.Where))
    return {english.get(column.name, column.name).casefold() for column in columns if column}


def has_unasked_filter(run, question: Question, english: dict[str, str]) -> bool:
    queries = [call.arguments["sql"] for call in run.calls[-1:] if call.status == "ok"]
    return any(filtered(sql, english) - filtered(question.sql, {}) for sql in queries)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--japanese", action="store_true", help="ask in Japanese")
    parser.add_argument("--japanese-headers", action="store_true", help="and name the columns in Japanese")
    parser.add_argument("--model", default="local")
    options = parser.parse_args()

    model = open_model(ModelSpec(options.model), cache=weights_folder(), confirm=None)
    await model.prepare(lambda event: None)
    questions, right, unasked, costs = SETS[options.set](), 0, 0, []
    folder = tempfile.TemporaryDirectory()
    for question in questions:
        text = question.japanese if options.japanese or options.japanese_headers else question.english
        table, english = (
            in_japanese(question.table, folder.name) if options.japanese_headers else (question.table, {})
        )
        async with Agent(model=model, data=[table], store=":memory:") as agent:
            start, cpu_start = time.perf_counter(), time.process_time()
            run = await agent.run(text)
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
        costs.append(
            (seconds, cpu, run.usage.input_tokens - run.usage.cached_tokens, run.usage.output_tokens)
        )
        right += (good := is_right(run, expected(question)))
        unasked += has_unasked_filter(run, question, english)
        print(f"{'right' if good else 'WRONG'} {seconds:5.1f} s {cpu:5.1f} CPU s  {text}")
        for call in run.calls:
            print(f"        {call.status}: {call.arguments}")
        print(f"        {(run.answer or run.error)[:200]!r}", flush=True)
    seconds, cpu, read, written = map(statistics.median, zip(*costs, strict=True))
    print(
        f"{model.name}: {right} of {len(questions)} right, {unasked} with a filter that was not asked for. "
        f"Medians: {seconds:.1f} s, {cpu:.1f} CPU s, {read:.0f} tokens read and {written:.0f} written."
    )


if __name__ == "__main__":
    asyncio.run(main())
