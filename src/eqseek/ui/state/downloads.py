"""The files that can be taken away."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from eqseek.ui.state.answer import Answer, Choice
from eqseek.ui.state.sheet import PASTED, Spreadsheet

_SUFFIXES = {"latex": ".tex", "excel": ".xlsx", "c": ".c", "fortran": ".f90", "sympy": ".txt"}
LONGEST_STEM = 60


class Download(NamedTuple):
    label: str
    name: str
    write: Callable[[Path], object]
    purpose: str = ""


def _stem(title: str) -> str:
    """Letters and digits, so that it is safe as a file's name anywhere."""
    return "_".join(re.findall(r"\w+", title.rsplit(".", 1)[0]))[:LONGEST_STEM] or "table"


def export(answer: Answer, choice: Choice, to: str) -> Download:
    name = f"{_stem(answer.table_name)}_formula{_SUFFIXES.get(to, '.py')}"
    label = "Download a workbook" if to == "excel" else "Download as a file"
    return Download(label, name, partial(answer.export, choice, to))


def files(answer: Answer, choice: Choice, latest: Spreadsheet | None) -> list[Download]:
    """`latest` is the table that is open, which may be a new one to predict."""
    stem, own = _stem(answer.table_name), answer.sheet
    found = [Download("Model", f"{stem}_model.json", answer.save, "To open here again")]
    if own:
        write = partial(answer.write_report, choice)
        found.append(Download("Report", f"{stem}_report.html", write, "One page, to print or send"))
    for sheet in dict.fromkeys(filter(None, [own, latest])):
        label = "Predictions" if sheet is own else f"Predictions for {sheet.title}"
        found.append(predictions(answer, choice, sheet, label))
    if own and own.title == PASTED:
        copy = partial(shutil.copyfile, own.source.path)
        found.append(Download("Pasted cells", PASTED, copy, "The table that the command reads"))
    return found


def predictions(answer: Answer, choice: Choice, sheet: Spreadsheet, label: str) -> Download:
    name, write = f"{_stem(sheet.title)}_predictions.csv", partial(_predict, answer, choice, sheet)
    return Download(label, name, write, "The table, with the formula's values")


def _predict(answer: Answer, choice: Choice, sheet: Spreadsheet, path: Path) -> None:
    pages = answer.predictions(choice, sheet)
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # or Excel would guess wrongly
        file.writelines(pages)
