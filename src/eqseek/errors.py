"""The one error that bad input raises."""

import math
from numbers import Integral


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the way out."""


def check_whole(what: str, value: object, least: int, most: float = math.inf) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{what} is {value!r}; give a whole number {bounds}")
