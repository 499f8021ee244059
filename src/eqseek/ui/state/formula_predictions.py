"""A formula's value for typed inputs. They go the way of a table's, in `eqseek predict`."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from contextlib import suppress

from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.result.time_axes import fitted_range
from eqseek.tables.roles import Roles
from eqseek.ui.state.answer import Estimate, Field, Prediction, number, span
from eqseek.ui.state.comparison import spelt, typical
from eqseek.ui.state.typed import as_number, as_table
from eqseek.workflows.opened import Opened
from eqseek.workflows.predict import added_columns
from eqseek.workflows.rows import unheard

_HOLDS = {"confidence": "The true value", "prediction": "A new measurement"}
_OF_ONE_ROW = {
    r"^1 of 1 rows lie": "these inputs lie",
    r"^the formula is undefined.*": "the formula is undefined for these inputs",
    r"^the band leaves out the other forms that read (.*?) \(there is no.*": (
        r"the range leaves out other forms, which read \1"
    ),
}


def fields(opened: Opened) -> list[Field]:
    result, found = opened[0][0], []
    usual = typical(result) if result.ranges else None
    for k in sorted({k for _, each in opened for k in each.member.formula.columns}):
        own = result.categories.get(name := result.columns[k])
        levels = own.levels if own and own.kind != "either" else ()
        hint = f"Fitted from {fitted_range(result, k)}" if result.ranges and not levels else ""
        found.append(Field(name, hint, "" if usual is None else spelt(result, k, usual[k]), levels))
    if any(each.member.by_group for _, each in opened):
        found.append(
            Field(result.roles.get("groups", "group"), "", result.labels[0], result.labels)
        )
    return found


def predict(opened: Opened, typed: Mapping[str, str]) -> Prediction:
    result, cells = opened[0][0], {}
    for field in fields(opened):
        text = typed.get(field.name, field.usual)
        is_number = not (field.levels or field.name in result.times)
        cells[field.name] = repr(as_number(field.name, text)) if is_number or not text else text
    is_grouped = any(each.member.by_group for _, each in opened)
    roles = Roles(groups=list(cells)[-1] if is_grouped else None, missing=("none",))
    table, notes = as_table(cells or {"row": "1"}), list[str]()
    values, bands = added_columns(opened, table, roles, notes.append), {}
    for kind in _HOLDS:
        with suppress(InputError):  # not every model has either
            tell = notes.append if kind == "confidence" else unheard
            bands[kind] = added_columns(opened, table, roles, tell, kind)
    for pattern, plain in _OF_ONE_ROW.items():
        notes = [re.sub(pattern, plain, note) for note in notes]
    estimates = [_estimate(opened, name, line, bands) for name, line in values.items()]
    return Prediction(estimates[-1:] + estimates[:-1], list(dict.fromkeys(notes)))


def _estimate(
    opened: Opened, column: str, line: Array, bands: Mapping[str, Mapping[str, Array]]
) -> Estimate:
    result, stem = opened[0][0], column.removesuffix("_predicted")
    if line.dtype.kind == "U":
        return Estimate(f"{result.measured} is most likely", str(line[0]) or "undefined")
    if not math.isfinite(value := float(line[0])):
        return Estimate(result.subject, "undefined")
    edges = {
        _HOLDS[kind]: (float(own[f"{stem}_low"][0]), float(own[f"{stem}_high"][0]))
        for kind, own in bands.items()
        if f"{stem}_low" in own
    }
    if result.classes:
        name = f"The chance that it is {column.removeprefix(f'{result.measured}_p_')}"
        return Estimate(
            name, f"{value:.1%}", [(k, f"{a:.1%} to {b:.1%}") for k, (a, b) in edges.items()]
        )
    ranges = [(k, span(a, b)) for k, (a, b) in edges.items() if number(a) != number(b)]
    return Estimate(result.subject, number(value), ranges)  # an exact law has none to show
