"""A C99 function."""

from __future__ import annotations

import re

from eqseek.export.dialect import Dialect
from eqseek.export.listing import Listing, remark
from eqseek.expression.names import FUNCTIONS
from eqseek.expression.operators import Operator

_KEYWORDS = """alignas alignof asm auto bool break case char const constexpr continue default do
double else enum extern false float for goto if inline int long nullptr register restrict return
short signed sizeof static static_assert struct switch thread_local true typedef typeof union
unsigned void volatile while class new delete this template namespace operator private public
main linux unix errno math_errhandling pow fabs fmin fmax copysign tgamma erfc group outputs"""
# With the macros of math.h, and the names that the listing makes for itself.
_RESERVED = re.compile(
    "|".join([*_KEYWORDS.split(), *FUNCTIONS])
    + r"|NAN|INFINITY|MAXFLOAT|step\d+|HUGE_VAL[FL]?|MATH_ERR(NO|EXCEPT)|FP_(FAST_)?[A-Z0]+"
    + r"|M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)[fl]?"
)


def _function(row: Operator) -> str:
    return "tgamma" if row.name == "gamma" else row.name


_DIALECT = Dialect("c", repr, _function, has_steps=True, has_lambertw=False)


def write(listing: Listing) -> str:
    bessels = sorted(listing.operators & {"j0", "j1"})
    names = listing.names(re.compile("|".join([_RESERVED.pattern, *bessels])))
    inputs = listing.elapsed(names.inputs, repr)
    steps, texts = _DIALECT.write_all(listing.formulas, [*inputs, *names.constants])
    arguments = [f"double {name}" for name in names.inputs] + ["int group"] * bool(listing.labels)
    arguments += [f"double outputs[{len(texts)}]"] * bool(texts[1:])
    unknown = f"if (group < 0 || group >= {len(listing.labels)})"
    body = [f"{unknown} {_returning(['NAN'] * len(texts), is_early=True)}"] * bool(listing.labels)
    for name, entry in zip(names.constants, listing.entries, strict=True):
        values = ", ".join(repr(constant.value) for constant in entry.values)
        value = f"(const double[]){{{values}}}[group]" if entry.values[1:] else values
        body.append(f"const double {name} = {value}; /* {remark(entry)} */")
    body += [f"const double {name} = {value};" for name, value in steps]
    body += _returning(texts).splitlines()
    lines = ["/*", *(f" * {line}".rstrip() for line in listing.comments(names, 0)), " */"]
    head = f"{'void' if texts[1:] else 'double'} {listing.name}({', '.join(arguments) or 'void'})"
    lines += ["#include <math.h>", *(f"double {name}(double); /* POSIX */" for name in bessels)]
    lines += ["", head, "{", *(f"    {line}" for line in body), "}"]
    return "\n".join(lines) + "\n"


def _returning(texts: list[str], is_early: bool = False) -> str:
    if not texts[1:]:
        return f"return {texts[0]};"
    stores = [f"outputs[{k}] = {text};" for k, text in enumerate(texts)]
    return f"{{ {' '.join(stores)} return; }}" if is_early else "\n".join(stores)
