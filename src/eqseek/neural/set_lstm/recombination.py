"""New candidates from the parts of earlier ones.

A network often writes each term of a law, and seldom all in one formula. So the outermost terms
that it has written, and products of its commonest factors, form a library. A beam search over
orthogonal least squares then finds the few whose weighted sum fits best.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, combinations_with_replacement, product

import torch
from torch import Tensor

from eqseek.neural.rewards import MOST_NINES, NINES_PER_NODE

# More of any of these finds rarer sums, and slows every round.
COMMON_FACTORS, WRITTEN_TERMS, LEADERS, LIBRARY_ROWS, BEAM, MOST_TERMS = 40, 1000, 3, 96, 24, 4
COLLINEAR = 1e-10  # the share of a term that others must leave unexplained, or it is rounding

Product = tuple[str, ...]  # factors in order, each after its sign: ("*x0", "/sin(x1)")
Sum = tuple[int, ...]  # places in the library

_NODE = re.compile(r"[a-z]+\d*|[\d.]+|[-+*/^]")
_SCALE_NODES = 3  # of a term: its scale, and the signs that join them to the sum


def split_terms(text: str) -> list[Product]:
    """The outermost terms of a formula, without their signs and numbers."""
    terms: list[list[str]] = [["*"]]
    depth = 0
    for sign in text:
        factors = terms[-1]
        depth += (sign == "(") - (sign == ")")
        if depth or sign not in "+-*/" or factors[-1][-1] == "^":
            factors[-1] += sign
        elif sign in "*/":
            factors.append(sign)
        elif len(factors[-1]) > 1:
            terms.append(["*"])
    varying = (sorted(f for f in factors if re.search(r"x\d", f)) for factors in terms)
    return [tuple(factors) for factors in varying if factors]


def join_terms(terms: Iterable[Product]) -> str:
    return "+".join(("1" + "".join(term)).removeprefix("1*") for term in sorted(terms))


def count_nodes(text: str) -> int:
    """Of a formula once each outermost term has a scale, and the whole an offset."""
    return 1 + sum(len(_NODE.findall("".join(t))) - 1 + _SCALE_NODES for t in split_terms(text))


class TermLibrary:
    """What has been written for one table, whose rows have targets `y` and these `weights`."""

    def __init__(self, y: Tensor, weights: Tensor) -> None:
        self._weights = weights / weights.max()
        self._target = self._standardise(y[None] / y.abs().max())[0]
        self._terms: Counter[Product] = Counter()
        self._factors: Counter[str] = Counter()
        self._places, self._sizes = {"": 0}, [0]  # of each factor; the first is the number one
        self._values = torch.ones_like(y[None])
        self._offered: set[str] = set()

    def note(self, texts: Iterable[str]) -> None:
        for text in texts:
            self._terms.update(terms := split_terms(text))
            self._factors.update(factor for term in terms for factor in term)

    def best_sums(
        self, count: int, fitted: Iterable[str], evaluate: Callable[[list[str]], Tensor]
    ) -> list[str]:
        """Sums that were not offered before. `fitted` are the best formulas, with their numbers.

        `evaluate` gives a line of values on the table's rows for each formula.
        """
        terms = self._stock([term for text in fitted for term in split_terms(text)])
        if not terms or not self._target.isfinite().all():
            return []
        self._learn_values([factor for term in terms for factor in term], evaluate)
        longest = max(map(len, terms))
        places = torch.tensor(
            [[self._places[f] for f in term] + [0] * (longest - len(term)) for term in terms]
        )
        columns = self._standardise(self._values[places].prod(1)).nan_to_num(0, 0, 0)
        sizes = torch.tensor(self._sizes)[places].sum(1) - 1 + _SCALE_NODES
        found = _Selection(columns, sizes, self._target).search()
        texts = (join_terms(terms[k] for k in chosen) for chosen in found)
        fresh = [text for text in texts if text not in self._offered][:count]
        self._offered.update(fresh)
        return fresh

    def _stock(self, leading: list[Product]) -> list[Product]:
        common = [(factor,) for factor, _ in self._factors.most_common(COMMON_FACTORS)]
        written = [term for term, _ in self._terms.most_common(WRITTEN_TERMS)]
        parts = [(factor,) for term in leading for factor in term]
        pairs = [*combinations_with_replacement(common, 2), *product({*leading, *parts}, common)]
        products = sorted({tuple(sorted(a + b)) for a, b in pairs})
        return list(dict.fromkeys([*common, *written, *leading, *parts, *products]))

    def _learn_values(self, factors: list[str], evaluate: Callable[[list[str]], Tensor]) -> None:
        if new := [factor for factor in dict.fromkeys(factors) if factor not in self._places]:
            self._places |= {factor: k for k, factor in enumerate(new, len(self._places))}
            self._sizes += [len(_NODE.findall(factor)) for factor in new]
            self._values = torch.cat([self._values, evaluate([f"1{factor}" for factor in new])])

    def _standardise(self, lines: Tensor) -> Tensor:
        """Weighted, without what an offset explains, and of length one. A constant becomes NaN."""
        weighted, level = lines * self._weights, self._weights / self._weights.norm()
        centred = weighted - (weighted @ level)[:, None] * level
        length = centred.square().sum(1, keepdim=True)
        varies = length > COLLINEAR**2 * weighted.square().sum(1, keepdim=True)
        return torch.div(centred, length.sqrt().where(varies, torch.nan))


class _Selection:
    """Forward selection with a beam. After each step the best sums try exchanging one term."""

    def __init__(self, columns: Tensor, sizes: Tensor, target: Tensor) -> None:
        self.columns, self.prices, self.target = columns, NINES_PER_NODE * sizes, target
        self.lengths = columns.square().sum(1)
        self.found: dict[str, tuple[float, Sum]] = {}  # by loss: equal fits are one function

    def search(self) -> list[Sum]:
        """From the best down, by the reward that they would get."""
        beam: list[Sum] = [()]
        for count in range(1, MOST_TERMS + 1):
            beam = self._extend(beam)
            if count > 1:
                shorter = (
                    part
                    for whole in beam[: BEAM // count]
                    for part in combinations(whole, count - 1)
                )
                beam = [*self._extend([*dict.fromkeys(shorter)])[: BEAM // 2], *beam[: BEAM // 2]]
        return [chosen for _, chosen in sorted(self.found.values())]

    def _extend(self, sums: list[Sum]) -> list[Sum]:
        """The best sums of one more term."""
        if not sums:
            return []
        places = torch.tensor(sums, dtype=torch.long)
        bases = torch.linalg.qr(self.columns[places].mT).Q.mT
        residuals = self.target - ((bases @ self.target)[..., None] * bases).sum(1)
        left = self.lengths - (bases @ self.columns.T).square().sum(1)
        gains = (residuals @ self.columns.T).square() / left
        losses = (residuals.square().sum(1, keepdim=True) - gains).clamp(min=10.0**-MOST_NINES)
        costs = losses.log10() + self.prices + self.prices[places].sum(1, keepdim=True)
        costs = costs.where(left > COLLINEAR, torch.inf).flatten()
        least, best = costs.topk(min(4 * BEAM, int(costs.isfinite().sum())), largest=False)
        beam: dict[str, Sum] = {}
        figures: Sequence[Tensor] = least, best, losses.flatten()[best]
        for cost, place, loss in zip(*(each.tolist() for each in figures), strict=True):
            line, term = divmod(place, len(self.columns))
            chosen, key = tuple(sorted((*sums[line], term))), f"{loss:.5e}"
            beam.setdefault(key, chosen)
            self.found[key] = min(self.found.get(key, (cost, chosen)), (cost, chosen))
        return [*beam.values()][:BEAM]
