"""The page at `/`, its files, and the example inputs."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from phonotact.bundled import EXAMPLES

_WEB = Path(__file__).parents[1] / "web"
_POLICY = (
    "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'; base-uri 'none'"
)


def install(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_WEB / "index.html", headers={"Content-Security-Policy": _POLICY})

    app.mount("/web", StaticFiles(directory=_WEB))
    app.mount("/examples", StaticFiles(directory=EXAMPLES))
