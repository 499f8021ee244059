"""Fits every small skeleton, from several starts, to the monomials that the table seems to bend.

Each turn sweeps the next stretch of the list, and draws further starts for the likeliest.
"""

from __future__ import annotations

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.search.context import SearchContext, Subsample
from eqseek.search.evolution.episodes import Episode
from eqseek.search.evolution.seeds import lead
from eqseek.search.evolution.sketches import FIXED, FREE, STEP
from eqseek.search.strategies.enumeration.skeletons import MOST_TERMS, skeletons
from eqseek.search.strategy import Opening, Strategy
from eqseek.search.subexpressions import known_motifs

DRAWN, LIKELY, SWEPT = 420, 10, 150
SAME_SHARE = 0.7  # of leaves that take their sketch's own motif
FREE_SHARE = 0.3  # of sketches whose inner exponents are fitted
FITS_PER_TERM = 40  # of evolution, afterwards


class Enumeration(Strategy):
    SHARES = 1, 3, 1
    SMOOTHED_SHARE = 0.9

    def open(self, context: SearchContext) -> Opening:
        rng, subsample = context.rng, context.draw()
        everything, leaves = skeletons(context.problem.operators)
        if not len(everything):
            return Opening()
        count = len(everything)
        ranks = LIKELY * (
            (1 + count / LIKELY) ** rng.random(DRAWN * (1 + (len(subsample.frame.columns) == 1)))
            - 1
        )  # chance falls with rank
        swept = SWEPT * context.turn + np.arange(SWEPT)
        places = np.concatenate([np.sort(ranks).astype(int), swept]) % count
        sketches, leaves = everything[places], leaves[places]
        known = _motifs(context, subsample)
        own, any_other = (
            rng.integers(len(known), size=(len(places), 1)),
            rng.integers(len(known), size=leaves.shape),
        )
        chosen = known[np.where(rng.random(leaves.shape) < SAME_SHARE, own, any_other)]
        sketches["exponents"][..., : known.shape[1]] = STEP * chosen * leaves[..., None]
        sketches["varied"] = leaves & (sketches["parent"] > 0)
        is_free = leaves & (rng.random((len(places), 1)) < FREE_SHARE)
        sketches["freedom"] = np.where(is_free, FREE, FIXED)
        lead(sketches, leaves & (sketches["parent"] == 0), subsample, rng)
        episode = Episode.begin(context, subsample, (), MOST_TERMS + 1, FITS_PER_TERM, sketches)
        return Opening(episode, effort=80)


def _motifs(context: SearchContext, subsample: Subsample) -> Array:
    """Lines of exponents, with the likelier ones repeated: the columns, and the known groups."""
    frame, sample, _ = subsample
    vectors = [np.eye(len(frame.columns))]
    if len(frame.columns) > 1:
        found = np.rint(known_motifs(context.known[-4:], sample.X, frame.columns))
        vectors += [found] * (1 + 2 * len(frame.columns) // (len(found) + 1))
    return np.concatenate(vectors)
