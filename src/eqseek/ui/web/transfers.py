"""Files from the browser, and to it. They go straight to and from the session's folder."""

from __future__ import annotations

import secrets
from pathlib import Path

from fastapi import FastAPI, Request
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, PlainTextResponse, Response

from eqseek.report.scene import short
from eqseek.ui.state.session import Failure, Session
from eqseek.ui.state.sheet import PASTED, Named

MOST_BYTES = 500 * 10**6
LIMIT = f"{MOST_BYTES // 10**6} MB"
LONGEST_NAME = 200
TOO_LARGE = (
    f"a file may have up to {LIMIT} here; for a larger one, name it when you start, as in "
    "`eqseek ui table.csv`"
)

_offered: dict[str, tuple[Path, str]] = {}


def offer(path: Path, name: str) -> str:
    """The address from which a file that the session wrote can be fetched."""
    key = secrets.token_hex(8)
    _offered[key] = path, name
    return f"/download/{key}"


def add_routes(app: FastAPI, session: Session) -> None:
    @app.put("/upload")
    async def upload(request: Request, name: str = PASTED, size: int = 0) -> Response:
        """The page states the size of a file that is too large, and does not send it."""
        title = "".join(filter(str.isprintable, name.replace("\\", "/").rpartition("/")[2]))
        title, path = title[-LONGEST_NAME:] or PASTED, session.new_path()
        stated = max(size, int(request.headers.get("content-length", 0)))
        try:
            session.loading = title
            if stated <= MOST_BYTES and await _receive(request, path):
                session.open(Named(path, None, title))
                return Response(status_code=204)
            session.failure, status = Failure(f"{short(title)} is too large", TOO_LARGE), 413
        except (ClientDisconnect, OSError) as error:
            cause = getattr(error, "strerror", None) or "it was cut short"
            session.failure, status = Failure(f"{short(title)} did not arrive", cause), 400
        session.loading = None
        path.unlink(missing_ok=True)
        return PlainTextResponse(session.failure.message, status, {"Connection": "close"})

    @app.get("/download/{key}")
    def download(key: str) -> Response:
        if key not in _offered:
            return PlainTextResponse("There is no such file.", 404)
        path, name = _offered[key]
        return FileResponse(path, media_type="application/octet-stream", filename=name)


async def _receive(request: Request, path: Path) -> bool:
    """Whether it kept within the limit. A request need not state its length."""
    with path.open("wb") as file:
        async for piece in request.stream():
            if file.tell() + len(piece) > MOST_BYTES:
                return False
            file.write(piece)
    return True
