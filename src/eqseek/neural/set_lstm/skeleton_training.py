"""Self-training of a network that writes skeletons, with the engines' fitter for their numbers."""

from __future__ import annotations

from dataclasses import replace
from random import Random

import numpy as np

from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.names import unnamed
from eqseek.expression.parser import parse
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.tokens import FUNCTIONS
from eqseek.language.vocabulary import DEFAULT_TOKENS, Vocabulary
from eqseek.neural.elites import Elite
from eqseek.neural.grading import Grading
from eqseek.neural.rewards import Judge, reward
from eqseek.neural.set_lstm.policies import Line, SkeletonPolicy
from eqseek.neural.set_lstm.rounds import Grades
from eqseek.neural.set_lstm.self_training import SelfTrainer

_INFIX = Vocabulary([*dict.fromkeys([*DEFAULT_TOKENS, *FUNCTIONS])])
_UNFITTED = Formula.constant(0.0)


class SkeletonTrainer(SelfTrainer):
    """It keeps each skeleton's best fit, since the fitter starts from random numbers."""

    policy: SkeletonPolicy

    def _shown(self, operators: frozenset[str]) -> tuple[Array, Array]:
        rows = self.judge.training
        self._grader = Grading(replace(rows, X=self.judge.X), operators).draw(None, self.chance)
        if not self._grader.width:
            raise InputError("no input varies; give one that does")
        self._on_training = Judge(rows, rows)
        self._fits: dict[Line, Elite] = {}
        return self._grader.X, self._grader.shown.y

    def _random_tokens(self, count: int) -> list[Line]:
        return self.policy.random_lines(count, Random(int(self.chance.integers(2**62))))

    def _recombine(self, written: list[Line], count: int) -> list[Line]:
        """A skeleton has no numbers, so its terms join the library only once they are fitted."""
        sums = self._best_sums(count, _INFIX)
        recalled = self._grader.recall([parse(text, unnamed(self.columns)) for text in sums])
        spelt = [(self.policy.lines_of([each.skeleton]), each.formula) for each in recalled]
        found = {lines[0]: formula for lines, formula in spelt if lines}
        self._keep(found)
        return [*found][:count]

    def _fit(self, lines: list[Line]) -> Grades:
        grader, seed = self._grader, int(self.chance.integers(2**62))
        fitted = grader.grade(to_strokes(lines, self.policy.order), (), seed)
        places = np.flatnonzero(np.isfinite(fitted.marks["score"])).tolist()
        self._keep(found := {lines[k]: grader.elite(fitted, k).formula for k in places})
        texts = (_INFIX.decode(_INFIX.spell(formula)) for formula in found.values())
        self._library.note(text for text in texts if "?" not in text)
        fits = [self._fits.get(line, Elite(line, _UNFITTED, -np.inf, 0.0)) for line in lines]
        return Grades([f.reward for f in fits], [len(f.formula) for f in fits], fits.__getitem__)

    def _keep(self, formulas: dict[Line, Formula]) -> None:
        if not formulas:
            return
        r2 = self._on_training.validate([*formulas.values()])
        rewards = reward(r2, np.array([*map(len, formulas.values())]))
        for fit in map(Elite, formulas, formulas.values(), r2.tolist(), rewards.tolist()):
            if fit.tokens not in self._fits or fit.reward > self._fits[fit.tokens].reward:
                self._fits[fit.tokens] = fit
