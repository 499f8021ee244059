"""Warm starts: each factor of a sketch takes the numbers of the fitted factor most like it.

So a sketch that adds to a good formula, or joins parts of two, starts where those fits ended.
"""

from __future__ import annotations

from typing import Any

from eqseek.jit.blocks import Array
from eqseek.jit.compiler import subroutine
from eqseek.trees.sketches import FITTED_POWER, FIXED, FREE, STEP
from eqseek.trees.tree import BRACKET, DEAD, TERM, WIDTH, Part

SAME_EXPONENT = 0.34  # a fitted exponent is written as a round one up to this far away
# Monomials that differ still lend a coefficient, since all are of order one in a frame.
SAME, RELATED = 1.0, 0.3
LEAST_LIKENESS = 1.2  # of a factor's terms together; a constant alone is in most factors


@subroutine
def _likeness(stroke: Any, term: Part) -> float:
    """Of two monomials."""
    shared = differing = 0
    for j in range(WIDTH):
        written, fitted = stroke.exponents[j] / STEP, term.exponents[j]
        is_shared = written != 0 and abs(fitted) > SAME_EXPONENT / 2
        is_same = abs(written - fitted) < SAME_EXPONENT or (is_shared and stroke.freedom != FIXED)
        shared, differing = shared + is_shared, differing + (not is_same)
    return SAME if not differing else RELATED if shared else 0.0


@subroutine
def _pair_terms(sketch: Array, k: int, donor: Array, place: int, known: Array) -> float:
    """How alike the terms of factor k are to those of a donor's. `known` gets them, if not empty.

    The sketch's parts are numbered from one, like a tree's.
    """
    taken, total = 0, 0.0
    for own in range(k + 1, len(sketch) + 1):
        stroke = sketch[own - 1]
        if stroke.op == DEAD or stroke.parent < k:
            break
        if stroke.parent != k:
            continue
        has_factor = own < len(sketch) and sketch[own].op != DEAD and sketch[own].parent == own
        op, best, chosen = sketch[own].op if has_factor else DEAD, 0.0, 0
        for other in range(place + 1, donor[place].end):
            term = donor[other]
            if term.parent == place and not taken >> other & 1:
                likeness = _likeness(stroke, term)
                is_same = op == (donor[other + 1].op if term.end > other + 1 else DEAD)
                likeness *= 1.0 if is_same else 2 * RELATED
                if likeness > best:
                    best, chosen = likeness, other
        taken, total = taken | 1 << chosen, total + best
        if chosen and len(known):
            known[own] = donor[chosen]
    return total


@subroutine
def _context(stroke: Any, donor: Array, place: int, known: Array) -> float:
    """Among factors with like terms, prefer the same power, and the one in the paired term."""
    factor, owner = donor[place], known[stroke.parent]
    theirs = donor[factor.parent]
    is_paired = owner.op != DEAD and owner.value == theirs.value and owner.end == theirs.end
    return float(
        RELATED / 2 * (abs(factor.value - stroke.power / STEP) < SAME_EXPONENT)
        + RELATED * is_paired
    )


@subroutine
def inherit(sketch: Array, donors: Array, known: Array) -> None:
    """Give each part of `known` a donor's, or leave it DEAD. Early donors win ties."""
    for k in range(len(sketch) + 1):
        known[k].op = DEAD
    outer = 0
    for stroke in sketch:
        outer += stroke.op == TERM and stroke.parent == 0
    # A lone outer term is solved for, so there part 0 takes nothing.
    for k in range(0 if outer > 1 or sketch[0].freedom != FREE else 1, len(sketch) + 1):
        op, power = (sketch[k - 1].op, sketch[k - 1].power) if k else (BRACKET, STEP)
        if op in (TERM, DEAD):
            continue
        best, chosen, part = LEAST_LIKENESS if op == BRACKET and k else RELATED / 2, -1, 0
        for d in range(len(donors)):
            for place in range(donors[d, 0].end if k else 1):
                if donors[d, place].op == op:
                    likeness = _pair_terms(sketch, k, donors[d], place, known[:0])
                    if likeness and k:
                        likeness += _context(sketch[k - 1], donors[d], place, known)
                    if likeness > best:
                        best, chosen, part = likeness, d, place
        if chosen >= 0:
            _pair_terms(sketch, k, donors[chosen], part, known)
            if k and power == FITTED_POWER:
                known[k] = donors[chosen, part]
