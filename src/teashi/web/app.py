"""The routes: one page, its files, and uploads."""

import copy
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from nicegui import ui

from teashi.agent import uploads
from teashi.core.errors import TeashiError
from teashi.web.views.page import Page
from teashi.web.words import language
from teashi.web.workspace import Workspace

_STATIC = Path(__file__).parent / "static"


def page_app(workspace: Workspace) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.post("/upload")
    async def upload(request: Request, name: str) -> JSONResponse:
        try:
            return JSONResponse({"id": await workspace.upload(name, request.stream())})
        except TeashiError as error:
            return JSONResponse(
                {"error": str(error)}, 413 if isinstance(error, uploads.TooLargeError) else 400
            )

    @ui.page("/", response_timeout=60)
    async def page(c: str = "", view: str = "chat") -> None:
        client = ui.context.client
        client.page = copy.copy(client.page)  # its language is otherwise one for all browsers
        client.page.language = "ja" if language() == "ja" else "en-US"
        for path in sorted(_STATIC.glob("*.css")):
            ui.add_head_html(f'<link rel="stylesheet" href="{_address(path)}">')
        ui.add_head_html(f'<script src="{_address(_STATIC / "page.js")}"></script>')
        await Page(workspace).open(c, view, history="replace")

    ui.run_with(
        app,
        title="teashi",
        favicon=(_STATIC / "icon.svg").read_text("utf-8"),
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=30,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return app


def _address(path: Path) -> str:
    return f"static/{path.name}?v={path.stat().st_mtime_ns}"
