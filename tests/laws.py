"""Runs a search on a work budget, and compares its pick with a law by SymPy."""

import numpy as np
import sympy

from eqseek.data.dataset import Dataset
from eqseek.expression.text import to_text
from eqseek.run.driver import discover
from eqseek.run.job import Job
from eqseek.run.settings import Settings

NAMES = ("a", "b", "c", "d")
HARD_X = np.random.default_rng(0).uniform(1, 5, (300, 3))
_A, _B, _C = HARD_X.T
HARD = np.sin(_A * _B) ** 3 / (_C + np.cos(3 * _B)) + np.tanh(_A - _C)  # no quick search finds it


def search(X, y, sigma=None, **settings):
    X = np.asarray(X).reshape(len(y), -1)
    names = NAMES[: X.shape[1]] if X.shape[1] <= len(NAMES) else None
    defaults = {"max_evaluations": 30_000, "seed": 0, "jobs": 1}
    return discover(Job(Dataset.build(X, y, names, sigma=sigma), Settings(**defaults | settings)))


def picked(result):
    return result.front[result.pick]


def text_of(result):
    return to_text(picked(result).formula, result.columns)


def assert_law(result, law):
    """The pick is exact, and is this law: equal to twelve digits, and hardly longer."""
    assert result.verdict == "exact", text_of(result)
    found, expected = (sympy.sympify(text) for text in (text_of(result), law))
    assert found.free_symbols == expected.free_symbols, found
    assert sympy.count_ops(found) <= sympy.count_ops(expected) + 2, found
    for offset in (0.31, 0.77, 1.9):
        point = {s: offset + 0.17 * k for k, s in enumerate(sorted(found.free_symbols, key=str))}
        assert abs(complex((found / expected).subs(point)) - 1) < 1e-12, found
