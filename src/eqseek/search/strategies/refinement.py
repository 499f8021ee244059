"""Evolution from a formula that already fits well, with room for a few more terms."""

from __future__ import annotations

from eqseek.search.context import SearchContext
from eqseek.search.evolution.episodes import Episode, count_terms
from eqseek.search.strategies.fresh import FITS_PER_TERM, TERMS
from eqseek.search.strategy import Opening, Sprint, Strategy


class Refinement(Strategy):
    SHARES, SPRINT = (0.8, 2, 1.5), Sprint(1, 300)
    SMOOTHED_SHARE, ROUGH_SHARE = 0.5, 0.8

    def open(self, context: SearchContext) -> Opening:
        rng = context.rng
        formula = context.pick if rng.random() < 0.5 else context.some_known(1)[0]
        terms = max(rng.choice(TERMS), len(formula.constants) + 3, count_terms(formula))
        return Opening(Episode.begin(context, context.draw(), [formula], terms, FITS_PER_TERM))
