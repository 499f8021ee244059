"""The front with its names attached. Both interfaces show, choose and predict through these."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.data.categories import Category
from eqseek.data.labels import find_labels
from eqseek.data.row_values import error_bars
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.latex import to_latex
from eqseek.expression.lookups import letters, lookups, spelt
from eqseek.expression.names import constant_names, symbols_for
from eqseek.expression.text import to_form, to_text
from eqseek.expression.units import Units
from eqseek.expression.user_functions import Functions
from eqseek.result import bands
from eqseek.result.choosing import numbered, of_size
from eqseek.result.constants import Constant, constant_key
from eqseek.result.derived import Deriver
from eqseek.result.levels import LookupTable, as_groups, by_category, tables_of
from eqseek.result.quantities import Quantity
from eqseek.result.record import Member, Result
from eqseek.result.standard_model import StandardModel, standard_model
from eqseek.result.time_axes import units_with_times


@dataclass(frozen=True, repr=False)
class Equation:
    """One member of the front, over named columns."""

    member: Member
    symbols: tuple[str, ...]  # one for each input column
    labels: tuple[str, ...] = ()  # of the groups
    ranges: tuple[tuple[float, float], ...] = field(default=(), compare=False)  # of the inputs
    units: Units | None = field(default=None, compare=False)  # of the columns
    categories: Mapping[int, Category] = field(default_factory=dict, compare=False)  # by column

    @property
    def size(self) -> int:
        return self.member.size

    @property
    def r2(self) -> float:
        return self.member.r2

    @property
    def rmse(self) -> float:
        return self.member.rmse

    @property
    def loss(self) -> float | None:
        """By the absolute, quantile, largest or own loss; the largest error under a tolerance."""
        return self.member.loss.value if self.member.loss else None

    @property
    def has_errors(self) -> bool:
        """Whether standard errors mean anything under its loss."""
        return not self.member.loss or self.member.uncertainty is not None

    @property
    def titles(self) -> tuple[str, str]:
        return ("AUC", "log loss") if self.member.scores else ("R²", "RMSE")

    @property
    def measures(self) -> tuple[str, str]:
        """As a table shows them, under `titles`."""
        if scores := self.member.scores:
            return "" if scores.auc is None else f"{scores.auc:.4f}", f"{scores.log_loss:.3g}"
        return format_r2(self.r2), f"{self.rmse:.3g}"

    @property
    def text(self) -> str:
        """The right-hand side, in Python syntax. Constants with several values keep names."""
        if self.member.by_group or lookups(self.member.formula):
            return to_text(*self._with_local_names(), functions=self.member.functions)
        return to_text(self.member.formula, self.symbols, functions=self.member.functions)

    @property
    def form(self) -> str:
        """The text with names in place of the fitted constants."""
        return to_form(self.member.formula, self.symbols, self.names, self.member.functions)

    @property
    def functions(self) -> Functions:
        """The user's own that it needs."""
        return self.member.functions.used_in(self.member.formula)

    @property
    def names(self) -> list[str]:
        """Of the formula's constants: the user's, or else c1, c2, ..."""
        given = self.member.names or [""] * len(self.member.formula.constants)
        taken, named = [*self.symbols, *given, *self.member.functions.by_name], dict[int, str]()
        spare, short = iter(constant_names(len(given), taken)), letters(taken)
        for each in lookups(self.member.formula):  # whose levels all have its name
            named |= dict.fromkeys(
                each.free, named.get(each.free[0]) or given[each.free[0]] or next(short)
            )
        return [named.get(slot) or name or next(spare) for slot, name in enumerate(given)]

    @property
    def tabulated(self) -> dict[str, Constant]:
        """`constants`, and the reference levels too, which are not fitted."""
        tables = self.lookups.items()
        own = {constant_key(name, k): v for name, table in tables for k, v in table.values.items()}
        return {key: each for key, each in self.constants.items() if key not in own} | own

    @property
    def lookups(self) -> dict[str, LookupTable]:
        """By name, each constant that has a value for each level of a category."""
        return tables_of(self.member.formula, self.names, self.categories, self.constants)

    @property
    def constants(self) -> dict[str, Constant]:
        """By name. One that differs by group or level has an entry for each, such as k[A]."""
        member, curve, names, found = self.member, self.member.model, self.names, {}
        units, local = member.units or [""] * len(member.stderrs), set(curve.local)
        levels = {
            slot: (level, self.symbols[each.column])
            for each in lookups(member.formula)
            for slot, level in zip(each.slots, self.categories[each.column].levels, strict=True)
        }
        for k, (slot, value) in enumerate(zip(curve.slots, curve.parameters.tolist(), strict=True)):
            group = self.labels[k - curve.indices[0, slot]] if slot in local else None
            group, column = levels.get(slot, (group, None))
            constant = Constant(
                value, member.stderrs[k], units[k], group, member.uncertainty, column
            )
            found[constant_key(names[slot], group)] = constant
        return found

    @cached_property
    def standard_model(self) -> StandardModel | None:
        """The handbooks' model that it is, if any, with the usual names of its constants."""
        known = self.ranges, self.units
        if not (found := lookups(self.member.formula)):
            return standard_model(self.member, self.symbols, self.labels, *known)
        column, grouped = found[0].column, as_groups(self.member)
        levels = self.categories[column].levels
        model = standard_model(grouped, self.symbols, levels, *known) if grouped else None
        return model and by_category(model, self.symbols[column])

    def deriver(self, earlier: Iterable[str] = ()) -> Deriver:
        """For formulas in its constants, its standard model's, and these derived quantities."""

        def further() -> dict[str, Quantity]:
            model = self.standard_model
            usual = model.constants | model.derived if model else {}
            return usual | (self.deriver().derive_all(earlier, []) if earlier else {})

        return Deriver(self.constants, self.member.functions, further)

    @property
    def covariance(self) -> NDArray[np.float64]:
        """In the order of `constants`."""
        return bands.known(bands.doubt_of(self.member)).covariance

    @property
    def chi_square(self) -> float | None:
        """None under a loss that is no likelihood."""
        return None if self.member.loss else bands.known(self.member.uncertainty).chi_square

    @property
    def degrees_of_freedom(self) -> float:
        freedom = bands.known(self.member.uncertainty).freedom
        return int(freedom) if freedom % 1 == 0 else freedom

    @property
    def tangled(self) -> list[list[str]]:
        """The sets of constants that the data cannot tell apart."""
        doubt, names = self.member.uncertainty, list(self.constants)
        sets = doubt.tangles(self.member.model.parameters) if doubt else []
        return [[names[k] for k in each] for each in sets]

    def _with_local_names(self) -> tuple[Formula, list[str]]:
        """With a named column for each constant that differs by group, and then for each lookup."""
        curve, width, names = self.member.model, len(self.symbols), self.names
        formula = curve.spread(np.zeros((0, width)), np.zeros(0, int))[0]
        symbols = [*self.symbols, *(names[slot] for slot in curve.local)]
        shared = [name for slot, name in enumerate(names) if slot not in curve.local]
        return spelt(formula, symbols, shared)[:2]

    def latex(self) -> str:
        return to_latex(*self._with_local_names(), self.member.functions)

    def sympy(self) -> Any:
        from eqseek.expression.symbolic import by_level, to_sympy  # SymPy is slow to import

        (formula, symbols), parts = self._with_local_names(), []
        for each in lookups(self.member.formula):
            own = self.categories[each.column]
            values = dict(zip(own.levels, each.values, strict=True))
            parts.append(by_level(self.symbols[each.column], values, own.is_text))
        return to_sympy(formula, symbols[: len(symbols) - len(parts)], parts)

    def predict(self, X: NDArray[np.float64], groups: Any = None) -> NDArray[np.float64]:
        """The formula on each row. Where it is undefined, NaN or infinity."""
        return self.member.model.values(X, self.indices(groups, len(X)))

    def band(
        self, X: NDArray[np.float64], kind: str, level: float, groups: Any = None, sigma: Any = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The edges of the confidence or the prediction band. `sigma` is the new rows' error."""
        indices, errors = self.indices(groups, len(X)), error_bars(sigma, None, len(X))
        return bands.band(self.member, X, kind, level, indices, errors)

    def indices(self, groups: Any, count: int) -> NDArray[Any] | None:
        """Each row's group as a number, from its label."""
        if groups is None and self.member.by_group:
            raise InputError("the constants differ between groups; give each row's group")
        return None if groups is None else find_labels(groups, count, self.labels)

    def __repr__(self) -> str:
        return f"Equation({self.text!r}, size={self.size}, r2={format_r2(self.r2)})"


@dataclass(frozen=True, repr=False)
class EquationTable(Sequence[Equation]):
    """The best equation at each size, from the smallest. It prints as a table."""

    equations: tuple[Equation, ...]
    pick: int  # a place in `equations`

    @staticmethod
    def of(result: Result) -> EquationTable:
        table = EquationTable.named(
            result.front, result.pick, result.columns, result.labels, result.categories
        )
        ranges, units = result.ranges, units_with_times(result)
        return replace(
            table, equations=tuple(replace(e, ranges=ranges, units=units) for e in table)
        )

    @staticmethod
    def named(
        members: Iterable[Member],
        pick: int,
        columns: Sequence[str],
        labels: tuple[str, ...] = (),
        categories: Mapping[str, Category] | None = None,
    ) -> EquationTable:
        symbols = tuple(symbols_for(columns))
        own = {columns.index(name): each for name, each in (categories or {}).items()}
        equations = (Equation(member, symbols, labels, categories=own) for member in members)
        return EquationTable(tuple(equations), pick)

    def __len__(self) -> int:
        return len(self.equations)

    def __getitem__(self, place: Any) -> Any:
        return self.equations[place]

    @property
    def rivals(self) -> list[Equation]:
        """Other formulas that the data cannot rule out, from the likeliest."""
        pick = self.equations[self.pick]
        others = pick.member.evidence.rivals if pick.member.evidence else ()
        return [replace(pick, member=member) for member in others]

    def choose(self, size: int | None = None, rival: int | None = None) -> Equation:
        """The pick, or the member of this size, or a rival by its number from one."""
        if rival is not None:
            return numbered(self.rivals, rival, size)
        return self.equations[self.pick] if size is None else of_size(self, size, "formula")

    def lines(self) -> list[str]:
        """A header, then one line for each equation, with an arrow at the pick."""
        titles, (scores, errors) = self[0].titles, zip(*(e.measures for e in self), strict=True)
        width = max(map(len, [titles[0], *scores]))
        first = self.equations[0].member.loss
        title = f"{first.title}  " if first else ""
        lines = [f"  size  {titles[0]:<{width}}  {titles[1]:<9}  {title}formula"]
        for place, (each, r2) in enumerate(zip(self.equations, scores, strict=True)):
            arrow = ">" if place == self.pick else " "
            rest = f"{each.member.loss or ''!s:<{len(title)}}{each.text}"
            lines.append(f"{arrow} {each.size:>4}  {r2:<{width}}  {errors[place]:<9}  {rest}")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def format_r2(r2: float) -> str:
    """Enough decimals to show how far from 1 a good fit is, up to ten."""
    if not -10 < r2 < 1:
        return f"{r2:.3g}"
    decimals = min(max(4, math.ceil(-math.log10(1 - r2)) + 1), 10)
    return f"{r2:z.{decimals}f}"


def undefined_notice(predictions: NDArray[np.float64]) -> str | None:
    """What to tell a user if the formula has no value on some rows."""
    count = len(predictions) - np.count_nonzero(np.isfinite(predictions))
    return f"the formula is undefined on {count} of {len(predictions)} rows" if count else None
