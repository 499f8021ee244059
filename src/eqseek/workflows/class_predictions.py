"""The columns that `eqseek predict` adds for a classifier."""

from __future__ import annotations

import numpy as np

from eqseek.data.classes import spelt
from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.result.averaging import ModelAverage
from eqseek.result.extrapolation import extrapolation_notice
from eqseek.result.probabilities import ClassModel
from eqseek.tables.datasets import to_query
from eqseek.tables.other_inputs import with_other_inputs
from eqseek.tables.roles import Roles
from eqseek.tables.table import Table
from eqseek.workflows.predictions import gap_notes


def predicted_classes(
    model: ClassModel, rows: Table, roles: Roles, band: str | None, level: float, averaged: bool
) -> tuple[dict[str, Array], list[str]]:
    """The probability of each formula's class, with any band; and last the likeliest class."""
    if band not in (None, "confidence"):
        raise InputError(f"a probability has no {band!r} band; ask for confidence")
    queries = [to_query(rows, roles, result, each.member, False) for result, each in model.opened]
    X, notes = queries[0].X, [note for query in queries for note in query.notes]
    for query, (_, equation) in zip(queries, model.opened, strict=True):
        X[:, equation.member.formula.columns] = query.X[:, equation.member.formula.columns]
    complete = np.all([np.isfinite(query.X).all(axis=1) for query in queries], axis=0)
    labels = next((query.groups for query in queries if query.groups is not None), None)
    groups, classes = model.indices(labels, len(X)), model.classes
    chances = np.where(complete[:, None], model.probabilities(model.scores(X, groups)), np.nan)
    lines = {"": chances[:, -len(model.opened) :]}
    if band:
        result, equation = model.opened[0]
        others = ModelAverage.of(result, equation.member, averaged).other_columns
        inputs, lacks = with_other_inputs(X, rows, roles, result, others)
        low, high = model.band(inputs, level, groups, averaged)
        lines, notes = {"_low": low, "_high": high} | lines, notes + lacks
    added = {
        f"{classes.column}_p_{own.label}{suffix}": np.where(complete, line[:, k], np.nan)
        for k, own in enumerate(classes.each())
        for suffix, line in lines.items()
    }
    names = np.array([spelt(label) for label in classes.labels])[chances.argmax(axis=1)]
    added[f"{classes.column}_predicted"] = np.where(np.isnan(chances[:, 0]), "", names)
    notes += gap_notes(complete, chances[:, 0])
    X[~complete] = np.nan
    far = (extrapolation_notice(result, each.member, X) for result, each in model.opened)
    return added, [*notes, *filter(None, far)]
