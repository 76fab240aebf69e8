"""The words by which a plain question says what to do with the rows. A struck-out word reads as NULs."""

import re

from teashi.models.small.wording import CHART, cue

_HIGH = "high|larg|bigg|great|long|heavi|tall|hott|warm|strong|deep|wid|busi|rich|wett|windi|prici|lat|new"
_LOW = "low|small|short|light|cheap|cold|cool|weak|shallow|narrow|poor|dri|earli|few"
_MOST = "(?:最も|もっとも|一番|いちばん)"
_ADJECTIVE = "[一-鿿][きさなし]?(?:い|かった|く)"
_PLACES = "[上下]位|ベスト|トップ|ワースト"
VERBS = (
    "is|are|was|were|has|have|had|do|does|did|can|could|gets?|got|gave|took|takes?|held|made|makes?|won|sold"
    "|came|comes?|went|fell|lives?|costs?|works?|earns?|spent|bought|paid|grown|found|exist|appear"
)
_JOINTS = "with|in|on|at|of|for|from|by|that|which|who|whose|where|when|to|there|and|per|across|the|an?|we|i"
NOUN = rf"(?:(?!(?:{VERBS}|{_JOINTS}|most|least|[a-z]{{3,}}est)\b)[a-z'_-]+ ?){{1,3}}"
JAPANESE_NOUN = "[一-鿿々ァ-ーA-Za-z_]+"
_STRUCK = r"(?:[\0-]+ )*"

