from random import Random

import pytest

from eqseek.expression.random_formulas import random_formula


def draw(seed, columns, count=200, **options):
    chance = Random(seed)
    return [random_formula(chance, columns, **options) for _ in range(count)]


def test_a_seed_repeats_its_formulas():
    assert draw(1, 3) == draw(1, 3) != draw(2, 3)


@pytest.mark.parametrize("columns", [1, 4, 12])
def test_formulas_keep_to_their_columns_and_size(columns):
    for formula in draw(0, columns, 100, max_size=15):
        assert len(formula) <= 15
        assert 0 <= formula.columns[0] <= formula.columns[-1] < columns


def test_both_simple_and_deep_formulas_come_up():
    formulas = draw(0, 2, 400)
    sizes = sorted(map(len, formulas))
    assert sizes[40] <= 7 and sizes[-40] >= 15
    assert set().union(*(f.operators for f in formulas)) >= {"/", "**", "sin", "exp", "log", "sqrt"}
    assert sum(f.columns == [0, 1] for f in formulas) > 360
