"""Grades texts in the published notations: fits each distinct one once, and keeps the elites."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.language.notation import Notation, from_prefix, to_infix
from eqseek.language.prompts import CONSTANT_NAME, FUNCTIONS, Prompt
from eqseek.language.reading import Candidates, read, stack
from eqseek.language.vocabulary import SPECIALS, SYMBOLS, Vocabulary
from eqseek.neural.elites import Elite, admit
from eqseek.neural.episodes import leading_elites
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.neural.gpt2.samples import Samples
from eqseek.neural.gpt2.sampling import Sampler
from eqseek.neural.rewards import Judge, reward

# A fit starts from each line, whose values go to the Cs in turn. They differ along a line, or two
# terms of one form would never part.
STARTS = np.array([[1.0, 2.0, 1.5, 3.0], [2.5, 0.5, 4.0, 1.2], [-0.7, 1.1, -2.0, 0.3]])
# What a node and a C count for in a reward's size. Each C buys nearly any formula a closer fit, so
# if it is cheap, PPO climbs towards ever finer approximations. If nodes are dear, it adds no term.
NODE_PRICE, CONSTANT_PRICE = 0.4, 7
GAIN = 0.004  # in the best reward; a smaller rise does not end a plateau
CONTENDERS_A_PLACE = 2  # among the elites, since many turn out to be writings of one function
_VOCABULARY = Vocabulary((*SPECIALS, *SYMBOLS, *FUNCTIONS))


class Mark(NamedTuple):
    reward: float
    r2: float  # minus infinity if the formula is undefined on a row


class Marks(NamedTuple):
    """Of a batch."""

    rewards: Array
    r2: Array  # NaN for a text that was not fitted
    is_new: Array  # whether it is a function that was not met before


def candidates(texts: Sequence[str], notation: Notation) -> Candidates:
    """From expressions that keep to the grammar. Each gains its scales and its offset."""
    sequences = []
    for text in texts:
        infix = to_infix(from_prefix(text.split())) if notation == "prefix" else text
        numbered = re.sub(r"x_(\d+)", lambda name: f"x{int(name[1]) - 1}", infix)
        sequences.append(_VOCABULARY.encode(numbered.replace(CONSTANT_NAME, "1.0")))
    return read(_VOCABULARY, stack(sequences, max(map(len, sequences))))


class PublishedGrader:
    """One episode's fits and elites."""

    is_exact = False  # the run finds that out

    def __init__(self, model: ExpressionModel, prompt: Prompt, judge: Judge, room: int) -> None:
        self.judge, self.notation, self.room = judge, model.label.notation, room
        self.sampler = Sampler(model, [prompt])
        self.marks: dict[str, Mark] = {}
        self.fits: set[str] = set()
        self.elites: tuple[Elite, ...] = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> PublishedGrader:
        twin = copy.copy(self)
        twin.marks, twin.fits = dict(self.marks), set(self.fits)
        return twin

    @property
    def progress(self) -> float:
        return self.elites[0].reward / GAIN if self.elites else 0.0

    def offers(self) -> list[Formula]:
        return leading_elites(self)

    def begin(self, model: ExpressionModel, count: int, rng: np.random.Generator) -> Samples:
        return Samples.of([()] * count, self.sampler.max_tokens)

    def mark(self, model: ExpressionModel, samples: Samples, rng: np.random.Generator) -> Marks:
        marks = self.grade(self.sampler.texts(model, samples), samples.tokens)
        rewards, r2 = np.transpose(marks)
        return Marks(rewards, r2, np.array([self.is_news(mark) for mark in marks]))

    def lessons(self, model: ExpressionModel, rng: np.random.Generator) -> Samples:
        lines = [elite.tokens[: elite.tokens.index(0) + 1] for elite in self.elites]
        return Samples.of(lines, self.sampler.max_tokens)

    def grade(self, texts: Sequence[str], tokens: Array) -> list[Mark]:
        fresh = {text: row for row, text in enumerate(texts) if text not in self.marks}
        if fresh:
            self._fit(list(fresh), tokens[list(fresh.values())])
        return [self.marks[text] for text in texts]

    def is_news(self, mark: Mark) -> bool:
        """True once for each R². Expressions that fit equally are writings of one function."""
        known = len(self.fits)
        self.fits.add(f"{1 - mark.r2:.5e}")
        return len(self.fits) > known

    def _fit(self, texts: list[str], tokens: Array) -> None:
        formulas, slots, blanks = candidates(texts, self.notation)
        owners, starts = [], []
        for owner, blank in enumerate(blanks):
            places = np.flatnonzero(blank)  # of the Cs; scales start at zero
            for line in STARTS if len(places) else STARTS[:1]:
                owners.append(owner)
                starts.append(blank.copy())
                starts[-1][places] = line.take(range(len(places)), mode="wrap")
        graded = self.judge.grade(Candidates([formulas[k] for k in owners], slots[owners], starts))
        sizes = [
            NODE_PRICE * len(formula) + CONSTANT_PRICE * np.count_nonzero(blank)
            for formula, blank in zip(formulas, blanks, strict=True)
        ]
        rewards = reward(graded.r2, np.array(sizes)[owners])
        best_starts = []
        for k in np.argsort(-rewards, kind="stable").tolist():
            if (text := texts[owners[k]]) not in self.marks:
                self.marks[text] = Mark(float(rewards[k]), float(graded.r2[k]))
                best_starts.append(k)

        def elite(k: int) -> Elite:
            spelling = tuple(tokens[owners[k]].tolist())
            return Elite(spelling, graded.fitted(k), float(graded.r2[k]), float(rewards[k]))

        contenders = map(elite, best_starts[: CONTENDERS_A_PLACE * self.room])
        self.elites = admit(self.elites, contenders, self.room)
