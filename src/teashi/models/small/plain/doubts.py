"""What is left of a question once its filters are struck out, and whether it asks for more than is plain."""

import re

from teashi.models.small.data import Table
from teashi.models.small.glossary import meanings_of
from teashi.models.small.plain import cues
from teashi.models.small.plain.conditions import on_values
from teashi.models.small.plain.linking import NotPlainError, Question, Term
from teashi.models.small.wording import MONTH, NEGATION, TIME, cue, is_japanese

_INVOLVED = cue(
    r"percent\w*|ratio|share|proportion|fraction|differen(?:ce|t from)|compar\w+|versus|vs|than|times as"
    r"|twice|once|growth|grew|chang\w+|increas\w+|decreas\w+|trend\w*|correlat\w+|median|deviation|range"
    r"|distribution|break ?down|contain\w*|(?:start|begin|end)\w* with|missing|empty|blank|null|duplicat\w+"
    r"|same|both|either|or|sort\w*|order (?:by|of)|rank\w*|first|last|second|third|above|below|over time"
    r"|half|(?<!est )(?:monthly|weekly)|(?:a|per) (?:week|month|year)|quarter\w*|cumulative|worth|why|if"
    r"|weekends?|weekdays|spring|summer|autumn|winter|in (?:the )?fall|morning|evening|early|mid|late|as of"
    r"|non|nobody|none|neither|exclud\w+|ignor\w+|besides|outside|apart|but|yet|still to|false|un[a-z]+ed"
    r"|unpaid|overdue|left|quit|lost|around|roughly|approximately|delete|update|^(?:is|are|do|does|did|was)",
    "割合|比率|[％%]|差|比べ|比較|より|倍|増|減|推移|傾向|相関|中央値|分散|偏差|分布|含[むまん]"
    "|始ま|終わ|欠損|空欄|重複|同じ|両方|並べ替|順位|番目|最初|最後|以[上下]|上回|下回|半期|なぜ|累[計積]"
    "|週末|土日|平日|[春夏秋冬]|または|午[前後]|未|(?<!少)なかった|なし|抜き|遅れ|過ぎ|時点|前後|[上中下]旬"
    "|それぞれ|ゼロ|削除|\0円?[代台](?=の)|(?:あ|当)たりの?平均",
)
_TWO_REQUESTS = re.compile(
    r"(?i)[a-z] and (?!(?:an?|ha[sd]|have|with|are|is|was|were|in|over|under)\b)[a-z]"
    r"|[一-鿿ァ-ー][と・](?!名)[一-鿿ァ-ー]|[?？].*[?？]"
)
# "Gold in Tokyo and silver in Osaka" is not either tier in either place, nor is 男女別 one total.
_TWO_SETS = re.compile(r"\0(?:別|ごと)|\0の\0+と\0+の\0| in \0+ and \0+ (?:\w+ )?in \0")
_BEFORE_A_VALUE = re.compile(
    r"(?i)\b(?:(?:is|are|was|were|got|been) |(?:from|at|on|to|for|with) |(?:in|of all) (?:the )?)$"
)
_WITH_UNIT = re.compile(r"\d+(?:[ァ-ー]+|[一-鿿])")
_BEFORE_AN_AMOUNT = re.compile(r"(?i)\b(?:average|mean|total|sum of|most|[a-z]{3,}est) (?:the )?$")
_AFTER_A_VALUE = re.compile("(?:勤務|在住|所属|担当)?の(?:売上|平均|合計|人数|件数)|勤務|在住|所属")


def require_plain(question: Question) -> None:
    rest = Question(question.text, question.table)
    for link in question.links(question.table.columns):
        if link.is_whole and all(term.word[1:] for term in link.terms):
            rest.take(link)
    text = cues.BY_TIME.sub("", rest.text.replace("少ない", ""))
    if (
        NEGATION.search(text)
        or _TWO_SETS.search(question.text)
        or TIME.search(text)
        or _INVOLVED.search(text)
        or _unexplained(question)
    ):
        raise NotPlainError


def require_one_request(question: Question) -> None:
    """Where there is more than a list of columns to give, as in "the lowest and the highest"."""
    joints = (match[0] for match in _TWO_REQUESTS.finditer(question.text))
    names = question.table.names.replace("_", " ").lower()
    if any(joint.lower() not in names for joint in joints):
        raise NotPlainError


def unused_words(text: str, table: Table, sql: str) -> list[str]:
    """The words that may have asked for a filter or a column, and that `sql` has nothing for."""
    question = Question(text, table)
    on_values(question)
    question.strike(*(m.span() for said in (cues.ALL, _WITH_UNIT) for m in said.finditer(question.text)))
    words = dict.fromkeys(text[term.start : term.end] for term in _unexplained(question))
    return [word for word in words if word.lower() not in sql.lower() and not _is_an_operation(word)]


def _is_an_operation(word: str) -> bool:
    return any(pattern.search(word) for pattern in (_INVOLVED, NEGATION, TIME, MONTH))


def _unexplained(question: Question) -> list[Term]:
    """Words that are neither columns nor values, and stand where one would."""
    text = question.text
    return [
        term
        for term in question.spare_terms()
        if not term.word.isdigit() and not cues.ORDINARY.fullmatch(word := text[term.start : term.end])
        if not any(implying.fullmatch(word) for implying, _ in cues.IMPLIED)
        if _is_a_name(text, term) or _narrows(question, term) or _is_a_missing_amount(text, term)
    ]


def _is_a_name(text: str, term: Term) -> bool:
    word, before, after = text[term.start : term.end], text[: term.start], text[term.end :]
    is_english = not is_japanese(text[-12:]) and bool(re.search("[A-Za-z]", text))
    if before.endswith("\0") or (is_english and word.isascii() and re.search(r"(?:^|[.!?,] )$", before)):
        return False
    is_foreign = word.isascii() != is_english and len(word) > 2 * word.isascii()
    is_marked = before.endswith(("「", '"', " '")) or after.startswith(("さん", "様", "店", "部", "課"))
    return word[0].isupper() or is_foreign or is_marked


def _narrows(question: Question, term: Term) -> bool:
    """As in "urgent orders", "orders to france", 常連の注文 and, of employees, "how many women"."""
    text = question.text
    before, after = text[: term.start], text[term.end :]
    if before.endswith("\0") or (term.word.isascii() and before.endswith("\0 ")):
        return False
    noun = re.compile(rf" ([a-z]+)|(?:の|している)({cues.JAPANESE_NOUN})").match(text, term.end)
    if noun and question.names_the_rows(noun.span(noun.lastindex or 0)):
        return True
    is_counted = before.lower().endswith("how many ") or re.match("者?は何[人件]", after)
    if is_counted and question.says_what_rows_are and not question.names_the_rows():
        return True
    return bool(_BEFORE_A_VALUE.search(before) if term.word.isascii() else _AFTER_A_VALUE.match(after))


def _is_a_missing_amount(text: str, term: Term) -> bool:
    """As in "the average bonus". An unknown word may only be a column's long name, which the model knows."""
    return bool(
        meanings_of(text[term.start : term.end].lower()) and _BEFORE_AN_AMOUNT.search(text[: term.start])
    )
