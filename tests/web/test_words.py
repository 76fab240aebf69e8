import ast
import json
import re
from pathlib import Path
from string import Formatter

import pytest

import teashi.web
from teashi.models.service import Service
from teashi.web.words import in_japanese

FOLDER = Path(teashi.web.__file__).parent


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_each_of_the_pages_texts_has_its_japanese_with_the_same_fields():
    japanese = json.loads((FOLDER / "ja.json").read_text("utf-8"))
    nodes = (node for path in FOLDER.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    used = {
        node.args[0].value
        for node in nodes
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "t"
    }

    assert used == japanese.keys()
    assert [text for text in used if fields(text) != fields(japanese[text])] == []


def test_each_translated_error_is_still_worded_so_in_the_source():
    errors = json.loads((FOLDER / "ja_errors.json").read_text("utf-8"))
    source = "".join(path.read_text("utf-8") for path in FOLDER.parent.rglob("*.py"))
    texts = re.sub(r"\{[^{}\n]+\}", "{}", re.sub(r'"\n +f?"', "", source))

    assert [english for english in errors if english not in texts] == []
    assert [text for text in errors if len(fields(errors[text])) != text.count("{}")] == []


@pytest.mark.parametrize(
    ("error", "japanese"),
    [
        (
            Service(model="ollama:qwen2.5", url="").overflow("400: {long} (9 k)"),
            "会話が ollama:qwen2.5 には長すぎます（400: {long} (9 k)）。",
        ),
        (
            "The server 'a' did not start: no a.py. Rare words.",
            "サーバー 'a' が起動しませんでした（no a.py）。 Rare words.",
        ),
    ],
)
def test_an_error_keeps_its_facts_in_japanese(error, japanese):
    assert in_japanese(str(error)) == japanese
