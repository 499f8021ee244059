"""Lets only the user's own page reach the server, and lets that page reach nothing else.

The token is the first part of every path, so scripts, the socket, uploads and downloads all need
it. A cookie would not do: browsers send those to every port of a host, and so to other programs.

Other users of the machine can read a program's arguments. So the browser is started with a ticket,
which can be exchanged for the token only once.
"""

from __future__ import annotations

import secrets
from urllib.parse import parse_qs

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
POLICY_VIOLATION = 1008
_NO_TOKEN = "Open the address that `eqseek ui` printed, with its token. It is new at each start."


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self.ticket: str | None = secrets.token_urlsafe(24)  # until it is used
        ending = "" if port == 80 else f":{port}"
        self._hosts = (LOOPBACK + ending, "localhost" + ending)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers())
            await send(message)

        if scope["path"] == "/":  # the printed address
            query = parse_qs(scope["query_string"].decode("latin-1"))
            if self._redeem(query.get("ticket", [""])[0], headers):
                onward = RedirectResponse(f"/?token={self._token}")
                return await onward(scope, receive, send_guarded)
            given = query.get("token", [""])[0]
            scope = {**scope, "path": f"/{given}/"}
        is_known = _matches(scope["path"].removeprefix("/").partition("/")[0], self._token)
        if refusal := self._refusal(headers) or (None if is_known else _NO_TOKEN):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": POLICY_VIOLATION})
            return await PlainTextResponse(refusal, 403)(scope, receive, send_guarded)
        # There is no proxy, and NiceGUI would put such a header into the page's addresses.
        own = [pair for pair in scope["headers"] if not pair[0].startswith(b"x-forwarded")]
        return await self._app({**scope, "headers": own}, receive, send_guarded)

    def _redeem(self, given: str, headers: Headers) -> bool:
        if self.ticket is None or self._refusal(headers) or not _matches(given, self.ticket):
            return False
        self.ticket = None
        return True

    def _refusal(self, headers: Headers) -> str | None:
        """Another host's name may have been pointed at this machine, by a site that is open."""
        if len(hosts := headers.getlist("host")) != 1 or hosts[0] not in self._hosts:
            return f"This server answers only as {self._hosts[0]}."
        if any(origin != f"http://{hosts[0]}" for origin in headers.getlist("origin")):
            return "This server answers only its own page."
        return None

    def _headers(self) -> dict[str, str]:
        sockets = " ".join(f"ws://{host}" for host in self._hosts)
        policy = [
            "default-src 'none'",
            "script-src 'self' 'unsafe-inline' 'unsafe-eval'",  # which NiceGUI needs
            "style-src 'self' 'unsafe-inline'",
            "img-src 'self' data:",
            "font-src 'self' data:",
            f"connect-src 'self' {sockets}",
            "base-uri 'none'",
            "form-action 'none'",
            "frame-ancestors 'none'",
        ]
        return {
            "Content-Security-Policy": "; ".join(policy),
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
        }


def _matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
