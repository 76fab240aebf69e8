import copy

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teashi.hub import requests
from teashi.hub.listing import read_listing
from tests.support.mcp_servers import call, notices, raw, tool_names
from tests.support.mcp_servers_raw import OWN_TOOLS, SCHEMA


def repaired(schema):
    listing = read_listing("", [{"name": "t", "inputSchema": copy.deepcopy(schema)}], [])
    return listing.tools[0].input_schema, listing.repairs


def with_field(field):
    return {"type": "object", "properties": {"a": field}}


@pytest.mark.parametrize(
    "schema",
    [
        with_field({"type": "array", "items": {"$ref": "#"}}),
        {**with_field({"$ref": "#/$defs/a~1b"}), "$defs": {"a/b": {"items": {"$ref": "#/$defs/a~1b"}}}},
        {**with_field({"items": [{"type": "string"}]}), "$schema": "http://json-schema.org/draft-07/schema#"},
        {**with_field({"$ref": "#name"}), "$defs": {"b": {"$anchor": "name"}}},
        with_field({"default": {"$ref": "data"}, "x-vendor": 1, "description": "銘柄"}),
        {"type": "object", "properties": {"$ref": {"type": "string"}, "type": {}}},
    ],
)
def test_a_valid_schema_is_untouched(schema):
    assert repaired(schema) == (schema, ())


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (None, SCHEMA),
        ({}, SCHEMA),
        ({"type": "object"}, SCHEMA),
        ({"type": "object", "properties": None, "required": None}, SCHEMA),
        ({"properties": {"a": {"type": "string"}}}, with_field({"type": "string"})),
        (with_field({"type": "string", "required": True}), with_field({"type": "string"})),
        (with_field({"type": "str", "description": "kept"}), with_field({"description": "kept"})),
        (with_field({"type": "string", "description": None}), with_field({"type": "string"})),
        (with_field("string"), with_field({})),
        (with_field({"$ref": "#/$defs/absent"}), with_field({})),
        (with_field({"$ref": "https://example.com/schema.json"}), with_field({})),
    ],
)
def test_a_schema_is_repaired_no_further_than_needed(schema, expected):
    assert repaired(schema)[0] == expected


KEYWORDS = st.sampled_from(["type", "properties", "items", "required", "anyOf", "enum", "minimum", "a", "0"])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 1) | st.sampled_from(["object", "string", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
    max_leaves=15,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.dictionaries(KEYWORDS, ANYTHING), st.sampled_from(["draft-04", "draft-07", "2020-12", "other"]))
def test_any_schema_becomes_a_valid_object_schema(schema, dialect):
    result, _ = repaired({**schema, "$schema": dialect})
    assert jsonschema_rs.meta.is_valid(result)
    assert result["type"] == "object"
    assert repaired(result) == (result, ())


@pytest.mark.limit("Nesting of a tool's definition")
async def test_bad_entries_cost_only_themselves(hub_of):
    odd_names = ["天気を調べる", "a.b/c d", "x" * 300]
    deep = {}
    for _ in range(150):
        deep = {"items": deep}
    tools = [
        {"name": "good", "inputSchema": SCHEMA, "description": "first"},
        None,
        {"inputSchema": SCHEMA},
        {"name": "good", "inputSchema": SCHEMA, "description": "second"},
        {"name": "bare", "description": 5, "annotations": []},
        {"name": "deep", "inputSchema": deep},
        {"name": "for_apps", "inputSchema": SCHEMA, "_meta": {"ui": {"visibility": ["app"]}}},
        *({"name": name, "inputSchema": SCHEMA} for name in odd_names),
    ]
    hub = hub_of(raw(tools=tools))
    [notice] = await notices(hub)
    assert "entry 2 has no name, and 3 more" in notice
    assert tool_names(hub) == ["good", "bare", *odd_names]
    assert hub.current()[0].tools[0].description == "first"
    assert (await call(hub, "天気を調べる")).text == "天気を調べる done"
    assert "good: an earlier tool has the same name" in (await hub.status("raw")).problems


@pytest.mark.parametrize(
    ("paging", "is_cut"),
    [("by one", False), ("empty cursor", False), ("same cursor", True), ("new cursor", True)],
)
@pytest.mark.limit("A paged list")
async def test_paged_lists(hub_of, paging, is_cut):
    hub = hub_of(raw(paging=paging))
    assert ["did not end" in notice for notice in await notices(hub)] == [True] * is_cut
    assert tool_names(hub) == OWN_TOOLS


async def test_a_list_that_grows_for_ever_is_cut(hub_of, monkeypatch):
    monkeypatch.setattr(requests, "MAX_PAGES", 30)
    hub = hub_of(raw(paging="new tools"))
    assert "did not end" in (await notices(hub))[0]
    assert len(tool_names(hub)) == requests.MAX_PAGES
