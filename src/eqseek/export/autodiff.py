"""What the PyTorch and JAX exports share: a formula over arrays, with gradients that stay finite.

Both libraries differentiate the branch of a `where` that is not taken, and multiply by zero. That
makes NaN of the whole gradient if the branch is undefined. So each branch gets its own view of
the values that it reads, through which no gradient passes on the other branch's rows.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from eqseek.export.dialect import Dialect, Fragment
from eqseek.export.listing import Listing, Names
from eqseek.expression.operators import Operator
from eqseek.expression.precedence import INFIX

_WORDS = "X|group|GROUPS|LEVELS|COLUMNS|math|abs|range|len|ValueError|_\\w*"
# In these, `xp` is the library, and `_held` stops a gradient.
_HELPERS = {
    "_where": '''
def _where(holds, then, otherwise, *values):
    """The branch that a row does not take has no effect on its gradient, even if it is NaN."""
    first = then(*(_only(holds, value) for value in values))
    second = otherwise(*(_only(~holds, value) for value in values))
    return xp.where(holds, first, second)
''',
    "_by_level": '''
def _by_level(values, codes, column):
    """Each row's value, from its code; NaN for one that was not fitted."""
    is_own = xp.stack([column == code for code in codes], -1)
    return xp.where(is_own.any(-1), (is_own * values).sum(-1), math.nan)
''',
    "_sqrt": '''
def _sqrt(x):
    """Its slope at zero counts as zero, and not as infinite."""
    return xp.sqrt(_only(x != 0, x))
''',
    "_power": '''
def _power(base, exponent):
    """An infinite slope at zero counts as zero."""
    return _only((base != 0) | (exponent >= 1), base) ** exponent
''',
    "_exp": '''
def _exp(x):
    """Where it overflows, as in 1/(1 + exp(800)), its slope counts as zero."""
    return xp.exp(_only(x < math.log(xp.finfo(x.dtype).max) - 0.01, x))
''',
    "_gamma": """
def _gamma(x):
    size = xp.exp(_log_gamma(x))
    return xp.where((x < 0) & (xp.floor(x) % 2 == 1), -size, size)
""",
    "_bessel": '''
def _bessel(order, x):
    """J0 or J1: by Bessel's integral, and beyond 25 by Hankel's expansion."""
    sines = [math.sin(math.pi * (k + 0.5) / 32) for k in range(16)]
    angles = xp.stack([x * sine for sine in sines])
    weights = xp.stack([0 * x + sine for sine in sines])
    near = (weights * xp.sin(angles) if order else xp.cos(angles)).mean(0)
    size = xp.where(abs(x) > 25, abs(x), 25.0)
    along, across, term = 0, 0, 1
    for k in range(17):
        phase = math.pi * (2 * k - 2 * order - 1) / 4
        along, across = along + term * math.cos(phase), across + term * math.sin(phase)
        term = term * ((4 * order - (2 * k + 1) ** 2) / (8 * k + 8)) / size
    far = xp.sqrt(2 / (math.pi * size)) * (along * xp.cos(size) - across * xp.sin(size))
    return xp.where(abs(x) > 25, far * xp.sign(x) if order else far, near)
''',
    "_lambertw": '''
def _lambertw(x):
    """By Newton's method, and near zero by its series."""
    u = xp.where(abs(x) < 1e-4, 1.0, x)
    root = xp.sqrt(1 + math.e * u)
    w = (1 - 1 / root) * xp.log1p(root)
    for _ in range(5):
        w = (1 + xp.log(u / w)) / (1 + 1 / w)
    small = xp.where(abs(x) < 1e-4, x, 0.0)
    return xp.where(abs(x) < 1e-4, small * (1 - small * (1 - small * (1.5 - small * 8 / 3))), w)
