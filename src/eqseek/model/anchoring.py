"""Simplifies a formula that has lookups, so that no value is redundant.

c*a[species]*x is a[species]*x. In a[species] + b[sex], only the sums are fixed by the data, so the
first level of b is pinned to 0, as a reference; in a product it is pinned to 1.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import variables
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.lookups import frame, lookup, lookups
from eqseek.kernels.evaluate import evaluate


class _Table(NamedTuple):
    column: int
    edges: tuple[float, ...]
    values: Array
    is_pinned: bool = False


class _Chain(NamedTuple):
    """A sum or a product."""

    join: str
    undo: str
    neutral: float
    combine: Callable[[Array, Array], Array]
    invert: Callable[[Array], Array]


_SUM = _Chain("+", "-", 0.0, np.add, np.negative)
_PRODUCT = _Chain("*", "/", 1.0, np.multiply, np.reciprocal)
_CHAINS = {name: chain for chain in (_SUM, _PRODUCT) for name in chain[:2]}


@np.errstate(all="ignore")
def anchored(
    formula: Formula, width: int, simplify: Callable[[Formula], Formula], absorbs: bool
) -> Formula:
    """`simplify` sees each lookup as a further column, after the table's `width`.

    Unless it `absorbs` them, constants stay beside the lookups, since groups may have their own.
    """
    found = lookups(formula)
    tables = [_Table(e.column, e.edges, np.array(e.values), e.is_pinned) for e in found]
    before = frame(formula, width)
    simple = simplify(before)
    reads = simple.nodes["link"][simple.nodes["op"] == Formula.variable(0).nodes["op"]]
    if np.bincount(reads[reads >= width]).max(initial=0) > 1:  # copies would part when fitted
        simple = before
    tidy = _Tidier(tables, width, absorbs).tidied(simple)
    if not all(np.isfinite(table.values).all() for table in tables):
        return formula
    trees = [lookup(t.column, t.edges, t.values.tolist(), t.is_pinned) for t in tables]
    return tidy.compose(*variables(width), *trees)


class _Tidier:
    def __init__(self, tables: list[_Table], width: int, absorbs: bool) -> None:
        self._tables, self._width, self._absorbs = tables, width, absorbs

    def tidied(self, part: Formula) -> Formula:
        name, operands = part.split()
        if not operands or max(part.columns, default=0) < self._width:
            return part
        if folded := self._folded(part):
            return folded
        if name in _CHAINS:
            return self._chained(part, _CHAINS[name])
        return Formula.apply(name, *map(self.tidied, operands))

    def _added(self, table: _Table) -> Formula:
        self._tables.append(table)
        return Formula.variable(self._width + len(self._tables) - 1)

    def _table(self, part: Formula) -> _Table | None:
        is_one = len(part) == 1 and max(part.columns, default=0) >= self._width
        return self._tables[part.columns[0] - self._width] if is_one else None

    def _folded(self, part: Formula) -> Formula | None:
        """A function of one category's lookups is itself a lookup."""
        if min(part.columns) < self._width or (part.constants and not self._absorbs):
            return None
        own = [self._tables[k - self._width] for k in part.columns]
        if len({table.column for table in own}) > 1 or part.nodes["role"].max() > FREE:
            return None
        compact = part.with_columns({column: k for k, column in enumerate(part.columns)})
        values = evaluate(compact, np.column_stack([table.values for table in own]))
        is_pinned = all(table.is_pinned for table in own) and not part.constants
        return self._added(own[0]._replace(values=values, is_pinned=is_pinned))

    def _chained(self, part: Formula, chain: _Chain) -> Formula:
        items = [(self.tidied(each), is_undone) for each, is_undone in _items(part, chain)]
        own = [item for item in items if self._table(item[0]) or _is_loose(item[0])]
        if not any(self._table(each) for each, _ in own):
            return _joined(items, chain)
        if not own[1:]:  # it stands where a constant would: a[s]*x + b[s]
            is_first = chain is _PRODUCT
            return _joined(sorted(items, key=lambda item: (item is own[0]) != is_first), chain)
        merged: dict[int, _Table] = {}
        level, has_constant = np.array([chain.neutral]), any(_is_loose(each) for each, _ in own)
        for each, is_undone in own:
            table = self._table(each)
            values = table.values if table else np.array(each.constants)
            values = chain.invert(values) if is_undone else values
            if table is None:
                level = chain.combine(level, values)
            else:
                old = merged.get(table.column, table._replace(values=np.array([chain.neutral])))
                is_pinned = old.is_pinned and table.is_pinned
                merged[table.column] = old._replace(
                    values=chain.combine(old.values, values), is_pinned=is_pinned
                )
        new = [
            (each, False) for each in self._pinned([*merged.values()], level, has_constant, chain)
        ]
        others = [item for item in items if not any(item is each for each in own)]
        return _joined([*others, *new] if chain is _SUM else [*new, *others], chain)

    def _pinned(
        self, tables: list[_Table], level: Array, has_constant: bool, chain: _Chain
    ) -> Iterator[Formula]:
        """One anchor, which is a constant or a lookup, and the others relative to it."""
        if not has_constant and all(table.is_pinned for table in tables):
            yield from map(self._added, tables)
            return
        tables.sort(key=lambda table: (-len(table.values), table.column))
        anchor = None if has_constant and not self._absorbs else tables.pop(0)
        for table in tables:
            level = chain.combine(level, table.values[:1])
        if anchor:
            values = chain.combine(anchor.values, level)
            yield self._added(anchor._replace(values=values, is_pinned=False))
        else:
            yield Formula.constant(float(level[0]))
        for table in tables:
            values = chain.combine(table.values, chain.invert(table.values[:1]))
            values[0] = chain.neutral
            yield self._added(table._replace(values=values, is_pinned=True))


def _is_loose(part: Formula) -> bool:
    return len(part) == 1 and next(iter(part)).role == FREE


def _items(part: Formula, chain: _Chain, is_undone: bool = False) -> Iterator[tuple[Formula, bool]]:
    name, operands = part.split()
    if name not in chain[:2]:
        yield part, is_undone
        return
    yield from _items(operands[0], chain, is_undone)
    yield from _items(operands[1], chain, is_undone != (name == chain.undo))


def _joined(items: list[tuple[Formula, bool]], chain: _Chain) -> Formula:
    first = next(k for k, (_, is_undone) in enumerate(items) if not is_undone)
    whole = items[first][0]
    for each, is_undone in items[:first] + items[first + 1 :]:
        whole = Formula.apply(chain.undo if is_undone else chain.join, whole, each)
    return whole
