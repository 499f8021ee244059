"""Options that several commands take."""

from __future__ import annotations

from typing import Any

import typer


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


TARGET = option("COLUMN", "The column to explain. Default: the last with no other role.")
IGNORE = option("COLUMN", "A column to leave out. Repeat it, or separate names by commas.")
SIGMA = option("COLUMN", "The column with the target's error bars.")
DROP_MISSING = typer.Option("--drop-missing", help="Leave out rows with missing values.")
SEED = option("N", "Default: a fresh one, shown with the result.")
OPERATORS = option("NAMES", 'What formulas may use, such as "+ - * / exp" or "default erf".')
OUT = option("MODEL", "Save the model in this JSON file.")
JSON = typer.Option("--json", help="Print the result as one JSON object.")
NETWORK = option("FOLDER", "A saved network, or hf://owner/name. Default: the shipped one.")
