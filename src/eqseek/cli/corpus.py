"""`eqseek corpus`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from eqseek.cli.bars import progress_bar
from eqseek.cli.options import option
from eqseek.errors import InputError

_OUT = option("FOLDER", "For the three splits and summary.json. Default: corpus.")
_SIZE = option("N", "Expressions. Default: 500,000.")
_SEED = option("N", "Default: 0.")
_WEIGHTS = option("TABLE", 'The operators and their odds, such as "add:10, mul:10, pow2:4, sin:4".')
_MAX_OPERATORS = option("N", "The most in a tree, before constants are placed on it. Default: 5.")
_MAX_LENGTH = option("N", "The most words in an expression, in prefix. Default: 20.")
_VARIABLES = option("N", "Most prompts draw on x_1 to x_N. Default: 10.")
_LAST_VARIABLE = option("N", "Some prompts go on to x_N. Default: 95.")
_CONSTANT_SHARE = option("P", "The chance of a C at each place that can take one. Default: 0.1.")
_LEAVES = typer.Option("--leaves", help="Write skeletons over monomial leaves, shaped like laws.")


def corpus(
    out: Annotated[Path, _OUT] = Path("corpus"),
    size: Annotated[int, _SIZE] = 500_000,
    seed: Annotated[int, _SEED] = 0,
    weights: Annotated[str | None, _WEIGHTS] = None,
    max_operators: Annotated[int | None, _MAX_OPERATORS] = None,
    max_length: Annotated[int | None, _MAX_LENGTH] = None,
    variables: Annotated[int, _VARIABLES] = 10,
    last_variable: Annotated[int | None, _LAST_VARIABLE] = None,
    constant_share: Annotated[float | None, _CONSTANT_SHARE] = None,
    leaves: Annotated[bool, _LEAVES] = False,
) -> None:
    """Make a corpus of random expressions with prompts, for `eqseek train gpt2`."""
    from eqseek.language.corpus.building import build_corpus
    from eqseek.language.corpus.leaves import LeafRecipe
    from eqseek.language.corpus.recipe import Recipe, read_weights

    published: dict[str, Any] = {
        "weights": None if weights is None else read_weights(weights),
        "max_operators": max_operators,
        "max_length": max_length,
        "last_variable": last_variable,
        "constant_share": constant_share,
    }
    given = {name: value for name, value in published.items() if value is not None}
    if leaves and given:
        flag = f"--{next(iter(given)).replace('_', '-')}"
        raise InputError(f"{flag} shapes the published corpus, not that of --leaves; give only one")
    recipe = (LeafRecipe if leaves else Recipe)(size, seed, variables=variables, **given)
    with progress_bar("Drawing expressions") as show:
        summary = build_corpus(out, recipe, lambda made: show(made / size))
    splits = ", ".join(f"{count:,} {name}" for name, count in summary["splits"].items())
    print(f"Saved {size:,} expressions in {str(out)!r}: {splits}.")
    print(f"Their distributions are in {str(out / 'summary.json')!r}.")
