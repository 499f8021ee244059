"""The result as one JSON object, for scripts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from eqseek.documents import as_ascii
from eqseek.result.constants import describe_constants
from eqseek.result.count_bands import role_of
from eqseek.result.equations import Equation, EquationTable
from eqseek.result.record import HeldBack, Member, Outliers, Result, Stability
from eqseek.result.several import Several
from eqseek.result.standard_model import StandardModel
from eqseek.result.time_axes import describe_times

MOST_COVARIED = 500  # fitted values; the covariance of more would be megabytes of text


def to_json(model: Result | Several) -> str:
    if not isinstance(model, Several):
        return as_ascii(_summary(model))
    own = {result.target: _summary(result) for result in model}
    formulas = {target: each["formula"] for target, each in own.items()}
    run: dict[str, Any] = {
        "seed": model.seed,
        "evaluations": model.evaluations,
        "seconds": round(model.seconds, 3),
    }
    if classes := model.results[0].classes:
        run |= {"target": classes.column, "classes": classes.labels}
    return as_ascii({"formulas": formulas, **run, "targets": own})


def _summary(result: Result) -> dict[str, Any]:
    front = EquationTable.of(result)
    pick = front.choose()
    return {
        "target": result.target,
        **_describe(pick),
        "latex": pick.latex(),
        "derived": describe_constants(pick.deriver().derive_all(result.knowledge.derived, [])),
        "verdict": result.verdict,
        **_describe_classes(result),
        "rows": result.rows,
        "outliers": result.outliers and _describe_outliers(result.outliers, pick),
        "symbols": dict(zip(result.columns, pick.symbols, strict=True)),
        "times": describe_times(result),
        "engine": result.engine,
        "seed": result.seed,
        "evaluations": result.evaluations,
        "seconds": round(result.seconds, 3),
        "stop": result.stop,
        "tolerance": result.knowledge.tolerance,
        "within_tolerance": result.is_within_tolerance,
        **_describe_doubts(pick),
        "bootstrap": result.stability and _describe_stability(result.stability),
        "groups": result.labels,
        "conflicts": result.conflicts,
        "rivals": [_describe(equation) for equation in front.rivals],
        "front": [_describe(equation) for equation in front],
    }


def _describe_classes(result: Result) -> dict[str, Any]:
    if (classes := result.classes) is None:
        return {"per": result.size_role} if result.size_role else {}
    own = classes.labels[classes.own]
    return {"classes": classes.labels, "class": own, "separated": result.is_separated}


def _describe_counts(member: Member) -> dict[str, Any]:
    if member.scores:
        return vars(member.scores)
    doubt = member.uncertainty if role_of(member) else None
    return {"dispersion": doubt.share**2} if doubt else {}


def _describe_doubts(pick: Equation) -> dict[str, Any]:
    doubt, evidence = pick.member.uncertainty, pick.member.evidence
    is_small = len(pick.member.stderrs) <= MOST_COVARIED
    return {
        "covariance": doubt.covariance.tolist() if doubt and is_small else None,
        "tangled": pick.tangled,
        "evidence": evidence
        and {k: v for k, v in vars(evidence).items() if k not in ("rivals", "alternatives")},
    }


def _describe_stability(stability: Stability) -> dict[str, Any]:
    return {
        "resamples": stability.resamples,
        "wins": stability.wins,
        "others": dict(stability.others),
    }


def _describe(equation: Equation) -> dict[str, Any]:
    doubt, held_back = equation.member.uncertainty, equation.member.held_back
    return {
        "formula": equation.text,
        "size": equation.size,
        "r2": equation.r2,
        "rmse": equation.rmse,
        "noise": equation.member.noise,
        **_describe_counts(equation.member),
        "loss": equation.loss,
        "form": equation.form,
        "functions": [function.definition for function in equation.functions],
        "constants": describe_constants(equation.constants),
        "lookups": {
            name: {
                "symbol": equation.symbols[table.column],
                "values": {level: each.value for level, each in table.values.items()},
            }
            for name, table in equation.lookups.items()
        },
        "standard_model": _describe_standard(equation.standard_model),
        "chi_square": doubt and equation.chi_square,
        "degrees_of_freedom": doubt and equation.degrees_of_freedom,
        "p_value": doubt and doubt.p_value,
        "extra_scatter": doubt and doubt.extra,
        "held_back": held_back and _describe_held_back(held_back),
        "proofs": [vars(proof) for proof in equation.member.proofs],
    }


def _describe_held_back(scores: HeldBack) -> dict[str, Any]:
    own = {name: value for name, value in vars(scores).items() if name != "loss"}
    return own | ({"loss": scores.loss.value} if scores.loss else {})


def _describe_standard(model: StandardModel | None) -> dict[str, Any] | None:
    if model is None:
        return None
    return {
        "name": model.name,
        "entries": model.entries,
        "form": model.form,
        "constants": {
            name: described | {"meaning": model.constants[name].meaning}
            for name, described in describe_constants(model.constants).items()
        },
        "derived": describe_constants(model.derived),
    }


def _describe_outliers(outliers: Outliers, pick: Equation) -> dict[str, Any]:
    return {
        "rows": outliers.rows,
        "measured": outliers.measured,
        "predicted": outliers.predicted,
        "r2": outliers.r2,
        "included": _describe(replace(pick, member=outliers.included)),
    }
