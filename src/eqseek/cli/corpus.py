"""`eqseek corpus`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from eqseek.cli.bars import progress_bar
from eqseek.cli.options import option

_OUT = option("FOLDER", "For the three splits and summary.json. Default: corpus.")
_SIZE = option("N", "Distinct expressions. Default: 500,000.")
_SEED = option("N", "Default: 0.")
_WEIGHTS = option("TABLE", 'The operators and their odds, such as "add:10, mul:10, pow2:4, sin:4".')
_MAX_OPERATORS = option("N", "The most in a tree, before constants are placed on it. Default: 5.")
_MAX_LENGTH = option("N", "The most words in an expression, in prefix. Default: 20.")
_VARIABLES = option("N", "Most prompts draw on x_1 to x_N. Default: 10.")
_LAST_VARIABLE = option("N", "Some prompts go on to x_N. Default: 95.")
_CONSTANT_SHARE = option("P", "The chance of a C at each place that can take one. Default: 0.1.")


def corpus(
    out: Annotated[Path, _OUT] = Path("corpus"),
    size: Annotated[int, _SIZE] = 500_000,
    seed: Annotated[int, _SEED] = 0,
    weights: Annotated[str | None, _WEIGHTS] = None,
    max_operators: Annotated[int, _MAX_OPERATORS] = 5,
    max_length: Annotated[int, _MAX_LENGTH] = 20,
    variables: Annotated[int, _VARIABLES] = 10,
    last_variable: Annotated[int, _LAST_VARIABLE] = 95,
    constant_share: Annotated[float, _CONSTANT_SHARE] = 0.1,
) -> None:
    """Make a corpus of random expressions with prompts, for `eqseek train gpt2`."""
    from eqseek.language.corpus.building import build_corpus
    from eqseek.language.corpus.recipe import Recipe, read_weights

    odds = Recipe().weights if weights is None else read_weights(weights)
    recipe = Recipe(
        size, seed, odds, max_operators, max_length, variables, last_variable, constant_share
    )
    with progress_bar("Drawing expressions") as show:
        summary = build_corpus(out, recipe, lambda made: show(made / size))
    splits = ", ".join(f"{count:,} {name}" for name, count in summary["splits"].items())
    print(f"Saved {size:,} expressions in {str(out)!r}: {splits}.")
    print(f"Their distributions are in {str(out / 'summary.json')!r}.")
