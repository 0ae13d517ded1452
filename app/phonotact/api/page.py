"""The page at `/`, the API's page at `/docs`, their files, and the example inputs."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from phonotact.bundled import EXAMPLES

_WEB = Path(__file__).parents[1] / "web"
_POLICY = (
    "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'; base-uri 'none'"
)
_REVALIDATE = {"Cache-Control": "no-cache"}
"""Or after an upgrade, a browser might run old modules beside new ones."""


class _Modules(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_REVALIDATE)
        return response


def install(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        headers = {"Content-Security-Policy": _POLICY, **_REVALIDATE}
        return FileResponse(_WEB / "index.html", headers=headers)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(_WEB / "docs.html", headers=_REVALIDATE)

    app.mount("/web", _Modules(directory=_WEB))
    app.mount("/examples", StaticFiles(directory=EXAMPLES))
