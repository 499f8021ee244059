"""A Python module that needs only NumPy, and SciPy for any special function."""

from __future__ import annotations

import keyword
import re
from dataclasses import replace

from eqseek.data.time_axis import UNITS, TimeAxis
from eqseek.export import levels
from eqseek.export.dialect import Dialect
from eqseek.export.listing import Listing, remark
from eqseek.expression.operators import SPECIAL

HAS_FLOAT32 = True
_RESERVED = re.compile(
    "|".join(
        [
            *keyword.kwlist,
            "np|math|special|_lambertw|float|str|group|GROUPS|_elapsed|_by_level|_duration|__debug__",
        ]
    )
)
_SPECIAL = {name: f"special.{name}" for name in SPECIAL}
_SPECIAL |= {"sigmoid": "special.expit", "lambertw": "_lambertw"}
_DIALECT = Dialect("python", repr, lambda row: _SPECIAL.get(row.name, f"np.{row.name}"))
_LAMBERTW = """
def _lambertw(x):
    w = special.lambertw(x, tol=1e-15)
    return np.where(w.imag == 0, w.real, np.nan).astype(np.result_type(x, 1.0))

"""
_ELAPSED = '''
def _elapsed(times, origin, nanoseconds):
    """The time since the origin, in a unit of this length. Plain numbers are that already."""
    times, is_date = np.asarray(times), origin.dtype.kind == "M"
    if is_date and times.dtype.kind in "iuU" and times.size:
        texts = times.astype(str)
        if np.all(np.char.isdigit(texts) & (np.char.str_len(texts) == 8)):  # 20240120
            times = np.vectorize(lambda text: f"{text[:4]}-{text[4:6]}-{text[6:]}")(texts)
    if times.dtype.kind in "iuf":
        return times.astype(float)
    if times.dtype.kind not in "mM":
        times = times.astype("M8[us]") if is_date else np.vectorize(_duration, ["m8[us]"])(times)
    return (times - origin) / np.timedelta64(1, "us") * 1000 / nanoseconds


def _duration(time):
    if hasattr(time, "total_seconds"):
        return np.timedelta64(time, "us")
    parts = zip(str(time).lstrip("-").split(":"), (3600e6, 60e6, 1e6))
    sign = -1 if str(time).startswith("-") else 1
    return np.timedelta64(sign * round(sum(float(part) * size for part, size in parts)), "us")

'''


def _argument(name: str, axis: TimeAxis | None, real: str) -> str:
    if axis is None:
        return f"np.asarray({name}, {real})"
    origin = f"np.timedelta64({axis.origin_seconds:.0f}, 's')"
    if axis.has_dates:
        origin = f"np.datetime64({axis.origin.removesuffix('Z')!r})"
    return f"_elapsed({name}, {origin}, {UNITS[axis.unit]:_})" + f".astype({real})" * (
        real != "float"
    )


def _dialect(listing: Listing) -> Dialect:
    if not listing.is_single:
        return _DIALECT
    return replace(
        _DIALECT,
        number=lambda value: f"np.float32({listing.number(value)})",
        respell=lambda text: text.replace("[float]", "[np.float32]"),
    )


def write(listing: Listing) -> str:
    names = listing.names(_RESERVED, is_ascii=False)
    dialect = _dialect(listing).calling(listing.functions, names.functions)
    real, used = "np.float32" if listing.is_single else "float", listing.operators
    texts = dialect.write_all(listing.formulas, [*names.inputs, *names.constants])[1]
    each = "".join(f"        {text},\n" for text in texts)
    text = f"np.stack(np.broadcast_arrays(\n{each}    ), axis=-1)" if texts[1:] else texts[0]
    lines = [f"# {line}".rstrip() for line in listing.comments(names, has_dates=True)]
    lines += ["", *["import math", ""] * ("erf" in used), "import numpy as np"]
    lines += [*["from scipy import special"] * bool(used & SPECIAL), ""]
    lines += _LAMBERTW.splitlines() * ("lambertw" in used)
    inputs, labelled = zip(listing.inputs, names.inputs, listing.axes, strict=True), listing.texts
    body = [f"{n} = {_argument(n, axis, real)}" for k, n, axis in inputs if k not in labelled]
    lines += levels.PYTHON_HELPER.splitlines() * any(e.category for e in listing.entries)
    if any(listing.axes):
        lines += _ELAPSED.splitlines()
    if listing.labels:
        lines += [f"GROUPS = {dict(zip(listing.labels, range(10**6), strict=False))!r}", ""]
        place = "GROUPS[k if k in GROUPS else k.removesuffix('.0')]"  # 1.0 stands for 1
        body.append(f"group = np.vectorize(lambda k: {place}, 'i')(np.asarray(group, str))")
    for name, entry in zip(names.constants, listing.entries, strict=True):
        if entry.category:
            head, *rest = levels.in_python(entry, listing.argument(entry, names), dialect.number)
            body += [f"{name} = {head}  # {remark(entry)}", *rest]
            continue
        values = ", ".join(dialect.number(constant.value) for constant in entry.values)
        value = f"np.take([{values}], group)" if entry.values[1:] else values
        body.append(f"{name} = {value}  # {remark(entry)}")
    arguments = ", ".join([*names.inputs, *["group"] * bool(listing.labels)])
    for own in dialect.definitions():
        lines += ["", f"def {own.name}({', '.join(own.arguments)}):", f"    return {own.text}", ""]
    # NumPy works out both branches on every row, and would warn of the one that it leaves.
    lines += ["", *['@np.errstate(all="ignore")'] * ("where" in used)]
    lines += [f"def {listing.name}({arguments}):"]
    lines += [*(f"    {line}" for line in body), f"    return {text}"]
    return "\n".join(lines) + "\n"
