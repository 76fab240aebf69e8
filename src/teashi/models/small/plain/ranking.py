"""The query for a question with a superlative: the highest value, or the rows or groups that have it."""

import re

from teashi.models.small.data import Column
from teashi.models.small.plain import cues
from teashi.models.small.plain.conditions import implied
from teashi.models.small.plain.linking import NotPlainError, is_named, strongest
from teashi.models.small.plain.reading import Reading

_COUNT = "COUNT(*)"
_SEVERAL = 5
"""For "who are the best", which gives no number."""


async def ranking(
    reading: Reading, extreme: re.Match[str], function: str, limit: int, is_single: bool
) -> str:
    words = extreme[0]
    adjective = cues.LATE_ADJECTIVE.search(reading.text, extreme.end())
    words += adjective[0] if adjective and cues.BARE_MOST.fullmatch(words) else ""
    before, after = reading.text[: extreme.start()], reading.text[extreme.end() :]
    # "The average of the top five" ranks first, and 高い順 wants every row.
    is_nested = function and (cues.BY_TIME.search(words) or before.endswith("of the "))
    if (is_nested and not cues.SUBJECT.search(reading.text)) or (after.startswith("順") and not limit):
        raise NotPlainError
    limit = limit or (_SEVERAL if re.match("(?i)wh(?:o|at) are ", before) else 0)
    subjects = reading.subjects()
    keys, is_certain = _keys(reading, extreme, words)
    ways = _ways(words, keys)
    others = [link.column for link in reading.named() if link.is_whole]

    if keys and is_certain and len(ways) == 1 and not (subjects is not None or limit or function or others):
        name = "MAX" if ways == ["DESC"] else "MIN"
        return (
            f"SELECT {name}({(await reading.column(keys, f'SELECT {name}(', ')')).spelled}) {reading.source}"
        )
    things = [column for column in others if column not in reading.amounts]
    subject = await reading.column(subjects or things[:1] or reading.things, "SELECT")

    measures = {f"{function}({key.spelled})" if function else key.spelled: key for key in keys}
    may_count = not keys or (not is_certain and (cues.BY_NUMBER.search(words) or subject.labels))
    orders = [(measure, way) for measure in [_COUNT] * bool(may_count) + list(measures) for way in ways]
    start = f"SELECT {subject.spelled} {reading.source} ORDER BY"
    measure, way = orders[await reading.choice(start, [" ".join(order) for order in orders])]

    # "The region with the highest sales" is not the region of the largest sale.
    is_of_a_row = reading.names_the_rows((extreme.end(), extreme.end() + 12)) and not reading.taken & {*keys}
    is_a_class = not is_of_a_row and not is_named(subject, "name title") and (subjects is not None or things)
    is_of_groups = cues.BY_NUMBER.search(words) or (
        cues.GENERIC.fullmatch(words) and (subject.labels or is_a_class)
    )
    is_grouped = bool(function) or measure == _COUNT
    if (
        not is_grouped
        and is_certain
        and is_of_groups
        and not is_single
        and reading.adds_up(measures[measure])
    ):
        measure, is_grouped = f"SUM({measure})", True
    beside = [] if is_grouped else others
    reading.require_no_other_amount([subject, *beside])
    shown = ", ".join(dict.fromkeys([subject.spelled, *(column.spelled for column in beside), measure]))
    grouping = f" GROUP BY {subject.spelled}" * is_grouped
    # Some databases would put a row with no value first.
    order = f"{measure} IS NULL, " * (reading.table.dialect != "DuckDB") + f"{measure} {way}"
    return f"SELECT {shown} {reading.source}{grouping} ORDER BY {order} LIMIT {limit or 1}"


def _ways(words: str, keys: list[Column]) -> list[str]:
    """Both, for the model to pick from, where the word's direction depends on the column."""
    # The highest rank may be the smallest number.
    if any(is_named(key, "rank position") for key in keys):
        raise NotPlainError
    if cues.LOW.search(words):
        return ["ASC"]
    is_high = cues.HIGH.search(words) or cues.BARE_MOST.fullmatch(words)
    return ["DESC"] if is_high or (keys and all(is_named(key, "age") for key in keys)) else ["DESC", "ASC"]


def _keys(reading: Reading, extreme: re.Match[str], words: str) -> tuple[list[Column], bool]:
    """The columns that may be ranked by, or none to count rows, and whether the question names them."""
    if cues.BY_TIME.search(words):
        return strongest(reading.links(reading.times)) or reading.times, True
    links = reading.links(reading.amounts, near=extreme.start())
    if counted := cues.COUNT.search(reading.text):
        span = reading.counted(counted)
        is_an_amount = any(link.is_held and link.gap(span) == 0 for link in links)
        if not is_an_amount and (span[1] or "head" in counted[0]) and "many" not in counted[0]:
            reading.strike(span)
            return [], True
    beside = [link for link in links if link.gap(extreme.span()) <= (1 if words.isascii() else 2)]
    is_generic = cues.GENERIC.fullmatch(words)
    if cues.FREQUENT.search(reading.text) and not any(link.is_held for link in beside):
        return [], True
    # "The weight of the cheapest one" is not ranked by weight.
    following = "".join(re.findall(r"^ \w+", reading.text[extreme.end() :]))
    if not beside and (
        columns := implied("" if is_generic else words, reading.amounts)
        or implied(following, reading.amounts)
    ):
        return columns, True
    # 客単価 is not the 客数 that it begins like.
    before = [term for term in reading.spare_terms() if reading.text[term.end : extreme.start()] == "が"]
    if before and links and not beside:
        raise NotPlainError
    # "The most stations" is not by the number of ports at a station.
    is_by_number = cues.BY_NUMBER.search(words)
    if links := [link for link in beside or links if link.is_held or link in beside or not is_by_number]:
        reading.take(links[0])
        return strongest(links), True
    if columns := implied(words + reading.text, reading.amounts):
        return columns, True
    if is_by_number and not following.endswith("able") and reading.names_the_rows():
        return [], True
    if not is_generic:
        raise NotPlainError
    return reading.guesses(""), False
