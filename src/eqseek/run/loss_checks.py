"""Refuses a loss, a tolerance or inputs' errors that mean nothing beside the rest of a request."""

from __future__ import annotations

from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import among, check_input_errors
from eqseek.data.knowledge import SCATTER, Knowledge
from eqseek.data.losses import LARGEST, LIKELIHOODS, read_loss
from eqseek.errors import InputError
from eqseek.expression.formula import Formula

_SCALES = ("auto", "additive", "relative")


def check_loss(data: Dataset, known: Knowledge) -> None:
    """`data` is as it was given."""
    if among(data.per_row):
        _check_input_errors(data, known)
    if known.loss in LIKELIHOODS:
        return
    what = "a tolerance" if known.tolerance else f"the loss {known.loss!r}"
    if known.noise not in _SCALES or data.per_row:
        other = min(data.per_row, default=f"{known.noise} noise")
        raise InputError(f"{what} and {other} each say how a miss counts; give one")
    bars = None if data.sigma is None else "weights" if data.noise == "weighted" else "sigma"
    if isinstance(read_loss(known.loss), Formula) and (bars or known.noise == "relative"):
        raise InputError(
            f"a formula for the loss reads only y and f, so {bars or 'relative noise'} has no part "
            "in it; write the scale into the loss, or give sample_weight"
        )
    if known.tolerance and bars:
        raise InputError(
            f"a tolerance is one bound for every row, so {bars} has no part in it; leave it out, "
            f'or use the loss "{LARGEST}" for the largest error in error bars'
        )
    if known.loss == LARGEST and known.noise == "relative" and not data.y.all():
        row = data.origins[data.y == 0].min() + 1
        raise InputError(
            f"{data.target!r} is zero in row {row}, where an error cannot be relative; remove such "
            "rows, or measure absolute errors"
        )
    if known.tolerance and known.bootstrap:
        raise InputError("a bootstrap tests a law, and a tolerance seeks none; leave it out")


def _check_input_errors(data: Dataset, known: Knowledge) -> None:
    check_input_errors(data)
    for name, errors in among(data.per_row).items():
        if name in data.categories and data.categories[name].is_text and errors.any():
            raise InputError(f"column {name!r} holds labels, which have no error; give it none")
    others = [name for name in data.per_row if not among({name: None})]
    if data.noise == "weighted":
        raise InputError(
            "x_sigma needs the target's errors in its own unit; give sigma, not weights"
        )
    if known.noise not in ("auto", "additive", SCATTER) or known.loss != "squares" or others:
        other = "a tolerance" if known.tolerance else f"the loss {known.loss!r}"
        other = other if known.loss != "squares" else min(others, default=f"{known.noise} noise")
        raise InputError(
            f"x_sigma is fitted by least squares under Gaussian noise, so not with {other}; leave "
            "one out. The target's errors can be given as sigma"
        )
