"""What a question says, as far as its spelling shows it, in English and Japanese.

A small model cannot judge its own work: asked whether a question states a condition, it gives one answer
whatever the truth. So what it writes is checked against the user's words by these rules instead.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal


def cue(english: str, japanese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{japanese}", re.IGNORECASE)


CHART = cue(
    r"(?:chart|plot|graph)(?:s|t?ed|t?ing)?|visuali[sz]\w+",
    "グラフ|チャート|プロット|可視化|図に|図示|散布図",
)
TOTAL = cue("total|sum|average|mean|median", "合計|総額|平均|中央値")
EXTREME = cue(
    r"how many|max\w*|min|minimum|most|least|(?:high|low|larg|small|bigg)est", "最[大小高低安も]|いくつ|何件"
)
ASKING = cue(r"wh(?:at|ich|o|en|ere)|how|list|show", "[？?]|[でま]すか|教えて|見せて|一覧|表示|調べ|探し")
LOOKUP = cue(
    "what|which|how|(?:get|find|fetch|retrieve|search|look|list|show|tell|provide|calculate|compute|predict"
    "|estimate|generate)(?:e?s)?",
    "検索|取得|計算",
)
NEGATION = cue("no|not|never|except|without|other than|[a-z]+n't", "ない|以外|除")
EACH = cue("each|per|by|every", "ごと|別|それぞれ")
TIME = cue(
    r"today|tonight|tomorrow|yesterday|ago|now|ytd|recent\w*|current\w*"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:this|last|next|past|coming|upcoming) (?:\w+ )?(?:day|week|weekend|month|quarter|year)s?"
    r"|what (?:day|date)",
    "[今昨本明翌]日|[今先来][週月]|[今昨去来]年|週末|[日間月年]前|最近|直近|過去|現在",
)
MONTH = cue(
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?|oct|nov|dec"
    "|(?:septem|octo|novem|decem)ber|quarter|spring|summer|autumn|fall|winter",
    "[一二三四五六七八九十]月|[上下]半?期|四半期|[春夏秋冬]",
)
QUANTITY = cue(
    r"\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|dozen|half|double|twice|triple|couple|pair|few|several"
    r"|second|third|(?:four|fif|six|seven|eigh|nin|ten)th|(?:minute|hour|day|week|month|year|decade|annual|dai)(?:ly)?"
    f"|{MONTH.pattern}",
    "[半倍一二三四五六七八九十百千]",
)
"""Words that may stand for a number."""
BACK = cue(
    r"^(?:and|but|now|only|just|also)|(?:what|how) about|those|these|them|same|instead"
    # After an "and", these point into the question itself.
    r"|(?:that|which) one|of that"
    r"|^(?:(?!\band\b).)*\b(?:they|their|it|its|he|she|his|her)|^(?:in|for|from) \S+$",
    "^(?:では|じゃあ|なら|うち)|そ[のれこ](?!ぞれ)|同じ|だけ|彼",
)

_THEN = re.compile(r"[,.;]? +(?:and +)?then,? +|[、。]?(?:その後|そのあと|それから)、?", re.IGNORECASE)
_SAME_REQUEST = re.compile(r"(?i)(?:from|for|in|at|to|with|another|compare|do the same|repeat|\w+[^s\W]s)\b")
_ASKS_FOR_ROWS = re.compile(r"(?i)(?:wh(?:ich|o)|how many)\b[^.,?]*\?|[^、。？]*は[？?]")
_OUTCOME = re.compile(r"(?i)\b(?:result|answer|output|it|its|them|their|those|that)s?\b")
_JAPANESE = re.compile(r"[ぁ-ヿ]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[ァ-ー]+|[^\W\da-zA-Z_ぁ-ヿ]+")
_ENDINGS = "(?:e?s|[gn]?y|ed|ing|i?a?n|ese|ish)?"
_PLAIN = """
a about above across after all also among an and any are as at average be been before below best between
biggest both but by can could count data did different distinct do does draw each either every find first
for from get give greater had has have highest how i if in into is it its just largest last least less list
listed longest lowest make many max maximum me mean min minimum more most much my no not now number of on
one only or our over overall per please record recorded result row same shortest show smallest so sum table
tell than that the their them then there these they this those to top total under unique up us value want
was we were what when where which who whose will with would you your
全部 全体 以上 以下 未満 超 記録 教 表示 一覧 データ 表 値 人 件
"""
_PLAIN_WORDS = frozenset(_PLAIN.split())

_WIDE_NUMBER = re.compile(r"[０-９](?:[０-９]|[．，](?=[０-９]))*")
_NUMBER = r"\d{1,24}(?:\.\d{1,24})?"
_SMALL_SCALES = {"": 0, "十": 1, "百": 2, "千": 3}
_SCALES = {"k": 3, "thousand": 3, "million": 6, "billion": 9, "万": 4, "億": 8, "兆": 12}
_TERM = re.compile(rf"({_NUMBER}) ?([十百千]?)([万億兆]|[a-z]*)")
# 4K is a television, unless it follows a currency's sign.
_AMOUNT = re.compile(
    rf"(?<![A-Za-z\d.])(?:(?:{_NUMBER}(?:[十百千][万億兆]?|[万億兆]))+\d{{0,4}}"
    rf"|{_NUMBER}(?:k|(?i: thousand| million| billion))\b|(?<=[$¥€£]){_NUMBER}K\b)",
    re.ASCII,
)
_UNITS_IN_A_UNIT = (7, 12, 24, 30, 60, 365, 1024, 3600, 86400)
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


def is_japanese(text: str) -> bool:
    return bool(_JAPANESE.search(text))


def parts_of(question: str) -> list[str]:
    """The things that a question asks for in turn.

    The "then" of an "if" divides nothing, nor does one that only looks up more of the same.
    """
    if re.search(r"(?i)\bif\b|[\n\"“「]", question) or _ASKS_FOR_ROWS.fullmatch(question):
        return [question]
    parts, start = [], 0
    for then in _THEN.finditer(question):
        before, after = question[start : then.start()], question[then.end() :]
        verb = after.partition(" ")[0]
        asks_again = LOOKUP.fullmatch(verb) and mentions(before, verb) and not _OUTCOME.search(after)
        if not ("?" in after and LOOKUP.search(before) and (asks_again or _SAME_REQUEST.match(after))):
            parts.append(before)
            start = then.end()
    return [part for part in (*parts, question[start:]) if part.strip()] or [question]


def in_digits(text: str) -> str:
    """`10万`, `100,000` and `2025年4月1日` as SQL writes them, since the model would drop or add a zero."""

    def amount(match: re.Match[str]) -> str:
        total = group = Decimal()
        for number, small, scale in _TERM.findall(match[0].lower()):
            group += Decimal(number).scaleb(_SMALL_SCALES[small])
            if scale:
                total, group = total + group.scaleb(_SCALES[scale]), Decimal()
        return format((total + group).normalize(), "f")

    text = _WIDE_NUMBER.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = re.sub(
        r"(?<![\d,])(?<!IDs )\d{1,3}(?:,\d{3})+(?!\d)", lambda match: match[0].replace(",", ""), text
    )
    text = re.sub(r"(\d{4})年(\d\d?)月(\d\d?)日", lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", text)
    return _AMOUNT.sub(amount, text)


def with_counts_in_digits(text: str) -> str:
    """ "Top three" and "one million". Alone, "one" is more often a pronoun."""
    counts = rf"(?i)\b(?:{'|'.join(_COUNTING[2:])}|one(?= (?:thousand|million|billion|or )))\b"
    return in_digits(re.sub(counts, lambda word: str(_COUNTING.index(word[0].lower())), text))


def numbers_in(text: str) -> set[Decimal]:
    """Without their signs."""
    named = {
        Decimal(_COUNTING.index(word)) for word in re.findall("[a-z]+", text.lower()) if word in _COUNTING
    }
    return named | set(map(Decimal, re.findall(_NUMBER, in_digits(text))))


def is_a_form_of(number: Decimal, value: Decimal) -> bool:
    """The same, or the same in another unit: 0.05 for 5%, 120 for 2 hours."""
    return number.normalize().as_tuple().digits == value.normalize().as_tuple().digits or any(
        number * factor == value or value * factor == number for factor in _UNITS_IN_A_UNIT
    )


def words_of(text: str) -> set[str]:
    """The words that carry meaning, in the singular. `lifetime_value` and `getPrices` are two words each."""
    lowered = (word.lower() for word in _WORD.findall(text))
    singular = (
        re.sub(r"(?<=\w\w[^s])s$", "", re.sub(r"ies$", "y", w)) for w in lowered if w not in _PLAIN_WORDS
    )
    return set(singular) - _PLAIN_WORDS


def shared_words(text: str, other: str) -> set[str]:
    """The words of `text` that `other` has, whole or as a stem: `temperature` for `temp`."""
    others = words_of(other)
    stems = {word[:length] for word in others for length in range(_shortest_stem(word), len(word) + 1)}
    return {
        word
        for word in words_of(text)
        if word in stems or any(word[:n] in others for n in range(_shortest_stem(word), len(word)))
    }


def _shortest_stem(word: str) -> int:
    return min(len(word), 4 if word.isascii() else 2)


def unexplained_words(question: str, known: Iterable[str]) -> set[str]:
    return words_of(question) - shared_words(question, " ".join(known))


def mentions(text: str, value: str) -> bool:
    return bool(mention_of(text, value))


def mention_of(text: str, value: str) -> tuple[int, int] | None:
    """Where `text` holds `value`, inflected (`foggy`) or in katakana (`ゴールド`) if need be."""
    if not (value := value.strip()):
        return None
    # A code such as OR or IN is also an ordinary word.
    is_code = len(value) <= 2 or value.lower() in _PLAIN_WORDS
    body = "[ _-]".join(map(re.escape, re.split("[ _-]", value)))
    before = "(?<![A-Za-z0-9])" if value[0].isascii() else ""
    after = ("" if is_code else _ENDINGS) + "(?![A-Za-z0-9])" if value[-1].isascii() else ""
    if match := re.search(before + body + after, text, 0 if is_code else re.IGNORECASE):
        return match.span()
    return next((run.span() for run in re.finditer("[ァ-ー]+", text) if sounds_like(run[0], value)), None)


def sounds_like(text: str, value: str, fewest_consonants: int = 3) -> bool:
    """Whether `text` holds `value` in katakana."""
    sound = _consonants(value) if value.isascii() else ""
    return len(sound) >= fewest_consonants and sound in map(
        _consonants, map(_romanised, re.findall("[ァ-ー]+", text))
    )


def is_a_list_of(text: str, values: Collection[str]) -> bool:
    """Whether `text` has all the values in a row, as in "A, B and C"."""
    one = f"(?:{'|'.join(map(re.escape, values))})"
    joint = r"""['"年]?(?:, |,? and |[と、])['"]?"""
    return bool(re.search(f"{one}(?:{joint}{one}){{{len(values) - 1}}}", text, re.IGNORECASE))


def _romanised(katakana: str) -> str:
    names = (unicodedata.name(letter) for letter in katakana)
    return "".join(name.split()[-1] for name in names if " LETTER " in name and " SMALL " not in name)


def _consonants(word: str) -> str:
    """What a word keeps when Japanese borrows it."""
    word = re.sub("c(?=[ei])", "s", re.sub("r(?![aeiouy])", "", word.lower())).replace("x", "ks")
    kept = re.sub("[^a-z]|[aeiouyhwf]", "", word).translate(str.maketrans("lvcqzjm", "rbkkssn"))
    return re.sub(r"(.)\1+", r"\1", kept)
