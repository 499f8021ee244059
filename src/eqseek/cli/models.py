"""The saved model that a command was given."""

from __future__ import annotations

import os
from pathlib import Path

from eqseek.errors import InputError
from eqseek.result.equations import Equation, EquationTable
from eqseek.result.model_file import load_result
from eqseek.result.record import Result


def open_model(path: Path, size: int | None, rival: int | None) -> tuple[Result, Equation]:
    result = load_result(path)
    return result, EquationTable.of(result).choose(size, rival)


def open_if_model(text: str, size: int | None, rival: int | None) -> tuple[Result, Equation] | None:
    """None if the argument is a formula, rather than the name of a file."""
    if text.lower().endswith(".json") or os.path.isfile(text):
        return open_model(Path(text), size, rival)
    if size is not None or rival is not None:
        raise InputError("--size and --rival choose from a model's formulas; give a model file")
    return None
