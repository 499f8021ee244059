"""Each entry is well formed, is recognised as itself, and starts itself from simulated rows."""

import math

import numpy as np
import pytest
from scipy import integrate, optimize

from eqseek.catalogue.composite import Composite, Part
from eqseek.catalogue.entries import all_entries, entry_named, find_entry
from eqseek.catalogue.naming import derived, labels, usual_formula
from eqseek.catalogue.recognition import recognise
from eqseek.catalogue.roles import KINDS, Role
from eqseek.catalogue.starts import Starter
from eqseek.data.dataset import Dataset
from eqseek.errors import InputError
from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate

ENTRIES = all_entries()
each_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.key)


def filled(entry, values):
    """From the values of its named constants."""
    own = tuple(each.sign * values[each.name] for each in entry.parameters)
    part = Part(entry, (0, 1)[: entry.width], (0.0,) * entry.width, own)
    return Composite(((part,),), values[entry.level.name] if entry.level else None)


def test_there_are_over_a_hundred_and_each_name_means_one():
    assert len({entry.core.code + bytes(bool(entry.level)) for entry in ENTRIES}) > 100
    for entry in ENTRIES:
        for name in (entry.key, entry.name, *entry.aliases):
            assert entry_named(name) is entry, name


def test_names_are_read_loosely_and_a_typo_is_answered():
    assert find_entry("michaelis menten") is find_entry("MONOD")
    assert find_entry("Debye\N{EN DASH}Hückel").key == "debye-huckel"
    with pytest.raises(InputError, match="did you mean gompertz"):
        find_entry("gompretz")


@each_entry
def test_an_entry_is_its_own_text_and_is_recognised(entry):
    values = {name: 0.4 + 0.13 * k for k, name in enumerate(entry.described)}
    model, X = filled(entry, values), np.array([[0.21, 0.33], [2.5, 1.5]])
    written = evaluate(parse(entry.text, ["x", "z"], values), X)
    np.testing.assert_allclose(evaluate(model.formula(), X), written, rtol=1e-12)
    np.testing.assert_allclose(evaluate(usual_formula(model), X), written, rtol=1e-12)
    assert [label.name for label in labels(model, ["x", "z"])] == list(values)
    assert recognise(model.formula()) == model
    assert [name for name, _ in derived(model)] == [name for name, _ in entry.derived]
    assert all(Role.of(role).kind in KINDS for role, _ in entry.described.values())


def test_nearly_every_entry_starts_itself():
    rng, failed = np.random.default_rng(0), []
    for entry in ENTRIES:
        X = rng.uniform(0.5, 10, (40, entry.width))
        priors = Starter(Dataset.build(X, X[:, 0]), [np.ones(40)])
        blank = priors.part(entry, range(entry.width))
        values = dict.fromkeys(entry.described, 1.3)
        for each in (each for each in entry.parameters if not each.role.is_linear):
            interval = priors.prior.interval(each.role, blank.columns)
            values[each.name] = float(interval.spread(rng.uniform(0.15, 0.45, 1))[0])
        truth = evaluate(filled(entry, values).formula(), X)
        data = Dataset.build(X, truth + 0.02 * truth.std() * rng.normal(size=40))
        fitted = Starter(data, [np.ones(40)]).fitted(Composite.of(blank), rng, 4)
        if np.std(evaluate(fitted.formula(), X) - truth) > 0.03 * truth.std():
            failed.append(entry.key)
    assert len(failed) <= 3, failed


def measured(name, curve):
    """A quantity of a curve on the positive axis, found numerically."""
    grid = np.linspace(1e-6, 60, 600_001)
    values = curve(grid)
    top = grid[values.argmax()]

    def crossing(level, low, high):
        return optimize.brentq(lambda x: curve(np.array([x]))[0] - level, low, high)

    if name == "FWHM":
        return crossing(values.max() / 2, top, 60) - crossing(values.max() / 2, 1e-6, top)
    if name == "half-life":
        return crossing(values[0] / 2, 1e-6, 60)
    if name.startswith("area"):
        return integrate.trapezoid(values, grid)
    if name in ("inflection", "steepest slope"):
        slopes = np.gradient(values, grid)
        return grid[slopes.argmax()] if name == "inflection" else slopes.max()
    return top


@pytest.mark.parametrize(
    ("key", "values", "names"),
    [
        ("gaussian", [2, 20, 3], ["FWHM", "area"]),
        ("lorentzian", [2, 20, 3], ["FWHM"]),
        ("pearson-7", [2, 20, 3, 1.7], ["FWHM"]),
        ("pseudo-voigt", [2, 20, 3, 1], ["FWHM"]),
        ("sech-squared", [2, 20, 2], ["FWHM", "area"]),
        ("gumbel", [2, 20, 2], ["area"]),
        ("weibull-peak", [2, 9, 2.5], ["area"]),
        ("exponential-decay", [2, 0.3], ["half-life"]),
        ("stretched-exponential", [2, 4, 1.4], ["half-life"]),
        ("nth-order", [2, 4, 1.4], ["half-life"]),
        ("bateman", [2, 0.3, 1.5], ["time of the peak", "area under the curve"]),
        ("substrate-inhibition", [2, 3, 20], ["optimum"]),
        ("platt", [2, 0.5, 0.1], ["optimum"]),
        ("gamma-curve", [2, 1.5, 0.3], ["position of the maximum"]),
        ("planck", [2, 30], ["wavelength of the peak"]),
        ("planck-frequency", [2, 0.3], ["frequency of the peak"]),
        ("logistic", [2, 0.5, 20], ["steepest slope"]),
        ("gompertz", [2, 0.5, 20], ["steepest slope"]),
        ("richards", [2, 0.5, 20, 2.5], ["inflection"]),
        ("chapman-richards", [2, 0.2, 2.5], ["inflection"]),
    ],
)
def test_derived_quantities_are_those_of_the_curve(key, values, names):
    entry = find_entry(key)
    model = filled(entry, dict(zip(entry.described, values, strict=True)))
    formulas = dict(derived(model))
    for name in names:
        truth = measured(name, lambda x: evaluate(model.formula(), x[:, None]))
        assert math.isclose(
            evaluate(formulas[name], np.array([values], float))[0], truth, rel_tol=1e-3
        )
