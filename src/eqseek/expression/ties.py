"""Tied constants: those that stand in several places of a formula, and are fitted as one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from eqseek.expression.formula import FIXED, FREE, Formula


def renumbered(formula: Formula) -> Formula:
    """Ties as the parser numbers them: in order of appearance, and none for a lone constant."""
    counts = Counter(role for role in formula.nodes["role"].tolist() if role > FREE)
    if not counts:
        return formula
    tied = [role for role, count in counts.items() if count > 1]
    roles = dict.fromkeys(counts, FREE) | {old: new for new, old in enumerate(tied, FREE + 1)}
    return Formula.of(node._replace(role=roles.get(node.role, node.role)) for node in formula)


def untied(formula: Formula) -> Formula:
    return Formula.of(node._replace(role=min(node.role, FREE)) for node in formula)


def with_fresh_roles(formula: Formula, roles: Iterator[int]) -> Formula:
    """Each constant gets the next role, so that copies of the formula share their constants."""
    fresh = [next(roles) for _ in formula.constants]
    pairs = zip(formula.slots, formula, strict=True)
    return Formula.of(node if k == FIXED else node._replace(role=fresh[k]) for k, node in pairs)
