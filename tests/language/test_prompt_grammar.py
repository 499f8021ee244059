import numpy as np
import pytest

from eqseek.language.grammar import DONE
from eqseek.language.notation import NOTATIONS, read_expression, to_infix
from eqseek.language.prompt_grammar import tabulate_prompts
from eqseek.language.prompts import NAMES, Prompt

PROMPTS = [
    Prompt.of([1, 10, 100, 12], NAMES),
    Prompt.of([99], ["*", "sin"]),
    Prompt.of([2, 3], ["**", "-"]),
    Prompt.of([5], ["exp"]),
]


def by_letter(word):
    """The hardest spelling: nearly every word shares its first tokens with another."""
    return tuple(word.encode()) or (0,)


@pytest.mark.parametrize("notation", ["infix", "prefix"])
@pytest.mark.parametrize("room", [6, 40])
def test_every_walk_ends_in_time_and_keeps_to_its_prompt(notation, room):
    alphabet, grammar = tabulate_prompts(PROMPTS, notation, by_letter, room)
    chance, seen = np.random.default_rng(0), set()
    for start, prompt in [*enumerate(PROMPTS, 1)] * 60:
        state, letters = start, []
        for allowed in grammar.allowed:
            place = chance.choice(np.flatnonzero(allowed[state]))
            state = grammar.moves[state, place]
            letters.append(alphabet[place])
        formula = read_expression(bytes(letters).rstrip(b"\0").decode(), notation)
        assert state == DONE and prompt.admits(formula)
        seen.update(column + 1 for column in formula.columns)
    assert {1, 10, 12, 99, 2, 3, 5} <= seen


def test_a_prompt_is_in_the_published_form():
    prompt = Prompt.of([10, 2], ["sin", "+", "**", "*"])
    assert prompt.text == "vars: x_2, x_10\noper: *, **, +, sin\ncons: C\nexpr:"
    assert Prompt.read(prompt.text) == prompt


@pytest.mark.parametrize("text", ["x_3", "cos(x_2)", "-x_2", "x_2 + 1", "2**x_2", "pi"])
def test_a_prompt_admits_nothing_that_it_does_not_offer(text):
    prompt = Prompt.of([2], ["+", "**", "sin"])
    assert prompt.admits(read_expression("sin(x_2**2 + C)", "infix"))
    assert not prompt.admits(read_expression(text, "infix"))


def test_each_constant_is_its_own():
    formula = read_expression("x_7 + exp( C * x_2 ** C ) + C", "infix")
    assert len(formula.constants) == 3 and to_infix(formula) == "x_7 + exp(C*x_2**C) + C"


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize(
    "text", ["", "sin", "x_1 x_2", "* x_1", "x_0", "C0 + C", "(x_1", "__import__('os').getcwd()"]
)
def test_other_text_is_refused(text, notation):
    with pytest.raises(ValueError, match=";"):
        read_expression(text, notation)
