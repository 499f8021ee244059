"""When two expressions are the same one, and when they belong in the same split."""

from __future__ import annotations

from collections.abc import Sequence

from eqseek.language.notation import ARITIES
from eqseek.language.prompts import CONSTANT_NAME

# For each operator of a chain: the chain, and whether its right operand is inverted.
_CHAINS = {"+": ("+", False), "-": ("+", True), "*": ("*", False), "/": ("*", True)}
# A chain's sign, its plain operands and its inverted ones. Anything else is a chain of one.
_Chain = tuple[str, list[str], list[str]]


def identity(words: Sequence[str]) -> str | None:
    """Of words in prefix: equal for any order and grouping of terms and factors.

    None if a part cancels or is idle, as in x_1/x_1, x_1 + x_1 or C*(C*x_1).
    """
    return _key(words, clean=True)


def family(words: Sequence[str]) -> str | None:
    """The identity with every variable blanked, so equal under any renaming."""
    return _key(["x" if word[:2] == "x_" else word for word in words], clean=False)


def _key(words: Sequence[str], clean: bool) -> str | None:
    stack: list[_Chain] = []
    for word in reversed(words):
        if word in _CHAINS:
            sign, inverts = _CHAINS[word]
            left, right = _within(sign, stack.pop()), _within(sign, stack.pop())
            plain, inverted = left[0] + right[inverts], left[1] + right[not inverts]
            if clean and _is_idle(sign, plain, inverted):
                return None
            stack.append((sign, plain, inverted))
        elif word in ARITIES:
            operands = [_text(stack.pop()) for _ in range(ARITIES[word])]
            stack.append(("", [f"{word}({','.join(operands)})"], []))
        else:
            stack.append(("", [word], []))
    return _text(stack[0])


def _is_idle(sign: str, plain: list[str], inverted: list[str]) -> bool:
    operands = plain + inverted
    if sign == "+":  # two terms with constants may be written alike, and yet differ
        operands = [term for term in operands if term == CONSTANT_NAME or CONSTANT_NAME not in term]
        return len(set(operands)) < len(operands)
    return operands.count(CONSTANT_NAME) > 1 or not set(plain).isdisjoint(inverted)


def _within(sign: str, chain: _Chain) -> tuple[list[str], list[str]]:
    return chain[1:] if chain[0] == sign else ([_text(chain)], [])


def _text(chain: _Chain) -> str:
    sign, plain, inverted = chain
    return f"{sign}({','.join(sorted(plain))};{','.join(sorted(inverted))})" if sign else plain[0]
