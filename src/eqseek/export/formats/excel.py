"""A spreadsheet formula, or a workbook that holds it.

It reads row 2, with the model's inputs in their order from column A, and then any group's label.
"""

from __future__ import annotations

import io
import math
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from eqseek.data.dataset import Array
from eqseek.data.time_axis import TimeAxis
from eqseek.errors import InputError
from eqseek.export import levels
from eqseek.export.dialect import Dialect
from eqseek.export.listing import ListedConstant, Listing
from eqseek.kernels.evaluate import evaluate
from eqseek.result.record import Result

DOCUMENT_SUFFIX = ".xlsx"
LONGEST_FORMULA = 8192  # Excel's own limit
EXAMPLE_ROWS = 5
DAY, SERIAL_OF_1970 = 86_400, 25_569  # a spreadsheet holds a time as a number of days


def _number(value: float) -> str:
    return repr(value).upper().removesuffix(".0")


_DIALECT = Dialect("excel", _number, lambda row: row.name.upper(), has_lambertw=False)


def _serial(axis: TimeAxis, elapsed: float = 0.0) -> float:
    seconds = axis.origin_seconds + elapsed * axis.unit_seconds
    return seconds / DAY + SERIAL_OF_1970 * axis.has_dates


def _elapsed(cell: str, axis: TimeAxis) -> str:
    """Rounded to what a serial number can hold, lest the origin fall just below zero."""
    seconds = f"ROUND(({cell}-({_number(_serial(axis))}))*{DAY},{5 if axis.has_dates else 9})"
    return f"({seconds}/{_number(axis.unit_seconds)})"


def _formulas(listing: Listing, row: int, constants: list[str]) -> list[str]:
    cells = [xl_rowcol_to_cell(row, column) for column in listing.inputs]
    cells = [_elapsed(c, axis) if axis else c for c, axis in zip(cells, listing.axes, strict=True)]
    texts = ["=" + text for text in _DIALECT.write_all(listing.formulas, [*cells, *constants])[1]]
    if max(map(len, texts)) > LONGEST_FORMULA:
        advice = "export one group at a time" if listing.labels else "choose a smaller size"
        cause = ", which has no lambertw" * ("lambertw" in listing.operators)
        raise InputError(f"the formula is too long for Excel{cause}; {advice}")
    return texts


def _by_label(
    listing: Listing, entry: ListedConstant, row: int, labels: list[str], values: list[str]
) -> str:
    """Unlike a look-up, this minds case and wildcards. An unknown label gives #VALUE!."""
    if len(values) == 1:
        return f"({values[0]})" if values[0].startswith("-") else values[0]
    cell = xl_rowcol_to_cell(row, entry.column if entry.category else len(listing.result.columns))
    place = "+".join(f"{k}*EXACT({cell},{label})" for k, label in enumerate(labels, 1))
    return f"CHOOSE({place},{','.join(values)})"


def write(listing: Listing) -> str:
    constants = []
    for entry in listing.entries:
        names = levels.names_of(entry) if entry.category else listing.labels
        values = [_number(each.value) for each in entry.values]
        constants.append(_by_label(listing, entry, 1, [*map(levels.excel_text, names)], values))
    return "\t".join(_formulas(listing, 1, constants)) + "\n"  # which pastes across cells


def legend(listing: Listing) -> str:
    """The cells need not be where the user's own sheet has those columns."""
    result = listing.result
    names = [*result.columns, result.roles.get("groups", "group")]
    read = {*listing.inputs, *(entry.column for entry in listing.entries if entry.category)}
    read |= {len(result.columns)} if listing.labels[1:] else set()
    cells = ", ".join(f"{names[k]!r} from {xl_rowcol_to_cell(1, k)}" for k in sorted(read))
    outputs = ", ".join(repr(_heading(each.result)) for each in listing.outputs)
    return f"the formula reads {cells or 'no cell'}, and gives {outputs}"


def _from_sheet(
    listing: Listing, entry: ListedConstant, row: int, place: tuple[list[str], list[str]]
) -> str:
    """A lookup goes by ranges, since its levels may be too many to list."""
    if not entry.category:
        return _by_label(listing, entry, row, *place)
    labels, values = (f"{cells[0]}:{cells[-1].partition('!')[2]}" for cells in place)
    matches = f"--EXACT({labels},{xl_rowcol_to_cell(row, entry.column)})"
    return f"(SUMPRODUCT({matches},{values})/SUMPRODUCT({matches}))"


