"""The fitter that the neural engines share. It needs no network, and no torch."""

import numpy as np
import pytest

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate
from eqseek.language.skeletons.grammar import skeleton_grammar
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.tokens import LONGEST, TOKENS, spell
from eqseek.neural.grading import Grading, rewards
from eqseek.neural.hindsight import to_lines
from eqseek.trees import batch
from eqseek.trees.writing import to_formula

RNG = np.random.default_rng(0)
X, FRESH = RNG.uniform([1, 1, 4, -3], [3, 3, 9, 3], (2, 200, 4))
LAWS = {
    "": lambda a, b, c, d: 7 * a**2 * d / c,
    "( ^-1/2 + x1 ^2 + x2 ^2 )": lambda a, b, c, d: a / np.sqrt(1 - (b / c) ** 2),
    "( ^-1 + + exp + x0 x1 x2 ^-1 ) )": lambda a, b, c, d: a**3 * d / np.expm1(2.4 * a * b / c),
    "+ + x0 sin + x2 ) + x3": lambda a, b, c, d: 40 - 3 * a * np.sin(2.7 * c) + d / 9,
    "( + log + x0 ) + x3 ) cos + x1 )": lambda a, b, c, d: d * (np.log(a) - d) * np.cos(b),
    "( ^? + + x0 )": lambda a, b, c, d: b * (1 + 2 * a) ** -1.37,
}


def grader_for(law):
    return Grading(Dataset.build(X, law(*X.T)), DEFAULT_OPERATORS).draw(
        None, np.random.default_rng(0)
    )


def strokes(*texts):
    lines = [[TOKENS.index(token) for token in text.split()] for text in texts]
    return to_strokes([line + [0] * (LONGEST - len(line)) for line in lines], range(4))


def best_of(grader, *texts):
    """Each is tried several times, as it would be in an episode."""
    elites = ()
    for seed in range(6):
        elites = grader.admit(elites, grader.grade(strokes(*texts), elites, seed))
    return elites[0]


def spelt(elite):
    return " ".join(TOKENS[token] for token in spell(elite.skeleton))


@pytest.mark.parametrize("text", LAWS)
def test_the_right_skeleton_becomes_the_law(text):
    best = best_of(grader_for(LAWS[text]), "exp + x0 )", text, "( + x0 + x1 )")
    truth = LAWS[text](*FRESH.T)
    assert evaluate(best.formula, FRESH) == pytest.approx(truth, rel=1e-6)
    assert evaluate(to_formula(best.cleared, best.frame), FRESH) == pytest.approx(truth, rel=1e-6)


def test_hindsight_has_the_fitted_exponents_and_no_idle_part():
    grader = grader_for(lambda a, b, c, d: c * np.exp(-(a**2) / b))
    assert spelt(best_of(grader, "exp + x0 ) ( + + x2 )")) == "exp + x0 ^2 x1 ^-1 )"


def test_a_factor_starts_from_an_elites_numbers(monkeypatch):
    """No draw comes near so fast a wave, so only inheritance can fit the longer skeleton."""
    grader = grader_for(lambda a, b, c, d: np.sin(91.3 * c) * (1 + a / 30))
    elites = grader.recall([parse("sin(91.3*c)", list("abcd"))])
    monkeypatch.setattr(batch, "RACE", batch.RACE[:1])
    longer = strokes(*["( + + x0 ) sin + x2 )"] * 9)
    assert np.median(grader.grade(longer, elites, 0).marks["loss"]) < 1e-12
    assert grader.grade(longer, (), 0).marks["loss"].min() > 0.01


def test_what_cannot_be_fitted_earns_nothing():
    grader = grader_for(LAWS[""])
    fitted = grader.grade(strokes("log + x3 )", "sin + x0 ) " * 14, "+ x0 + x1", ""), (), 0)
    undefined, too_long, poor, exact = rewards(fitted)
    assert 0 == undefined == too_long < poor < exact <= 1
    assert len(grader.grade(strokes("")[:0], (), 0).marks) == 0


def test_a_lesson_outside_the_grammar_is_marked():
    best = best_of(grader_for(lambda a, b, c, d: np.sin(a)), "sin + x0 )")
    for operators, is_allowed in ((DEFAULT_OPERATORS, True), (frozenset({"+", "*"}), False)):
        assert to_lines([best.skeleton], range(4), skeleton_grammar(4, operators))[1] == is_allowed


def test_a_wide_table_is_graded_on_the_columns_that_matter():
    wide = RNG.uniform(1, 3, (300, 25))
    grading = Grading(Dataset.build(wide, wide[:, 3] * wide[:, 21] ** 2), DEFAULT_OPERATORS)
    grader = grading.draw(None, RNG)
    assert grader.width <= 10
    assert grader.admit((), grader.grade(strokes(""), (), 0))[0].formula.columns == [3, 21]
