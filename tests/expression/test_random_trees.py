from collections import Counter
from random import Random

import pytest
from scipy.stats import chisquare

from eqseek.expression.random_trees import count_shapes, random_shape


def all_shapes(operators, arities):
    """By brute force."""
    if not operators:
        return [(0,)]
    unary = [(1, *below) for below in all_shapes(operators - 1, arities)] * (1 in arities)
    return unary + [
        (2, *left, *right)
        for share in range(operators if 2 in arities else 0)
        for left in all_shapes(share, arities)
        for right in all_shapes(operators - 1 - share, arities)
    ]


def test_the_counts_are_the_schroeder_and_catalan_numbers():
    assert [count_shapes(1, n) for n in range(7)] == [1, 2, 6, 22, 90, 394, 1806]
    assert [count_shapes(1, n, (2,)) for n in range(7)] == [1, 1, 2, 5, 14, 42, 132]


@pytest.mark.parametrize(
    ("operators", "arities"), [(1, (1, 2)), (2, (1, 2)), (3, (1, 2)), (4, (1, 2)), (4, (2,))]
)
def test_small_shapes_come_out_uniformly(operators, arities):
    chance, shapes = Random(0), all_shapes(operators, arities)
    seen = Counter(
        tuple(random_shape(chance, operators, arities)) for _ in range(200 * len(shapes))
    )
    assert set(seen) == set(shapes)
    assert chisquare(list(seen.values())).pvalue > 0.001
