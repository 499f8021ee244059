"""An answer that is a system of differential equations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eqseek.dynamics import study
from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.model_file import save_system
from eqseek.dynamics.output import exports, figures, findings, page
from eqseek.dynamics.reading import as_times, from_table
from eqseek.dynamics.record import Equations, SystemResult
from eqseek.dynamics.simulation import Simulation
from eqseek.errors import InputError
from eqseek.export.findings import assumed_noise
from eqseek.report.figures import MOST_KEYED, Panel
from eqseek.report.page import constant_lines
from eqseek.report.scene import short
from eqseek.result.equations import format_r2
from eqseek.result.record import Result
from eqseek.result.time_axes import fitted_range, time_section
from eqseek.tables.cells import is_date
from eqseek.tables.roles import Roles
from eqseek.tables.writer import csv_of
from eqseek.ui.state.advice import sentence
from eqseek.ui.state.answer import (
    Answer,
    Choice,
    Contender,
    Contenders,
    Description,
    Estimate,
    Field,
    Prediction,
    Replay,
    number,
    span,
)
from eqseek.ui.state.comparison import spelt
from eqseek.ui.state.plots import DRAWN_ROWS, GRID, Layer, Plot
from eqseek.ui.state.run import Launch
from eqseek.ui.state.sheet import Spreadsheet
from eqseek.ui.state.typed import as_number
from eqseek.workflows.dynamics import SystemRequest
from eqseek.workflows.rows import unheard


@dataclass(eq=False, kw_only=True)
class SystemAnswer(Answer):
    model: SystemResult
    formats: tuple[str, ...] = ("latex", "python", "c", "fortran", "sympy", "torch", "jax")

    @property
    def records(self) -> Sequence[Result]:
        return [self.model.record]

    def _chosen(self, choice: Choice) -> Equations:
        return self.model.front.choose(choice.size, choice.rival)

    def front(self, target: int) -> Contenders:
        table = self.model.front
        own = {Choice(0, None if k == table.pick else e.size): e for k, e in enumerate(table)}
        own |= {Choice(0, None, k): each for k, each in enumerate(table.rivals, 1)}
        candidates = [
            Contender(choice, each.size, f"R² {format_r2(each.r2)}", 1 - each.r2, each.text)
            for choice, each in own.items()
        ]
        return Contenders(candidates, "1 - R²")

    def describe(self, choice: Choice) -> Description:
        equations, model = self._chosen(choice), self.model
        forms = exports.latex_forms(equations)
        pairs = zip(forms, equations.latex(), strict=False)
        starts = ("Starts", list(findings.starts(equations)))
        return Description(
            lines=equations.lines,
            maths=[f"{form.partition(' = ')[0]} = {right}" for form, right in pairs],
            forms=forms,
            closeness=[f"R² {line}" for line in findings.closeness(equations)],
            meaning=findings.meaning(model),
            is_simpler=equations.size < model.front.choose().size,
            constants=constant_lines(equations.summed),
            noise=assumed_noise(equations.summed),
            cautions=findings.cautions(equations),
            sections=[*page.evidence(equations), starts, time_section(model.record)],
            template="\n".join(equations.forms),
        )

    def _courses(self, equations: Equations, sheet: Spreadsheet | None) -> TimeCourses:
        assert sheet
        given = self.launch.rows if self.launch and sheet is self.sheet else None
        if not isinstance(given, study.Measurements):
            given = from_table(sheet.table, self.model.time, Roles(), unheard, model=self.model)
        return study.aligned(given, equations)

    def panels(self, choice: Choice) -> tuple[list[Panel], Any]:
        equations = self._chosen(choice)
        portrait = page.portray(equations, self._courses(equations, self.sheet))
        return list(figures.panels(portrait)), portrait

    def axes(self, target: int) -> dict[int, str]:
        return dict(enumerate(self.model.states))

    def compare(self, choices: Sequence[Choice], axis: int, reach: float) -> Plot:
        """In the first run. Driving inputs keep their last values beyond it."""
        model, (first, last) = self.model, self._chosen(choices[0]).run().span
        t, series = np.linspace(first, last + reach * (last - first), 3 * GRID), []
        forces: dict[str, Any] = {name: self._middle(name) for name in model.inputs}
        with suppress(InputError):
            if self.sheet:
                courses = self._courses(self._chosen(choices[0]), self.sheet)
                run = courses.runs[0]
                pairs = zip(model.inputs, courses.U[run].T, strict=True)
                forces = {name: np.interp(t, courses.t[run], line) for name, line in pairs}
                rows = slice(run.start, run.stop, (run.stop - run.start) // DRAWN_ROWS + 1)
                series.append(Layer("points", courses.t[rows], courses.X[rows, axis]))
        note = ""
        for k, choice in enumerate(choices):
            simulation = Simulation.of(self._chosen(choice), {}, t, forces or None)
            if not k:
                low, high, note = _band(simulation)
                series.append(Layer("band", t, low[:, axis], colour=0, top=high[:, axis]))
            line = simulation.path().values[:, axis]
            series.append(Layer("dashed" if k else "line", t, line, choice.title, k))
        note = sentence(note) if note else ""
        note += f" Here the run is {model.record.labels[0]}." if model.record.labels else ""
        return Plot(short(model.time), short(model.states[axis]), series, (), (first, last), note)

    def _middle(self, name: str) -> float:
        record = self.model.record
        return float(np.mean(record.ranges[record.columns.index(name)]))

    def fields(self, choice: Choice) -> list[Field]:
        model, record, run = self.model, self.model.record, self._chosen(choice).run()
        first, last = (spelt(record, -1, end) for end in run.span)
        starts = zip(model.states, run.start, strict=True)
        found = [Field(name, f"At the start, {first}", number(value)) for name, value in starts]
        for name in model.inputs:
            fitted = fitted_range(record, record.columns.index(name))
            found.append(
                Field(name, f"Held steady. Fitted from {fitted}", number(self._middle(name)))
            )
        return [*found, Field(model.time, "Simulate until this", last)]

    def predict(self, choice: Choice, typed: Mapping[str, str]) -> Prediction:
        """A start that is left as it was fitted keeps its error."""
        model, equations, fields = self.model, self._chosen(choice), self.fields(choice)
        texts = {field.name: typed.get(field.name, field.usual) for field in fields}
        moved = [f.name for f in fields if f.name in model.states and texts[f.name] != f.usual]
        start, forces = ({n: as_number(n, texts[n]) for n in own} for own in (moved, model.inputs))
        t = np.linspace(equations.run().span[0], self._time(texts[model.time]), 2 * GRID)
        if t[0] == t[-1]:
            raise InputError(f"{model.time!r} is at the start; give another time")
        simulation = Simulation.of(equations, start, t, forces or None)
        (values, notice), (low, high, doubt) = simulation.path(), _band(simulation)
        estimates, series = [], []
        for k, name in enumerate(model.states[:MOST_KEYED]):
            ranges = [("The true value", span(low[-1, k], high[-1, k]))]
            is_known = np.isfinite(values[-1, k])
            value = number(values[-1, k]) if is_known else "undefined"
            estimates.append(Estimate(name, value, ranges if is_known else ()))
            series.append(Layer("band", t, low[:, k], colour=k, top=high[:, k]))
            series.append(Layer("line", t, values[:, k], short(name), k))
        plot = Plot(short(model.time), "states", series)
        return Prediction(estimates, [*filter(None, [notice, doubt])], plot)

    def _time(self, text: str) -> float:
        name = self.model.time
        if (axis := self.model.record.times.get(name)) and is_date(text):
            return float(as_times([text], name, axis)[0][0])
        return as_number(name, text)

    def export(self, choice: Choice, to: str, path: Path | None = None) -> str:
        return exports.export(self._chosen(choice), to, path=path)

    def replay(self) -> Replay:
        command, script = page.command(self.model, self.table_name), page.script(self.model)
        return Replay(command, self.with_table(script), self.model.record.replayable)

    def save(self, path: Path) -> None:
        save_system(self.model, path)

    def write_report(self, choice: Choice, path: Path) -> None:
        equations = self._chosen(choice)
        page.write(path, equations, self._courses(equations, self.sheet), self.table_name)

    def predictions(self, choice: Choice, sheet: Spreadsheet) -> Iterable[str]:
        """The trajectories through the table's rows."""
        equations = self._chosen(choice)
        portrait = page.portray(equations, self._courses(equations, sheet))
        courses, columns = portrait.courses, dict[str, Array]()
        if courses.labels:
            runs = np.repeat(courses.labels, np.diff(courses.edges))
            columns[self.model.record.roles.get("groups", "run")] = runs
        columns[courses.time] = courses.t
        for k, name in enumerate(courses.states):
            columns |= {name: courses.X[:, k], f"{name}_predicted": portrait.fit.values[:, k]}
        return [csv_of(columns)]

    def refit(self, choice: Choice, template: str) -> Launch:
        assert self.sheet
        model, record, words = self.model, self.model.record, set(re.findall(r"\w+", template))
        constants = self._chosen(choice).constants
        given = dict(self.launch.request.arguments) if self.launch else {}
        given |= {"time": model.time, "inputs": model.inputs, "order": 1, **record.roles}
        given |= {
            "states": [name for name in model.measured if name not in model.inputs],
            "template": [line for line in template.splitlines() if line.strip()],
            "start": [f"{name}={c.value!r}" for name, c in constants.items() if name in words],
            "bounds": None,
            "derived": None,
        }
        return Launch(SystemRequest(given), self.sheet, title="Refit")


def _band(simulation: Simulation) -> tuple[Array, Array, str]:
    """Its edges, and a caution if it had to leave the rivals out."""
    low, high = simulation.band()
    if not np.isfinite(high - low).all():
        own_low, own_high = simulation.band(averaged=False)
        if np.isfinite(own_high - own_low).all():
            caution = "the band takes this form to be right; some of its rivals blow up"
            return own_low, own_high, caution
    return low, high, ""
