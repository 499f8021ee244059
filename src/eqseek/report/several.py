"""The report on several targets: an overview, and then each target's own report."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from eqseek.data.dataset import Dataset
from eqseek.export import replay
from eqseek.export.checks import Check
from eqseek.export.class_findings import overall_lines
from eqseek.files import write_atomically
from eqseek.report import page
from eqseek.report.class_figures import ClassScene, class_panels
from eqseek.report.images import draw
from eqseek.result.equations import Equation
from eqseek.result.probabilities import ClassModel
from eqseek.result.several import Several


def write(
    path: Path,
    several: Several,
    equations: Sequence[Equation],
    datasets: Sequence[Dataset],
    table: str = page.TABLE,
    ignored: Sequence[str] = (),
) -> None:
    """Each dataset is aligned with its model. `ignored` are the columns that had no part."""
    parts = [
        page.render(
            result,
            equation,
            data,
            Check.of(equation.member.model, data, result.knowledge.shape),
            is_part=True,
        )
        for result, equation, data in zip(several, equations, datasets, strict=True)
    ]
    run, figures = several.as_one(), []
    if run.classes:
        scene = ClassScene.of(ClassModel(list(zip(several, equations, strict=True))), datasets)
        figures = [(panel, draw(panel, scene)) for panel in class_panels(scene)]
    text = page.template("several.html").render(
        targets=list(zip(several, equations, parts, strict=True)),
        result=run,
        figures=figures,
        overall=list(overall_lines(run)),
        command=replay.command(run, table, ignored),
        script=replay.script(run, several.results),
        version=metadata.version("eqseek"),
    )
    write_atomically(path, text.encode())
