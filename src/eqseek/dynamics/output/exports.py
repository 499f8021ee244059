"""A system in another language: its rates as a function of the states, and a solver's wrapper."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from eqseek.data.time_axis import TimeAxis
from eqseek.dynamics.record import Equations
from eqseek.errors import InputError
from eqseek.export import formats
from eqseek.export.formats import fortran, latex
from eqseek.export.listing import DOUBLE, ListedConstant, Listing, quoted
from eqseek.expression.formula import Formula
from eqseek.expression.latex import to_latex
from eqseek.files import write_atomically
from eqseek.result.equations import format_r2

DEFAULT_NAME = "rhs"
_OWN_WORDS = ("t", "y", "u", "dydt", "dp", "sp", "np")  # of the wrappers


@dataclass(frozen=True, kw_only=True)
class _Rates(Listing):
    equations: Equations

    @property
    def inputs(self) -> list[int]:
        return sorted({column for rate in self.equations.system.rates for column in rate.columns})

    @property
    def axes(self) -> list[TimeAxis | None]:
        """A solver's time is already counted from the origin."""
        return [None] * len(self.inputs)

    @property
    def entries(self) -> list[ListedConstant]:
        """Not those that only a known start has, which come last."""
        return super().entries[: len(replace(self.equations.system, starts={}).constants)]

    @property
    def formulas(self) -> list[Formula]:
        system, width = self.equations.system, len(self.equations.symbols)
        kept = [*self.inputs, *range(width, width + len(system.constants))]
        places = {column: k for k, column in enumerate(kept)}
        return [each.with_columns(places) for each in system.over_constants(width)[: len(system)]]

    def heading(self) -> Iterator[str]:
        result = self.equations.result
        verdict = f", verdict {self.result.verdict}" * (self.equations is result.front.choose())
        r2 = format_r2(self.equations.r2)
        yield f"Written by eqseek. R^2 = {r2} on {self.result.rows} rows{verdict}."
        yield ""
        yield "The last function is for a solver. Its y holds the states, in this order:"
        yield from (f"  {quoted(name)}" for name in result.states)
        if result.inputs:
            yield "Its inputs are:"
            yield from (f"  {quoted(name)}" for name in result.inputs)
        axis = self.result.times.get(result.time)
        yield f"Its t is {quoted(result.time)}" + (f", in {axis}." if axis else ".")
        yield from ("", f"{self.name} gives the states' rates of change.")

    def call(self, state: Callable[[int], str], force: Callable[[int], str]) -> str:
        """The arguments, as a wrapper has them."""
        count, forces = len(self.equations.system), len(self.equations.result.inputs)
        names = [*map(state, range(count)), *map(force, range(forces)), "t"]
        return ", ".join(names[k] for k in self.inputs)


def export(
    equations: Equations,
    to: str,
    name: str = DEFAULT_NAME,
    path: Path | None = None,
    precision: str = DOUBLE,
) -> str:
    """The text. Given a path, it is also saved."""
    if formats.spelling(to) not in _WRITERS:
        raise InputError(
            f"a system cannot be exported as {to!r}; choose from: {' '.join(_WRITERS)}"
        )
    listing = _Rates(equations.result.record, equations.summed, name, equations=equations)
    if name.lower() in _OWN_WORDS:
        raise InputError(f"a function cannot be called {name!r} there; choose another name")
    text = _WRITERS[formats.spelling(to)](formats.in_precision(listing, to, precision))
    if path is not None:
        write_atomically(path, text.encode())
    return text


def _inner(listing: _Rates, to: str) -> tuple[str, str]:
    """The source and the name of the function that a wrapper calls."""
    formats.export(listing, to)  # refuses a name that the language keeps for itself
    inner = replace(listing, name=f"{listing.name[:30]}_rates")
    return formats.export(inner, to), inner.name


def _python(listing: _Rates) -> str:
    source, inner = _inner(listing, "python")
    forces = [f"u{k}" for k in range(len(listing.equations.result.inputs))]
    call = listing.call("y[{}]".format, "u{0}(t) if callable(u{0}) else u{0}".format)
    note = " Give the inputs as args: numbers, or functions of t." * bool(forces)
    lines = [f"def {listing.name}({', '.join(['t', 'y', *forces])}):"]
    lines += [f'    """For scipy.integrate.solve_ivp.{note}"""']
    lines += [f"    return np.atleast_1d({inner}({call})).T"]
    return source + "\n\n" + "\n".join(lines) + "\n"


def _stacked(listing: _Rates, module: str) -> tuple[list[str], list[str], str]:
    """The inputs' names; the lines that make X from a solver's arguments; and a last index."""
    forces = [f"u{k}" for k in range(len(listing.equations.result.inputs))]
    columns = ", ".join(f"{name} + zero" for name in (*forces, "t"))
    lines = [f"zero = {module}.zeros_like(y[..., :1])"]
    lines += [f"X = {module}.concatenate([y, {columns}], -1)"]
    return forces, lines, "" if listing.formulas[1:] else "[..., None]"


