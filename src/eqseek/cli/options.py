"""Options that several commands take."""

from __future__ import annotations

from typing import Any

import typer


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)
