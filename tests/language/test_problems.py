import numpy as np
import pytest

from eqseek.data.dataset import Dataset
from eqseek.language.features import FEATURES, describe
from eqseek.language.problems import FormulaPool
from eqseek.language.reading import read
from eqseek.language.vocabulary import Vocabulary
from eqseek.neural.rewards import Judge

WORDS = Vocabulary()


@pytest.fixture(scope="module")
def pool():
    return FormulaPool(WORDS, 4, 50, 300, seed=0)


def test_a_batch_depends_on_its_seed_alone(pool):
    first, other, again = (pool.draw(50, 20, seed, noisy=0.5) for seed in (1, 2, 1))
    assert all(np.array_equal(a, b) for a, b in zip(first, again, strict=True))
    assert not np.array_equal(first.y, other.y)


def test_sets_are_finite_varied_and_padded_with_zeros(pool):
    X, y, columns, _ = pool.draw(300, 20, 0)
    assert np.isfinite(y).all() and y.std(axis=1).min() > 0
    assert np.array_equal(X.any(axis=1), np.arange(4) < columns[:, None])
    assert set(columns) == {1, 2, 3, 4}
    reach = np.abs(X).max(axis=(1, 2))
    assert reach.max() > 8 * reach.min()


def test_an_answer_fits_its_points_unless_they_are_noisy(pool):
    def exact(noisy):
        sets = zip(*pool.draw(100, 64, 0, noisy), strict=True)
        fits = (Judge(Dataset.build(X, y)).grade(read(WORDS, own[None])) for X, y, _, own in sets)
        return np.mean([fit.r2[0] > 1 - 1e-7 for fit in fits])

    assert exact(0) > 0.8 and exact(1) == 0


def test_excluded_formulas_never_come_up(pool):
    fresh = FormulaPool(WORDS, 4, 50, 100, seed=0, excluded=pool.spellings)
    assert fresh.spellings and not fresh.spellings.keys() & pool.spellings.keys()


@pytest.mark.parametrize("kind", FEATURES)
def test_features_are_blind_to_the_scale_of_y(kind, pool):
    X, y, _, _ = pool.draw(20, 16, 0)
    plain, huge = (describe(kind, X, y * scale, np.full(20, 16), 4) for scale in (1, 1e200))
    assert plain.shape == (20, 16, 5 * FEATURES[kind].per_column)
    np.testing.assert_allclose(huge, plain, atol=1e-5)
