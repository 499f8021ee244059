"""The options of `eqseek fit` and `eqseek check` that state a formula's shape."""

from __future__ import annotations

from eqseek.cli.options import option

INCREASING = option("COLUMN", "An input with which the formula never falls.")
DECREASING = option("COLUMN", "An input with which it never rises.")
CONVEX = option("COLUMN", "An input in which its slope never falls.")
CONCAVE = option("COLUMN", "An input in which its slope never rises.")
WITHIN = option("LOW:HIGH", "Bounds on its value. Either end may be left out.")
THROUGH = option("POINT", "A point that it passes through, such as T=647.096,hfg=0.")
ASYMPTOTE = option("COLUMN", "An input with whose growth it levels off; t=0 also gives the limit.")
ODD = option("COLUMN", "An input whose change of sign negates it.")
EVEN = option("COLUMN", "An input whose change of sign leaves it as it is.")
SYMMETRIC = option("COLUMN,COLUMN", "Inputs that can be swapped without changing it.")
