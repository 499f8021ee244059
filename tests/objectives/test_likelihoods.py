"""Each objective's likelihood and fit, against SciPy's densities and optimisers."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from eqseek.data.dataset import Dataset
from eqseek.objectives.additive import Additive
from eqseek.objectives.cauchy import Cauchy
from eqseek.objectives.error_bars import Stated, Weighted
from eqseek.objectives.huber import BEND, Huber
from eqseek.objectives.poisson import Poisson
from eqseek.objectives.relative import Relative

RNG, x = np.random.default_rng(0), np.linspace(1, 5, 200)
FOOTING = len(x) * np.log(2 * np.pi) / 2


def table(y, **given):
    data = Dataset.build(x[:, None], y, **given)
    return data, 10 * data.X[:, 0]


def least(nll):
    """Over the logarithm of a scale."""
    return optimize.minimize_scalar(lambda u: nll(np.exp(u)), bounds=(-8, 8), method="bounded").fun


def test_gaussian_likelihoods():
    data, law = table(10 * x + 0.05 * x * RNG.standard_normal(200), sigma=x)
    cases = [
        (Additive(7.0), least(lambda s: -stats.norm.logpdf(data.y, law, s).sum())),
        (Weighted(), least(lambda s: -stats.norm.logpdf(data.y, law, s * data.sigma).sum())),
        (Stated(), -stats.norm.logpdf(data.y, law, data.sigma).sum()),
        (Relative(1e-6), least(lambda s: -stats.lognorm.logpdf(data.y, s, scale=law).sum())),
    ]
    for objective, nll in cases:
        assert objective.scatter(data, law, 0).nll + FOOTING == pytest.approx(nll, abs=1e-4)


def test_the_poisson_likelihood():
    data, law = table(np.round(10 * x + np.sqrt(5 * x) * RNG.standard_normal(200)))
    nll = -stats.poisson.logpmf(data.y, law).sum()
    assert Poisson().scatter(data, law, 0).nll + FOOTING == pytest.approx(nll)


def test_each_robust_loss_has_its_own_likelihood():
    data, law = table(10 * x + RNG.standard_t(1.5, 200))
    mass = integrate.quad(lambda u: np.exp(-special.huber(BEND, u)), -np.inf, np.inf)[0]
    huber = least(lambda s: np.sum(np.log(s * mass) + special.huber(BEND, (data.y - law) / s)))
    cauchy = least(lambda s: -stats.cauchy.logpdf(data.y, law, s).sum())
    for loss, nll in ((Huber, huber), (Cauchy, cauchy)):
        found = loss(Additive(3.0)).scatter(data, law, 0).nll
        assert found + FOOTING == pytest.approx(nll, abs=0.01)
