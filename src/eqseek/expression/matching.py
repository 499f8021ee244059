"""Matches a pattern, which is a formula whose columns stand for anything, with part of another."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from eqseek.expression.formula import FIXED, FREE, NODE, Formula
from eqseek.expression.operators import ARITIES, CODES, VARIABLE

_COMMUTING = (CODES["+"], CODES["*"])


class Tree:
    """A formula's nodes, each with the places of its operands."""

    def __init__(self, formula: Formula) -> None:
        self.nodes, self._code = list(formula), formula.code
        self.operands: list[tuple[int, ...]] = []
        self.starts: list[int] = []
        stack: list[int] = []
        for k, node in enumerate(self.nodes):
            cut = len(stack) - ARITIES[node.op]
            self.operands.append(tuple(stack[cut:]))
            self.starts.append(self.starts[stack[cut]] if stack[cut:] else k)
            stack[cut:] = [k]

    def code(self, root: int) -> bytes:
        return self._code[self.starts[root] * NODE.itemsize : (root + 1) * NODE.itemsize]

    def repeats(self, first: int, second: int) -> bool:
        """Whether two parts are the same for any values of the constants."""
        own = self.nodes[self.starts[first] : first + 1]
        return self.code(first) == self.code(second) and all(node.role != FREE for node in own)


_pattern = lru_cache(maxsize=256)(Tree)


def match(pattern: Formula, tree: Tree, root: int) -> tuple[int, ...]:
    """The place of what each column stands for; or nothing. Sums and products may be swapped."""
    bound = next(_matches(_pattern(pattern), tree, ((len(pattern) - 1, root),), {}), {})
    return tuple(bound[column] for column in sorted(bound))


def _matches(
    pattern: Tree, tree: Tree, pairs: tuple[tuple[int, int], ...], bound: dict[int, int]
) -> Iterator[dict[int, int]]:
    """Each way to bind the columns so that these parts of the pattern are those of the tree."""
    if not pairs:
        yield bound
        return
    (mine, theirs), rest = pairs[0], pairs[1:]
    wanted, node = pattern.nodes[mine], tree.nodes[theirs]
    if wanted.op == VARIABLE:
        if wanted.link not in bound or tree.repeats(bound[wanted.link], theirs):
            yield from _matches(pattern, tree, rest, {wanted.link: theirs} | bound)
    elif (wanted.op, wanted.value, FIXED) == (node.op, node.value, node.role):
        own, operands = pattern.operands[mine], tree.operands[theirs]
        can_swap = node.op in _COMMUTING and not (pattern.repeats(*own) or tree.repeats(*operands))
        for order in (operands, operands[::-1])[: 1 + can_swap]:
            yield from _matches(pattern, tree, (*zip(own, order, strict=True), *rest), bound)
