"""Plain HTML elements with the page's own styles, and handlers that show an error in place of raising it."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from nicegui import ui
from nicegui.element import Element
from nicegui.elements.mixins.text_element import TextElement
from nicegui.events import GenericEventArguments

from teashi.core.errors import TeashiError, described
from teashi.core.jsonio import dumps
from teashi.core.text import shown
from teashi.web.words import t, translated

E = TypeVar("E", bound=Element)
Handler = Callable[..., Any]
_TEXT_SHOWN = 4000
_MAX_TEXT = 1_000_000


def tag(spec: str, text: str = "", /, **attributes: Any) -> TextElement:
    """`spec` is written as `div.card.open`, and `aria_label` as an attribute means `aria-label`."""
    name, *classes = spec.split(".")
    element = TextElement(tag=name or "div", text=shown(text))
    element.classes.extend(classes)
    element.props.update({key.replace("_", "-"): value for key, value in attributes.items()})
    return element


def icon(name: str, classes: str = "") -> TextElement:
    return tag(f"span.icon{classes}", data_icon=name, aria_hidden="true")


def button(
    text: str, handler: Handler | None, symbol: str = "", classes: str = "", **more: Any
) -> TextElement:
    """With the class `only-icon`, `text` is its name for screen readers and its tooltip."""
    is_named = "only-icon" in classes
    names = {"aria_label": text, "title": text} if is_named else {}
    with tag(f"button.button{classes}", **{"type": "button", **names, **more}) as element:
        if symbol:
            icon(symbol)
        if not is_named:
            tag("span", text)
    return on(element, "click", handler) if handler else element


def outside_link(address: str) -> TextElement:
    return tag("a.button.primary", t("Open the page"), href=address, target="_blank", rel="noreferrer")


def on(element: E, event: str, handler: Handler, script: str = "() => emit()", throttle: float = 0) -> E:
    """`handler` gets what `script` emits."""
    client = element.client

    async def handle(arguments: GenericEventArguments) -> None:
        values = [] if arguments.args is None else arguments.args["values"]
        # The handler may delete its own element, which was the context until here.
        with client:
            try:
                if inspect.iscoroutine(outcome := handler(*values)):
                    await outcome
            except Exception as error:
                complain(described(error))
                if not isinstance(error, TeashiError):
                    raise

    wrapped = f"(event) => ((emit) => ({script})(event))((...values) => emit({{values}}))"
    return element.on(event, handle, js_handler=wrapped, throttle=throttle)


def on_typing(element: E, handler: Handler) -> E:
    return on(element, "input", handler, "(event) => emit(event.target.value)", throttle=0.2)


def search_box(label: str, handler: Handler) -> TextElement:
    with tag("label.search") as box:
        icon("search")
        on_typing(tag("input", type="search", placeholder=label, aria_label=label), handler)
    return box


def folded(spec: str, fill: Callable[[], object], heading: Callable[[], object]) -> TextElement:
    """A `details` element whose content is made when it is first opened."""
    with tag(f"details{spec}") as details, tag("summary"):
        heading()

    def opened() -> None:
        if len(details.default_slot.children) == 1:
            with details, tag(".fold-body"):
                fill()

    return on(details, "toggle", opened, "(event) => event.target.open && emit()")


def long_text(text: str, classes: str = "") -> None:
    """Text as it is, of which a long one shows its start until the rest is asked for."""
    block = tag(f"pre.text{classes}", text[:_TEXT_SHOWN], tabindex=0)
    if len(text) <= _TEXT_SHOWN:
        return

    length = 0

    def show_more() -> None:
        nonlocal length
        length += _MAX_TEXT
        block.set_text(shown(text[:length]))
        more.set_visibility(length < len(text))

    more = button(t("Show more ({count:,} characters in all)", count=len(text)), show_more, classes=".quiet")


def note(text: str, kind: str = "info") -> TextElement:
    symbol = {"info": "info", "warning": "warning_amber", "error": "error_outline"}[kind]
    with tag(f".note.{kind}", role="alert" if kind == "error" else "note") as element:
        icon(symbol)
        tag("span", translated(text))
    return element


def empty(symbol: str, title: str, text: str) -> TextElement:
    with tag(".empty") as element:
        icon(symbol)
        tag("h2", title)
        tag("p", text)
    return element


def modal(title: str, *, persistent: bool = False) -> tuple[ui.dialog, Element]:
    """An open dialog, which is removed when it closes, and the element to fill."""
    with ui.context.client.content, ui.dialog(value=True) as dialog, tag(".modal") as body:
        tag("h2", title)
    dialog.props["aria-label"] = title
    dialog.props.set_bool("persistent", persistent)
    dialog.on("hide", dialog.delete)
    return dialog, body


def complain(text: str) -> None:
    ui.notify(shown(translated(text)), position="top", classes="toast error", multi_line=True, timeout=8000)


def tell(text: str) -> None:
    ui.notify(text, position="top", classes="toast", timeout=2000)


def run(function: str, *arguments: object) -> None:
    """Call a function of `page.js`."""
    ui.run_javascript(f"teashi.{function}(...{dumps(arguments)})")
