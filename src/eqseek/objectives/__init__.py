"""How measurements scatter about a law. A new likelihood or loss is a file, and an entry here."""

from __future__ import annotations

import numpy as np

from eqseek.data.classes import BERNOULLI
from eqseek.data.counts import EXPOSURE, NOISES_FOR, SIZE_ROLES
from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import among
from eqseek.data.knowledge import SCATTER
from eqseek.data.losses import LIKELIHOODS
from eqseek.objectives.additive import Additive
from eqseek.objectives.bernoulli import Bernoulli
from eqseek.objectives.beta_binomial import BetaBinomial
from eqseek.objectives.binomial import Binomial
from eqseek.objectives.cauchy import Cauchy
from eqseek.objectives.chosen_loss import chosen_loss
from eqseek.objectives.error_bars import Stated, Weighted
from eqseek.objectives.exposure import PoissonRate
from eqseek.objectives.extra_scatter import ExtraScatter
from eqseek.objectives.huber import Huber
from eqseek.objectives.input_errors import InputErrors
from eqseek.objectives.negative_binomial import NegativeBinomial
from eqseek.objectives.objective import NoiseKind, Objective
from eqseek.objectives.poisson import Poisson
from eqseek.objectives.relative import Relative

MOST_ZEROS = 0.25  # of a target with relative noise, which would take each as all but exact
LOSSES = {"huber": Huber, "cauchy": Cauchy}
# By the user's name for the noise. Plain Poisson counts, with no exposure, have their own.
_COUNTED: dict[str, Objective] = {
    "poisson": PoissonRate(),
    **{each.kind: each for each in (NegativeBinomial(), Binomial(), BetaBinomial())},
}
# What a result's kind of noise stands for. An exact law's rounding errors count as additive.
KINDS: dict[NoiseKind, Objective] = {
    "rounding": Additive(),
    "orthogonal": InputErrors(),
    **{each.kind: each for each in (Additive(), Relative(), Stated(), Weighted(), Poisson())},
    **{each.kind: each for each in (Bernoulli(), *_COUNTED.values())},
}


def objectives_for(data: Dataset) -> tuple[Objective, ...]:
    """Those that the user leaves open, from the plainest. The data choose by likelihood."""
    if data.loss not in LIKELIHOODS:
        return (chosen_loss(data),)
    if among(data.per_row):
        has_scatter = {"auto": (False, True), SCATTER: (True,)}.get(data.noise, (False,))
        return tuple(map(InputErrors, (True,) if data.sigma is None else has_scatter))
    loss = LOSSES.get(data.loss)
    return tuple(loss(noise) if loss else noise for noise in _noises(data))


def _noises(data: Dataset) -> tuple[Objective, ...]:
    if data.noise == BERNOULLI:
        return (Bernoulli(data.rules.shrinks),)
    if data.noise in _COUNTED and (data.noise != Poisson.kind or EXPOSURE in data.per_row):
        return (_COUNTED[data.noise],)
    for role in (role for role in SIZE_ROLES if role in data.per_row):
        return tuple(_COUNTED[name] for name in NOISES_FOR[role])
    if data.sigma is not None:
        if data.noise == Weighted().kind:
            return (Weighted(),)
        if data.noise == SCATTER:
            return (ExtraScatter.of(data),)
        return (Stated(),) if data.loss in LOSSES else (Stated(), ExtraScatter.of(data))
    if data.noise == Poisson.kind:
        return (Poisson(),)
    if not data.y.any():
        return (Additive(),)
    both = Additive.of(data), Relative.of(data)
    has_zeros = int(np.count_nonzero(data.y)) < (1 - MOST_ZEROS) * len(data)
    return tuple(noise for noise in both if noise.kind == data.noise) or both[: 2 - has_zeros]
