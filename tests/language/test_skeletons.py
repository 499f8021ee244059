"""The language of skeletons, its random laws, and what the large network sees of a table."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from eqseek.expression.operators import CODES
from eqseek.language.skeletons.features import see, table_of
from eqseek.language.skeletons.grammar import START, skeleton_grammar
from eqseek.language.skeletons.laws import WIDTHS, cleared, draw_law
from eqseek.language.skeletons.problems import LawPool
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.surrogate import SLOPE_ROWS, basis_of, fit_surrogate
from eqseek.language.skeletons.tokens import BRACKET, TOKENS, count_parts, read, spell
from eqseek.language.skeletons.values import draw_values
from eqseek.language.skeletons.writer import SkeletonWriter
from eqseek.language.vocabulary import EOS, SOS
from eqseek.trees.sketches import FIXED, FREE, LOOSE
from eqseek.trees.tree import DEAD, TERM

X = np.random.default_rng(0).uniform(1, 4, (300, 4))
a, b, c, d = X.T


def tokens_of(text):
    return [TOKENS.index(token) for token in text.split()]


def text_of(line):
    return " ".join(TOKENS[token] for token in line if token > EOS)


def is_allowed(line, columns, operators=None):
    masks = skeleton_grammar(columns, operators).masks(START, np.array([[SOS, *line, EOS]]))[0]
    return masks[np.arange(len(line) + 1), [*line, EOS]].all()


def test_every_random_law_keeps_to_the_grammar_and_reads_back():
    chance = Random(0)
    for _ in range(400):
        width = WIDTHS(chance)
        law = draw_law(width, chance)
        for line in (spell(law), spell(cleared(law))):
            assert is_allowed(line, width) and spell(read(line)) == line
            assert np.sum(to_strokes([line], range(width))["op"] != DEAD) == count_parts(law)


def test_a_skeleton_has_one_spelling():
    one, other = "+ x1 exp + x0 ) sin + x2 ) + x0 x2", "+ x2 x0 + x1 sin + x2 ) exp + x0 )"
    assert spell(read(tokens_of(one))) == spell(read(tokens_of(other)))
    for text in ("( ^-1/2 + + x0 ^2 x1 ^-2 )", "( ^-1/2 + x0 ^-1 x1 ^3 + x0 x1 )"):
        assert text_of(spell(cleared(read(tokens_of(text))))) == "( ^-1/2 + x0 ^2 + x1 ^2 )"


@pytest.mark.parametrize(
    "text", ["( + x0 )", "sin + )", "+ x0", "exp ^2 + x0 )", "sin + x1 x0 )", "sin + x2 )", "x0"]
)
def test_the_grammar_refuses_what_says_nothing_or_is_absent(text):
    assert not is_allowed(tokens_of(text), 2)


def test_strokes_follow_the_columns_and_mark_what_is_fitted():
    line = tokens_of("( ^-1 + + x0 ^? x1 ^2 sin + x? ) )")
    own = to_strokes([line], [2, 0])[0, :6]
    assert own["op"].tolist() == [TERM, 0, TERM, TERM, CODES["sin"], TERM]
    assert own["parent"].tolist() == [0, 1, 2, 2, 4, 5] and own["power"][1] == -6
    assert own["freedom"][[0, 2, 3, 5]].tolist() == [FREE, FIXED, LOOSE, FREE]
    assert own["exponents"][3, :3].tolist() == [12, 0, 6]
    assert (to_strokes([line], [2, 0], parts=5)["op"] == DEAD).all()


@pytest.mark.parametrize(
    ("text", "undo", "terms"),
    [
        ("+ + x0 ^2 x1 ^-1 + x2", lambda y: y, [a**0, a * a / b, c]),
        ("( ^-1/2 + x0 ^2 + x1 ^2 )", lambda y: y**-2.0, [a * a, b * b]),
        ("exp + x0 x3 + x1 ^1/2 )", np.log, [a**0, a * d, b**0.5]),
    ],
)
def test_random_values_are_those_of_their_skeleton(text, undo, terms):
    values = draw_values(np.array([[*tokens_of(text), EOS]] * 30), X, 0)
    targets, design = undo(np.abs(values) if text[0] != "+" else values).T, np.transpose(terms)
    coefficients = np.linalg.lstsq(design, targets)[0]
    np.testing.assert_allclose(design @ coefficients, targets, atol=1e-9)
    assert (coefficients[-1] < 0).any() and (coefficients[-1] > 0).any()


def test_a_batch_depends_only_on_its_seed():
    one, other = (LawPool(100, 3, 0).draw(20, 5) for _ in range(2))
    assert np.array_equal(one.tokens, other.tokens)
    assert all(map(np.array_equal, one.seen, other.seen))


def test_the_surrogate_has_the_targets_slopes():
    basis = basis_of(X[:, :3])
    slopes = fit_surrogate(basis, np.log(a * a / (b + c))[None, basis.rows]).slopes[0]
    true = np.array([2 * a**0, -b / (b + c), -c / (b + c)])[:, basis.rows[:SLOPE_ROWS]]
    np.testing.assert_allclose(slopes, true, atol=2e-3)


def test_features_ignore_units_and_the_order_of_rows_and_columns():
    y, rows = a * np.exp(-c * c / b) / (1 + d), np.random.default_rng(1).permutation(len(X))
    plain = see(table_of(X), y[None])
    other = see(table_of((X * [1e9, -3, 1e-7, 2])[rows][:, [0, 3, 1, 2]]), -1e20 * y[None, rows])
    assert plain.order[0, :5].tolist() == [2, 1, 3, 0, -1]
    assert other.order[0, :5].tolist() == [3, 2, 1, 0, -1]
    for one, two in zip(plain[:3], other[:3], strict=True):
        assert np.mean(np.abs(one - two) < 0.02) > 0.98  # the shape of a flat curve is rounding


AWKWARD = {
    "one row": (X[:1], a[:1]),
    "a constant column": (X * [1, 0, 0, 0] + [0, 0, 2, -1], a),
    "a target of zeros": (X, 0 * a),
    "twin columns": (X[:, [0, 0, 1]], a * b),
    "flags": ((X > 2) * 1.0, np.round(a) - 2),
    "extremes": (np.exp(400 * (X - 2.5)), np.exp(400 * (a - 2.5)) * np.sign(b - 2)),
    "more columns than rows": (np.hstack([X, X**2, 1 / X[:, :2]])[:4] - 1.5, a[:4]),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_any_finite_table_gets_skeletons_over_its_columns_and_operators(name):
    (table, y), writer, operators = (
        AWKWARD[name],
        SkeletonWriter.shipped(),
        frozenset({"sin", "log"}),
    )
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        reading = writer.read(table, y)
    lines = writer.sample(reading, 20, np.random.default_rng(0), operators, 2.0, distinct=True)
    assert len({*map(text_of, lines)}) == 20
    for line in lines:
        assert is_allowed(line[line > EOS].tolist(), table.shape[1], operators)
        assert {*text_of(line).split()} & {*CODES} <= {*operators, "+", BRACKET}


def test_drawing_without_replacement_finds_what_endless_drawing_finds_first():
    writer, rng = SkeletonWriter.shipped(), np.random.default_rng(0)
    reading = writer.read(X[:, :1], 1 / (2 + a))
    options = {"temperature": 1.2, "operators": frozenset()}
    draws = map(text_of, writer.sample(reading, 6000, rng, **options))
    expected = Counter()
    for first in draws:
        expected[next((each for each in draws if each != first), first)] += 1
    (usual, count), trials = expected.most_common(1)[0], 200
    assert expected.total() > 200  # at a low temperature, nearly every draw is the first again
    seconds = [writer.sample(reading, 2, rng, distinct=True, **options)[1] for _ in range(trials)]
    share = [*map(text_of, seconds)].count(usual) / trials
    assert share == pytest.approx(count / expected.total(), abs=0.17)


@pytest.mark.parametrize(
    ("y", "text"),
    [
        (d * np.exp(-0.7 * a / b), "exp + x0 x1 ^-1 )"),
        (a / np.sqrt(1 - c * c / (20 * d * d)), "( ^-1/2 + x2 ^2 + x3 ^2 )"),
        (a * b * np.sin(2 * c), "sin + x2 )"),
    ],
)
def test_the_shipped_network_reads_its_table(y, text):
    writer = SkeletonWriter.shipped()
    reading = writer.read(X, y)
    lines = writer.sample(reading, 100, np.random.default_rng(0), distinct=True)
    assert text in [text_of(spell(read(line, reading.order))) for line in lines]
