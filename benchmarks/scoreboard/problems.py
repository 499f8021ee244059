"""Problems with a known formula, and seeded samples of them."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sympy

TRAIN_ROWS = 1000
CHECK_ROWS = 600

Spec = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    """Training rows for the solver; fresh, noise-free rows for the judge."""

    name: str
    truth_size: int
    noise: float
    X: np.ndarray
    y: np.ndarray
    y_clean: np.ndarray
    X_check: np.ndarray
    y_check: np.ndarray
    units: dict[str, str]  # by column (x0, x1, ...) and for y, where the suite has them
    floor: float = 0  # below this size a target is mostly cancellation, as at a steady state


def load_suite(data: Path, suite: str) -> list[Spec]:
    """Read a suite by its name under data/formulas, or by its path."""
    path = Path(suite) if suite.endswith(".json") else data / "formulas" / f"{suite}.json"
    specs = json.loads(path.read_text(encoding="utf-8"))
    folders = {"file": data, "track": path.parent}
    return [spec | {k: folders[k] / spec[k] for k in folders.keys() & spec} for spec in specs]


def size(expression: sympy.Expr) -> int:
    """Count nodes as SRBench does."""
    return sum(1 for _ in sympy.preorder_traversal(expression))


def _draw(variable: Spec, rows: int, rng: np.random.Generator) -> np.ndarray:
    low, high = variable["low"], variable["high"]
    if variable.get("integer"):
        values = rng.integers(int(low), int(high) + 1, rows).astype(float)
    elif variable["sampling"] == "log":
        values = np.exp(rng.uniform(np.log(low), np.log(high), rows))
    else:
        values = rng.uniform(low, high, rows)
    if variable.get("sign") == "both":
        return values * rng.choice([-1.0, 1.0], rows)
    return -values if variable.get("sign") == "negative" else values


def make_problem(
    spec: Spec,
    seed: int,
    noise: float,
    rescale: bool = False,
    distractors: int = 0,
    relative: bool = False,
    outliers: float = 0,
) -> Problem:
    """Sample a problem. Columns are shuffled and nameless, so only the numbers speak.

    `noise` is Gaussian, as a fraction of the target's root mean square or, if `relative`,
    of each row's value. `rescale` puts every column in arbitrary units. `distractors` adds
    columns that play no part. `outliers` is the fraction of training targets that are off by
    3 to 30 standard deviations.
    """
    rng = np.random.default_rng([seed, zlib.crc32(spec["name"].encode())])
    symbols = {v["name"]: sympy.Symbol(v["name"]) for v in spec["variables"]}
    truth = sympy.sympify(spec["formula"], locals=symbols)
    rows = min(spec.get("rows", TRAIN_ROWS), TRAIN_ROWS)
    total = rows + CHECK_ROWS

    law = np.errstate(all="ignore")(sympy.lambdify(list(symbols.values()), truth.evalf(17)))
    if "file" in spec:
        table = rng.permutation(np.loadtxt(spec["file"], delimiter=",", skiprows=1))
        X, y, rows = table[:, :-1], table[:, -1], len(table) * 3 // 4
    elif "track" in spec:  # inputs along one trajectory; its last 100 rows come later in time
        X = np.loadtxt(spec["track"], delimiter=",", skiprows=1)
        X = np.vstack([rng.permutation(X[:-100]), X[-100:]])
        y = law(*X.T)
    else:
        X = np.column_stack([_draw(v, 8 * total, rng) for v in spec["variables"]])
        y = law(*X.T)
        finite = np.flatnonzero(np.abs(y) < 1e100)[:total]
        X, y = X[finite], y[finite]

    if rescale:
        factors = 10 ** rng.uniform(-3, 3, X.shape[1] + 1)
        X, y = X * factors[:-1], y * factors[-1]
        undo = {s: s / float(f) for s, f in zip(symbols.values(), factors, strict=False)}
        truth = float(factors[-1]) * truth.xreplace(undo)
    X = np.column_stack([X, rng.uniform(1, 5, (len(X), distractors))])
    order = rng.permutation(X.shape[1])
    X = X[:, order]
    stated = [v.get("unit") for v in spec["variables"]] + ["1"] * distractors
    units = {f"x{i}": stated[j] for i, j in enumerate(order)} | {"y": spec.get("unit")}
    spread = noise * (y[:rows] if relative else np.sqrt(np.mean(y[:rows] ** 2)))
    noisy = y[:rows] + spread * rng.standard_normal(rows)
    wild = rng.permutation(rows)[: round(outliers * rows)]
    noisy[wild] += np.std(y) * rng.uniform(3, 30, len(wild)) * rng.choice([-1, 1], len(wild))
    return Problem(
        spec["name"], size(truth), noise, X[:rows], noisy, y[:rows], X[rows:], y[rows:],
        {column: unit for column, unit in units.items() if unit},
        0.02 * np.abs(y).max() if "track" in spec else 0,
    )  # fmt: skip
