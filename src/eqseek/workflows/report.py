"""`eqseek report`: the page on one formula, or on several."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from eqseek.data.dataset import Dataset
from eqseek.report import page, several
from eqseek.result.record import Result
from eqseek.result.several import Several
from eqseek.workflows.opened import Opened
from eqseek.workflows.rows import aligned


def write_report(
    path: Path,
    model: Result | Several,
    opened: Opened,
    given: Sequence[Dataset],
    title: str,
    unused: Sequence[str],
) -> None:
    """`title` names the table, and `unused` are its columns that had no part."""
    datasets = aligned(given, opened)
    if isinstance(model, Several) and opened[1:]:
        several.write(path, model, [e for _, e in opened], datasets, title, unused)
    else:
        page.write(path, *opened[0], datasets[0], title, unused)
