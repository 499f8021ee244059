"""No formula may exist for one row."""

import numpy as np
import pytest

from eqseek.data.dataset import Dataset
from eqseek.expression.parser import parse
from eqseek.selection.influence import has_one_row_term
from eqseek.selection.scorer import Scorer

X = np.arange(1.0, 61)


def is_refused(text, y, **values):
    scorer = Scorer(Dataset.build(X[:, None], y))
    return has_one_row_term(scorer.score(parse(text, ["x"], values), scorer.objectives[0]), scorer)


@pytest.mark.parametrize(("width", "refused"), [(0.2, True), (3, False)])
def test_a_lone_peak_needs_more_than_one_row(width, refused):
    y = 90 * np.exp(-(((X - 30) / width) ** 2)) + np.random.default_rng(0).normal(size=60)
    assert is_refused("a*exp(-((x - b)/c)**2)", y, a=90, b=30, c=width) == refused


def test_a_steep_law_that_other_rows_bear_out_is_kept():
    y = 1000 / X**3 + np.random.default_rng(0).normal(size=60)
    assert not is_refused("a/x**3", y, a=1000)
