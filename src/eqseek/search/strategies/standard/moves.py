"""The standard models to try first, and those that are one step from a fitted one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np

from eqseek.catalogue.composite import UNKNOWN, Composite, Part, Term
from eqseek.catalogue.entries import all_entries, can_be, find_entry
from eqseek.catalogue.starts import Starter
from eqseek.data.dataset import Array, Dataset

# What a further term in the same column usually is: a peak, a season, a phase or a drift.
ADDED = (
    "gaussian", "lorentzian", "sinusoid", "two-harmonics", "exponential-decay", "line",
)  # fmt: skip
# With many columns, each gets only these, or the steps would be too many.
PLAINEST, FEW_COLUMNS = ("line", "quadratic", "logarithm", "power", "exponential-growth"), 3
INTERACTING = 4  # the columns that entered first, of which pairs are multiplied
TINY = 1e-6  # of the largest target: what stands for zero in a logarithm
SPLIT = 0.7  # of a peak's width: its halves' width, and their distance from its centre
LEVELS = 4  # distinct values that a column needs for a curve; with fewer, it gets a line


class Moves:
    def __init__(
        self, data: Dataset, columns: Sequence[int], operators: frozenset[str], starter: Starter
    ) -> None:
        """`columns` are those that may matter."""
        self._data, self._columns, self._starter = data, columns, starter
        self._levels = {k: len(set(data.X[:, k].tolist())) for k in columns}
        self._entries = [
            entry
            for entry in all_entries()
            if entry.use != "named" and entry.core.operators <= operators
        ]

    def first(self) -> Iterator[Composite]:
        """Regressions and products on more and more columns; or for one column, every entry."""
        if len(self._columns) == 1:
            yield from self.alone(self._columns)
            for trend in self._parts(("line", "quadratic", "exponential-decay"), self._columns):
                yield Composite(((trend,),), UNKNOWN)
            return
        X, y = self._data.X, self._data.y
        lines = self._parts(["line"], _by_use(X, y, self._columns))
        yield from (Composite(tuple(zip(lines[:k])), UNKNOWN) for k in range(2, len(lines) + 1))
        for key, inputs in (("power", np.log(X)), ("exponential-growth", X)):
            columns = _by_use(inputs, np.log(np.abs(y) + TINY * np.abs(y).max()), self._columns)
            factors = tuple(map(_flat, self._parts([key], columns)))
            yield from (Composite((factors[:k],), None) for k in range(2, len(factors) + 1))
            if len(pair := self._parts([key], columns[:2])) == 2:
                yield Composite((tuple(pair),), UNKNOWN)
        for part in self._parts(("line", "power"), self._columns):
            yield Composite.of(part)
        if len(self._columns) == 2:
            yield from self.alone(self._columns)

    def alone(self, columns: Sequence[int]) -> Iterator[Composite]:
        """Each entry that has this many inputs."""
        for entry in self._entries:
            for order in permutations(columns) if entry.width == len(columns) else ():
                yield Composite.of(self._starter.part(entry, order))

    def around(self, model: Composite) -> Iterator[Composite]:
        yield replace(model, level=UNKNOWN if model.level is None else None)
        used = list(dict.fromkeys(column for part in model.parts for column in part.columns))
        for place, term in enumerate(model.terms):
            for changed in self._changed(term, len(model.terms) == 1):
                terms = (*model.terms[:place], *filter(None, [changed]), *model.terms[place + 1 :])
                yield replace(model, terms=terms)
            if len(term) == 1 and term[0].entry.is_peak and _is_sum(model):
                rest = (*model.terms[:place], *model.terms[place + 1 :])
                yield replace(model, terms=(*rest, *_halves(term[0])))
        if _is_sum(model):
            yield from self._extended(model, used)
        if len(used) <= 2 and len(used) < len(self._columns):
            yield from self.alone(sorted(used))

    def _changed(self, term: Term, is_alone: bool) -> Iterator[Term]:
        """Without one of its parts, with another in its place, or with a further factor."""
        is_product = len(term) > 1
        for place, old in enumerate(term):
            before, after = term[:place], term[place + 1 :]
            yield (*before, *after)
            if len(old.columns) == 1 and (is_product or not is_alone):
                for new in self._options("factor" if is_product else "term", old.columns):
                    yield (*before, new, *after)
        if is_alone and can_be(term[0].entry, "factor"):
            unused = [k for k in self._columns if all(k not in part.columns for part in term)]
            yield from ((*term, part) for part in self._options("factor", unused))

    def _extended(self, model: Composite, used: Sequence[int]) -> Iterator[Composite]:
        if len(self._columns) == 1:
            parts = self._parts(ADDED, used)
        else:
            parts = self._options("term", [k for k in self._columns if k not in used])
            parts += self._parts(["sinusoid"], used[: FEW_COLUMNS * (len(used) <= FEW_COLUMNS)])
            interaction = find_entry("interaction")
            parts += [
                self._starter.part(interaction, pair)
                for pair in combinations(sorted(used[:INTERACTING]), 2)
            ]
        for part in parts:
            has_level = model.level is not None or part.entry.level
            yield Composite((*model.terms, (part,)), UNKNOWN if has_level else None)

    def _options(self, use: str, columns: Sequence[int]) -> list[Part]:
        is_few = len(self._columns) <= FEW_COLUMNS
        keys = [e.key for e in self._entries if use in e.combines and (is_few or e.key in PLAINEST)]
        return self._parts(keys, columns)

    def _parts(self, keys: Sequence[str], columns: Sequence[int]) -> list[Part]:
        return [
            self._starter.part(entry, [column])
            for entry in self._entries
            if entry.key in keys and entry.width == 1
            for column in columns
            if len(entry.parameters) <= 2 or self._levels[column] >= LEVELS
        ]


def _is_sum(model: Composite) -> bool:
    """Whether it can take a further term."""
    return all(len(term) > 1 or can_be(term[0].entry, "term") for term in model.terms)


def _is_calm_sum(model: Composite) -> bool:
    """Of single parts, none of them a wave."""
    has_wave = any("sin" in part.entry.core.operators for part in model.parts)
    return _is_sum(model) and len(model.parts) == len(model.terms) and not has_wave


def _is_product(model: Composite) -> bool:
    return len(model.terms) == 1 < len(model.parts)


# Steps are taken from the best of each. The first peak of two fits badly by itself, and would be
# crowded out by waves and polynomials, which can follow any curve roughly.
FAMILIES: tuple[Callable[[Composite], bool], ...] = (
    lambda model: _is_calm_sum(model) and any(part.entry.is_peak for part in model.parts),
    _is_calm_sum,
    lambda model: _is_calm_sum(model) and not any(part.entry.is_peak for part in model.parts),
    lambda model: _is_product(model) and model.level is None,
    lambda model: _is_product(model) and model.level is not None,
    _is_sum,
    lambda _: True,
)


def _halves(peak: Part) -> Iterator[Term]:
    """Two peaks that overlap are first fitted as one."""
    height, centre, width = peak.values
    for side in (-1, 1):
        yield (peak._replace(values=(height, centre + side * SPLIT * width, SPLIT * width)),)


def _by_use(X: Array, y: Array, columns: Sequence[int]) -> list[int]:
    """Those that are finite, in the order in which forward selection adds them to a regression."""
    left = {k: X[:, k] - X[:, k].mean() for k in columns if np.isfinite(X[:, k]).all()}
    order = []
    while left:
        units = {k: line / (np.linalg.norm(line) + 1e-300) for k, line in left.items()}
        order.append(best := max(units, key=lambda k: abs(units[k] @ (y - y.mean()))))
        unit = units[best]
        left = {k: line - (line @ unit) * unit for k, line in left.items() if k != best}
    return order


def _flat(part: Part) -> Part:
    """A factor that starts from having no effect."""
    return part._replace(values=(UNKNOWN, 0.0))
