"""Turns a pickled estimator into a model file.

A pickle from eqseek 0.1 holds that version's classes. Their layout is fixed here, and is written
straight to format 1, so none of this follows today's classes.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from eqseek.documents import as_json
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.names import constant_names
from eqseek.expression.text import to_text
from eqseek.result.pickle_state import DOCUMENT
from eqseek.result.plain_unpickler import ForeignNameError, Record, read_estimators

# A formula was a postfix array of nodes: value, column, role, operator's code, and a spare byte.
_NODE = struct.Struct("<dihbb")
_CONSTANT, _VARIABLE = 0, 1
_UNARY = "neg sqrt exp log sin cos tan asin acos atan sinh cosh tanh abs sign log10 erf"
_OPERATORS = dict(enumerate(f"+ - * / ** {_UNARY} min max".split(), 3))

_COPIED = (
    "target", "verdict", "pick", "rows", "seed", "evaluations", "seconds", "stop", "max_size",
    "engine", "keep_outliers", "guide", "roles", "units", "reading", "replayable",
)  # fmt: skip
_SCORES = ("r2", "rmse", "description_length", "noise", "held_back")
_UNCERTAINTY = ("factor", "chi_square", "freedom", "p_value", "floor", "share")
_DEFAULT_KNOWLEDGE = (("noise", "auto"), ("loss", "squares"))  # every other default is empty
_SAVE_IT = "load it where it was made, and call the model's `save`"


def to_model_file(content: bytes, name: str) -> bytes:
    """The JSON of the one fitted estimator in a pickle, unchecked. `name` is for messages."""
    try:
        fitted = [each for each in read_estimators(content) if {"result_", DOCUMENT} & set(each)]
        documents = [_document(each) for each in fitted]
    except ForeignNameError as error:
        raise InputError(
            f"{name} holds {str(error)!r}, which is no part of an eqseek model and is not read; "
            f"if you trust the file, {_SAVE_IT}"
        ) from None
    except Exception:  # what is raised depends on where the damage is
        raise InputError(f"{name} is damaged or cut short; restore it or fit again") from None
    if len(documents) != 1:
        advice = _SAVE_IT if documents else "give the pickle of a fitted SymbolicRegressor"
        raise InputError(f"{name} holds {len(documents) or 'no'} fitted models; {advice}")
    return documents[0]


def _document(estimator: Record) -> bytes:
    if DOCUMENT in estimator:
        return str.encode(estimator[DOCUMENT])
    result = estimator["result_"]
    symbols, labels = [estimator["symbols_"][c] for c in result["columns"]], result["labels"]
    columns = zip_longest(result["columns"], symbols, result["ranges"])
    known, outliers = result["knowledge"].items(), result["outliers"]
    document = {
        "kind": "eqseek-model",
        "format": 1,
        **{key: result[key] for key in _COPIED},
        "columns": [dict(zip(("name", "symbol", "range"), c, strict=True)) for c in columns],
        "front": [_member(member, symbols, labels) for member in result["front"]],
        "operators": sorted(result["operators"]),
        "outliers": outliers and outliers | {"included": _member(outliers["included"], symbols)},
        "knowledge": {
            k: value for k, value in known if value and (k, value) not in _DEFAULT_KNOWLEDGE
        },
        "groups": labels,
        "bootstrap": result["stability"],
    }
    return as_json(document)


def _member(member: Record, symbols: list[str], labels: Sequence[str] = ()) -> dict[str, Any]:
    formula = _formula(member["formula"]["code"])
    given = member["names"] or [""] * len(formula.constants)
    spare = iter(constant_names(len(given), [*symbols, *given]))
    names = [name or next(spare) for name in given]
    values: dict[str, float] = {}
    lines = member["by_group"] or [[value] for value in formula.constants]
    for name, line in zip(names, lines, strict=True):
        keys = [f"{name}[{label}]" for label in labels] if len(line) > 1 else [name]
        values.update(zip(keys, line, strict=True))
    units = member["units"] or [""] * len(values)
    constants = zip(values.items(), member["stderrs"], units, strict=True)
    stored = {
        "formula": to_text(formula, symbols, names),
        "constants": {k: {"value": v, "stderr": e, "unit": u} for (k, v), e, u in constants},
        **{key: member[key] for key in _SCORES},
    }
    doubt = member["uncertainty"]
    if doubt and all(math.isfinite(entry) for line in doubt["factor"] for entry in line):
        stored["uncertainty"] = {key: doubt[key] for key in _UNCERTAINTY}
    if evidence := member["evidence"]:
        rivals = [_member(rival, symbols, labels) for rival in evidence["rivals"]]
        stored["evidence"] = evidence | {"rivals": rivals}
    return stored


def _formula(code: bytes) -> Formula:
    stack: list[Formula] = []
    for value, column, role, operator, _ in _NODE.iter_unpack(code):
        if operator == _CONSTANT:
            stack.append(Formula.number(value) if role < 0 else Formula.constant(value, role))
        elif operator == _VARIABLE:
            stack.append(Formula.variable(column))
        else:
            arity = 1 if (name := _OPERATORS[operator]) in _UNARY.split() else 2
            stack[-arity:] = [Formula.apply(name, *stack[-arity:])]
    (formula,) = stack
    return formula
