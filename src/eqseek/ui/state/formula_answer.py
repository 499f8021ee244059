"""An answer that is a formula: for one target, for several, or for classes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from eqseek.data.classes import LABELS
from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import PREFIX, among
from eqseek.errors import InputError
from eqseek.export import findings, formats, replay
from eqseek.export.class_findings import overall_lines, score_lines
from eqseek.export.formats import latex
from eqseek.export.joint import JointListing
from eqseek.export.listing import Listing
from eqseek.expression.latex import escape
from eqseek.report import page
from eqseek.report.class_figures import ClassScene, all_panels, class_panels
from eqseek.report.figures import Panel, front_errors
from eqseek.result.equations import Equation, EquationTable, format_r2
from eqseek.result.probabilities import ClassModel
from eqseek.result.record import Result
from eqseek.result.several import Several, save_model
from eqseek.result.time_axes import time_section
from eqseek.tables.frame import with_bars
from eqseek.tables.roles import Roles
from eqseek.tables.writer import csv_pages
from eqseek.ui.state import comparison, formula_predictions
from eqseek.ui.state.advice import sentence
from eqseek.ui.state.answer import (
    Answer,
    Choice,
    Contender,
    Contenders,
    Description,
    Field,
    Prediction,
    Replay,
)
from eqseek.ui.state.plots import Plot
from eqseek.ui.state.run import Launch
from eqseek.ui.state.sheet import Spreadsheet
from eqseek.workflows import rows
from eqseek.workflows.fit import FitRequest
from eqseek.workflows.opened import Opened
from eqseek.workflows.predict import added_columns
from eqseek.workflows.report import write_report

# What belonged to the last template or search, and would be refused or misread with a new one.
_NOT_FOR_A_REFIT = {"bounds", "guesses", "derived", "require", "bootstrap", "max_nesting"}


def front_of(table: EquationTable, target: int, is_named: bool = True) -> Contenders:
    measure, error = front_errors(table)

    def listed(choice: Choice, each: Equation) -> Contender:
        model = each.standard_model if is_named else None
        score = f"{each.titles[0]} {each.measures[0]}"
        return Contender(
            choice, each.size, score, error(each), each.text, model.name if model else ""
        )

    sizes = [None if place == table.pick else each.size for place, each in enumerate(table)]
    members = [listed(Choice(target, size), e) for size, e in zip(sizes, table, strict=True)]
    rivals = [listed(Choice(target, None, k), each) for k, each in enumerate(table.rivals, 1)]
    return Contenders(members + rivals, measure)


@dataclass(eq=False, kw_only=True)
class FormulaAnswer(Answer):
    model: Result | Several
    formats: tuple[str, ...] = ("latex", "excel", "python", "c", "fortran", "sympy", "torch", "jax")

    @cached_property
    def results(self) -> tuple[Result, ...]:
        return self.model.results if isinstance(self.model, Several) else (self.model,)

    @cached_property
    def _tables(self) -> list[EquationTable]:
        return list(map(EquationTable.of, self.results))

    @property
    def is_joint(self) -> bool:
        """Three classes or more have a formula each, and those mean something only together."""
        return bool(self.results[0].classes and self.results[0].classes.is_joint)

    @property
    def records(self) -> Sequence[Result]:
        return self.results[:1] if self.is_joint else self.results

    def evaluations(self, target: int) -> int:
        return self.model.evaluations if self.is_joint else super().evaluations(target)

    def _all(self, choice: Choice) -> Opened:
        """The chosen formula, and the other targets' picks."""
        return [
            (result, table.choose(*choice[1:]) if k == choice.target else table.choose())
            for k, (result, table) in enumerate(zip(self.results, self._tables, strict=True))
        ]

    def _own(self, choice: Choice) -> Opened:
        return self._all(choice) if self.is_joint else [self._all(choice)[choice.target]]

    def front(self, target: int) -> Contenders:
        if not self.is_joint:
            return front_of(self._tables[target], target)
        picks = [each for _, each in self._all(Choice())]
        scores, text = picks[0].member.scores, "; ".join(each.text for each in picks)
        loss, accuracy = scores.overall if scores and scores.overall else (0.0, 0.0)
        size = sum(each.size for each in picks)
        return Contenders(
            [Contender(Choice(), size, f"{accuracy:.1%} right", loss, text)], "log loss"
        )

    def describe(self, choice: Choice) -> Description:
        opened = self._own(choice)
        (result, equation), pick = opened[0], self._tables[choice.target].choose()
        forms = [latex.form(Listing(*pair)) for pair in opened]
        lefts = [_left_side(r, form) for (r, _), form in zip(opened, forms, strict=True)]
        sections = page.evidence(result, equation)
        close = findings.closeness(result, pick) if choice.is_pick else format_r2(equation.r2)
        scores = overall_lines(result) if self.is_joint else score_lines(result, equation.member)
        names = [f"{r.classes.label}: " if r.classes and opened[1:] else "" for r, _ in opened]
        pairs = zip(result.columns, equation.symbols, strict=True)
        sections.append(("Symbols", [f"{s} is {name!r}" for name, s in pairs if name != s]))
        varying = [n for _, e in opened for n, c in e.constants.items() if c.group is not None]
        return Description(
            lines=[f"{r.subject} = {each.text}" for r, each in opened],
            maths=[
                f"{left} = {_printed(r, e).latex()}"
                for left, (r, e) in zip(lefts, opened, strict=True)
            ],
            forms=forms,
            tabulated=list(dict.fromkeys(n.partition("[")[0] for n in varying)),
            closeness=list(scores) or [f"R² {close}"],
            meaning=findings.meaning(result),
            is_simpler=equation.size < pick.size,
            constants=[
                line | {"name": prefix + line["name"]}
                for prefix, (_, each) in zip(names, opened, strict=True)
                for line in page.constant_lines(each)
            ],
            noise=findings.assumed_noise(equation) * equation.has_errors,
            standard=None if self.is_joint else equation.standard_model,
            cautions=list(dict.fromkeys(c for pair in opened for c in findings.cautions(*pair))),
            sections=[*sections, time_section(result)],
            template=max((each.form for _, each in opened), key=len),
        )

    def _datasets(self, opened: Opened) -> list[Dataset]:
        """Those that were fitted; or, for an opened model, the table's rows in its columns."""
        assert self.sheet
        if self.launch and isinstance(fitted := self.launch.rows, rows.FitRows):
            own = {data.target: data for data in fitted.datasets}
            return [own[r.measured] for r, _ in opened[: 1 if self.is_joint else None]]
        drops = self.results[0].reading.drop_missing
        return rows.for_models(self.sheet.table, opened, Roles(drop_missing=drops), rows.unheard)[0]

    def panels(self, choice: Choice) -> tuple[list[Panel], Any]:
        opened = self._own(choice)
        datasets = rows.aligned(self._datasets(opened), opened)
        if self.is_joint:
            joint = ClassScene.of(ClassModel(opened), datasets)
            return list(class_panels(joint)), joint
        shown, scene = all_panels(*opened[0], datasets[0])
        return [panel for panel in shown if panel.title != "The front"], scene

    def axes(self, target: int) -> dict[int, str]:
        return {} if self.is_joint else comparison.axes(self.results[target], self._tables[target])

    def compare(self, choices: Sequence[Choice], axis: int, reach: float) -> Plot:
        first, data = self._own(choices[0]), None
        with suppress(InputError):
            data = rows.aligned(self._datasets(first), first)[0] if self.sheet else None
        equations = {choice: self._own(choice)[0][1] for choice in choices}
        return comparison.overlaid(first[0][0], equations, data, axis, reach)

    def fields(self, choice: Choice) -> list[Field]:
        return formula_predictions.fields(self._own(choice))

    def predict(self, choice: Choice, typed: Mapping[str, str]) -> Prediction:
        return formula_predictions.predict(self._own(choice), typed)

    def export(self, choice: Choice, to: str, path: Path | None = None) -> str:
        return formats.export(JointListing.of(self._own(choice)), to, path)

    def legend(self, choice: Choice, to: str) -> str:
        return " ".join(map(sentence, formats.legend(JointListing.of(self._own(choice)), to)))

    def is_asked_by(self, sheet: Spreadsheet) -> bool:
        has = sheet.table.matches
        is_complete = all(has(each.name) for each in self.fields(Choice()))
        return self.suits(sheet) and is_complete and not any(has(r.measured) for r in self.results)

    def _unused(self) -> list[str]:
        return rows.unused(self.sheet.table, self._all(Choice())) if self.sheet else []

    def replay(self) -> Replay:
        run = self.model.as_one() if isinstance(self.model, Several) else self.model
        command, parts = replay.command(run, self.table_name, self._unused()), self.records
        if self.sheet:
            parts = [with_bars(each, self.sheet.table) for each in parts]
            run = replace(run, roles={k: v for each in parts for k, v in each.roles.items()})
        return Replay(command, self.with_table(replay.script(run, parts)), run.replayable)

    def save(self, path: Path) -> None:
        save_model(self.model, path)

    def write_report(self, choice: Choice, path: Path) -> None:
        opened = self._all(choice)
        datasets = self._datasets(opened)
        write_report(path, self.model, opened, datasets, self.table_name, self._unused())

    def predictions(self, choice: Choice, sheet: Spreadsheet) -> Iterable[str]:
        opened = self._all(choice)
        band = "confidence" if all(each.member.uncertainty for _, each in opened) else None
        roles = Roles(date_order=self.launch.request.roles.date_order if self.launch else None)
        return csv_pages(sheet.table, added_columns(opened, sheet.table, roles, rows.unheard, band))

    def refit(self, choice: Choice, template: str) -> Launch:
        """From the present values of the constants that it keeps."""
        assert self.sheet
        (result, equation), words = self._own(choice)[0], set(re.findall(r"\w+", template))
        shared = {
            name: each.value
            for name, each in equation.constants.items()
            if each.group is None and name in words and not self.is_joint
        }
        given = dict(self.launch.request.arguments) if self.launch else {}
        given["sheet"] = self.sheet.source.sheet
        given = {name: value for name, value in given.items() if name not in _NOT_FOR_A_REFIT}
        given |= _columns_of(result) | {
            "template": template,
            "start": [f"{name}={value!r}" for name, value in shared.items()],
            "shared": list(shared) if result.labels else [],
            "units": [f"{name}={unit}" for name, unit in result.knowledge.units.items()],
            "operators": given.get("operators") or [f.definition for f in equation.functions],
        }
        if result.classes:  # under the search's priors, or an unchanged formula would change
            given["shrinkage"] = result.stop != "fitted" or result.knowledge.shrinkage
        return Launch(FitRequest(given), self.sheet, title="Refit")


