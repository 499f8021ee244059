"""The report on a system: one HTML page that holds all that it shows, and runs no script."""

from __future__ import annotations

from importlib import metadata
from pathlib import Path

from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.output import exports, findings
from eqseek.dynamics.output.figures import Portrait, panels
from eqseek.dynamics.record import Equations, SystemResult
from eqseek.dynamics.study import follow
from eqseek.dynamics.verdict import mean_r2
from eqseek.export import replay
from eqseek.export.findings import Section, assumed_noise
from eqseek.files import write_atomically
from eqseek.report import page
from eqseek.report.images import draw, typeset
from eqseek.result.time_axes import time_section


def portray(equations: Equations, courses: TimeCourses) -> Portrait:
    """`courses` are aligned with the model."""
    return Portrait(equations, *follow(courses, equations))


def write(path: Path, equations: Equations, courses: TimeCourses, table: str = page.TABLE) -> None:
    write_atomically(path, render(equations, courses, table).encode())


def render(equations: Equations, courses: TimeCourses | None, table: str | None = None) -> str:
    """With no `table`, only a fragment for a notebook."""
    result, portrait = equations.result, None if courses is None else portray(equations, courses)
    is_pick = equations is result.front.choose()
    return page.template("system.html").render(
        is_whole=table is not None,
        result=result,
        equations=equations,
        is_pick=is_pick,
        typeset=[(line, typeset(line)) for line in exports.latex_forms(equations)],
        times=time_section(result.record)[1],
        meaning=findings.meaning(result),
        evidence=evidence(equations),
        here=portrait and (mean_r2(portrait.courses, portrait.fit.values), len(portrait.courses)),
        cautions=findings.cautions(equations),
        noise=assumed_noise(equations.summed),
        has_units=bool(result.record.units),
        constants=page.constant_lines(equations.summed),
        correlations=page.correlation_lines(equations.summed),
        starts=list(findings.starts(equations)),
        figures=[(panel, draw(panel, portrait)) for panel in panels(portrait)] if portrait else [],
        latex=exports.export(equations, "latex"),
        command=command(result, table or page.TABLE),
        version=metadata.version("eqseek"),
    )


def evidence(equations: Equations) -> list[Section]:
    """What goes under the verdict. Less is known of another system than of the pick."""
    if equations is equations.result.front.choose():
        return page.listed(findings.sections(equations.result))
    return page.listed([("R²", findings.closeness(equations)), ("Conserved", equations.conserved)])


def script(result: SystemResult) -> str:
    """The Python that repeats the run."""
    record = result.record
    given = replay.parameters(record) | ({"order": result.order} if result.order > 1 else {})
    given |= {"inputs": list(result.inputs)} if result.inputs else {}
    arguments = "".join(f"    {name}={value!r},\n" for name, value in given.items())
    time = f"table[{result.time!r}]"
    if (axis := record.times.get(result.time)) and axis.has_dates:
        time = f"pd.to_datetime({time}, dayfirst={axis.order == 'dmy'})"
    runs = "".join(f", {role}=table[{name!r}]" for role, name in record.roles.items())
    return (
        "import pandas as pd\nfrom eqseek import SymbolicDynamics\n\n"
        f"model = SymbolicDynamics(\n{arguments})\n"
        f"model.fit(table[{list(result.measured)!r}], {time}{runs})"
    )


def command(result: SystemResult, table: str) -> str:
    """That repeats the run."""
    record = result.record
    template = record.knowledge.template
    states = [name for name in result.measured if name not in result.inputs]
    options: dict[str, object] = {
        "time": result.time,
        "states": tuple(states),
        "inputs": result.inputs,
        **record.roles,
    }
    options |= {"order": result.order} if result.order > 1 else {}
    options |= {name: value for name, value in vars(record.reading).items() if value}
    options |= replay.parameters(record)
    options |= {"template": tuple(template.split("; "))} if template else {}
    return replay.with_flags("dynamics", table, options)