SUPERLATIVE = cue(
    rf"(?:most|least)(?: (?:expensive|recent\w*))?|(?:{_HIGH}|{_LOW}|old|young|fast|slow|b)est|worst"
    "|top|bottom|peak|max|maximum|min|minimum",
    rf"{_MOST}(?:{_ADJECTIVE}|最近|高[価齢額]|年[上下])?|最年[長少]|最[大小高低多少長短安新古]|{_PLACES}"
    rf"|{_ADJECTIVE}(?=順|.*(?:{_PLACES}|上から))",
)
LATE_ADJECTIVE = re.compile(rf"(?<=[がの]){_ADJECTIVE}")
"""As in 一番年収が高い, where 一番 stands apart from it."""
BARE_MOST = re.compile(_MOST)
HIGH = cue(
    rf"most|(?:{_HIGH}|b)est|top|peak|max|maximum", "[高多大長重強深広新暑]|最近|上位|ベスト|トップ|年上"
)
LOW = cue(
    rf"least|(?:{_LOW})est|worst|bottom|min|minimum|youngest", "[低少小短軽弱浅狭安寒早若]|下位|年下|ワースト"
)
GENERIC = cue(
    "most|least|(?:high|low|larg|small|bigg|great|few|b)est|worst|top|bottom|peak|max|maximum|min|minimum",
    f"(?:{_MOST}|最)?(?:[多少高低大小][ぁ-ん]*)?|{_PLACES}",
)
"""Superlatives that do not say what they measure."""
BY_NUMBER = cue("^(?:most|least)$|fewest", f"(?<!年)[多少]|^{_MOST}$")
FREQUENT = cue(r"(?:most|least) (?:common\w*|often|frequent\w*|popular)", "よく|頻繁|多くの")
BY_TIME = cue(r"latest|newest|earliest|most recent\w*", f"{_MOST}最近|最新|新しい|早[いか]")
SINGLE = cue("single|individual", "1[日件回](?:あたり|当たり|の)")
TOP = re.compile(
    r"(?i)\b(?:which|the) (\d{1,3})\b(?=.*(?:est|most|least|worst)\b)|\b(?:top|bottom) (\d{1,3})\b"
    r"|(?:^|(?<=our ))(\d{1,3})(?= \w+est\b)|\b(?:lat|new|old|earli)est (\d{1,3})\b"
    rf"|(?:{_PLACES}|上から) ?(\d{{1,3}})|順に[^\d\0]*(\d{{1,3}})[つ件人名社個]"
)
FUNCTIONS = {
    "AVG": cue("average|mean|avg", "平均"),
    "SUM": cue("total|sum|combined|altogether|add(?:ing)? up|in all", "合計|総[額数計]|合わせ|全部で|集計"),
}
COUNT = re.compile(
    r"(?i)(?:\bhow many|\bnumber of|# of|\bheadcount|(?:^|(?<=please )|(?<=you ))count(?: the| of)?)(?: |$)"
    r"|何(?:[人件個台日羽匹社名回冊本軒枚頭店校駅つ杯]|種類|品目|[かヶカ][月国所])"
    r"|いくつ(?!ですか|でした)|(?<=全部で)いくつ"
    r"|(?:の|の?[件人]|(?<![年日点係指]))数(?=[はをの？?。]|が(?!\0)|$)|を数え"
)
COUNT_OF_ROWS = cue("count|headcount", "件数|数え")
MEASURED = cue(
    r"how (?:much|long|tall|heavy|old|far|high|big|large|many (?:hours|minutes|seconds|(?:kilo)?grams|kg"
    r"|dollars|yen|miles|(?:kilo)?met(?:er|re)s|degrees))",
    "いくら|何(?:[円度歳分秒]|時間|[ァ-ー]{2,})|ど[のれ][くぐ]らい",
)
MONEY = cue("value|worth|revenue|sales|turnover", "売上|金額|総額")
"""If no column is so named, it takes a quantity times a price."""
SOLD = cue("sold|sell|selling|units", "売れ|何[個杯]")
DISTINCT = cue("different|distinct|unique|kinds of|types of", "何種類")
HAS = cue("have|has", "は何|はいくつ")
EACH = re.compile(
    rf"(?i)\b(?:each|per|by|every) ({NOUN})"
    rf"|({JAPANESE_NOUN})(?:ごと|(?<![種性区特個識])別)|各({JAPANESE_NOUN})",
)
ALL = re.compile(
    r"(?i)(?:\b(?:across|over|of|in|for)|(?<=up)) all (?:the )?[a-z]+"
    r"|全(?![部体員])[一-鿿]{1,3}(?=[でのを])"
)
"""It rules a filter out, and so its noun plays no other part."""
SUBJECT = re.compile(
    r"(?i)(?P<when>^when\b|いつ|何年(?!間))|^(?:who|whose|where)\b|のは(?:誰|だれ|どこ|どれ)"
    r"|(?:^|(?<=, )|(?<=^in )|(?<=^on )|(?<=^at )|(?<=me ))"
    r"(?:which|what(?! (?:is|was|are|were|do|does|did)\b))"
    rf" (?:of the )?{_STRUCK}({NOUN})|(?:どの(?![くぐ]らい)|何の)({JAPANESE_NOUN})"
    rf"|({JAPANESE_NOUN})(?:は|には|って)(?:どこ|どれ(?![くぐだ])|誰|だれ|何があ)"
)
"""Asks to have a thing named, and never an amount."""
LISTED = re.compile(
    rf"(?i)(?:\b(?:list|name|show(?: me)?|give me|find|what are|what were)(?: all)?(?: the)?|^top) "
    rf"(?:top )?{_STRUCK}(?:[a-z]+est )?({NOUN})"
    rf"|(?<=[いたるなの])({JAPANESE_NOUN})(?=を|の(?:{_PLACES}|一覧)|は?[？?。]?$)"
)
"""May ask for either."""
WHERE = cue("where", "どこ[にで](?![すし])")
WHOLE_ROWS = cue("everything|details?|all about|rows?|records?", "詳細|情報|全項目|の行")
IMPLIED = (
    (cue(r"expensive|cheap\w*|pric\w+|costs?", "安|高[いか価額]|いくら"), "price cost msrp fare"),
    (cue(r"heav\w+|light(?:er|est)|weigh\w*", "重|軽"), "weight mass"),
    (cue(r"old\w*|young\w*", "歳|年[長少上下]|高齢|若"), "age"),
    (cue(r"tall\w*", "背"), "height"),
    (cue(r"hot\w*|cold\w*|warm\w*", "暑|寒|何度"), "temp temperature"),
    (cue(r"earn\w*|paid", "稼"), "salary wage pay income"),
    (cue(r"spen[dt]\w*", "使った"), "amount total spend"),
    (cue("dollars?|yen", "[$¥￥€£円]"), "price cost amount total value salary sales revenue"),
    (SOLD, "quantity qty"),
    (cue("died?", "亡くな"), "death"),
    (cue("people|populous", "住ん"), "population pop"),
)
"""Words that stand for a column of such a name."""
FLOW = re.compile(
    r"(?i)sales|revenue|amount|^total$|gross|profit|quantity|qty|spen[dt]|売上|販売|利益|数量|額"
)
"""Names of columns that hold a part of a whole in each row, even for one customer."""
ADDITIVE = re.compile(
    r"(?i)^(?!.*(?:rate|ratio|per|avg|average|mean|price|率|平均|単価))"
    rf".*(?:[a-z]{{3}}[^sui]s(?![a-z])|count\b|数|時間|{FLOW.pattern.removeprefix('(?i)')})"
)
"""Names of columns whose rows add up to something."""
ORDINARY = cue(
    rf"{VERBS}|overall|whole|entire|single|recorded|listed|available|yearly|annual|daily|typical|exact|actual"
    r"|common|popular|frequent|expensive|recent|combined|located|based|used|shown|given|marked|[a-z]+est|still"
    r"|often|usually|ever|s|t|people|square|during|altogether|place|times?"
    "|hi|hello|thanks|need|know|like|persons?|items?|entries|lines|file|sheet|all|see|ve|bar|line|pie|scatter",
    "[何全一番最多少高低大小長短中内計額]|教|知|挙|願|確認|社内|集計|時間|以[上下内降前]|[人者店部課別各]|全体"
    f"|{CHART.pattern}|棒|折|線|円|描",
)
"""Words that are neither names nor filters."""
