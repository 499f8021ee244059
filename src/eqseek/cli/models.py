"""The saved model that a command was given."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from eqseek.errors import InputError
from eqseek.result.equations import Equation
from eqseek.result.model_file import SYSTEM
from eqseek.result.record import Result
from eqseek.result.several import Several, load_model
from eqseek.tables.roles import Roles
from eqseek.tables.targets import listed
from eqseek.workflows.opened import Opened, choose


def is_system(path: Path) -> bool:
    """Whether the file holds differential equations. `cli/systems.py` deals with those."""
    return SYSTEM.is_in(path)


def _load(path: Path) -> Result | Several:
    if is_system(path):
        raise InputError(
            f"{str(path)!r} holds differential equations, and this command is for a formula; use "
            "simulate, predict, refit, derive, export or report"
        )
    return load_model(path)


def open_models(
    path: Path, size: int | None, rival: int | None, targets: str | None = None
) -> Opened:
    """Those of the given targets, or else all."""
    model = _load(path)
    several = model if isinstance(model, Several) else Several((model,))
    names = several.targets if targets is None else listed(targets, several.targets)
    return choose([several.results[several.place(name)] for name in names], size, rival)


def only(opened: Opened) -> tuple[Result, Equation]:
    """For a command that works on one target."""
    if opened[1:]:
        names = ", ".join(repr(result.target) for result, _ in opened)
        raise InputError(f"the model has several targets; choose one of {names} with --target")
    return opened[0]


def open_for_table(
    path: Path, size: int | None, rival: int | None, roles: Roles
) -> tuple[Result | Several, Opened, Roles]:
    """Here --target gives the measured columns; or, of several targets, names those to use."""
    model = _load(path)
    if not isinstance(model, Several):
        return model, choose([model], size, rival), roles
    names = listed(roles.target, model.targets) if roles.target else model.targets
    if set(names) <= set(model.targets):
        results = tuple(model.results[model.place(name)] for name in dict.fromkeys(names))
        model = model if results == model.results else Several(results, replayable=False)
        roles = replace(roles, target=None)
    return model, choose(model.results, size, rival), roles


def is_model(text: str, size: int | None, rival: int | None) -> bool:
    """Whether the argument is the name of a file, rather than a formula."""
    if text.lower().endswith(".json") or os.path.isfile(text):
        return True
    if size is not None or rival is not None:
        raise InputError("--size and --rival choose from a model's formulas; give a model file")
    return False
