"""The guard by itself, with no server. `test_page.py` tries the rest of it on a real one."""

import asyncio

import pytest

pytest.importorskip("nicegui")
from eqseek.ui.web.guard import Guard


def ask(guard, query, host="127.0.0.1:8123"):
    sent = []

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "path": "/", "query_string": query.encode()}
    asyncio.run(guard(scope | {"headers": [(b"host", host.encode())]}, None, send))
    return sent[0]["status"], dict(sent[0]["headers"]).get(b"location")


def test_the_browsers_ticket_gives_the_token_once():
    guard = Guard(None, 8123, "secret")
    ticket = guard.ticket
    assert ask(guard, "") == ask(guard, f"ticket={ticket[:-1]}") == (403, None)
    assert ask(guard, f"ticket={ticket}", "elsewhere.invalid:8123") == (403, None)
    assert ask(guard, f"ticket={ticket}") == (307, b"/?token=secret")
    assert ask(guard, f"ticket={ticket}") == ask(guard, "ticket=None") == (403, None)
