"""Starts the server, opens the browser, and ends both cleanly."""

from __future__ import annotations

import logging
import os
import secrets
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import Client, app, ui

from eqseek.errors import InputError
from eqseek.report.figures import ACCENT
from eqseek.ui.state.pictures import typeset_lines
from eqseek.ui.state.session import Session
from eqseek.ui.state.sheet import Named
from eqseek.ui.views import page
from eqseek.ui.web import transfers
from eqseek.ui.web.guard import LOOPBACK, Guard

STATIC = Path(__file__).parents[1] / "static"
# How long a search outlives its last tab; and how long a tab that is loading may take to connect.
GRACE_SECONDS, LOADING_SECONDS = 3.0, 30.0
RECONNECT_SECONDS = 60.0  # it also sets how late a busy server's pings may be
# A click waits this long for the GIL at each system call, during a search. The default is 5 ms.
SWITCH_SECONDS = 0.001


class Attendance:
    """Ends the search when no tab is left. A reload closes a tab too, but soon opens another."""

    def __init__(self, session: Session) -> None:
        self._session, self._deadline = session, 0.0
        self._loading: dict[str, float] = {}

    def expect(self, client: Client) -> None:
        self._loading[client.id] = time.monotonic() + LOADING_SECONDS
        client.on_connect(lambda: self._loading.pop(client.id, None))

    def check(self) -> None:
        now = time.monotonic()
        self._loading = {key: end for key, end in self._loading.items() if end > now}
        if self._loading or any(each.has_socket_connection for each in Client.instances.values()):
            self._deadline = now + GRACE_SECONDS
        elif now > self._deadline:
            self._session.stop()


def serve(table: Path | None, port: int, announce: Callable[[str], None], browse: bool) -> None:
    """Until Ctrl-C. `announce` is given the address, once it can be reached."""
    listener, session, token = _listen(port), Session(), secrets.token_urlsafe(24)
    port = listener.getsockname()[1]
    root = f"http://{LOOPBACK}:{port}/"
    logging.getLogger("eqseek").addHandler(logging.NullHandler())  # its notes are on the page
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        if table:
            session.open(Named(table, None, table.name))
        session.drawing.submit(partial(typeset_lines, [r"y = \frac{1}{x}"]))  # loads the fonts
        guard = Guard(_application(session, token), port, token)
        config = uvicorn.Config(
            guard, log_level="error", proxy_headers=False, server_header=False,
            timeout_graceful_shutdown=2,
        )  # fmt: skip
        announce(f"{root}?token={token}")
        if browse and _has_display():
            address = f"{root}?ticket={guard.ticket}"
            threading.Thread(target=_browse, args=(address,), daemon=True).start()
        uvicorn.Server(config).run([listener])
    except KeyboardInterrupt:
        pass
    finally:
        is_idle = False
        with suppress(KeyboardInterrupt):
            is_idle = session.close()
    if not is_idle:  # Python would wait for the thread
        sys.stdout.flush()
        os._exit(0)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(
            f"cannot listen on port {port} ({cause}); choose another, or leave out --port"
        ) from None


def _application(session: Session, token: str) -> FastAPI:
    attendance = Attendance(session)

    @ui.page("/", response_timeout=LOADING_SECONDS)
    def index(client: Client) -> None:
        attendance.expect(client)
        # Not sooner, or a first run's compiling would hold up the page that shows its progress.
        client.on_connect(lambda: session.kernels.load())
        ui.colors(primary=ACCENT)
        page.show(session)

    transfers.add_routes(app, session)
    app.add_static_files("/static", STATIC, max_cache_age=0)
    app.timer(0.25, attendance.check)
    head = f'<link rel="stylesheet" href="/{token}/static/style.css">'
    head += f'<script src="/{token}/static/page.js" data-limit="{transfers.MOST_BYTES}"></script>'
    ui.add_head_html(head, shared=True)
    outer = FastAPI(openapi_url=None)
    ui.run_with(
        outer, mount_path=f"/{token}", title="eqseek", language="en-US", tailwind=False,
        favicon=(STATIC / "icon.svg").read_text("utf-8"), binding_refresh_interval=None,
        reconnect_timeout=RECONNECT_SECONDS, gzip_middleware_factory=None,
        show_welcome_message=False,
    )  # fmt: skip
    return outer


def _has_display() -> bool:
    """Without one, Python would start a text browser in the user's terminal."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))


def _browse(address: str) -> None:
    with suppress(webbrowser.Error, OSError):
        webbrowser.open(address)
