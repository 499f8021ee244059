"""The options of `eqseek fit` that say what the user already knows."""

from __future__ import annotations

import typer

from eqseek.cli.options import option

TEMPLATE = option(
    "FORMULA", "A model such as hill, or log(k) = a - E/T, to fit; or an f, g or h to find."
)
START = option("NAME=VALUE", "A starting value for a template's constant.")
BOUNDS = option("NAME=LOW:HIGH", "Bounds on a template's constant. Either end may be left out.")
SHARED = option("NAME", "A template's constant that all groups share, or auto to let data decide.")
GUESS = typer.Option("--guess", metavar="FORMULA", help="A formula for the search to start from.")
REQUIRE = option("COLUMN", "An input that the formula must read.")
FORBID = option("COLUMN", "An input that it must not read.")
MAX_NESTING = option("N", "The depth of functions within functions; exp=1 limits only exp.")
CATEGORIES = option(
    "COLUMN", "A column of numbers that are labels, or none. Default: those that act as labels."
)
PURE_CONSTANTS = typer.Option("--pure-constants", help="Allow no constant to have a unit.")
CATALOGUE = typer.Option("--catalogue/--no-catalogue", help="Let the standard models compete.")
NOISE = option(
    "KIND",
    "auto (the default), additive, relative, or scatter beyond --sigma; for counts, poisson, "
    "negative-binomial, binomial or beta-binomial; or labels, to read numbers as classes.",
)
LOSS = option(
    "LOSS",
    "squares (the default), huber, cauchy, absolute, quantile:0.9, max, or a formula in y, f.",
)
TOLERANCE = option(
    "ERROR", "Give the shortest formula this close to every row; a share, with --noise relative."
)
DERIVED = option("FORMULA", 'A formula in the constants to report, such as "t_half = log(2)/k".')
CLASS_WEIGHT = option("CLASS=WEIGHT", "The weight of a class of labels; or balanced.")
SHRINKAGE = typer.Option("--shrinkage", help="Fit a template for labels under a search's priors.")
HOLDOUT = option("FRACTION", "Keep this share of the rows unseen, and test on them.")
BOOTSTRAP = option("N", "Then search again on N resamples, and count how often the form wins.")
