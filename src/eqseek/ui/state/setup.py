"""What the user has chosen for the next search, and the command's arguments that say the same."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from eqseek.data.classes import LABELS
from eqseek.errors import InputError
from eqseek.tables.category_columns import holds_labels
from eqseek.tables.label_target import with_label_target
from eqseek.tables.roles import assign
from eqseek.ui.state import options
from eqseek.ui.state.options import Option, Task
from eqseek.ui.state.sheet import Spreadsheet
from eqseek.workflows.fit import FitRequest
from eqseek.workflows.rows import unheard

TARGET, ALSO, INPUT, CATEGORY, GROUPS, UNUSED = "target", "also", "input", "category", "groups", ""
TIME, STATE, ERROR = "time", "state", "error of "  # the last is followed by its column's place
ROLES = {
    TARGET: "Target",
    INPUT: "Input",
    UNUSED: "Not used",
    ALSO: "Another target",
    CATEGORY: "Category",
    GROUPS: "Groups",
    "weights": "Weights",
    "sample_weight": "Repeats",
    "trials": "Trials",
    "exposure": "Exposure",
}
COURSE_ROLES = {TIME: "Time", STATE: "State", INPUT: "Driving input", GROUPS: "Runs"}
COURSE_ROLES[UNUSED] = ROLES[UNUSED]
_ROW_ROLES = (GROUPS, "weights", "sample_weight", "trials", "exposure")
_MOST_OWNERS = 12  # the inputs, nearest first, of which a column may be the error bar


class Setup:
    """Until a role is changed, the reader chooses them all, as it does for a bare command."""

    def __init__(self, sheet: Spreadsheet) -> None:
        self.sheet, self.is_automatic = sheet, True
        self._roles, self._course_roles = _usual_roles(sheet), _usual_course_roles(sheet)
        self.units: dict[int, str] = {}
        self.values: dict[Option, Any] = {}
        self.pages = {"Rows": 0, "Columns": 0}  # at which the table is open
        self.task: Task = "formula"
        self._follow_target()

    @property
    def roles(self) -> list[str]:
        return self._course_roles if self.task == "dynamics" else self._roles

    @property
    def tasks(self) -> list[Task]:
        """Those that the table suits."""
        has_classes = any(each.has_classes for each in self.sheet.columns) or self.task == "classes"
        offers: dict[Task, bool] = {"formula": True, "classes": has_classes}
        offers["dynamics"] = self.sheet.clock is not None
        return [task for task, is_offered in offers.items() if is_offered]

    def having(self, *roles: str) -> list[int]:
        return [place for place, role in enumerate(self.roles) if role in roles]

    def names(self, *roles: str) -> list[str]:
        return [self.sheet.columns[place].name for place in self.having(*roles)]

    def menu(self, place: int) -> dict[str, str]:
        """The roles that a column may be given, with their labels."""
        if self.task == "dynamics":
            return COURSE_ROLES
        inputs = sorted(self.having(INPUT), key=lambda k: abs(k - place))[:_MOST_OWNERS]
        owners = [k for k in (*self.having(TARGET, ALSO), *sorted(inputs)) if k != place]
        if (own := self.roles[place]).startswith(ERROR):
            owners.append(int(own.removeprefix(ERROR)))
        return ROLES | {f"{ERROR}{k}": f"Error bar of {self.sheet.columns[k].name}" for k in owners}

    def set_role(self, place: int, role: str) -> None:
        """A role that only one column can have is taken from any other."""
        if role == self.roles[place] or role not in self.menu(place):
            return
        if role in (TARGET, TIME, *_ROW_ROLES) or role.startswith(ERROR):
            for other in self.having(role):
                self.roles[other] = self._as_input(other) if role == TARGET else UNUSED
        self.roles[place] = role
        if self.task != "dynamics":
            self.is_automatic = False
            if role in (TARGET, ALSO):
                self._follow_target()

    def set_task(self, task: Task) -> None:
        """With a target that suits it, if the present one does not."""
        if task == self.task or task not in self.tasks:
            return
        self.task, columns = task, self.sheet.columns
        if task == "dynamics":
            return
        if task == "classes":
            suited = [k for k, each in enumerate(columns) if each.has_classes]
            suited.sort(key=lambda k: (columns[k].kind != "labels", k != len(columns) - 1))
            for place in self.having(ALSO):
                self.set_role(place, INPUT)
        else:
            suited = self.sheet.places("numbers")[::-1]
        if suited and not set(suited) & set(self.having(TARGET)):
            self.set_role(suited[0], TARGET)
        self.task = task

    def _as_input(self, place: int) -> str:
        return CATEGORY if self.sheet.columns[place].kind == "labels" else INPUT

    def _follow_target(self) -> None:
        for place in self.having(TARGET):
            own = self.sheet.columns[place]
            stays = self.task == "classes" and own.has_classes
            is_labels = own.kind == "labels" or own.is_binary or stays
            self.task = "classes" if is_labels and not self.having(ALSO) else "formula"

    def option(self, name: str) -> Option | None:
        return next((each for each in options.offered(self.task) if each.name == name), None)

    def apply(self, flags: Iterable[tuple[str, Any]]) -> None:
        """Do as the command's flags would. A value is a column's place, or else a text."""
        roles = {"target": TARGET, "ignore": UNUSED, "groups": GROUPS, "categories": CATEGORY}
        for name, value in flags:
            if name in roles:
                self.set_role(value, roles[name])
                self.is_automatic &= self.task == "dynamics"  # even if it had that role
            elif name == "sigma":
                self.set_role(value, f"{ERROR}{next(iter(self.having(TARGET)), '')}")
            elif name == "x_sigma":
                self.set_role(value[1], f"{ERROR}{value[0]}")
            elif name == "noise" and self.task == "classes":
                self.set_task("formula")
                self.apply([(name, value)])
            elif option := self.option(name):
                self.values[option] = value

    def arguments(self) -> dict[str, Any]:
        """Those of `eqseek fit`, or for time courses of `eqseek dynamics`."""
        given = {o.name: o.read(v) for o, v in options.changed(self.values, self.task).items()}
        measured = self.having(TARGET, ALSO, INPUT, TIME, STATE)
        units = {self.sheet.columns[k].name: self.units.get(k, "").strip() for k in measured}
        given["units"] = [f"{name}={unit}" for name, unit in units.items() if unit]
        given["sheet"] = self.sheet.source.sheet
        if self.task == "dynamics":
            return given | self._course_arguments()
        given |= {} if self.is_automatic else self._role_arguments()
        targets = [self.sheet.columns[k] for k in self.having(TARGET, ALSO)]
        if self.task == "classes":
            return given | {"noise": LABELS, "target": ",".join(self.names(TARGET, ALSO))}
        is_told = given.keys() & {"noise", "loss", "tolerance", "sigma", "weights", "trials"}
        is_taken_for_classes = len(targets) == 1 and targets[0].is_binary and not is_told
        return given | ({"noise": "additive"} if is_taken_for_classes else {})

    def _course_arguments(self) -> dict[str, Any]:
        for role in (TIME, STATE):
            self._need(role, COURSE_ROLES)
        named = {"time": self.names(TIME)[0], "groups": next(iter(self.names(GROUPS)), None)}
        return named | {"states": self.names(STATE), "inputs": self.names(INPUT)}

    def _role_arguments(self) -> dict[str, Any]:
        self._need(TARGET, ROLES, ALSO)
        self._need(INPUT, ROLES, CATEGORY)
        columns, targets = self.sheet.columns, self.having(TARGET, ALSO)
        bars = {
            int(role.removeprefix(ERROR)): columns[place].name
            for place, role in enumerate(self.roles)
            if role.startswith(ERROR)
        }
        coded = [columns[k] for k in self.having(CATEGORY)]
        return {role: self.names(role)[0] for role in _ROW_ROLES if self.having(role)} | {
            "target": ",".join(self.names(TARGET, ALSO)),
            "inputs": self.names(INPUT, CATEGORY),
            "categories": [each.name for each in coded if each.kind != "labels"],
            "sigma": self._target_bars(targets, bars),
            "x_sigma": [f"{columns[k].name}={bars[k]}" for k in self.having(INPUT) if k in bars],
        }

    def _target_bars(self, targets: list[int], bars: dict[int, str]) -> str | None:
        lacking = [self.sheet.columns[k].name for k in targets if k not in bars]
        if 0 < len(lacking) < len(targets):
            raise InputError(
                f"the target {lacking[0]!r} has no error bar; give every target one, or none"
            )
        return None if lacking else ",".join(bars[k] for k in targets)

    def _need(self, role: str, labels: dict[str, str], *others: str) -> None:
        if not self.having(role, *others):
            raise InputError(f"no column has the role “{labels[role]}”; give it to one")


def _usual_roles(sheet: Spreadsheet) -> list[str]:
    """Those that the reader would choose; or, where it refuses, the plainest."""
    table, usual, numbers = sheet.table, FitRequest({}).roles, sheet.places("numbers")
    inputs, targets = numbers[:-1], numbers[-1:]
    for roles in (usual, *(replace(usual, target=table.names[k]) for k in targets)):
        with suppress(InputError):
            inputs, target = assign(table, with_label_target(table, roles, unheard), unheard)
            targets = [target]
            break
    own = {k: CATEGORY if holds_labels(table, k, usual) else INPUT for k in inputs}
    own |= dict.fromkeys(targets, TARGET)
    return [own.get(place, UNUSED) for place in range(len(sheet.columns))]


def _usual_course_roles(sheet: Spreadsheet) -> list[str]:
    own = dict.fromkeys(sheet.places("numbers"), STATE)
    if sheet.clock is not None:
        own[sheet.clock] = TIME
        if sheet.is_repeated(sheet.clock):
            coded = [k for k in own if own[k] == STATE and sheet.columns[k].has_classes]
            own |= dict.fromkeys([*sheet.places("labels"), *coded][:1], GROUPS)
    return [own.get(place, UNUSED) for place in range(len(sheet.columns))]
