"""The classes' probabilities and their bands, from one formula's log-odds or a score for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eqseek.data.classes import OFFSET, Classes
from eqseek.data.dataset import SCANNED_ROWS, Array, Dataset
from eqseek.errors import InputError
from eqseek.objectives.bernoulli import probability
from eqseek.result import bands
from eqseek.result.alignment import align
from eqseek.result.averaging import ModelAverage
from eqseek.result.equations import Equation, EquationTable
from eqseek.result.record import Result

LARGEST = 1e300  # stands for an infinite score


@dataclass(frozen=True)
class ClassModel:
    """A result and an equation for each formula. Groups are given by their numbers."""

    opened: Sequence[tuple[Result, Equation]]

    @staticmethod
    def of(
        results: Sequence[Result], size: int | None = None, rival: int | None = None
    ) -> ClassModel:
        check_whole_model(results, size is None and rival is None)
        return ClassModel([(each, EquationTable.of(each).choose(size, rival)) for each in results])

    @property
    def classes(self) -> Classes:
        classes = self.opened[0][0].classes
        assert classes
        return classes

    @property
    def inputs(self) -> list[int]:
        return sorted({k for _, equation in self.opened for k in equation.member.formula.columns})

    @property
    def has_groups(self) -> bool:
        return any(equation.member.by_group for _, equation in self.opened)

    @property
    def rates(self) -> Array:
        """The classes' shares of the fitted rows."""
        scores = [equation.member.scores for _, equation in self.opened]
        rates = [each.rate if each else 1 / len(self.classes.labels) for each in scores]
        return np.array(rates if self.classes.is_joint else [1 - rates[0], rates[0]])

    def indices(self, groups: object, count: int) -> Array | None:
        """Each row's group as a number, from its label."""
        first, *_ = (equation.indices(groups, count) for _, equation in self.opened)
        return first

    def scores(self, X: Array, groups: Array | None) -> Array:
        """A column for each formula."""
        return np.column_stack([each.member.model.values(X, groups) for _, each in self.opened])

    def probabilities(self, scores: Array) -> Array:
        """A column for each class. A row on which a formula has no value has NaN."""
        if self.classes.is_joint:
            return softmax(scores)
        return np.column_stack([probability(-scores[:, 0]), probability(scores[:, 0])])

    def band(
        self, X: Array, level: float, groups: Array | None, averaged: bool = True
    ) -> tuple[Array, Array]:
        """The confidence band of each formula's class, made on the scale of the log-odds."""
        if not self.classes.is_joint:
            (result, equation), kind = self.opened[0], "confidence"
            edges = ModelAverage.of(result, equation.member, averaged).band(X, kind, level, groups)
            return probability(edges[0])[:, None], probability(edges[1])[:, None]
        reach = bands.known(self.opened[0][1].member.uncertainty).reach(bands.checked(level))
        scores = self.scores(X, groups)
        errors, members = np.empty(scores.shape), [each.member for _, each in self.opened]
        roots = self._roots()
        for start in range(0, len(X), step := SCANNED_ROWS // len(members)):
            rows = slice(start, start + step)
            own = None if groups is None else groups[rows]
            moves = [
                bands.responses(m, X[rows], own, r) for m, r in zip(members, roots, strict=True)
            ]
            errors[rows] = log_odds_errors(scores[rows], np.array(moves))
        log_odds = scores + offsets(scores)
        return probability(log_odds - reach * errors), probability(log_odds + reach * errors)

    def _roots(self) -> list[Array]:
        """Each formula's lines of a root of the covariance of all their parameters."""
        own = [bands.known(equation.member.uncertainty).root for _, equation in self.opened]
        saved = [result.joint_root for result, _ in self.opened]
        if width := max(len(line) for lines in saved for line in (*lines, ())):
            return [np.reshape(lines, (-1, width)) for lines in saved]
        ends = np.cumsum([root.shape[1] for root in own])  # too many to keep, so taken as apart
        return [
            np.pad(root, ((0, 0), (end - root.shape[1], ends[-1] - end)))
            for root, end in zip(own, ends, strict=True)
        ]

    def aligned(self, data: Dataset) -> list[Dataset]:
        """The rows as each formula sees them, with what the others add to its log-odds."""
        datasets = [align(replace(data, target=r.target), r, e.member) for r, e in self.opened]
        if not self.classes.is_joint:
            return datasets
        groups = next((data.groups for data in datasets if data.groups is not None), None)
        added = offsets(self.scores(datasets[0].X, groups))
        pairs = zip(datasets, added.T, strict=True)
        return [replace(data, per_row={OFFSET: line}) for data, line in pairs]


def check_whole_model(results: Sequence[Result], are_picks: bool = True) -> None:
    """Beyond two classes, a formula means something only beside those that it was fitted with."""
    classes = results[0].classes
    if not any(each.classes for each in results):
        return
    if not classes or [each.classes for each in results] != classes.each():
        raise InputError("a probability needs the formulas of all the classes; use the whole model")
    if classes.is_joint and not are_picks:
        raise InputError(
            "the classes' formulas were fitted together, so only the picks give probabilities; "
            "for shorter ones, fit again with a smaller largest size"
        )


def softmax(scores: Array) -> Array:
    scores = np.clip(scores, -LARGEST, LARGEST)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def offsets(scores: Array) -> Array:
    """What turns each class's score into its log-odds against all the others."""
    found = np.empty(scores.shape)
    for k in range(scores.shape[1]):
        others = np.delete(np.clip(scores, -LARGEST, LARGEST), k, axis=1)
        top = others.max(axis=1)
        found[:, k] = -top - np.log(np.exp(others - top[:, None]).sum(axis=1))
    return found


def log_odds_errors(scores: Array, moves: Array) -> Array:
    """Of each class against the rest. `moves` is by class, row and independent error."""
    errors = np.empty(scores.shape)
    for k, own in enumerate(moves):
        shares = np.insert(softmax(np.delete(scores, k, axis=1)), k, 0, axis=1)
        errors[:, k] = np.linalg.norm(own - np.einsum("nk,knr->nr", shares, moves), axis=1)
    return errors
