"""A Python module that needs only NumPy."""

from __future__ import annotations

import keyword
import re

from eqseek.export.dialect import Dialect
from eqseek.export.listing import Listing, remark

_RESERVED = re.compile("|".join([*keyword.kwlist, "np|math|float|str|group|GROUPS|__debug__"]))
_DIALECT = Dialect("python", repr, lambda row: f"np.{row.name}")


def write(listing: Listing) -> str:
    names = listing.names(_RESERVED, is_ascii=False)
    text = _DIALECT.write(listing.formula, [*names.inputs, *names.constants]).text
    lines = [f"# {line}".rstrip() for line in listing.comments(names)]
    lines += ["", *["import math", ""] * ("math." in text), "import numpy as np", ""]
    body = [f"{name} = np.asarray({name}, float)" for name in names.inputs]
    if listing.labels:
        lines += [f"GROUPS = {dict(zip(listing.labels, range(10**6), strict=False))!r}", ""]
        place = "GROUPS[k if k in GROUPS else k.removesuffix('.0')]"  # 1.0 stands for 1
        body.append(f"group = np.vectorize(lambda k: {place}, 'i')(np.asarray(group, str))")
    for name, entry in zip(names.constants, listing.entries, strict=True):
        values = [constant.value for constant in entry.values]
        value = f"np.take({values!r}, group)" if values[1:] else repr(values[0])
        body.append(f"{name} = {value}  # {remark(entry)}")
    arguments = ", ".join([*names.inputs, *["group"] * bool(listing.labels)])
    lines += ["", f"def {listing.name}({arguments}):"]
    lines += [*(f"    {line}" for line in body), f"    return {text}"]
    return "\n".join(lines) + "\n"