def _left_side(result: Result, form: str) -> str:
    """A paper's has a legend for its p or s, so here the class is named in place."""
    if not (classes := result.classes):
        return form.partition(" = ")[0]
    own = escape(classes.label if classes.is_joint else classes.event)
    return rf"\text{{{'score' if classes.is_joint else 'log-odds'}}}\left(\text{{{own}}}\right)"


def _printed(result: Result, equation: Equation) -> Equation:
    """A search rounds its constants. A template's have ten digits, until they are for a paper."""
    if result.stop != "fitted":
        return equation
    values = [each.value for each in latex.printed_constants(equation).values()]
    model = equation.member.model.with_parameters(np.array(values))
    member = replace(equation.member, formula=model.formula, by_group=model.by_group)
    return replace(equation, member=member)


def _columns_of(result: Result) -> dict[str, Any]:
    """The arguments that read a table as it was read for this one target."""
    known, roles = result.knowledge, result.roles
    return {role: name for role, name in roles.items() if not role.startswith(PREFIX)} | {
        "target": result.measured,
        "inputs": result.columns,
        "x_sigma": [f"{name}={bars}" for name, bars in among(roles).items()],
        "noise": LABELS if result.classes else known.noise,
        "loss": known.loss,
        "drop_missing": result.reading.drop_missing,
        "missing": result.reading.missing,
    }
