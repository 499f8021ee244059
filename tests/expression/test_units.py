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
from eqseek.expression.unit_names import BASE
from eqseek.expression.units import Units, is_unit, read_unit


@pytest.mark.parametrize(
    "text", ["kg*m^2/s^2", "kg m2 s-2", "kg·m²·s⁻²", "kg (m/s)**2", "kg.m2/s2"]
)
def test_spellings(text):
    assert read_unit(text) == {"kg": 1, "m": 2, "s": -2}


PINT = pint.UnitRegistry()
# fmt: off
AS_LABS_WRITE = {
    "N*m": ["Nm", "N-m", "N m"], "kN*m": ["kNm"], "N*mm": ["Nmm"], "ft*lbf": ["ft-lb", "lb ft"],
    "Pa*s": ["Pas"], "mPa*s": ["mPas", "mPa.s"], "V*s": ["Vs"], "ohm*cm": ["Ωcm", "\u2126 cm"],
    "J/mol/K": ["J/mol·K", "J/mol K", "J/molK", "J/mol*K", "J/mol.K", "Jmol-1K-1", "J/mol K-1"],
    "kJ/kg/K": ["kJ/kgK", "kJ/kg°C", "kJ/kg deg C"], "W/m/K": ["W/mK", "W/(mK)", "W/m-K"],
    "W/m**2/K": ["W/m2K", "W/m²·K", "W/m^2 K", "Wm-2K-1"], "kg/m**3": ["kgm-3"],
    "m/s**2": ["ms-2", "ms⁻²"], "km/s": ["kms-1"], "mV/ms": ["mV ms-1"], "kg": ["kgs", "Kg"],
    "m**3/kg/s**2": ["m^3/kg*s^-2", "m^3/kg s^2"], "kg*m/s": ["(m/s)*kg"], "mK/W": ["mK/W"],
    "K": ["°C", "ºC", "℃", "deg C", "degrees Celsius", "Kelvin", "Δ°C"], "mmHg": ["mm Hg"],
    "percent": ["wt%", "at.%", "mol %", "%RH", "% (w/w)", "pct"], "count": ["pH", "dB", "dBm"],
    "hour": ["hrs"], "mA*hour": ["mAh"], "torr": ["Torr"], "Myr": ["Ma"], "nm": ["nanometres"],
}
# fmt: on


@pytest.mark.parametrize("meant", AS_LABS_WRITE)
def test_units_mean_what_labs_mean(meant):
    expected = PINT.Quantity(1.0, meant).to_base_units()
    exponents = [expected.dimensionality.get(base, 0) for base in BASE]
    for text in AS_LABS_WRITE[meant]:
        (found,) = Units((text,)).sized
        assert found == pytest.approx([*exponents, np.log(expected.magnitude)], abs=1e-9), text


@pytest.mark.parametrize("text", ["ppt", "RH", "cfm", "Re", "ms-1", "Temp", "NaN", "NA"])
def test_no_unit_is_made_up_from_a_prefix_or_a_guess(text):
    assert not is_unit(text)


def test_a_columns_name_settles_a_symbol_with_two_meanings():
    columns = ["T [C]", "q [C]", "air temp [F]", "C [F]", "L [pH]", "acidity [pH]", "a [AU]"]
    meant = ("°C", "C", "°F", "F", "picohenry", "pH", "au", "")
    assert Units.of(columns, "intensity [au]", {}).texts == meant


def test_a_saved_unit_that_is_no_longer_read_is_unknown():
    assert Units.stored(["ppt", "m"]).texts == ("", "m")


@pytest.mark.parametrize(
    "text", ["m + s", "9**9**9**9", "m**s", "exp(m)", "3 m", "a.b()", "m" * 999]
)
def test_what_is_no_unit_is_refused(text):
    with pytest.raises(InputError, match="unit"):
        read_unit(text)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(strategies.text("ms kg°%µ_²⁻^*/()-.019eNKWC", max_size=12))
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
