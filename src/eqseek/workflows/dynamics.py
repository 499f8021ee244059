"""`eqseek dynamics`: from its arguments and a table to a system of equations."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from eqseek.dynamics.options import Leads
from eqseek.dynamics.progress import Observer
from eqseek.dynamics.reading import from_table
from eqseek.dynamics.record import SystemResult
from eqseek.dynamics.study import Measurements, study
from eqseek.dynamics.templates import as_lines
from eqseek.result.record import Reading
from eqseek.run.settings import Settings
from eqseek.tables.roles import Roles
from eqseek.tables.table import Table
from eqseek.workflows.arguments import pairs, read_knowledge
from eqseek.workflows.rows import Tell


class SystemRequest:
    """The arguments are by name, as the flags give them. One that is left out has its default."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.arguments: dict[str, Any] = defaultdict(lambda: None, arguments)
        self.arguments["template"] = as_lines(self.arguments["template"])
        self.arguments["operators"] = self.arguments["operators"] or None

    def check(self) -> Settings:
        """Refuses what can be refused before a table is read."""
        return Settings.of(self.arguments | {"knowledge": read_knowledge(self.arguments, ())})

    @property
    def roles(self) -> Roles:
        """With the time and the states, all that `read` depends on."""
        units = pairs("--units", self.arguments["units"])
        return replace(Roles.of(self.arguments), time_units=units)

    def read(self, table: Table, tell: Tell) -> Measurements:
        given = self.arguments
        return from_table(table, given["time"], self.roles, tell, given["states"] or ())

    def run(
        self,
        rows: Measurements,
        observe: Observer | None = None,
        stop: threading.Event | None = None,
        leads: Leads | None = None,
    ) -> SystemResult:
        """The search goes on from `leads`, and leaves its own there."""
        order = self.arguments.get("order", 1)
        result = study(rows, self.check(), order, observe, stop, leads=leads)
        reading = Reading(self.arguments["sheet"], missing=self.roles.missing)
        return replace(result, record=replace(result.record, reading=reading))
