"""Trees against the formulas that they stand for."""

import numpy as np
import pytest
from reference import random_formula, reference

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.expression.operators import ALL_OPERATORS, DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.jit.chance import make_state
from eqseek.objectives.additive import Additive
from eqseek.search.evolution.loop import HELD, MOST_TERMS, evolve, make_population
from eqseek.search.evolution.seeds import make_seeds
from eqseek.trees.fitting import make_tree_workspace
from eqseek.trees.frame import Frame
from eqseek.trees.reading import to_tree
from eqseek.trees.space import make_space
from eqseek.trees.writing import to_formula

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.uniform(1, 3, 64), RNG.uniform(-2, 2, 64), RNG.uniform(-5, -1, 64)])


def evolved(y, seeds, fits):
    """Each filed tree's formula and its loss, after some fits."""
    data = Dataset.build(X, y)
    frame = Frame.of(data, np.arange(3), np.zeros(3))
    features = frame.features(data.X)
    rows = Additive(1.0).rows(data, features, frame.unit)
    space = make_space(DEFAULT_OPERATORS - {"max"}).copy()
    space["columns"], space["signed"], space["units"][0, :3] = 3, frame.signed, frame.units
    space["most_terms"], space["price"], space["exact"] = MOST_TERMS, 0.1, 1e-25
    if seeds is None:
        population = make_population(make_seeds(features[:, :3], data.y / frame.unit, frame.signed))
    else:
        population = make_population(np.stack([to_tree(seed, frame) for seed in seeds]))
    evolve(population, space, rows, make_tree_workspace(len(rows.data)), make_state(0), fits)
    filed = np.flatnonzero(population.entries["terms"][:HELD])
    return [(to_formula(population.trees[k], frame), population.entries["loss"][k]) for k in filed]


@np.errstate(all="ignore")
def test_every_filed_tree_has_the_loss_of_its_formula():
    y = np.sin(X[:, 0] * X[:, 1]) + X[:, 2] + np.random.default_rng(1).normal(0, 0.1, 64)
    filed = evolved(y, None, 4000)
    errors = [abs(np.sum((reference(f, X) - y) ** 2) / loss - 1) for f, loss in filed]
    assert len(filed) > 40
    # NaN where a constant overflows in the table's own units. The sine of a huge angle, which a
    # search may file now and then, depends on its last digit.
    assert np.sum(np.greater(errors, 1e-6)) <= 2


@pytest.mark.parametrize(
    "text",
    [
        "a*b**3/c",
        "abs(b)**1.5*sign(b)",
        "sqrt(-c)*a**b",
        "(a + b)*(a - c)/(1 + b**2)",
        "min(a, 2*b)",
        "sqrt((b - 1)**2)",
        "((a + c)**2)**(1/3)",
    ],
)
@np.errstate(all="ignore")
def test_a_formula_survives_becoming_a_tidy_tree(text):
    y = reference(parse(text, "abc"), X)
    ((formula, _),) = evolved(y, [parse(text, "abc")], 1)
    np.testing.assert_allclose(reference(formula, X), y, rtol=1e-9)


def is_steady(law, y):
    """Where the last digits of an input decide the value, two right answers can differ."""
    nudged = reference(law, X * (1 + 1e-12 * np.array([1, -2, 3])))
    return np.allclose(nudged, y, rtol=1e-7, atol=1e-9)


def is_writable(law):
    """A tree holds f**g as exp(g*log(f)), and sqrt(f*g) as sqrt(f)*sqrt(g): f must be positive."""
    faults, products_of_negatives = [], set()

    def branch(row, *operands):
        made, negative = Formula.apply(row.name, *operands), [reference(f, X) < 0 for f in operands]
        if row.name in ("*", "/") and np.any(negative[0] & negative[1]):
            products_of_negatives.add(made)
        if row.name in ("sqrt", "**"):
            is_varying = row.arity == 2 and operands[1].columns
            faults.append(
                operands[0] in products_of_negatives or (is_varying and negative[0].any())
            )
        return made

    law.fold(lambda node: Formula.of([node]), branch)
    return not any(faults)


@np.errstate(all="ignore")
def test_random_formulas_survive_becoming_tidy_trees():
    rng, kept = np.random.default_rng(2), 0
    while kept < 200:
        law = random_formula(rng, 9, operators=ALL_OPERATORS - {"where"})
        y = reference(law, X, strict=True)
        if 1e-3 < y.std() < 1e3 and is_steady(law, y) and is_writable(law):
            ((formula, _),) = evolved(y, [law], 1)
            np.testing.assert_allclose(reference(formula, X), y, rtol=1e-5, atol=1e-7)
            kept += 1