''',
    "_only": """
def _only(rows, value):
    return xp.where(rows, value, _held(value))
""",
}
_OWN = {"sqrt": "_sqrt({0})", "gamma": "_gamma({0})", "lambertw": "_lambertw({0})"}
_OWN |= {"j0": "_bessel(0, {0})", "j1": "_bessel(1, {0})", "**": "_power({0}, {1})"}
_OWN |= {"min": "xp.minimum({0}, {1})", "max": "xp.maximum({0}, {1})"}


@dataclass(frozen=True)
class Framework:
    module: str  # that holds its functions
    held: str  # the value `{0}`, with no gradient
    array: str  # the number `{0}` as an array, in the precision `{1}`
    log_gamma: str
    spelled: Mapping[str, str]  # where `module` has no function of an operator's name
    reserved: str


@dataclass(frozen=True)
class ArraySource:
    """A listing's parts, in one library's words."""

    listing: Listing
    library: Framework

    @cached_property
    def names(self) -> Names:
        words = "|".join([*keyword.kwlist, _WORDS, self.library.reserved])
        return self.listing.names(re.compile(words), is_ascii=False)

    def array(self, text: str) -> str:
        return self.library.array.format(text, self.listing.precision)

    def _array(self, piece: Fragment) -> str:
        return piece.text if piece.names else self.array(piece.text)

    def _spell(self, row: Operator, operands: Sequence[Fragment]) -> str | None:
        if row.relation:
            left, right, *branches = operands
            read = ", ".join(sorted(branches[0].names | branches[1].names))
            test = f"{self._array(left)} {row.relation} {right.text}"
            then, otherwise = map(self._array, branches)
            if not read:
                return f"{self.library.module}.where({test}, {then}, {otherwise})"
            return f"_where({test}, lambda {read}: {then}, lambda {read}: {otherwise}, {read})"
        is_root = row.name == "**" and operands[0].names and operands[1].whole is None
        if row.name in (*INFIX, "neg") and not is_root:
            return None
        spelling = self.library.spelled.get(row.name) or _OWN.get(row.name, f"xp.{row.name}({{0}})")
        if row.name == "exp" and self.listing.operators & {"/", "**"}:  # which may undo an overflow
            spelling = "_exp({0})"
        texts = [each.text if is_root else self._array(each) for each in operands]
        return spelling.replace("xp.", f"{self.library.module}.").format(*texts)

    @cached_property
    def _dialect(self) -> Dialect:
        dialect = Dialect(
            "", self.listing.number, lambda row: row.name, spell=self._spell, argument=self._array
        )
        return dialect.calling(self.listing.functions, self.names.functions)

    @cached_property
    def result(self) -> list[str]:
        """The lines that end the function. Several outputs are stacked on the last axis."""
        names, module, count = self.names, self.library.module, len(self.listing.inputs)
        texts = self._dialect.write_all(self.listing.formulas, [*names.inputs, *names.constants])[1]
        for k, formula in enumerate(self.listing.formulas):
            if min(formula.columns, default=count) >= count:  # it reads no input
                texts[k] = f"{module}.zeros_like(X[..., 0]) + {texts[k]}"
        if not texts[1:]:
            return [f"return {texts[0]}"]
        return [f"return {module}.stack([", *(f"    {text}," for text in texts), "], -1)"]

    def heading(self, *usage: str) -> Iterator[str]:
        lines = [*self.listing.comments(self.names, 0, has_dates=None), "", *usage]
        return (f"# {line}".rstrip() for line in lines)

    def preamble(self, *imports: str) -> list[str]:
        """The imports, the columns and groups, and the functions that the formula calls."""
        source = "".join(
            f"\n\ndef {each.name}({', '.join(each.arguments)}):\n    return {each.text}\n"
            for each in self._dialect.definitions()
        )
        helpers, calls = "", "_by_level(" * any(e.category for e in self.listing.entries)
        for name, helper in _HELPERS.items():
            if re.search(rf"(?<!\w){name}\(", " ".join([*self.result, source, helpers, calls])):
                helpers += "\n" + helper
        helpers = helpers.replace("xp.", f"{self.library.module}.")
        helpers = helpers.replace("_held(value)", self.library.held.format("value"))
        helpers = helpers.replace("_log_gamma", self.library.log_gamma)
        lines = ["", *["import math", ""] * ("math." in helpers), *imports, ""]
        lines.append(f"COLUMNS = {list(self.listing.result.columns)!r}")
        if labels := self.listing.labels:
            lines.append(f"GROUPS = { ({label: k for k, label in enumerate(labels)})!r}")
        if texts := self.listing.texts:
            codes = {
                self.listing.result.columns[k]: dict(
                    zip(own.levels, map(int, own.codes), strict=True)
                )
                for k, own in texts.items()
            }
            lines.append(f"LEVELS = {codes!r}")
        return [*lines, *(helpers + source).splitlines(), "", ""]

    def reading(self, cast: str) -> list[str]:
        """The lines that take the inputs from X, which `cast` makes an array."""
        pairs = zip(self.names.inputs, self.listing.inputs, strict=True)
        return [
            f"X = {cast}",
            "if X.shape[-1] != len(COLUMNS):",
            '    raise ValueError(f"the last axis of X must hold {COLUMNS}")',
            *(f"{name} = X[..., {column}]" for name, column in pairs),
        ]

    def constants(self) -> Iterator[tuple[str, str, str]]:
        """Each one's name, its array, and the index that picks a row's own value from that."""
        for name, entry in zip(self.names.constants, self.listing.entries, strict=True):
            values = ", ".join(self.listing.number(each.value) for each in entry.values)
            is_local = bool(entry.values[1:])
            yield (
                name,
                self.array(f"[{values}]" if is_local else values),
                "[group]" * entry.is_by_group,
            )

    def looked_up(self) -> list[str]:
        """The lines that take each row's value from a lookup's array."""
        pairs = zip(self.names.constants, self.listing.entries, strict=True)
        return [
            f"{name} = _by_level({name}, {own.codes}, {self.listing.argument(entry, self.names)})"
            for name, entry in pairs
            if (own := entry.category)
        ]
