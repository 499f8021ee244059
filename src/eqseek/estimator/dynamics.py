"""The estimator of differential equations."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from eqseek.dynamics import model_file, reading, study
from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.output import exports, findings
from eqseek.dynamics.progress import SystemProgress
from eqseek.dynamics.record import Equations, SystemResult
from eqseek.dynamics.sampling import leading_rows
from eqseek.dynamics.simulation import Simulation
from eqseek.dynamics.templates import as_lines
from eqseek.dynamics.verdict import mean_r2
from eqseek.errors import InputError, warn
from eqseek.estimator.base import observer, publish
from eqseek.estimator.parameters import SystemParameters
from eqseek.files import check_writable
from eqseek.outputs import KEPT_ROWS
from eqseek.result.derived import Derived
from eqseek.result.equations import undefined_notice
from eqseek.result.pickle_state import DOCUMENT
from eqseek.run import clock

Start = ArrayLike | Mapping[str, float] | None


class SymbolicDynamics(SystemParameters):
    """Finds the differential equations behind time courses. It takes no checkpoint or cluster.

    Attributes
    ----------
    equations_ : dict
        Each state's rate, in Python syntax. It is the model: `simulate` integrates just this.
    states_ : list of str
        The states in order: the measured ones, and then any others.
    front_ : sequence of Equations
        The best system at each size.
    verdict_ : str
        On the trajectories: "exact", "noise-level", "approximate" or "nothing-found".
    constants_ : dict
        The pick's fitted constants by name, each with `value`, `stderr`, `unit` and `interval()`.
    derived_ : dict
        The quantities of `derived`, likewise.
    starts_ : dict
        Each state's fitted start, likewise. With groups, such a dict for each.
    conserved_ : list of str
        The sums of states that the equations keep constant.
    covariance_, degrees_of_freedom_, tangled_, evidence_, rivals_, symbols_, times_
        As for `SymbolicRegressor`.
    result_ : SystemResult
        Its `record` has the `seed` and `evaluations` that replay the run.
    """

    def fit(
        self,
        X: Any,
        t: Any,
        groups: Any = None,
        callback: Callable[[SystemProgress], object] | None = None,
    ) -> Self:
        """Find the equations. X has a column for each state, with NaN where it was not measured.

        `t` is each row's time, and `groups` labels its run; either may name a column of X.
        `callback` is given the search's progress as it goes, and ends it by returning True.
        """
        began, stop = clock.now(), threading.Event()
        observe = observer(callback, stop)
        settings = self._settings(template=as_lines(self.template))
        given = reading.from_arrays(X, t, groups, self.inputs, settings.knowledge.units)
        result = study.study(given, settings, self.order, observe, stop, clock.now() - began)
        return self._adopt(result, given)

    def refit(self, X: Any, t: Any, groups: Any = None, size: int | None = None) -> Self:
        """A new model, with this one's form fitted to other time courses."""
        equations = self.equation(size)
        given = reading.from_arrays(X, t, groups, model=self.result_)
        result = study.refit(given, equations)
        return self._for(result)._adopt(result, given)

    def _adopt(self, result: SystemResult, given: study.Measurements | None = None) -> Self:
        self.result_, self.front_, record = result, result.front, result.record
        pick, self.verdict_ = result.front.choose(), record.verdict
        self._sample = leading_rows(study.aligned(given, pick), KEPT_ROWS) if given else None
        self.equations_, self.states_ = pick.texts, list(result.states)
        self.constants_, self.conserved_ = pick.constants, pick.conserved
        self.starts_ = {label: pick.starts(label) for label in record.labels} or pick.starts()
        doubt = pick.summed.member.uncertainty
        self.covariance_ = doubt and pick.summed.covariance
        self.degrees_of_freedom_ = doubt and pick.summed.degrees_of_freedom
        self.tangled_, self.rivals_ = pick.summed.tangled, list(result.front.rivals)
        self.evidence_, self.times_ = pick.summed.member.evidence, dict(record.times)
        self.symbols_ = dict(zip(record.columns, pick.symbols, strict=True))
        self.derived_, self.n_features_in_ = pick.derived(), len(result.measured)
        for caution in result.cautions if given else ():
            warn(caution)
        return self

    def equation(self, size: int | None = None, rival: int | None = None) -> Equations:
        """The pick, the front's member of this size, or a rival by its number from one."""
        check_is_fitted(self, "result_")
        return self.front_.choose(size, rival)

    def predict(self, X: Any, t: Any = None, size: int | None = None) -> Array:
        """Each state's rate on each row of X. `t` is needed only if the equations read the time."""
        equations = self.equation(size)
        rates = equations.rates(reading.to_evaluate(X, t, equations))
        if notice := undefined_notice(rates.sum(axis=1)):
            warn(notice, RuntimeWarning)
        return rates

    def simulate(
        self,
        start: Start,
        t: Any,
        inputs: Any = None,
        *,
        band: str | bool | None = None,
        level: float = 0.95,
        group: object = None,
        size: int | None = None,
        rival: int | None = None,
    ) -> Any:
        """The states at each time, from `start` at the first. After a blow-up they are NaN.

        `start` lists every state, or names some; the rest are as fitted, in the run `group`.
        `inputs` gives each a number, a value for each time, or a function of time.
        With a `band`, "confidence" or "prediction", it returns the states and the two edges.
        """
        simulation = self._simulation(start, t, inputs, group, size, rival)
        values, notice = simulation.path()
        if notice:
            warn(notice, RuntimeWarning)
        if not band:
            return values
        return values, *simulation.band("confidence" if band is True else band, level)

    def band(
        self,
        start: Start,
        t: Any,
        inputs: Any = None,
        *,
        kind: str = "confidence",
        level: float = 0.95,
        group: object = None,
        size: int | None = None,
        averaged: bool = True,
    ) -> tuple[Array, Array]:
        """The edges about a simulation. The pick's allow for its rivals, if `averaged`."""
        return self._simulation(start, t, inputs, group, size).band(kind, level, averaged)

    def _simulation(
        self,
        start: Start,
        t: Any,
        inputs: Any,
        group: object,
        size: int | None,
        rival: int | None = None,
    ) -> Simulation:
        equations, time = self.equation(size, rival), self.result_.time
        times = reading.as_times(t, time, self.times_.get(time))[0]
        return Simulation.of(equations, start, times, inputs, group)

    def score(self, X: Any, t: Any, groups: Any = None) -> float:
        """The states' mean R² along these rows. Only the trajectories' starts are fitted."""
        equations, courses = self._aligned(X, t, groups, None)
        return mean_r2(courses, study.follow(courses, equations)[1].values)

    def derive(self, formula: str, size: int | None = None, rival: int | None = None) -> Derived:
        """A formula in the constants, such as "beta/gamma", with its error."""
        return self.equation(size, rival).deriver().derive(formula)

    def sympy(self, size: int | None = None) -> list[Any]:
        """Each state's rate, as a SymPy expression."""
        return self.equation(size).sympy()

    def latex(self, size: int | None = None) -> list[str]:
        """Each state's rate, as LaTeX."""
        return self.equation(size).latex()

    def summary(self) -> str:
        """The result in words, as `eqseek dynamics` prints it."""
        return findings.summary(self.equation().result)

    def export(
        self,
        to: str,
        path: str | PathLike[str] | None = None,
        size: int | None = None,
        rival: int | None = None,
        name: str = exports.DEFAULT_NAME,
        precision: str = "float64",
    ) -> str:
        """As "python" for solve_ivp, "c", "fortran", "torch", "jax", "latex" or "sympy".

        A path saves it. Code in the precision "float32" states the error that this adds.
        """
        return exports.export(
            self.equation(size, rival), to, name, None if path is None else Path(path), precision
        )

    def plot(
        self, X: Any = None, t: Any = None, groups: Any = None, size: int | None = None
    ) -> Any:
        """The report's figures, as one Matplotlib figure. By default, on the fitted rows."""
        from matplotlib import pyplot

        from eqseek.dynamics.output.figures import panels
        from eqseek.dynamics.output.page import portray
        from eqseek.report.figures import stack

        portrait = portray(*self._aligned(X, t, groups, size))
        with np.errstate(all="ignore"):
            return stack(list(panels(portrait)), portrait, pyplot.figure())

    def report(
        self,
        path: str | PathLike[str],
        X: Any = None,
        t: Any = None,
        groups: Any = None,
        size: int | None = None,
    ) -> None:
        """Write one HTML page, which works offline. By default, on the rows it was fitted to."""
        from eqseek.dynamics.output import page

        check_writable(Path(path))
        page.write(Path(path), *self._aligned(X, t, groups, size))

    def _aligned(
        self, X: Any, t: Any, groups: Any, size: int | None
    ) -> tuple[Equations, TimeCourses]:
        equations = self.equation(size)
        if X is not None and t is not None:
            return equations, study.aligned(
                reading.from_arrays(X, t, groups, model=self.result_), equations
            )
        if self._sample is None or X is not None or t is not None:
            raise InputError("give both X and t; a loaded model holds no rows of its own")
        return equations, self._sample

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Once fitted, a notebook shows the report's findings and figures."""
        if not hasattr(self, "result_"):
            return dict(super()._repr_mimebundle_(**options))
        from eqseek.dynamics.output.page import render

        return {"text/plain": self.summary(), "text/html": render(self.equation(), self._sample)}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole front as JSON, for `load` and `eqseek simulate`."""
        model_file.save_system(self.equation().result, Path(path))

    @classmethod
    def _load(cls, path: Path) -> Self:
        result = model_file.load_system(path)
        return cls._for(result)._adopt(result)

    @classmethod
    def _for(cls, result: SystemResult) -> Self:
        return cls._replaying(result.record, order=result.order, inputs=[*result.inputs] or None)

    def __getstate__(self) -> dict[str, Any]:
        """The fit is pickled as its model file, and its rows as plain arrays."""
        state = {
            name: value for name, value in super().__getstate__().items() if not name.endswith("_")
        }
        if hasattr(self, "result_"):
            rows = self._sample and {
                f.name: getattr(self._sample, f.name) for f in fields(TimeCourses)
            }
            state |= {DOCUMENT: model_file.encode_system(self.result_).decode(), "_sample": rows}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        document, rows = state.pop(DOCUMENT, None), state.pop("_sample", None)
        super().__setstate__(state)
        if document:
            self._adopt(model_file.decode_system(document.encode(), "the pickled model"))
            self._sample = TimeCourses(**rows) if rows else None


publish(SymbolicDynamics)
