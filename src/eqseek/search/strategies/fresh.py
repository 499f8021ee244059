"""Evolution from the plainest forms. It opens every run, and ends most."""

from __future__ import annotations

from eqseek.search.context import ROWS, SearchContext
from eqseek.search.evolution.episodes import Episode
from eqseek.search.evolution.rate_scan import scan_rates
from eqseek.search.evolution.seeds import fit_growth, fit_logarithm
from eqseek.search.strategy import Opening, Sprint, Strategy

TERMS = (3, 4, 4, 5, 5, 6, 7, 9)  # an episode draws one, as its limit
SEEDS = {"exp": fit_growth, "log": fit_logarithm}
FIRST_TERMS, FITS_PER_TERM = 6, 400
EFFORT, SCAN_EFFORT = 40, 100


class Fresh(Strategy):
    SHARES, SPRINT = (3, 2, 3), Sprint(1.5, 300)

    def open(self, context: SearchContext) -> Opening:
        problem = context.problem
        if not context.turn:  # the setting that finds simple laws soonest
            subsample = context.draw(ROWS[0])._replace(noise=problem.noises[-1])
            is_lone = len(problem.columns) == 1
            seeds = scan_rates(subsample, problem.operators) if is_lone else []
            episode = Episode.begin(context, subsample, seeds, FIRST_TERMS, FITS_PER_TERM)
            return Opening(episode, effort=EFFORT + SCAN_EFFORT * is_lone)
        subsample, terms = context.draw(), context.rng.choice(TERMS)
        seeds = [
            fit(subsample.sample, subsample.frame)
            for name, fit in SEEDS.items()
            if name in problem.operators
        ]
        return Opening(
            Episode.begin(context, subsample, seeds, terms, FITS_PER_TERM), effort=EFFORT
        )