def document(listing: Listing) -> bytes:
    """One sheet has rows to fill down from, across the fitted range; one has the constants."""
    file = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(
        file, options | {"nan_inf_to_errors": True, "use_future_functions": True}
    ) as book:
        sheet, bold = book.add_worksheet("formula"), book.add_format({"bold": True})
        places = _write_constants(book.add_worksheet("constants"), listing, bold)
        result, labels = listing.result, listing.labels
        header = [
            *result.columns,
            *[result.roles.get("groups", "group")] * bool(labels),
            *(_heading(each.result) for each in listing.outputs),
        ]
        _write_line(sheet, 0, header, bold)
        X, values, shown_levels = _examples(listing)
        for row, (inputs, outputs) in enumerate(zip(X.tolist(), values.tolist(), strict=True), 1):
            pairs = zip(map(result.times.get, result.columns), inputs, strict=True)
            given = [_serial(axis, each) if axis else each for axis, each in pairs]
            given = [shown_levels.get(k, each) for k, each in enumerate(given)]
            _write_line(sheet, row, [*given, *labels[:1]])
            cells = [
                _from_sheet(listing, entry, row, place)
                for entry, place in zip(listing.entries, places, strict=True)
            ]
            texts = zip(_formulas(listing, row, cells), outputs, strict=True)
            for column, (text, value) in enumerate(texts, len(header) - len(outputs)):
                shown = value if math.isfinite(value) else "#NUM!"
                sheet.write_formula(row, column, text, None, shown)
        for each in book.worksheets():
            for column in range(max(len(header), 5) + 1):
                each.set_column(column, column, 18)
        for name, axis in result.times.items():
            style = {"num_format": "yyyy-mm-dd hh:mm:ss" if axis.has_dates else "[h]:mm:ss"}
            column = result.columns.index(name)
            sheet.set_column(column, column, 20, book.add_format(style))
    return file.getvalue()


def _examples(listing: Listing) -> tuple[Array, Array, dict[int, str | float]]:
    """Some inputs and their outputs; and by its column, the level that each category is at."""
    result = listing.result
    lows, highs = np.transpose(result.ranges or [(1.0, 1.0)] * len(result.columns))
    X, shown = np.linspace(lows, highs, EXAMPLE_ROWS), dict[int, str | float]()
    categories = {result.columns.index(name): own for name, own in result.categories.items()}
    categories |= {e.column: e.category for e in listing.entries if e.category}
    for k, own in categories.items():
        X[:, k] = own.codes[0] if own.codes else 0
        if own.levels:
            shown[k] = own.levels[0] if own.is_text else own.codes[0]
    firsts = [entry.values[0].value for entry in listing.entries]
    table = np.hstack([X[:, listing.inputs], np.tile(firsts, (len(X), 1))])
    return X, np.transpose([evaluate(formula, table) for formula in listing.formulas]), shown


def _heading(result: Result) -> str:
    return f"P({result.classes.event})" if result.classes else result.subject


def _write_constants(sheet: Any, listing: Listing, bold: Any) -> list[tuple[list[str], list[str]]]:
    """Return the cells of each one's labels and values."""
    _write_line(sheet, 0, ["constant", "value", "standard error", "unit", "group"], bold)
    places, row = [], 1
    for entry in listing.entries:
        first = row + 1
        names = levels.names_of(entry) if entry.category else [v.group or "" for v in entry.values]
        for each, name in zip(entry.values, names, strict=True):
            error = (
                each.stderr if math.isfinite(each.stderr) else "unknown" * math.isinf(each.stderr)
            )
            _write_line(sheet, row, [entry.name, each.value, error, each.unit, name])
            row += 1
        labels, values = ([f"constants!${c}${k}" for k in range(first, row + 1)] for c in "EB")
        places.append((labels, values))
    return places


def _write_line(sheet: Any, row: int, cells: list[Any], style: Any = None) -> None:
    """XlsxWriter's own `write` would take {=...} for a formula, whatever its options."""
    for column, cell in enumerate(cells):
        write = sheet.write_string if isinstance(cell, str) else sheet.write_number
        write(row, column, cell, style)
