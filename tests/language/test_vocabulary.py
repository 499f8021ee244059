from random import Random

import pytest

from eqseek.expression.parser import parse
from eqseek.expression.random_formulas import random_formula
from eqseek.language.vocabulary import DEFAULT_TOKENS, EOS, PAD, SOS, UNK, VAR, Vocabulary

WORDS = Vocabulary()


def test_there_are_29_tokens():
    assert len(WORDS) == 29


@pytest.mark.parametrize("text", ["x0*x1", "x0*x0", "sin(x3)^2-134.05/x12", "-exp(-x0^-0.5)"])
def test_tokenising_loses_nothing(text):
    assert WORDS.decode(WORDS.encode(text)) == text


def test_random_formulas_come_back_whole():
    chance, symbols = Random(0), ["x0", "x1", "x2", "x3"]
    for _ in range(300):
        formula = random_formula(chance, 4)
        again = parse(WORDS.decode(WORDS.spell(formula)), symbols)
        assert [(n.op, n.link, n.value) for n in again] == [
            (n.op, n.link, n.value) for n in formula
        ]


def test_a_variable_is_one_token_and_its_digits():
    assert WORDS.encode("x12") == [SOS, VAR, WORDS.ids["1"], WORDS.ids["2"], EOS]
    assert WORDS.encode("x ** 2") == WORDS.encode("x0^2")


def test_unknown_names_and_padding():
    assert WORDS.encode("gamma(x0)")[1] == UNK
    assert WORDS.decode([*WORDS.encode("x1"), PAD, VAR]) == "x1"


def test_only_known_functions_can_be_added():
    assert "tanh" in Vocabulary([*DEFAULT_TOKENS, "tanh"]).functions
    with pytest.raises(ValueError, match="'zeta' is no function"):
        Vocabulary([*DEFAULT_TOKENS, "zeta"])
    with pytest.raises(ValueError, match="out of order"):
        Vocabulary(DEFAULT_TOKENS[::-1])


def test_scientific_numerals_keep_their_value():
    words = Vocabulary()
    assert words.decode(words.encode("1e-3*x0+2.5E2")) == "0.001*x0+250"
