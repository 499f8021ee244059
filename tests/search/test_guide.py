import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from laws import NAMES, assert_law, search
from reference import reference

from eqseek.expression.parser import parse
from eqseek.language.guide import tokens
from eqseek.language.guide.features import see
from eqseek.language.guide.problems import Laws
from eqseek.search import strategies
from eqseek.search.strategies.guide import Guide
from eqseek.search.strategies.guide.network import write

X = np.random.default_rng(0).uniform(1, 4, (128, 4))
needs_the_extra = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs the guide extra")


def test_every_training_answer_reads_back_as_itself():
    for line in Laws(300, 0).draw(200, 0).tokens.tolist():
        spelt = list(tokens.spell(tokens.read(line[1:])))
        assert spelt == line[1 : len(spelt) + 1] and line[len(spelt) + 1] == tokens.EOS


def test_any_tokens_give_a_skeleton_or_none():
    rng = np.random.default_rng(0)
    read = [tokens.read(line) for line in rng.integers(2, 8, (3000, 7)).tolist()]
    assert None in read and any(read)


def test_features_ignore_units_and_the_order_of_columns():
    y = X[:, 0] / (1 + X[:, 2] ** 2 / X[:, 1])
    plain, other = see(X[None], y[None]), see(X[None, :, ::-1] * [1e9, 3, 1e-7, 2], -1e20 * y[None])
    np.testing.assert_allclose(other.points, plain.points, atol=0.01)
    assert plain.order[0].tolist() == (3 - other.order[0]).tolist() and plain.order[0, 0] == 2


@needs_the_extra
def test_the_shipped_guide_reads_its_points():
    def share_of_waves(y):
        vectors = write(see(X[None, :, :1], y[None]).points, 1, np.random.default_rng(0))
        waves = [tokens.FIRST_HEAD + tokens.HEADS.index(name) for name in ("sin", "cos")]
        return np.isin(vectors, waves).any(axis=1).mean()

    assert share_of_waves(np.sin(4 * X[:, 0])) > 0.8 > 0.5 > share_of_waves(1 / (2 + X[:, 0]))


@needs_the_extra
@pytest.mark.parametrize("law", ["a*c**2/(3 + b)", "d*exp(-0.7*a/b)*c"])
def test_the_guide_alone_finds_simple_laws(monkeypatch, law):
    monkeypatch.setattr(strategies, "STRATEGIES", (Guide,))
    assert_law(search(X, reference(parse(law, NAMES), X), guide=True), law)


@needs_the_extra
def test_a_guided_search_needs_no_torch_and_gives_one_answer_on_any_cores():
    program = """
import sys, numpy as np
from eqseek import SymbolicRegressor
X = np.random.default_rng(0).uniform(1, 4, (200, 3))
y = np.sin(X[:, 0] * X[:, 1]) ** 3 / (X[:, 2] + np.cos(3 * X[:, 1]))
one, two = (
    SymbolicRegressor(guide=True, max_evaluations=6000, random_state=0, n_jobs=jobs).fit(X, y)
    for jobs in (1, 2)
)
assert one.formula_ == two.formula_
assert "onnxruntime" in sys.modules and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_only_the_guide_needs_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    y = X[:, 0] / (3 + X[:, 1])
    assert_law(search(X, y), "a/(3 + b)")
    with pytest.raises(ValueError, match=r'onnxruntime is not installed.*install "\.\[guide\]"'):
        search(X, y, guide=True)
