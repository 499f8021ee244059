"""One question to the guide's network, and the episode that starts from its best answers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.surrogate import ROWS
from eqseek.language.skeletons.tokens import COLUMNS
from eqseek.language.skeletons.writer import SkeletonWriter
from eqseek.search.context import SearchContext
from eqseek.search.evolution.episodes import Episode
from eqseek.search.evolution.loop import make_population
from eqseek.trees.batch import Fitter, loss_grades
from eqseek.trees.sketches import FREE
from eqseek.trees.starts import Aim
from eqseek.trees.subsample import Subsample, lead
from eqseek.trees.tree import make_trees

SKELETONS = (64, 128, 256)  # by turn. The likeliest come first, so later turns must look further
MOST_WORK = 768  # skeletons times blocks of rows: a turn cannot stop for the clock
KEPT = 12  # of their fits, to start the episode
MOST_TERMS, FITS_PER_TERM = 9, 50
READING_EFFORT, WRITING_EFFORT, FITTING_EFFORT = 300, 4.0, 3.5  # the last two, for a skeleton


def ask_network(context: SearchContext) -> tuple[Episode, float]:
    """The episode, and the effort that it took to begin."""
    subsample, rng = context.draw(), context.rng
    episode = Episode.begin(context, subsample, (), MOST_TERMS, FITS_PER_TERM)
    count = SKELETONS[min(context.turn, len(SKELETONS) - 1)]
    strokes = _write(context, subsample, min(count, MOST_WORK // len(episode.rows.data)))
    frame, sample, _ = subsample
    if frame.zeros:  # such a column's exponent is fitted only if it starts in use
        lead(strokes, (strokes["parent"] == 0) & (strokes["freedom"] == FREE), subsample, rng)
    y = sample.y / frame.unit
    aim = Aim.at(frame.features(sample.X), y, y, subsample.weights)
    trees, marks = Fitter(episode.rows, episode.space, aim).fit(strokes, int(rng.integers(2**62)))
    order = np.argsort(marks["score"], kind="stable")[: np.isfinite(marks["score"]).sum()]
    best = order[np.sort(np.unique(loss_grades(marks["loss"][order]), return_index=True)[1])[:KEPT]]
    seeds = make_trees(len(best))
    seeds[:, : trees.shape[1]] = trees[best[::-1]]  # the last is tried first
    population = make_population(np.concatenate([episode.population.seeds, seeds]))
    effort = READING_EFFORT + len(strokes) * (WRITING_EFFORT + FITTING_EFFORT * episode.effort)
    return replace(episode, population=population), effort


def _write(context: SearchContext, subsample: Subsample, count: int) -> Array:
    rng, frame, shown = context.rng, subsample.frame, context.some_rows(ROWS)
    places = rng.permutation(len(frame.columns))[:COLUMNS]
    writer = SkeletonWriter.shipped()
    reading = writer.read((shown.X[:, frame.columns] - frame.shifts)[:, places], shown.y)
    lines = writer.sample(reading, count, rng, context.problem.operators, distinct=True)
    return to_strokes(lines, places[reading.order])
