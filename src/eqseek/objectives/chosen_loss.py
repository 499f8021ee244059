"""The objective for a loss that is minimised as it stands."""

from __future__ import annotations

from eqseek.data.dataset import Dataset
from eqseek.data.losses import ABSOLUTE, read_loss
from eqseek.expression.formula import Formula
from eqseek.objectives.absolute import Absolute
from eqseek.objectives.additive import Additive
from eqseek.objectives.custom import Custom
from eqseek.objectives.error_bars import Weighted
from eqseek.objectives.largest import Largest, Tolerance
from eqseek.objectives.loss import Loss
from eqseek.objectives.objective import Objective
from eqseek.objectives.quantile import Quantile
from eqseek.objectives.relative import Relative


def chosen_loss(data: Dataset) -> Loss:
    """It is the user's own measure, so the data do not choose its scale, as they do a noise's."""
    loss, plain = read_loss(data.loss), Additive.of(data)
    noise: Objective = plain if data.sigma is None else Weighted()
    if data.noise == Relative.kind and data.y.any():
        noise = Relative.of(data)
    if isinstance(loss, Formula):
        return Custom(plain, loss).probed(data)
    if isinstance(loss, float):
        return Quantile(noise, loss)
    if loss == ABSOLUTE:
        return Absolute(noise)
    if data.tolerance is None:
        return Largest(noise)
    return Tolerance(noise, data.tolerance / (plain.scale if noise is plain else 1))