def _torch(listing: _Rates) -> str:
    (source, inner), (forces, lines, index) = _inner(listing, "torch"), _stacked(listing, "torch")
    lines = [
        f"class {listing.name}({inner}):",
        '    """The last axis of y holds the states."""',
        "",
        f"    def forward({', '.join(['self', 't', 'y', *forces])}):",
        *(f"        {line}" for line in (*lines, f"return super().forward(X){index}")),
    ]
    return source + "\n\n" + "\n".join(lines) + "\n"


def _jax(listing: _Rates) -> str:
    (source, inner), (forces, lines, index) = _inner(listing, "jax"), _stacked(listing, "jnp")
    lines = [
        f"def {listing.name}({', '.join(['t', 'y', 'params', *forces])}):",
        '    """The last axis of y holds the states."""',
        *(f"    {line}" for line in (*lines, f"return {inner}(params, X){index}")),
    ]
    return source + "\n\n" + "\n".join(lines) + "\n"


def _c(listing: _Rates) -> str:
    source, inner = _inner(listing, "c")
    count, forces = len(listing.equations.system), len(listing.equations.result.inputs)
    real = "float" if listing.is_single else "double"
    given = {"t": f"{real} t", "y": f"const {real} y[{count}]"}
    given |= {"u": f"const {real} u[{forces}]"} if forces else {}
    call = listing.call("y[{}]".format, "u[{}]".format)
    lines = [f"void {listing.name}({', '.join(given.values())}, {real} dydt[{count}])", "{"]
    lines += [f"    (void){name};" for name in given if name not in call]
    outputs = ", ".join(filter(None, [call, "dydt"]))
    lines += [f"    {inner}({outputs});" if count > 1 else f"    dydt[0] = {inner}({call});", "}"]
    return source + "\n" + "\n".join(lines) + "\n"


def _fortran(listing: _Rates) -> str:
    (source, inner), name = _inner(listing, "fortran"), listing.name
    count, forces = len(listing.equations.system), len(listing.equations.result.inputs)
    call = listing.call(lambda k: f"y({k + 1})", lambda k: f"u({k + 1})")
    kind, one = ("sp", "1.0") if listing.is_single else ("dp", "1d0")
    lines = [
        f"module {name}_module",
        f"  use {inner}_module",
        "  implicit none",
        "contains",
        f"  pure subroutine {name}(t, y, {'u, ' * bool(forces)}dydt)",
        f"    integer, parameter :: {kind} = kind({one})",
        f"    real({kind}), intent(in) :: t, y({count})" + f", u({forces})" * bool(forces),
        f"    real({kind}), intent(out) :: dydt({count})",
        f"    dydt = {inner}({call})",
        f"  end subroutine {name}",
        f"end module {name}_module",
    ]
    return (
        source + "\n" + "".join(f"{part}\n" for line in lines for part in fortran.continued(line))
    )


def latex_forms(equations: Equations) -> list[str]:
    """Each rate and known start, with its constants by name."""
    system, symbols = equations.system, list(map(latex.symbol, equations.symbols))
    changes = [r"\mathrm{d}" + r"\," * each.startswith(r"\mathrm") + each for each in symbols]
    lefts = [rf"\frac{{{each}}}{{{changes[-1]}}}" for each in changes[: len(system)]]
    lefts += [f"{symbols[k]}({equations.result.start_time:.15g})" for k in system.starts]
    names = [*equations.symbols, *equations.summed.names]
    functions = equations.summed.member.functions
    rights = (to_latex(each, names, functions) for each in system.over_constants(len(symbols)))
    return [f"{left} = {right}" for left, right in zip(lefts, rights, strict=True)]


def _latex(listing: _Rates) -> str:
    equations, record = listing.equations, listing.result
    lines = [line.replace(" = ", " &= ", 1) for line in latex_forms(equations)]
    constants = latex.printed_constants(equations.summed).items()
    lines += [f"{latex.symbol(name)} &= {latex.quantity(each)}" for name, each in constants]
    lines += latex.definitions(listing)
    times = [(equations.symbols[-1], axis) for axis in record.times.values()]
    return latex.align(lines, zip(equations.symbols, record.columns, strict=True), times)


def _sympy(listing: _Rates) -> str:
    text = formats.export(listing, "sympy")
    return text if len(listing.formulas) > 1 else f"[{text.rstrip()}]\n"


_WRITERS = {"c": _c, "fortran": _fortran, "latex": _latex, "python": _python, "sympy": _sympy}
_WRITERS |= {"torch": _torch, "jax": _jax}
