"""A network looks at the table, or at what a partial fit leaves of it, and writes skeletons."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from eqseek.expression.assembly import Lift, variables
from eqseek.expression.operators import CODES
from eqseek.kernels.evaluate import evaluate
from eqseek.language.guide import tokens
from eqseek.language.guide.features import ROWS, see
from eqseek.search.context import SearchContext
from eqseek.search.evolution.episodes import Episode
from eqseek.search.strategies.guide.network import write
from eqseek.search.strategy import Opening, Strategy
from eqseek.selection.proposer import Snapshot
from eqseek.trees.sketches import (
    FIXED,
    FREE,
    LONGEST_SKETCH,
    LOOSE,
    STEP,
    STROKE,
    make_strokes,
)
from eqseek.trees.subsample import lead
from eqseek.trees.tree import BRACKET, TERM, WIDTH

STARTS = 2  # of each skeleton
PARTIAL_SHARE = 0.25  # of turns that ask what to multiply a known formula by
FREE_SHARE = 0.3  # of starts whose exponents are all fitted, in case the columns were misjudged
MOST_TERMS, FITS_PER_TERM, EFFORT = 9, 50, 450


class Guide(Strategy):
    SHARES = 2.5, 1.5, 1

    def share(self, snapshot: Snapshot) -> float:
        return super().share(snapshot) * self.problem.original.guide

    def open(self, context: SearchContext) -> Opening:
        data, (partial,) = context.data, context.some_known(1)
        if partial.columns and context.rng.random() < PARTIAL_SHARE:
            values, width = evaluate(partial, data.X), data.X.shape[1]
            if np.abs(values).min() > 1e-100 and np.isfinite(values).all():
                errors = context.noise.deviations(data, data.y) / np.abs(values)
                episode = _episode(context.reduced(replace(data, y=data.y / values, sigma=errors)))
                lift = Lift.scaling(partial, width, variables(width))
                return Opening(replace(episode, lift=lift), effort=EFFORT)
        return Opening(_episode(context), effort=EFFORT)


def _episode(context: SearchContext) -> Episode:
    rng, subsample = context.rng, context.draw()
    sample = context.some_rows(ROWS)
    places = rng.permutation(len(subsample.frame.columns))[: tokens.COLUMNS]
    points, order = see(subsample.frame.features(sample.X)[None, :, places], sample.y[None])
    vectors = dict.fromkeys(map(tuple, write(points, len(places), rng).tolist()))
    columns, operators = places[order[0]].tolist(), context.problem.operators
    strokes = make_strokes(len(vectors))
    for sketch, line in zip(strokes, vectors, strict=True):
        own = [(TERM, 0, 0, FREE, [0] * WIDTH)]
        if _add(own, tokens.read(line) or [], columns, operators) and len(own) <= LONGEST_SKETCH:
            sketch[: len(own)] = np.array(own, STROKE)
    strokes = np.repeat(strokes[strokes["op"][:, 1] > TERM], STARTS, axis=0)
    is_free = strokes["exponents"].any(axis=2) & (rng.random((len(strokes), 1)) < FREE_SHARE)
    strokes["freedom"][is_free] = FREE
    lead(strokes, (strokes["op"] == TERM) & (strokes["parent"] == 0), subsample, rng)
    return Episode.begin(context, subsample, (), MOST_TERMS, FITS_PER_TERM, strokes)


def _add(
    strokes: list[Any], factors: list[tokens.Factor], columns: list[int], operators: frozenset[str]
) -> bool:
    """Append the last stroke's factors. Return whether they keep to the operators."""
    owner = len(strokes)
    for head, power, terms in factors:
        if head != tokens.BRACKET and head not in operators:
            return False
        op = BRACKET if head == tokens.BRACKET else CODES[head]
        strokes.append((op, owner, round(STEP * power), FIXED, [0] * WIDTH))
        place = len(strokes)
        for given, inner in terms:
            exponents = [0] * WIDTH
            for column, exponent in given.items():
                exponents[columns[column]] = round(
                    STEP * (1 if exponent == tokens.FITTED else exponent)
                )
            freedom = LOOSE if tokens.FITTED in given.values() else FIXED
            strokes.append((TERM, place, 0, freedom, exponents))
            if not _add(strokes, inner, columns, operators):
                return False
    return True
