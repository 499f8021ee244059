"""A template that names standard models, such as "hill" or "gaussian(x) + line(x)"."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from eqseek.catalogue.composite import UNKNOWN, Composite, Part
from eqseek.catalogue.entries import Entry, entry_named, find_entry, near_names
from eqseek.catalogue.naming import labels, usual_formula
from eqseek.catalogue.starts import Starter
from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.errors import InputError
from eqseek.expression.names import FUNCTIONS, find_column, split_unit, symbols_for
from eqseek.expression.parser import names_in
from eqseek.expression.text import to_text

ROWS, ROUNDS = 500, 4  # that the starts are found on, and sets of draws for each model
_CALL = re.compile(r"\s*([^()*/=^]+?)\s*(?:\(([^()]*)\))?\s*")


def spelt_out(data: Dataset, known: Knowledge, forbidden: Collection[int] = ()) -> Knowledge:
    """With the formula and its starts in place of the names. Any other template is unchanged."""
    calls = _calls(known.template or "", data, known)
    if not calls:
        return known
    rows = data.sample(ROWS)
    starter = Starter(rows, [np.ones(len(rows)) if rows.sigma is None else 1 / rows.sigma])
    usable = [k for k, (low, high) in enumerate(data.ranges) if low < high and k not in forbidden]
    usable = [k for k in usable if data.columns[k] not in data.categories]
    parts = [starter.part(entry, _columns(entry, given, data, usable)) for entry, given in calls]
    model, symbols = _started(parts, starter), symbols_for(data.columns)
    taken = [*symbols_for([data.target]), *(split_unit(name)[0] for name in data.columns)]
    names = [label.name for label in labels(model, symbols, taken)]
    formula, start = usual_formula(model), {}
    for name, value in zip(names, formula.constants, strict=True):
        low, high = known.bounds.get(name, (None, None))
        start[name] = float(np.clip(value, -math.inf if low is None else low, high))
    return replace(known, template=to_text(formula, symbols, names), start=start | known.start)


def _calls(text: str, data: Dataset, known: Knowledge) -> list[tuple[Entry, str | None]]:
    """The entries and their arguments; or nothing, if it is a formula."""
    matches = [match for piece in text.split("+") if (match := _CALL.fullmatch(piece))]
    own = {*symbols_for(data.columns), *(split_unit(name)[0] for name in data.columns)}
    own |= {*FUNCTIONS, *data.rules.functions.by_name, *known.start}
    if len(matches) <= text.count("+") or any(own & set(names_in(m[1])) for m in matches):
        return []
    is_meant = all(entry_named(m[1]) or (len(m[1]) > 2 and near_names(m[1])) for m in matches)
    return [(find_entry(m[1]), m[2]) for m in matches] if is_meant else []


def _columns(entry: Entry, given: str | None, data: Dataset, usable: list[int]) -> list[int]:
    columns = usable
    if given is not None:
        columns = [find_column(name.strip(), data.columns, entry.key) for name in given.split(",")]
    if len(set(columns)) != entry.width or len(columns) != entry.width:
        example = ", ".join([*symbols_for(data.columns), "z"][: entry.width])
        inputs = "one input" if entry.width == 1 else f"{entry.width} inputs"
        raise InputError(
            f"{entry.key} takes {inputs}, and has {len(set(columns))}; "
            f"name the columns, as in {entry.key}({example})"
        )
    return columns


def _started(parts: Sequence[Part], starter: Starter) -> Composite:
    """A part at a time from what the others leave, with the peaks last."""
    rng, level = np.random.default_rng(0), any(part.entry.level for part in parts)
    order = sorted(range(len(parts)), key=lambda k: parts[k].entry.field == "peaks")
    model = Composite((), UNKNOWN if level else None)
    for k in order:
        fitted = starter.fitted(replace(model, terms=(*model.terms, (parts[k],))), rng, ROUNDS)
        if fitted is None:
            entry = parts[k].entry
            raise InputError(
                f"{entry.key}, {entry.text}, is undefined on some rows, or needs an input that "
                "starts from zero or above; remove those rows, or write the template as a formula"
            )
        model = fitted
    return replace(model, terms=tuple(model.terms[order.index(k)] for k in range(len(parts))))
