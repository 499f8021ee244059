"""The report: one HTML page that holds all that it shows, and runs no script."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from eqseek.data.dataset import Dataset
from eqseek.export import findings, replay
from eqseek.export.checks import Check
from eqseek.export.class_findings import score_lines
from eqseek.export.formats import latex
from eqseek.export.listing import Listing
from eqseek.files import write_atomically
from eqseek.report.class_figures import all_panels
from eqseek.report.images import draw, typeset
from eqseek.result.equations import Equation, EquationTable, format_r2
from eqseek.result.record import Result
from eqseek.result.time_axes import fitted_range, time_section

TABLE = "table.csv"  # stands for rows that came from Python, or through a pipe
MOST_CORRELATED = 12  # constants in the table of correlations
# The findings that a page sets out in a way of its own, or leaves out. All others are listed.
_SET_APART = {
    "Verdict", "Form", "Constants", "Model", "Starts", "Beware", "Rivals", "Time", "Symbols",
    "Search",
}  # fmt: skip


def write(
    path: Path,
    result: Result,
    equation: Equation,
    data: Dataset,
    table: str = TABLE,
    ignored: Sequence[str] = (),
) -> None:
    """`data` is aligned with the model. `ignored` are the table's columns that had no part."""
    check = Check.of(equation.member.model, data, result.knowledge.shape)
    write_atomically(path, render(result, equation, data, check, table, ignored).encode())


def render(
    result: Result,
    equation: Equation,
    data: Dataset | None,
    check: Check | None,
    table: str = TABLE,
    ignored: Sequence[str] = (),
    is_part: bool = False,
) -> str:
    """With no `check`, only a fragment for a notebook. A part is for a larger page."""
    shown, scene = all_panels(result, equation, data) if data else ([], None)
    front = EquationTable.of(result)
    is_pick = equation.member is result.front[result.pick]
    return template("page.html").render(
        is_part=is_part,
        result=result,
        equation=equation,
        front=front,
        times=time_section(result)[1],
        fitted_range=fitted_range,
        is_pick=is_pick,
        typeset=typeset(latex.form(Listing(result, equation))),
        meaning=findings.meaning(result),
        noise=findings.assumed_noise(equation),
        evidence=evidence(result, equation),
        cautions=list(findings.cautions(result, equation)),
        constants=constant_lines(equation),
        correlations=correlation_lines(equation),
        figures=[(panel, draw(panel, scene)) for panel in shown],
        drawn=len(scene.data) if scene and data and len(scene.data) < len(data) else None,
        check=check,
        latex=latex.write(Listing(result, equation)),
        command=replay.command(result, table, ignored),
        script=replay.script(result),
        version=metadata.version("eqseek"),
    )


def evidence(result: Result, equation: Equation) -> list[findings.Section]:
    """What goes under the verdict. Less is known of another formula than of the pick."""
    if equation.member is result.front[result.pick]:
        return listed(findings.sections(result))
    scores = list(score_lines(result, equation.member))
    own = [("Scores", scores) if scores else ("R²", [format_r2(equation.r2)])]
    own += [("Residuals", list(findings.goodness(equation)))]
    own.append(("Derived", findings.derived(result, equation)))
    own.append(("Functions", [function.definition for function in equation.functions]))
    own.append(("Shape", list(findings.shape(result, equation))))
    return listed(own)


def listed(sections: Iterable[findings.Section]) -> list[findings.Section]:
    """Those that go under the verdict."""
    return [(title, lines) for title, lines in sections if lines and title not in _SET_APART]


def template(name: str) -> Template:
    jinja = Environment(
        loader=PackageLoader("eqseek", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return jinja.get_template(name, globals={"r2": format_r2})


def constant_lines(equation: Equation) -> list[dict[str, Any]]:
    lines = []
    for name, constant in latex.printed_constants(equation).items():
        value, error, power = latex.decimal_parts(constant)
        scale, interval = f"e{power}" if power else "", ""
        if error and constant.uncertainty:
            places = len(error.partition(".")[2])
            ends = (f"{end / 10.0**power:z.{places}f}{scale}" for end in constant.interval())
            interval = " to ".join(ends)
        error = error + scale if error else "unknown"
        lines.append(
            {"name": name, "value": value + scale, "error": error, "interval": interval}
            | {"unit": constant.unit}
        )
    references = {k: v for k, v in equation.tabulated.items() if k not in equation.constants}
    return lines + [
        {"name": name, "value": f"{each.value:g}", "error": "reference", "interval": "", "unit": ""}
        for name, each in references.items()
    ]


def correlation_lines(equation: Equation) -> list[tuple[str, list[float]]]:
    doubt, names = equation.member.uncertainty, list(equation.constants)
    if doubt is None or not 1 < len(names) <= MOST_CORRELATED:
        return []
    with np.errstate(all="ignore"):
        return list(zip(names, doubt.correlation.tolist(), strict=True))
