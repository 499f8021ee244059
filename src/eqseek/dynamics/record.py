"""What a run on time courses returns: a `Result`, and what a system has besides.

Each member of the `Result` holds the sum of a system's formulas, which has the system's constants.
So they are named, given errors and units, and saved just as a formula's are.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eqseek.data.labels import find_label
from eqseek.dynamics.courses import Array
from eqseek.dynamics.system import NamedConstant, System
from eqseek.errors import InputError
from eqseek.expression.definitions import functions_of
from eqseek.expression.latex import to_latex
from eqseek.expression.text import to_text
from eqseek.expression.user_functions import Functions
from eqseek.kernels.evaluate import evaluate
from eqseek.result.choosing import numbered, of_size
from eqseek.result.constants import Constant
from eqseek.result.derived import Deriver
from eqseek.result.equations import Equation, EquationTable, format_r2
from eqseek.result.quantities import Quantity
from eqseek.result.record import Member, Result

Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class RunStart:
    """Where one run began. Its error is `slopes` @ that of the constants, plus `root` @ noise."""

    span: tuple[float, float]
    start: tuple[float, ...]
    slopes: Matrix
    root: Matrix


@dataclass(frozen=True)
class Trajectories:
    """How one system follows the rows. Each tuple but the first three has an entry for a state."""

    known: tuple[int, ...]  # the states whose starts the template gives
    runs: tuple[RunStart, ...]
    conserved: Matrix  # the weights of each sum of states that stays constant
    r2_by_state: tuple[float | None, ...]  # None for one that was not measured, or is constant
    floors: tuple[float, ...]  # a measurement's deviation is hypot(floor, share * value)
    shares: tuple[float, ...]
    is_unbroken: bool = True  # or else it was fitted a stretch at a time


@dataclass(frozen=True)
class SystemResult:
    record: Result  # its columns are the states, the inputs and the time
    trajectories: tuple[Trajectories, ...]  # of each of `members`
    states: tuple[str, ...]
    measured: tuple[str, ...]  # the states and inputs that were given, in their order
    order: int = 1
    start_time: float | None = None  # of the known starts
    cautions: tuple[str, ...] = ()

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.record.columns[len(self.states) : -1]

    @property
    def time(self) -> str:
        return self.record.columns[-1]

    @property
    def members(self) -> tuple[Member, ...]:
        """The front, and then the rivals."""
        evidence = self.record.front[self.record.pick].evidence
        return self.record.front + (evidence.rivals if evidence else ())

    @cached_property
    def front(self) -> SystemTable:
        named = EquationTable.of(self.record).choose()
        pairs = zip(self.members, self.trajectories, strict=True)
        functions = functions_of(self.record.operators)
        systems = [
            Equations(self, replace(named, member=replace(member, functions=functions)), own)
            for member, own in pairs
        ]
        count = len(self.record.front)
        return SystemTable(tuple(systems[:count]), self.record.pick, tuple(systems[count:]))


@dataclass(frozen=True, repr=False, eq=False)
class Equations:
    """One system, over named states."""

    result: SystemResult
    summed: Equation  # it names the constants, and holds their errors
    trajectories: Trajectories

    @cached_property
    def system(self) -> System:
        bounds, described = self.result.record.knowledge.bounds, []
        for name in self.summed.member.names or [""] * len(self.summed.names):
            low, high = bounds.get(name, (None, None))
            described.append(
                NamedConstant(
                    name, -math.inf if low is None else low, math.inf if high is None else high
                )
            )
        count, known = len(self.result.states), self.trajectories.known
        return System.of_sum(self.summed.member.formula, count, known, described)

    @property
    def size(self) -> int:
        return self.system.size

    @property
    def r2(self) -> float:
        """The mean over the measured states."""
        return self.summed.r2

    @property
    def length(self) -> float:
        return self.summed.member.description_length

    @property
    def symbols(self) -> tuple[str, ...]:
        """Of the states, the inputs and the time."""
        return self.summed.symbols

    @property
    def functions(self) -> Functions:
        """The user's own, which are printed by name."""
        return self.summed.member.functions

    @property
    def texts(self) -> dict[str, str]:
        """Each state's rate, in Python syntax."""
        rates = (
            to_text(rate, self.symbols, functions=self.functions) for rate in self.system.rates
        )
        return dict(zip(self.result.states, rates, strict=True))

    @property
    def lines(self) -> list[str]:
        return [
            f"{s}' = {text}" for s, text in zip(self.symbols, self.texts.values(), strict=False)
        ]

    @property
    def text(self) -> str:
        return "; ".join(self.lines)

    def named(self, is_verbatim: bool = False) -> list[str]:
        """The rates and then the known starts, with names in place of the fitted constants."""
        names = [*self.symbols, *self.summed.names]
        formulas = self.system.over_constants(len(self.symbols))
        if is_verbatim:
            return [to_text(each, names, []) for each in formulas]
        return [to_text(each, names, functions=self.functions) for each in formulas]

    @property
    def forms(self) -> list[str]:
        """As a template would give them."""
        lefts = [f"{symbol}'" for symbol in self.symbols[: len(self.system)]]
        lefts += [f"{self.symbols[k]}({self.result.start_time:.15g})" for k in self.system.starts]
        return [f"{left} = {right}" for left, right in zip(lefts, self.named(), strict=True)]

    @property
    def constants(self) -> dict[str, Constant]:
        return self.summed.constants

    def deriver(self, has_earlier: bool = True) -> Deriver:
        """For formulas in the constants, and in the quantities that were derived with the fit."""
        return Deriver(self.constants, self.functions, self.derived if has_earlier else dict)

    def derived(self, faults: list[str] | None = None) -> dict[str, Quantity]:
        texts = self.result.record.knowledge.derived
        return self.deriver(False).derive_all(texts, [] if faults is None else faults)

    @property
    def root(self) -> Array:
        """Times its transpose, the constants' covariance in the directions that the data fix."""
        doubt = self.summed.member.uncertainty
        return doubt.root if doubt and self.constants else np.zeros((len(self.constants), 0))

    def run(self, group: object = None) -> RunStart:
        """The one with this label, or the first."""
        place = 0 if group is None else find_label(str(group), self.result.record.labels)
        if place >= len(self.trajectories.runs):
            raise InputError(f"this system was fitted without run {group!r}; use the pick")
        return self.trajectories.runs[place]

    def start_root(self, run: RunStart) -> Array:
        """Of the start's covariance. Its first columns go with those of `root`."""
        slopes = np.reshape(run.slopes, (len(run.start), len(self.constants)))
        return np.hstack([slopes @ self.root, run.root])

    def starts(self, group: object = None) -> dict[str, Constant]:
        """The fitted state at the beginning of a run. One that was given has no error."""
        run, member, found = self.run(group), self.summed.member, {}
        errors = np.linalg.norm(self.start_root(run), axis=1).tolist()
        units = self.result.record.units or [""] * len(errors)
        for k, name in enumerate(self.result.states):
            is_given = k in self.system.starts and not self.system.starts[k].constants
            error = 0.0 if is_given else errors[k]
            found[name] = Constant(run.start[k], error, units[k], None, member.uncertainty)
        return found

    @property
    def conserved(self) -> list[str]:
        """The sums of states that the equations keep constant."""
        found = []
        for weights in self.trajectories.conserved:
            pairs = ((f"{w:.6g}", s) for w, s in zip(weights, self.symbols, strict=False) if w)
            terms = ({"1": s, "-1": f"-{s}"}.get(w, f"{w}*{s}") for w, s in pairs)
            found.append(" + ".join(terms).replace("+ -", "- "))
        return found

    def sympy(self) -> list[Any]:
        from eqseek.expression.symbolic import to_sympy  # SymPy is slow to import

        return [to_sympy(rate, self.symbols) for rate in self.system.rates]

    def latex(self) -> list[str]:
        return [to_latex(rate, self.symbols, self.functions) for rate in self.system.rates]

    def rates(self, table: Array) -> Array:
        """On each row of a table of the states, the inputs and the time."""
        return np.column_stack([evaluate(rate, table) for rate in self.system.rates])

    def __repr__(self) -> str:
        return f"Equations({self.text!r}, size={self.size}, r2={format_r2(self.r2)})"


@dataclass(frozen=True, repr=False)
class SystemTable(Sequence[Equations]):
    """The best system at each size, from the smallest. It prints as a table."""

    systems: tuple[Equations, ...]
    pick: int  # a place in `systems`
    rivals: tuple[Equations, ...]

    def __len__(self) -> int:
        return len(self.systems)

    def __getitem__(self, place: Any) -> Any:
        return self.systems[place]

    def choose(self, size: int | None = None, rival: int | None = None) -> Equations:
        """The pick, or the member of this size, or a rival by its number from one."""
        if rival is not None:
            return numbered(self.rivals, rival, size)
        return self.systems[self.pick] if size is None else of_size(self, size, "system")

    def lines(self) -> list[str]:
        """A header, then one line for each system, with an arrow at the pick."""
        scores = [format_r2(each.r2) for each in self.systems]
        width = max(map(len, ["R²", *scores]))
        return [f"  size  {'R²':<{width}}  equations"] + [
            f"{'>' if k == self.pick else ' '} {each.size:>4}  {r2:<{width}}  {each.text}"
            for k, (each, r2) in enumerate(zip(self.systems, scores, strict=True))
        ]

    def __repr__(self) -> str:
        return "\n".join(self.lines())
