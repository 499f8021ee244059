"""How tightly Python's operators bind. The parser and the printers all go by this."""

from __future__ import annotations

SUM, PRODUCT, SIGNED, POWER, ATOM = range(5)

# For each infix operator: its level, and the least that its left and right operands may have.
INFIX = {
    "+": (SUM, SUM, PRODUCT),
    "-": (SUM, SUM, PRODUCT),
    "*": (PRODUCT, PRODUCT, SIGNED),
    "/": (PRODUCT, PRODUCT, SIGNED),
    "**": (POWER, ATOM, SIGNED),
}
