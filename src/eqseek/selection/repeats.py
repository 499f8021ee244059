"""A subexpression that is used again is paid for once: after that, it only has to be named."""

from __future__ import annotations

from functools import lru_cache

from eqseek.expression.formula import FIXED, NODE, Formula
from eqseek.expression.operators import ARITIES
from eqseek.selection.description_length import structure_cost

# Of saying that a part is an earlier one, and which. It is about that of one function of a column,
# so that only what is more than that gains, and a polynomial in log(x) is no cheaper a way to bend.
REPEAT_COST = 6.0
LEAST_SIZE = 3


@lru_cache(maxsize=1024)
def repeat_rebate(formula: Formula, columns: int) -> float:
    """What `structure_cost` overcharges for repeats of parts that have no fitted constant."""
    length = LEAST_SIZE * NODE.itemsize
    runs = [formula.code[k : k + length] for k in range(0, len(formula.code), NODE.itemsize)]
    if len(set(runs)) == len(runs):  # a quick test first, since most formulas repeat nothing
        return 0.0
    seen: set[bytes] = set()
    stack: list[tuple[int, bool, float]] = []  # each part's start, whether it is plain, its rebate
    for k, node in enumerate(formula):
        operands = [stack.pop() for _ in range(ARITIES[node.op])]
        start = operands[-1][0] if operands else k
        is_plain = node.role == FIXED and all(each[1] for each in operands)
        rebate = sum(each[2] for each in operands)
        if is_plain and k + 1 - start >= LEAST_SIZE:
            code = formula.code[start * NODE.itemsize : (k + 1) * NODE.itemsize]
            if code in seen:
                rebate = max(rebate, structure_cost(Formula(code), columns) - REPEAT_COST)
            seen.add(code)
        stack.append((start, is_plain, rebate))
    return stack[0][2]
