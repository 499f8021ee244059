"""The result as one JSON object, for scripts."""

from __future__ import annotations

import json
import math
from typing import Any

from eqseek.export.equations import Equation, Front
from eqseek.scoring.result import Outliers, Result


def to_json(result: Result) -> str:
    """Strict JSON: a number that is not finite becomes null."""
    front = Front.of(result)
    pick = front.choose()
    summary = {
        "target": result.target,
        **_describe(pick),
        "latex": pick.latex(),
        "verdict": result.verdict,
        "rows": result.rows,
        "outliers": result.outliers and _describe_outliers(result.outliers, pick),
        "symbols": dict(zip(result.columns, pick.symbols, strict=True)),
        "engine": result.engine,
        "seed": result.seed,
        "evaluations": result.evaluations,
        "seconds": round(result.seconds, 3),
        "stop": result.stop,
        "front": [_describe(equation) for equation in front],
    }
    return json.dumps(summary, indent=2, allow_nan=False)


def _describe(equation: Equation) -> dict[str, Any]:
    return {
        "formula": equation.text,
        "size": equation.size,
        "r2": _finite(equation.r2),
        "rmse": _finite(equation.rmse),
        "noise": equation.member.noise,
        "form": equation.form,
        "constants": {
            name: {"value": constant.value, "stderr": _finite(constant.stderr)}
            for name, constant in equation.constants.items()
        },
    }


def _describe_outliers(outliers: Outliers, pick: Equation) -> dict[str, Any]:
    return {
        "rows": outliers.rows,
        "measured": outliers.measured,
        "predicted": [_finite(value) for value in outliers.predicted],
        "included": _describe(Equation(outliers.included, pick.symbols)),
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
