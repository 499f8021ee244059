"""The one error that bad input raises, and warnings."""

import inspect
import math
import warnings
from numbers import Integral


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the way out."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """At the user's own line, however many of ours lie between."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("eqseek."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_whole(what: str, value: object, least: int, most: float = math.inf) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{what} is {value!r}; give a whole number {bounds}")
