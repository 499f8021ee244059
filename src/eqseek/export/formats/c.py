"""A C99 function."""

from __future__ import annotations

import re

from eqseek.export import levels
from eqseek.export.dialect import Dialect, FunctionSource
from eqseek.export.listing import Listing, remark
from eqseek.expression.names import FUNCTIONS
from eqseek.expression.operators import Operator

HAS_FLOAT32 = True
_KEYWORDS = """alignas alignof asm auto bool break case char const constexpr continue default do
double else enum extern false float for goto if inline int long nullptr register restrict return
short signed sizeof static static_assert struct switch thread_local true typedef typeof union
unsigned void volatile while class new delete this template namespace operator private public
main linux unix errno math_errhandling pow fabs fmin fmax copysign tgamma erfc group outputs
strcmp"""
# With the macros of math.h, and the names that the listing makes for itself.
_RESERVED = re.compile(
    "|".join([*_KEYWORDS.split(), *FUNCTIONS])
    + r"|NAN|INFINITY|MAXFLOAT|step\d+|HUGE_VAL[FL]?|MATH_ERR(NO|EXCEPT)|FP_(FAST_)?[A-Z0]+"
    + r"|M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)[fl]?"
)
_LIBRARY = """acosh asinh atan2 atanh cbrt ceil drem exp10 exp2 expm1 fdim finite floor fma fmod
fpclassify frexp hypot ilogb isfinite isinf isnan isnormal jn ldexp lgamma llrint llround log1p log2
logb lrint lround modf nan nearbyint nextafter nexttoward remainder remquo rint round scalb scalbln
scalbn signbit significand sincos trunc y0 y1 yn"""
_CALLED = "|".join([*FUNCTIONS, "pow|fabs|fmin|fmax|copysign|tgamma|erfc"])
_BESSELS = {"j0", "j1"}  # POSIX has them for doubles alone


def _dialect(listing: Listing) -> Dialect:
    suffix = "f" * listing.is_single

    def function(row: Operator) -> str:
        if row.name in _BESSELS:
            return "(float)" * listing.is_single + row.name
        return ("tgamma" if row.name == "gamma" else row.name) + suffix

    def number(value: float) -> str:
        return listing.number(value) + suffix

    def respell(text: str) -> str:
        return re.sub(r"(\w(?=\()|\d\.\d)", rf"\1{suffix}", text)

    return Dialect("c", number, function, has_steps=True, has_lambertw=False, respell=respell)


def _definition(function: FunctionSource, real: str) -> list[str]:
    arguments = ", ".join(f"{real} {name}" for name in function.arguments)
    body = [f"    const {real} {name} = {value};" for name, value in function.steps]
    head = f"static {real} {function.name}({arguments})"
    return ["", head, "{", *body, f"    return {function.text};", "}"]


def write(listing: Listing) -> str:
    bessels, real = sorted(listing.operators & _BESSELS), "float" if listing.is_single else "double"
    words = [_RESERVED.pattern, *bessels, *[f"({_CALLED})f"] * listing.is_single]
    library = [name + end for name in _LIBRARY.split() for end in ("", "f", "l")]
    names = listing.names(re.compile("|".join(words)), library=library)
    dialect = _dialect(listing).calling(listing.functions, names.functions)
    # Seconds since 1970 need a double.
    kinds = ["double" if axis else real for axis in listing.axes]
    pairs = zip(listing.elapsed(names.inputs, repr), kinds, strict=True)
    inputs = [text if kind == real else f"((float){text})" for text, kind in pairs]
    steps, texts = dialect.write_all(listing.formulas, [*inputs, *names.constants])
    labelled = listing.texts
    arguments = [
        f"{'const char *' if k in labelled else kind + ' '}{name}"
        for k, kind, name in zip(listing.inputs, kinds, names.inputs, strict=True)
    ]
    arguments += ["int group"] * bool(listing.labels)
    arguments += [f"{real} outputs[{len(texts)}]"] * bool(texts[1:])
    unknown = f"if (group < 0 || group >= {len(listing.labels)})"
    body = [f"{unknown} {_returning(['NAN'] * len(texts), is_early=True)}"] * bool(listing.labels)
    for name, entry in zip(names.constants, listing.entries, strict=True):
        if entry.category:
            *cases, last = levels.in_c(entry, listing.argument(entry, names), dialect.number)
            body += [f"const {real} {name} = /* {remark(entry)} */", *cases, f"{last};"]
            continue
        values = ", ".join(dialect.number(constant.value) for constant in entry.values)
        value = f"(const {real}[]){{{values}}}[group]" if entry.values[1:] else values
        body.append(f"const {real} {name} = {value}; /* {remark(entry)} */")
    body += [f"const {real} {name} = {value};" for name, value in steps]
    body += _returning(texts).splitlines()
    lines = ["/*", *(f" * {line}".rstrip() for line in listing.comments(names, 0)), " */"]
    head = f"{'void' if texts[1:] else real} {listing.name}({', '.join(arguments) or 'void'})"
    lines += ["#include <math.h>", *(f"double {name}(double); /* POSIX */" for name in bessels)]
    # Not by string.h, whose other names could be an input's.
    lines += ["int strcmp(const char *, const char *);"] * bool(labelled)
    lines += [line for each in dialect.definitions() for line in _definition(each, real)]
    lines += ["", head, "{", *(f"    {line}" for line in body), "}"]
    return "\n".join(lines) + "\n"


def _returning(texts: list[str], is_early: bool = False) -> str:
    if not texts[1:]:
        return f"return {texts[0]};"
    stores = [f"outputs[{k}] = {text};" for k, text in enumerate(texts)]
    return f"{{ {' '.join(stores)} return; }}" if is_early else "\n".join(stores)
