"""The masks and the compiled reader, against the text parser."""

from random import Random

import numpy as np
import pytest
from reference import reference

from eqseek.expression.operators import CODES
from eqseek.expression.parser import parse
from eqseek.language.grammar import make_grammar
from eqseek.language.problems import random_tokens
from eqseek.language.reading import read, stack
from eqseek.language.vocabulary import DEFAULT_TOKENS, EOS, SOS, Vocabulary

WORDS = Vocabulary()


def babble(columns, length, operators=None, count=400):
    """Sequences from a writer that takes any token which the mask allows."""
    grammar, rng = make_grammar(DEFAULT_TOKENS, 12, length, operators), np.random.default_rng(0)
    odds = np.array([0.1 if token.isdigit() else 1 for token in DEFAULT_TOKENS])
    states, tokens = np.full(count, columns), [np.full(count, SOS)]
    for allowed in grammar.allowed:
        tokens.append((allowed[states] * odds / rng.exponential(size=(count, 29))).argmax(1))
        states = grammar.moves[states, tokens[-1]]
    return np.transpose(tokens)


@pytest.mark.parametrize(("columns", "length"), [(1, 50), (4, 8), (12, 50)])
def test_whatever_the_mask_allows_parses_and_ends(columns, length):
    symbols, used = [f"x{k}" for k in range(columns)], set()
    for tokens in babble(columns, length).tolist():
        assert EOS in tokens
        used.update(parse(WORDS.decode(tokens), symbols).columns)
    assert used == set(range(columns))


def test_the_mask_keeps_to_the_operators():
    allowed = frozenset({"+", "*", "exp", "neg"})
    formulas = read(WORDS, babble(2, 30, allowed)).formulas
    assert set().union(*(formula.operators for formula in formulas)) == allowed


@pytest.mark.parametrize("operators", [None, frozenset({"+", "*", "/", "exp", "neg"})])
def test_the_mask_allows_every_random_formula(operators):
    """Or else learning from one would take the logarithm of zero."""
    tokens = random_tokens(WORDS, 50, Random(0), 3, 500, operators)
    masks = make_grammar(DEFAULT_TOKENS, 4, 50, operators).masks(3, tokens)
    assert len(tokens) > 10 and np.take_along_axis(masks, tokens[:, 1:, None], 2).all()


def test_the_reader_agrees_with_the_parser():
    """Inside a function, where the reader adds no scales."""
    X, symbols = np.random.default_rng(0).uniform(0.5, 2, (5, 3)), ["x0", "x1", "x2"]
    texts = [f"sin({WORDS.decode(tokens)})" for tokens in babble(3, 30).tolist()]
    formulas = read(WORDS, stack([WORDS.encode(text) for text in texts], 40)).formulas
    for text, formula in zip(texts, formulas, strict=True):
        unscaled = formula.with_constants([1, *formula.constants[1:]])
        np.testing.assert_array_equal(
            reference(unscaled, X), reference(parse(text, symbols), X), text
        )


@pytest.mark.parametrize(
    ("text", "form", "starts"),
    [
        ("x0^2+sin(3*x1)", "a*x0**2 + b*sin(c*x1) + d", [0, 0, 3, 0]),
        ("x0^1.5-2*x1", "a*x0**b - c*x1 + d", [0, 1.5, 0, 0]),
        ("1/(x0+2)", "a/(x0 + b) + c", [0, 2, 0]),
        ("x0^-2*x1", "a*x0**-2*x1 + b", [0, 0]),
    ],
)
def test_terms_gain_scales_and_whole_exponents_stay_fixed(text, form, starts):
    (formula,), slots, (values,) = read(WORDS, np.array([WORDS.encode(text)]))
    assert formula == parse(form, ["x0", "x1"], dict(zip("abcd", starts, strict=False)))
    assert (values.tolist(), tuple(slots[0])) == (starts, formula.slots)
    assert formula.nodes[-1]["op"] == CODES["+"]


@pytest.mark.parametrize(
    ("text", "constants"),
    [("x0^2", 2), ("x0^(2)", 2), ("x0^(-2)", 2), ("x0^(2+x0)", 3), ("x0^2.5", 3)],
)
def test_whole_exponents_are_fixed(text, constants):
    (formula,) = read(WORDS, np.array([WORDS.encode(text)])).formulas
    assert len(formula.constants) == constants  # with the scale and the offset
