"""Reads a target of labels out of a table."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.data.classes import LABELS, Classes, find_classes, number_classes
from eqseek.errors import InputError
from eqseek.tables.columns import Columns
from eqseek.tables.roles import Roles
from eqseek.tables.table import Table

Array = NDArray[Any]

JUDGED_ROWS, FEW_CLASSES = 2000, 10
_NAMES = re.compile(r"class|label|target|outcome|response|diagnosis|y", re.IGNORECASE)


def with_label_target(table: Table, roles: Roles, tell: Callable[[str], None]) -> Roles:
    """A last column of labels is the target if its name says so, or if no other column could be."""
    last = len(table.names) - 1
    is_open = roles.may_classify and roles.target is None and last and _is_open(roles)
    if not is_open or roles.names(name := table.names[last]) or table.wording(last) != "labels":
        return roles
    measured = [table.names[k] for k in range(last) if not table.wording(k)]
    if (_NAMES.fullmatch(name) and "y" not in measured) or (last == 1 == len(measured)):
        return replace(roles, target=name)
    if 1 < len(set(islice(table.cells(last), JUDGED_ROWS)) - {""}) <= FEW_CLASSES < len(table):
        tell(f"the last column holds labels; to predict them, pass --target {shlex.quote(name)}")
    return roles


def read_labels(columns: Columns, target: int) -> tuple[Array, Array] | None:
    """The labels, and NaN for each that is missing. None if the target is a measured quantity."""
    table, roles, model = columns.table, columns.roles, columns.model
    known = model.classes if model else None
    if not (known or (model is None and roles.may_classify)):
        return None
    if table.wording(target) == "labels" or (known and _has_text(known)):
        if not known and roles.noise not in ("auto", LABELS):
            name = table.names[target]
            raise InputError(f"{name!r} holds labels, which have no noise; leave out --noise")
        labels = table.labels(target, [str(each) for each in known.labels] if known else ())
        return labels, np.where(labels == "", np.nan, 0)
    if not (known or roles.noise == LABELS or _is_open(roles)):
        if roles.weights and _is_open(replace(roles, weights=None)):
            _note_weights(columns, target)
        return None
    if known or roles.noise == LABELS:
        values = columns.values(target)
    else:
        values = table.numbers(target, "make it a plain number")
        if not _is_binary(values) or table.error_bars(target) is not None:
            return None
        columns.tell(
            f"{table.names[target]!r} holds only 0 and 1, so the formula is for the log-odds of 1; "
            "for least squares, pass --noise additive"
        )
    return values, 0 * values


def _is_binary(values: Array) -> bool:
    present = values[~np.isnan(values)]
    return bool(np.isin(present, (0, 1)).all() and len(present) and np.ptp(present))


def _note_weights(columns: Columns, target: int) -> None:
    """A survey's weights are easily given as these, which are inverse variances."""
    if _is_binary(columns.table.numbers(target, "make it a plain number")):
        columns.tell(
            f"{columns.table.names[target]!r} holds only 0 and 1, but --weights means least "
            "squares; to classify with weighted rows, pass --sample-weight instead"
        )


def as_places(labels: Array, name: str, known: Classes | None) -> tuple[Array, Classes]:
    if known:
        return find_classes(labels, known.labels), known
    is_whole = labels.dtype.kind == "f" and not np.any(labels % 1) and np.all(abs(labels) < 2**53)
    return number_classes(labels.astype(int) if is_whole else labels, name)


def _has_text(classes: Classes) -> bool:
    return any(isinstance(each, str) and re.search(r"[^\d.+-]", each) for each in classes.labels)


def _is_open(roles: Roles) -> bool:
    """Whether nothing that the user said takes the target for a quantity."""
    stated = (roles.sigma, roles.weights, roles.trials, roles.exposure, roles.x_sigma)
    return roles.noise == "auto" and roles.loss == "squares" and not any((*stated, roles.tolerance))
