import random

import pytest

from teashi.core.errors import ToolError
from teashi.core.jsonio import dumps
from teashi.core.results import ToolResult
from teashi.results.handles import alternatives, lookup, resolve
from tests.support.results import CLOSES, calls_of

TEXT = '{"n": 1.10,\n "名": [12345678901234567890123]}'


def test_handles_resolve_at_any_depth():
    arguments = {"a": "$r1", "b": [{"c": "$r1/rows/1/close"}], "d": "$$r1", "e": "pay $r1", "f": "$5"}
    expected = {"a": CLOSES, "b": [{"c": 145.34}], "d": "$r1", "e": "pay $r1", "f": "$5"}
    assert resolve(arguments, {}, calls_of(CLOSES)) == expected


@pytest.mark.parametrize(
    "schema",
    [{"type": "string"}, {"type": ["string", "null"]}, {"anyOf": [{"$ref": "#/$defs/t"}, {"type": "null"}]}],
)
def test_a_string_parameter_gets_the_original_text(schema):
    root = {"properties": {"a": schema, "b": {"items": schema}}, "$defs": {"t": {"type": "string"}}}
    assert resolve({"a": "$r1", "b": ["$r1/n"]}, root, calls_of(TEXT)) == {"a": TEXT, "b": ["1.10"]}


def test_a_parameter_that_takes_either_gets_the_value():
    schema = {"properties": {"a": {"type": ["string", "object"]}}}
    assert (
        dumps(resolve({"a": "$r1"}, schema, calls_of(TEXT))["a"])
        == '{"n":1.10,"名":[12345678901234567890123]}'
    )


def test_a_summary_is_not_the_text_of_structured_content():
    calls = calls_of(ToolResult([{"type": "text", "text": "One row."}], {"n": 1}))
    assert resolve({"a": "$r1"}, {"properties": {"a": {"type": "string"}}}, calls) == {"a": '{"n":1}'}


def test_a_tool_cannot_change_the_stored_result():
    calls = calls_of({"rows": [1, 2]})
    resolve({"a": "$r1"}, {}, calls)["a"]["rows"].clear()
    assert lookup("r1/rows", calls) == [1, 2]


def test_pointers_are_json_pointers():
    assert lookup("$r1/a~1b/~0/0", calls_of({"a/b": {"~": [7]}})) == 7


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("$r9", "no result r9. The latest are r1"),
        ("$r2", "ended as error"),
        ("$r1/row", 'keys are ["symbol","rows"]'),
        ("$r1/rows/4", "list of 4"),
        ("$r1/rows/-1", "list of 4"),
        ("$r1/symbol/0", "It is text"),
    ],
)
def test_a_bad_handle_says_what_there_is(reference, message):
    with pytest.raises(ToolError) as error:
        resolve({"a": reference}, {}, calls_of(CLOSES, ToolResult.error("No.")))
    assert message in str(error.value)


@pytest.mark.limit("Nesting of arguments")
def test_deep_nesting_is_refused():
    value = []
    for _ in range(5000):
        value = [value]
    with pytest.raises(ToolError, match="nested"):
        resolve({"a": value}, {}, {})


def test_a_percent_encoded_reference_leads_to_its_schema():
    schema = {"$defs": {"Text[str]": {"type": "string"}}}
    assert {"type": "string"} in alternatives([{"$ref": "#/$defs/Text%5Bstr%5D"}], schema)


def test_any_reference_resolves_or_is_explained():
    pieces = [
        "/",
        "/",
        "/rows",
        "/0",
        "/close",
        "0",
        "1",
        "-",
        "~",
        "~0",
        "~1",
        "$",
        "r",
        "²",
        "１",
        " ",
        "\n",
    ]
    rng, calls, outcomes = random.Random(0), calls_of(CLOSES, TEXT), set()
    for _ in range(2000):
        reference = rng.choice(["$r1", "$r2", "$r"]) + "".join(
            rng.choices([*pieces, "9" * 5000], k=rng.randrange(5))
        )
        try:
            outcomes.add(resolve({"a": reference}, {}, calls)["a"] == reference)
        except ToolError:
            outcomes.add("explained")
    assert outcomes == {True, False, "explained"}
