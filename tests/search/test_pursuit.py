import numpy as np
import pytest
from reference import reference

from eqseek.data.dataset import Dataset
from eqseek.expression.operator_choice import select_operators
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.search.strategies.sparse.beam import pursue
from eqseek.search.strategies.sparse.collision import collide
from eqseek.search.strategies.sparse.grammar import grow
from eqseek.search.strategies.sparse.leaves import plant
from eqseek.search.strategies.sparse.pool import Pool
from eqseek.search.strategies.sparse.pursuit import Pursuit
from eqseek.trees.frame import Frame

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = np.random.default_rng(0).uniform([1, 0.2, -2], [3, 0.9, 2], (50, 3))


def frame_of(data):
    return Frame.of(data, np.arange(3), np.zeros(3))


@pytest.mark.parametrize("operators", [DEFAULT_OPERATORS, select_operators("+ * / ** abs sign")])
def test_a_pools_formulas_have_its_values(operators):
    rng, pool = np.random.default_rng(0), Pool(50, 2000, operators)
    known = [parse("a*(2.5*b + a**2)", "abc")]
    leaves = plant(pool, X, frame_of(Dataset.build(X, X[:, 0])), known, rng)
    places = rng.choice(np.concatenate(grow(pool, leaves)), 300)
    formulas = [pool.formula(place) for place in places]
    agree = np.isclose(pool.values(places), [reference(f, X) for f in formulas], rtol=1e-7)
    assert agree.mean() > 0.999  # the sine of a huge angle depends on its last digit
    assert all(formula.operators <= operators for formula in formulas)


def test_the_beam_finds_a_noisy_sparse_sum():
    rng = np.random.default_rng(1)
    table, base = rng.normal(size=(5000, 64)), np.ones((1, 64))
    target = 3 * table[4321] - 2 * table[7] + table[999] + 5 + rng.normal(0, 0.1, 64)
    by_size = pursue(table.astype(np.float32), np.ones(5000, np.float32), base, target, 3)
    assert sorted(by_size[2][0]) == [7, 999, 4321]


def test_sorting_finds_lines_that_are_useless_alone():
    rng = np.random.default_rng(2)
    table, base, small = rng.normal(size=(5000, 64)), np.ones((1, 64)), rng.normal(size=64)
    table[3000] = table[1500] + 1e-3 * small
    target = 1000 * (table[3000] - table[1500]) + 2 * table[3] + 5
    assert sorted(collide(table, base, target, [range(20)], rng)) == [3, 1500, 3000]
    assert collide(table, base, rng.normal(size=64), [range(20)], rng) is None


@pytest.mark.parametrize(
    "law", ["3*a*(1 - b)**2*cos(c)", "a*exp(c - b**2)", "2*sin(c)/a - 5*b*log(a)", "1/(a + b*c**2)"]
)
def test_a_law_is_among_the_guesses(law):
    data = Dataset.build(X, reference(parse(law, "abc"), X))
    rng, pools = np.random.default_rng(0), (Pool(50, 16_000, DEFAULT_OPERATORS) for _ in range(12))
    pursuits = (Pursuit(data, data, 1 / np.abs(data.y), frame_of(data), pool) for pool in pools)
    rounds = (pursuit.guess([], 3, False, rng) for pursuit in pursuits)
    assert any(np.allclose(reference(f, data.X), data.y) for guesses in rounds for f in guesses)
