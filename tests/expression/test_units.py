import numpy as np
import pint
import pytest
from hypothesis import given, settings, strategies
from reference import random_formula, reference

from eqseek import InputError
from eqseek.expression.dimensions import balance
from eqseek.expression.loosening import loosen
from eqseek.expression.names import symbols_for
from eqseek.expression.parser import parse
from eqseek.expression.units import Units, read_unit


@pytest.mark.parametrize(
    "text", ["kg*m^2/s^2", "kg m2 s-2", "kg·m²·s⁻²", "kg (m/s)**2", "kg.m2/s2"]
)
def test_spellings(text):
    assert read_unit(text) == {"kg": 1, "m": 2, "s": -2}


@pytest.mark.parametrize(
    "text", ["m + s", "9**9**9**9", "m**s", "exp(m)", "3 m", "a.b()", "m" * 999]
)
def test_what_is_no_unit_is_refused(text):
    with pytest.raises(InputError, match="unit"):
        read_unit(text)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(strategies.text("ms kg°%µ_²⁻^*/()-.019e", max_size=12))
def test_any_text_gives_powers_or_our_error(text):
    try:
        assert np.isfinite(list(read_unit(text).values())).all()
    except InputError as error:
        assert "unit" in str(error)


def test_constants_come_back_in_the_tables_units():
    units = Units.of(["m [kg]", "a [m/s^2]", "t [h]", "T [°C]"], "F [N]", {})
    formula = parse(
        "p*m*a + q*exp(-r*t) + u*sqrt(T)", ["m", "a", "t", "T"], dict.fromkeys("pqru", 1)
    )
    assert units.of_constants(formula) == ("1", "N", "1/h", "N/°C^0.5")
    pint.Unit(units.of_constants(formula)[2])


def test_headers(caplog):
    assert symbols_for(["v [m/s]", "x[0]", "n [1]"]) == ("v", "x_0", "n")
    assert Units.of(["x [m]"], "signal [a.u.]", {}).texts == ("m", "")
    assert "ignored" in caplog.text


def test_a_balanced_formula_survives_a_change_of_units():
    rng, tested = np.random.default_rng(0), 0
    for _ in range(100):
        formula = loosen(random_formula(rng, 12))
        found, X = balance(formula, np.eye(4)), rng.uniform(1, 2, (5, 3))
        if not (found.clashes or found.logarithms):
            scales = rng.uniform(0.5, 2, 4)
            constants = formula.constants * np.prod(scales**found.constants, axis=1)
            changed = reference(formula.with_constants(constants), X * scales[:3])
            np.testing.assert_allclose(changed, reference(formula, X) * scales[3], 1e-7, 1e-9)
            tested += 1
    assert tested > 60
