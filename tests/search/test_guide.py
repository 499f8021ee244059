import subprocess
import sys

import numpy as np
import pytest
from laws import NAMES, assert_law, search
from reference import reference

from eqseek.expression.parser import parse
from eqseek.search import strategies
from eqseek.search.strategies.guide import Guide

X = np.random.default_rng(0).uniform(1, 4, (128, 4))


@pytest.mark.parametrize("law", ["a*c**2/(3 + b)", "d*exp(-0.7*a/b)*c", "a/sqrt(b**2 + d**2)"])
def test_the_guide_alone_finds_laws(monkeypatch, law):
    monkeypatch.setattr(strategies, "STRATEGIES", (Guide,))
    monkeypatch.setattr("eqseek.search.context.SPRINT_WORK", 0)
    assert_law(search(X, reference(parse(law, NAMES), X), guide=True), law)


def test_a_guided_search_needs_no_torch_and_gives_one_answer_on_any_cores():
    program = """
import sys, numpy as np
from eqseek import SymbolicRegressor
X = np.random.default_rng(0).uniform(1, 4, (200, 3))
y = np.sin(X[:, 0] * X[:, 1]) ** 3 / (X[:, 2] + np.cos(3 * X[:, 1]))
options = dict(max_evaluations=4000, random_state=0)
SymbolicRegressor(n_jobs=1, **options).fit(X, y)
assert "eqseek.language.skeletons" not in sys.modules
one, two = (SymbolicRegressor(guide=True, n_jobs=jobs, **options).fit(X, y) for jobs in (1, 2))
assert one.formula_ == two.formula_
assert "eqseek.language.skeletons" in sys.modules
assert not {"torch", "safetensors"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
