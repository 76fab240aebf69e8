"""The answer. The model writes the sentence, and rows are copied from the result and never through the model,
which would take a second a row and might lose or invent one.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

from teashi.core.errors import ModelError
from teashi.core.jsonio import JsonObject, dumps, loads
from teashi.core.messages import ToolMessage, ToolSpec
from teashi.core.text import shortened
from teashi.models.small.grammar import for_arguments
from teashi.models.small.history import SEARCHES, Exchange
from teashi.models.small.leading import prose_of
from teashi.models.small.menu import signature
from teashi.models.small.planning import known_tables
from teashi.models.small.querying import followed_up, sql_of, words_asked
from teashi.models.small.setting import DELEGATE, DRAW_CHART, FINAL_ANSWER, QUERY_RESULTS, Setting
from teashi.models.small.shown import ShownTable, body_of, cell_text, escaped, table_in
from teashi.models.small.speaker import Speaker
from teashi.models.small.steering import Steer
from teashi.models.small.wording import in_digits, is_japanese, mentions, numbers_in

_CHAT = "You are a helpful assistant. Answer briefly, in the language of the question."
_FROM_RESULTS = "Answer the question with one complete sentence, using only the result."
_FROM_TEXT = "Answer the question briefly, using only the result. Copy its numbers exactly."
_ONE_LINE = r"root ::= [^\n<]+"
_SHORT_RESULT = 200
_LONGEST_CELL = 100
_PHRASES = {
    "rows": ("Found {count} results:", "結果は{count}件です。"),
    "row": ("The result:", "結果は次のとおりです。"),
    "none": ("Nothing in the data matches.", "該当するデータはありません。"),
    "cut": (
        "These are only the first of {count} rows. All of them are kept as {handle}.",
        "全{count}件のうち先頭だけを表示しています。全件は {handle} にあります。",
    ),
    "chart": ("The chart is ready.", "グラフを作成しました。"),
    "failed": ("{tool} gave no result: {error}", "{tool} から結果を得られませんでした: {error}"),
    "unused": (
        "The query does not use the question's {values}.",
        "質問にある {values} は条件に使っていません。",
    ),
    "lacking": (
        "I did not call {tool}, because the question does not give its {names}.",
        "質問に {names} の指定がないため、{tool} は呼び出していません。",
    ),
    "read": ("I took the question to mean: {filters}", "質問を次の条件として解釈しました: {filters}"),
}


class Answerer:
    def __init__(self, speaker: Speaker, setting: Setting, exchanges: Sequence[Exchange]) -> None:
        self._speaker, self._setting, self._exchanges = speaker, setting, exchanges
        self._now = exchanges[-1]
        results = [result for result in self._now.results if result.call.name != FINAL_ANSWER]
        self._charted = any(result.call.name == DRAW_CHART and not result.is_error for result in results)
        self._unmended = [
            result
            for step, later in zip(self._now.steps, [*self._now.steps[1:], []], strict=False)
            for result in step
            if result.is_error and all(again.call.name != result.call.name for again in later)
        ]
        facts = [
            r
            for r in results
            if not r.is_error and r.call.name != DRAW_CHART and not r.call.name.endswith(SEARCHES)
        ]
        # A table that was fetched only to be computed over is no part of the answer.
        self._facts = [fact for fact in facts if fact.call.name == QUERY_RESULTS] or facts

    async def in_words(self) -> None:
        speaker = self._speaker
        for report in (reports := [fact for fact in self._facts if fact.call.name == DELEGATE]):
            speaker.add(prose_of(report))
            self._facts.remove(report)
        if len(self._facts) == 1 and (table := table_in(self._facts[0])) and self._is_the_answer(table):
            self._add_table(table, lead=True)
        elif self._facts:
            await self._from_results()
        elif not (self._charted or self._unmended or reports):
            await speaker.say(_CHAT, self._conversation())
        if self._charted:
            self._add("chart")
        for result in self._unmended:
            self._add("failed", tool=f"`{result.call.name}`", error=escaped(shortened(body_of(result), 500)))
        for tool, names in self._now.passed_over.items():
            self._add("lacking", tool=f"`{tool}`", names=escaped(", ".join(names)))
        self._state_interpretations()

    async def typed(self, tool: ToolSpec) -> JsonObject:
        if self._unmended and not self._facts and self._unmended[0].call.name != FINAL_ANSWER:
            raise ModelError(f"{self._unmended[0].call.name} gave no result: {body_of(self._unmended[0])}")
        turns = [self._with_results()] if self._facts else self._conversation()
        turns[-1] += "".join(f"\n{body_of(r)}" for r in self._unmended if r.call.name == FINAL_ANSWER)
        fields = signature(ToolSpec("", "", tool.input_schema))
        grammar = for_arguments(tool.input_schema, [fact.handle for fact in self._facts if fact.handle])
        text = await self._speaker.draft(
            f"Answer as JSON with these fields: {fields}", turns, Steer(grammar=grammar)
        )
        try:
            return dict(loads(text))
        except ValueError:
            raise ModelError(
                "The answer was cut off at the output limit. --max-output-tokens raises it."
            ) from None

    def _is_the_answer(self, table: ShownTable) -> bool:
        """The rows of a query are what was asked for. Another tool's rows may only hold it."""
        if all(value is None for row in table.rows for value in row.values()) and table.is_whole:
            return True
        if self._is_query(self._facts[0]):
            # A sentence in Japanese would hide a misread column, and one for a follow-up invents its subject.
            is_unsafe = is_japanese(self._now.question.text) or bool(followed_up(self._exchanges))
            # Nor may it call a salary the bonus that was asked for.
            return table.count > 1 or is_unsafe or bool(self._caveats[1])
        return table.count > 1 and self._charted

    def _is_query(self, result: ToolMessage) -> bool:
        return result.call.name in (self._setting.query, QUERY_RESULTS)

    async def _from_results(self) -> None:
        speaker, turn = self._speaker, self._with_results()
        tables = [
            table for table in map(table_in, self._facts) if table and table.count > 1 and _is_compact(table)
        ]
        is_short = all(len(_stated(fact)) <= _SHORT_RESULT for fact in self._facts)
        if tables or is_short:
            await speaker.say(_FROM_RESULTS, [turn], Steer(grammar=_ONE_LINE))
        else:
            await speaker.say(_FROM_TEXT, [turn])
        if (tables or is_short) and not self._is_faithful(speaker.said, turn):
            speaker.take_back("The sentence did not match the result.")
            for fact in self._facts:
                if (table := table_in(fact)) is None:
                    speaker.add(escaped(body_of(fact)))
                else:
                    self._add_table(table, lead=True)
            return
        for table in tables:
            self._add_table(table, lead=False)

    def _is_faithful(self, sentence: str, source: str) -> bool:
        """It may round a figure but not make one up, and it must give a value of each one-row result."""
        said = numbers_in(sentence)
        known = numbers_in(source)
        in_figures = numbers_in(re.sub("[A-Za-z]{3,}", " ", in_digits(sentence)))
        if not all(any(_rounds_to(exact, number) for exact in known) for number in in_figures):
            return False

        def is_stated(value: object) -> bool:
            if isinstance(value, int | float) and not isinstance(value, bool):
                has_sign = value >= 0 or bool(re.search(r"[-−▲]\D?\d", sentence))
                return has_sign and any(_rounds_to(abs(Decimal(repr(value))), number) for number in said)
            text = cell_text(value)
            return mentions(sentence, text) or bool(re.match(r"\d{4}-", text) and Decimal(text[:4]) in said)

        return all(any(map(is_stated, values)) for values in map(_lone_values, self._facts) if values)

    def _with_results(self) -> str:
        several = len(self._facts) > 1
        lines = (
            f"Result{f' of {fact.call.name} {fact.call.arguments}' if several else ''}: {_stated(fact)}"
            for fact in self._facts
        )
        return "\n".join([f"Question: {self._now.in_full}", *lines])

    def _conversation(self) -> list[str]:
        turns = []
        for exchange in self._exchanges:
            turns += [exchange.in_full, exchange.answer or "(no answer)"]
        return turns[:-1]

    def _add_table(self, table: ShownTable, *, lead: bool) -> None:
        if table.is_whole and all(value is None for row in table.rows for value in row.values()):
            return self._add("none")
        if lead:
            self._add("rows" if table.count > 1 else "row", count=table.count)
        if not table.is_whole and self._charted:
            return None
        if table.rows:
            self._speaker.add(table.markdown())
        return None if table.is_whole else self._add("cut", count=table.count, handle=table.handle)

    def _state_interpretations(self) -> None:
        filters, unused = self._caveats
        if filters:
            self._add("read", filters=escaped(", ".join(filters)))
        if unused:
            self._add("unused", values=escaped(", ".join(unused)))

    @cached_property
    def _caveats(self) -> tuple[list[str], list[str]]:
        """The queries' filters that are not the question's words, and its words that they lack."""
        if not (queries := [sql_of(fact) for fact in self._facts if self._is_query(fact)]):
            return [], []
        from teashi.models.small.filters import Query
        from teashi.models.small.plain.doubts import unused_words

        # A filter that is carried over from an earlier question is a reading of this one too.
        asked = words_asked([self._now], self._speaker.instructions)
        tables, question = known_tables(self._setting, self._exchanges), self._now.question.text
        filters = [text for sql in queries for text in Query(sql, asked, tables).interpretations()]
        if len(self._now.results) != 1:
            return filters, []
        unused = Query(queries[0], asked, tables).left_out(question)
        if len(tables) == 1 and not filters and self._facts[0].call.name == self._setting.query:
            unused += unused_words(in_digits(question), tables[0], queries[0])
        return filters, list(dict.fromkeys(unused))

    def _add(self, phrase: str, **values: object) -> None:
        self._speaker.add(_PHRASES[phrase][is_japanese(self._now.question.text)].format(**values))


def _stated(result: ToolMessage) -> str:
    """One row reads best as pairs, without the row count, which the model would take for the answer."""
    table = table_in(result)
    if table is None or table.count != 1 or '"row_count"' not in result.text or not table.rows:
        return body_of(result)
    return ", ".join(f"{name} = {dumps(value)}" for name, value in table.rows[0].items())


def _lone_values(result: ToolMessage) -> list[object]:
    if (table := table_in(result)) and table.count == 1 and table.rows:
        return list(table.rows[0].values())
    return [loads(body)] if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", body := body_of(result), re.ASCII) else []


def _is_compact(table: ShownTable) -> bool:
    return all(len(cell_text(value)) <= _LONGEST_CELL for row in table.rows for value in row.values())


def _rounds_to(exact: Decimal, shown: Decimal) -> bool:
    return abs(exact - shown) <= Decimal("0.5").scaleb(int(shown.as_tuple().exponent))
