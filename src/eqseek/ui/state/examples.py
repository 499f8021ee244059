"""The tables that a newcomer can try."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from eqseek.ui.state.options import Task

# A wheel has them in the package, and a clone at its top.
_FOLDERS = (Path(__file__).parents[1] / "examples", Path(__file__).parents[4] / "examples")


class Example(NamedTuple):
    title: str
    blurb: str
    credit: str
    icon: str
    file: str
    task: Task = "formula"
    groups: int | None = None

    @property
    def path(self) -> Path:
        return next((each for each in _FOLDERS if each.is_dir()), _FOLDERS[0]) / self.file


EXAMPLES = (
    Example("Growing onions", "A growth curve, in 15 rows", "Ratkowsky 1983", "eco", "onion.csv"),
    Example(
        "A pendulum", "A law of physics, and a column that does not matter", "Simulated",
        "schedule", "pendulum.csv",
    ),
    Example(
        "Carbon dioxide", "A trend with seasons, at Mauna Loa", "Keeling and Whorf", "show_chart",
        "co2.csv",
    ),
    Example(
        "Reaction rates", "One form, with constants for each of seven catalysts", "Simulated",
        "science", "rates.csv", groups=0,
    ),
    Example(
        "Penguins", "Classes: tell three species apart", "Gorman, Williams and Fraser 2014",
        "category", "penguins.csv", "classes",
    ),
    Example(
        "Hares and lynxes", "A time course: the equations of a predator and its prey",
        "Hudson's Bay Company", "pets", "hare_lynx.csv", "dynamics",
    ),
)  # fmt: skip
