"""Grades texts in the leaf notation, by the fitter that the networks share."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.language.corpus.leaves import with_free_leaves
from eqseek.language.leaves import LeafPrompt, in_order, shuffled
from eqseek.language.openings import TextOpening, openings
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.tokens import LONGEST
from eqseek.language.vocabulary import EOS, PAD
from eqseek.neural import grading
from eqseek.neural.gpt2.grading import Marks
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.neural.gpt2.samples import NONE, Samples
from eqseek.neural.gpt2.sampling import Sampler
from eqseek.neural.grading import Elites, Grader, SkeletonElite, rewards
from eqseek.neural.hindsight import rounded_skeleton
from eqseek.neural.parts import recombine
from eqseek.trees.batch import loss_grades
from eqseek.trees.tree import DEAD

GAIN = 2.0  # in the best score, in units of cost; less does not end a plateau
RECOMBINED = 3  # lessons from parts, for each whole elite; whole ones alone are learnt by rote
FREED_SHARE = 0.3  # of lessons, that have free leaves, lest the model forget to write them
FRESH = TextOpening([])
_FIELDS = np.random.default_rng(0).integers(1, 2**63, 32, np.uint64)  # what a hash weighs them by


class LeafGrader:
    """One episode's fits and elites."""

    def __init__(
        self, model: ExpressionModel, grader: Grader, room: int, continued: float, elites: Elites
    ) -> None:
        self.grader, self.room, self.continued, self.elites = grader, room, continued, elites
        self.prompt = LeafPrompt.of(grader.width, True, grader.operators)
        self.sampler = Sampler(model, [self.prompt])
        self.tried: set[int] = set()  # skeletons
        self.fits: set[float] = set()  # and functions, by their loss
        self._openings: dict[SkeletonElite, list[TextOpening]] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> LeafGrader:
        twin = copy.copy(self)
        twin.tried, twin.fits = set(self.tried), set(self.fits)
        return twin

    @property
    def is_exact(self) -> bool:
        return bool(self.elites) and self.elites[0].loss < self.grader.exact

    @property
    def progress(self) -> float:
        return -self.elites[0].score / self.grader.price / GAIN if self.elites else -np.inf

    def offers(self) -> list[Formula]:
        return self.grader.offers(self.elites)

    def begin(self, model: ExpressionModel, count: int, rng: np.random.Generator) -> Samples:
        known = self._openings
        self._openings = {each: known.get(each) or openings(each.skeleton) for each in self.elites}
        choices, odds = [FRESH], [1 - self.continued * bool(self.elites)]
        shares = np.array(grading.odds(self.elites))
        for own, share in zip(self._openings.values(), shares / shares.sum(), strict=True):
            own = [each for each in own if len(each.tokens) < LONGEST]
            scale = self.continued * share / (sum(each.odds for each in own) or 1)
            choices, odds = choices + own, odds + [each.odds * scale for each in own]
        drawn = Random(int(rng.integers(2**62))).choices(choices, odds, k=count)
        drawn.sort(key=lambda each: -len(each.tokens))  # so that no lane is left with a long one

        def places(line: Sequence[int]) -> Sequence[int]:
            return self.sampler.from_line(model, line)[: self.sampler.max_tokens - 1]

        avoided = [NONE if each.avoided == PAD else places([each.avoided])[0] for each in drawn]
        return Samples.begun([places(e.tokens) for e in drawn], avoided, self.sampler.max_tokens)

    def mark(self, model: ExpressionModel, samples: Samples, rng: np.random.Generator) -> Marks:
        """A skeleton that was tried before is not fitted again, and earns nothing."""
        strokes = to_strokes(self.sampler.to_lines(model, samples), range(self.grader.width))
        fresh = np.flatnonzero(_news(_fingerprints(strokes), self.tried))
        count = len(strokes)
        marks = Marks(np.zeros(count), np.full(count, np.nan), np.zeros(count, bool))
        if len(fresh):
            fitted = self.grader.grade(strokes[fresh], self.elites, int(rng.integers(2**62)))
            self.elites = self.grader.admit(self.elites, fitted)
            losses = fitted.marks["loss"]
            marks.rewards[fresh], marks.r2[fresh] = rewards(fitted), 1 - losses
            marks.is_new[fresh] = _news(loss_grades(losses), self.fits)
        return marks

    def lessons(self, model: ExpressionModel, rng: np.random.Generator) -> Samples:
        """The best elites with the exponents that their fits found; and their parts, recombined."""
        chance, lines = Random(int(rng.integers(2**62))), []
        found = [rounded_skeleton(chance.choice((each.tree, each.cleared))) for each in self.elites]
        mixed = recombine(found, RECOMBINED * self.room, chance) if found else []
        for lesson in found[: self.room] + mixed:
            freed = with_free_leaves(lesson, chance) if chance.random() < FREED_SHARE else lesson
            if self.prompt.admits(line := in_order(shuffled(freed, chance))):
                lines.append(self.sampler.from_line(model, [*line, EOS]))
        width = self.sampler.max_tokens
        return Samples.of([line for line in lines if len(line) <= width], width)


def _news(keys: Array, known: set[Any]) -> Array:
    """Which are met for the first time. They are known from now on."""
    is_new = np.zeros(len(keys), bool)
    for place, key in enumerate(keys.tolist()):
        is_new[place] = key not in known
        known.add(key)
    return is_new


def _fingerprints(strokes: Array) -> Array:
    """Equal for sketches that differ only in order: a sum of hashes of each part's ancestry."""
    parents, nameless = strokes["parent"].astype(np.int64), strokes.copy()
    nameless["parent"] = 0
    fields = nameless.view(np.uint8).reshape(*strokes.shape, -1)
    own = fields.astype(np.uint64) @ _FIELDS[: fields.shape[2]]
    hashes = np.zeros((len(own), own.shape[1] + 1), np.uint64)  # parents count from one
    for k in range(np.count_nonzero(strokes["op"] != DEAD, axis=1).max()):
        mixed = (hashes[np.arange(len(own)), parents[:, k]] + own[:, k]) * _FIELDS[-1]
        hashes[:, k + 1] = (mixed ^ mixed >> 29) * (strokes["op"][:, k] != DEAD)
    return np.asarray(hashes.sum(axis=1))
