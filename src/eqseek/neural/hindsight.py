"""A fitted tree as the skeleton that a network should have written.

The fitter moves exponents and drops parts, so what it found often differs from what was written.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eqseek.expression.operators import CODES
from eqseek.jit.blocks import Array
from eqseek.language.grammar import Grammar
from eqseek.language.skeletons import tokens
from eqseek.language.skeletons.grammar import START
from eqseek.language.skeletons.tokens import FITTED, POWERS, Factor, Skeleton, Term, spell
from eqseek.language.vocabulary import EOS, PAD, SOS
from eqseek.trees.tree import BRACKET, TERM

NEAR = 0.15  # an exponent this close to one that has a token is written as it
HIGHEST_EXPONENT = 4
_HEADS = {BRACKET: tokens.BRACKET} | {CODES[name]: name for name in tokens.FUNCTIONS}
_WRITTEN = frozenset({0.0, 1.0, *POWERS})


def _factored(tree: Array) -> Array:
    """A copy. A sum whose terms share a column becomes a monomial times a bracket."""
    end, exponents = int(tree["end"][0]), tree["exponents"]
    outer = exponents[1:end][tree["parent"][1:end] == 0]
    is_shared = (outer.min(axis=0) > NEAR) | (outer.max(axis=0) < -NEAR)
    if len(outer) == 1 or not is_shared.any() or end + 2 > len(tree):
        return tree.copy()
    product = tree[np.r_[0, 0, : len(tree) - 2]]
    product["parent"] += 2
    product["end"] += 2
    product["op"][1], product["parent"][:3], product["children"][:2] = TERM, (0, 0, 1), 1
    return product


def cleared_tree(tree: Array) -> Array:
    """The same function, with no denominator or common factor in a product's outer brackets.

    Networks write them so, and only then do their terms match those of the tree.
    """
    tree = _factored(tree)
    parents, exponents = tree["parent"][: tree["end"][0]], tree["exponents"]
    for k in np.flatnonzero((parents == 1) & (tree["op"][: len(parents)] == BRACKET)):
        if np.count_nonzero(parents[1:] == 0) == 1:
            terms, power = np.flatnonzero(parents == k), tree["value"][k]
            shift = np.rint(2 * exponents[terms].min(axis=0)) / 2
            exponents[terms] -= shift
            exponents[1] += power * shift
            odd = int((shift % 2 == 1) @ (1 << np.arange(len(shift))))
            odd &= int(np.bitwise_or.reduce(tree["odd"][terms]))
            tree["odd"][terms] ^= odd
            tree["odd"][1] ^= odd * (power % 2 == 1)
    return tree


def _written(exponent: float) -> float:
    near = round(2 * exponent) / 2
    return near if abs(exponent - near) < NEAR and near in _WRITTEN else FITTED


def to_skeleton(tree: Array) -> Skeleton | None:
    """Of a tree in preorder. None if it has a function for which there is no token."""
    own = tree[1 : tree["end"][0]]
    fields = (own[name].tolist() for name in ("op", "parent", "value", "exponents"))
    whole: Skeleton = []
    children: list[list] = [whole]  # type: ignore[type-arg]
    for op, parent, value, exponents in zip(*fields, strict=True):
        children.append([])
        if op == TERM:
            powers = {j: _written(power) for j, power in enumerate(exponents) if abs(power) >= NEAR}
            children[parent].append(Term(powers, children[-1]))
        elif op in _HEADS:
            children[parent].append(Factor(_HEADS[op], _written(value) or FITTED, children[-1]))
        else:
            return None
    return whole


def rounded_skeleton(tree: Array) -> Skeleton:
    """Every exponent is written as a round one, which is a better start than `^?` would give."""
    tree, exponents = tree.copy(), tree["exponents"].clip(-HIGHEST_EXPONENT, HIGHEST_EXPONENT)
    is_half = np.abs(np.abs(exponents) - 0.5) < NEAR
    tree["exponents"] = np.where(is_half, exponents, np.rint(exponents))
    return to_skeleton(tree) or []


def to_lines(
    skeletons: Sequence[Skeleton], ranks: Sequence[int], grammar: Grammar
) -> tuple[Array, Array]:
    """Tokens from SOS to EOS, then padded; and for each line, whether the grammar allows it."""
    length = len(grammar.allowed)
    lines = np.full((len(skeletons), length + 1), PAD)
    for line, skeleton in zip(lines, skeletons, strict=True):
        own = [SOS, *spell(skeleton, ranks), EOS][: length + 1]
        line[: len(own)] = own
    states, is_allowed = np.full(len(lines), START), np.ones(len(lines), bool)
    for masks, written in zip(grammar.allowed, lines.T[1:], strict=True):
        is_allowed &= masks[states, written]
        states = np.where(is_allowed, grammar.moves[states, written], START)
    return lines, is_allowed
