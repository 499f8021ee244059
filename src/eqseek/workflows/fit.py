"""`eqseek fit`: from its arguments and a table to a result."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

from eqseek.data.dataset import Dataset
from eqseek.result.extrapolation import medians
from eqseek.result.record import Reading, Result
from eqseek.result.several import Several
from eqseek.run.checkpoint.memory import Memory
from eqseek.run.progress import Observer
from eqseek.run.settings import Settings
from eqseek.run.study import study
from eqseek.tables.roles import Roles
from eqseek.tables.table import Table
from eqseek.workflows.arguments import pairs, read_knowledge
from eqseek.workflows.rows import FitRows, Tell, for_fit


class FitRequest:
    """The arguments are by name, as the flags give them. One that is left out has its default."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.arguments: dict[str, Any] = defaultdict(lambda: None, arguments)

    def check(self) -> Settings:
        """Refuses what can be refused before a table is read."""
        return Settings.of(self.arguments | {"operators": self.arguments["operators"] or None})

    @property
    def roles(self) -> Roles:
        """All that `read` depends on."""
        roles, units = Roles.of(self.arguments), pairs("--units", self.arguments["units"])
        return replace(roles, reads_labels=True, may_classify=True, time_units=units)

    def read(self, table: Table, tell: Tell) -> FitRows:
        return for_fit(table, self.roles, tell)

    def run(
        self,
        rows: FitRows,
        observe: Observer | None = None,
        stop: threading.Event | None = None,
        earlier: Sequence[Result] = (),
    ) -> Result | Several:
        """It goes on from the `earlier` results, if there is one for each target."""
        given, columns = self.arguments, rows.datasets[0].columns
        settings = replace(self.check(), knowledge=read_knowledge(given, columns))
        found = _study(rows.datasets, settings, observe, list(map(Memory.of, earlier)), stop)
        roles = self.roles
        inputs = columns if roles.inputs else ()
        reading = Reading(given["sheet"], inputs, roles.drop_missing, roles.missing)
        results = [
            replace(result, reading=reading, medians=medians(dataset), times=rows.times)
            for result, dataset in zip(found, cycle(rows.datasets))
        ]
        return found.of(results, found.replayable)


def _study(
    datasets: list[Dataset],
    settings: Settings,
    observe: Observer | None,
    pasts: Sequence[Memory],
    stop: threading.Event | None,
) -> Several:
    if datasets[0].classes:
        from eqseek.run.classes import study_classes

        return study_classes(datasets[0], settings, observe, pasts, stop=stop)
    if not datasets[1:]:
        return Several((study(datasets[0], settings, observe, next(iter(pasts), None), stop=stop),))
    from eqseek.run.several import study_several

    return study_several(datasets, settings, observe, pasts, stop=stop)
