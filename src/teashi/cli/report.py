"""Finished things as lines for the terminal: a call, an answer's sources, a run's last line."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from rich.text import Text

from teashi.agent.run import Run
from teashi.agent.sources import UNSOURCED_MARK, by_call, call_text, seconds_text
from teashi.agent.tree import STATE_MARKS, plan_of, report_of
from teashi.cli.terminal import safe
from teashi.core import events as ev
from teashi.core.calls import Call
from teashi.core.errors import ToolError
from teashi.core.jsonio import JsonObject, as_text, dumps
from teashi.core.text import counted, shortened
from teashi.functions.validating import SCHEMA_FOLLOWS
from teashi.results.charts import is_chart
from teashi.results.figures import describe
from teashi.tables.recognise import find_table

_MARKS = {
    "ok": ("✓", "green"),
    "error": ("✗", "red"),
    "denied": ("✗ denied", "yellow"),
    "cancelled": ("✗ cancelled", "yellow"),
    "unknown": ("? unknown", "yellow"),
}
_FIGURES_LISTED = 8
_ROWS_LISTED = 10
LEAD = "lead"


def call_lines(call: Call, width: int) -> Iterator[Text]:
    if (plan := plan_of(call)) is not None:
        yield Text("Plan", "bold")
        for task, state in plan:
            yield safe(f"  {STATE_MARKS[state]} {shortened(task, 200)}", "dim" if state == "done" else "")
        return
    mark, colour = _MARKS[call.status]
    yield Text.assemble(
        (f"{mark} ", colour),
        (f"{call.handle} ", "bold"),
        safe(shortened(call_text(call), 300)),
        (f"  {seconds_text(call.seconds)}", "dim"),
    )
    if reported := report_of(call):
        words, problems = reported
        yield from [safe(f"  {shortened(words, max(width - 4, 60))}", "dim")] if words else []
        yield from (safe(f"  ! {shortened(problem, 300)}", "yellow") for problem in problems)
        return
    yield safe(f"  {_short_result(call, max(width - 4, 60))}", "dim" if call.status == "ok" else colour)
    for file in call.files:
        yield safe(f"  {file.path}", "cyan")


def _short_result(call: Call, width: int) -> str:
    if call.status != "ok":
        return shortened(call.result.text.partition(SCHEMA_FOLLOWS)[0], 600)  # the schema is for the model
    if table := find_table(call.result.value):
        rows = map(_row_text, islice(table.build(), 5))
        return shortened(f"{counted(table.count, 'row')}: {' | '.join(rows)}", width)
    if call.files:
        return shortened(call.view.text.removeprefix(f"[{call.handle}] "), width)
    return shortened(call.result.text or dumps(call.result.value), width)


def _row_text(row: JsonObject) -> str:
    return ", ".join(map(as_text, row.values()))


def step_lines(event: ev.Event, results: Mapping[str, Call], width: int, *, charts: bool) -> Iterator[Text]:
    """What stays on the screen of an event."""
    match event:
        case ev.CallFinished(call=call):
            yield from call_lines(call, width)
            if charts and (chart := _chart_preview(call, results, width)):
                yield from chart.split()
        case ev.TaskGiven():
            yield safe(f"▸ {shortened(event.task.text.partition(chr(10) * 2)[0], 300)}", "cyan")
        case ev.Shown(kind="draft"):
            yield safe(f"Draft: {event.title}", "bold")
            yield from safe(event.content).split()
        case ev.Shown():
            yield safe(
                f"{event.kind.capitalize()}: {event.title} ({counted(len(event.content), 'row')})", "bold"
            )
            for row in event.content[:_ROWS_LISTED] if event.kind == "table" else ():
                yield safe(f"  {shortened(_row_text(row), max(width - 4, 60))}")
        case ev.Notice():
            yield safe(f"! {event.text}", "yellow")


def branch(path: Sequence[str]) -> Text:
    """The start of a line that belongs to a sub-agent."""
    return safe(f"{'│ ' * len(path)}{path[-1]} " if path else "", "magenta")


def _chart_preview(call: Call, results: Mapping[str, Call], width: int) -> Text | None:
    if not is_chart(call):
        return None
    from teashi.results.charts.terminal import preview

    try:
        return safe(preview(call.arguments, results, min(width, 100)))
    except ToolError:  # the run that held its data was deleted
        return None


def unsourced_line(run: Run) -> Text | None:
    listed = ", ".join(dict.fromkeys(figure.text for figure in run.unsourced))
    return safe(f"{UNSOURCED_MARK} No source: {listed}", "yellow") if listed else None


def source_lines(run: Run, *, in_full: bool = False) -> Iterator[Text]:
    groups = by_call(run.figures, run.results)
    if groups:
        yield Text("Sources", "dim bold")
    for call, figures in groups:
        behind = call_text(call)
        yield safe(f"  {call.handle} {behind if in_full else shortened(behind, 400)}", "dim")
        if in_full:
            for figure in figures:
                yield safe(f"     {figure.text} ← {figure.source} ({describe(figure, run.results)})")
        elif texts := list(dict.fromkeys(figure.text for figure in figures)):
            more = f" and {len(texts) - _FIGURES_LISTED} more" if len(texts) > _FIGURES_LISTED else ""
            yield safe(f"     → {'; '.join(texts[:_FIGURES_LISTED])}{more}", "dim")
    if in_full and (own := [figure.text for figure in run.figures if figure.source == "user"]):
        yield safe(f"  From your own words: {'; '.join(own)}", "dim")
    if line := unsourced_line(run):
        yield line


def last_line(run: Run) -> Text:
    tokens, agents = counted(run.usage.total_tokens, "token"), run.usage_by_agent
    if len(agents) > 1:
        tokens += (
            f" ({', '.join(f'{name or LEAD} {usage.total_tokens:,}' for name, usage in agents.items())})"
        )
    facts = [run.model, tokens if run.usage.total_tokens else "", f"{run.seconds:.1f} s", f"run {run.id}"]
    return safe(" · ".join(filter(None, facts)), "dim")


def problem_line(run: Run) -> Text | None:
    if run.status == "completed":
        return None
    text = f"Error: {run.error}" if run.status == "failed" else run.error or run.status.capitalize()
    return safe(text, "red" if run.status == "failed" else "yellow")
