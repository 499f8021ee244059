"""Exports in float32, and of the user's own functions, run by the real thing."""

import re

import numpy as np
import pandas as pd
import pytest
import sympy
from programs import run

from eqseek import InputError, SymbolicRegressor

# C has a hypot and a y0 of its own.
DEFINED = "hypot(y0, double) = sqrt(y0**2 + double**2); lean(u) = sign(u)*hypot(u, 1) + lambertw(u)"
TEMPLATE = "a*lean(x0/9) + b*sigmoid(x0)*j0(x0/8) + erf(x0)*gamma(x0/5)/sqrt(2) + (x0 - 3.1)**2"
x = np.linspace(1, 9, 300)
POINTS = ("1 + 8.0*k/299", "1 + 8d0*k/299")


@pytest.fixture(scope="module")
def model():
    return SymbolicRegressor(template=TEMPLATE, operators=DEFINED).fit(x[:, None], x**2 / 3)


def in_c(source, folder, precision):
    loop = f'for (int k = 0; k < 300; k++) printf("%.17g ", (double)predict({POINTS[0]}));'
    (folder / "main.c").write_text(f"{source}#include <stdio.h>\nint main(void) {{ {loop} }}\n")
    flags = ["-std=gnu99", "-Wall", "-Wdouble-promotion", "-Werror"]
    run("gcc", *flags, "main.c", "-o", "main", "-lm", cwd=folder)
    return run(folder / "main").split()


def in_fortran(source, folder, precision):
    call = f"predict(real({POINTS[1]}, {4 if precision == 'float32' else 8}))"
    main = f"program main\nuse predict_module\nprint *, (dble({call}), k = 0, 299)\nend program\n"
    (folder / "main.f90").write_text(source + main)
    flags = ["-std=f2008", "-Wconversion-extra"]
    run("gfortran", *flags, "main.f90", "-o", "main", cwd=folder)
    return run(folder / "main").split()


def in_python(source, folder, precision):
    exec(source, scope := {})
    values = scope["predict"](x)
    assert values.dtype == precision
    return values


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("to", ["c", "fortran", "python"])
def test_the_stated_error_is_about_the_true_one(model, to, precision, tmp_path):
    source = model.export(to, precision=precision)
    assert source.count("lean(") == 2
    values = np.array(globals()[f"in_{to}"](source, tmp_path, precision), float)
    worst = np.abs(values - model.predict(x[:, None])).max()
    if precision == "float64":
        assert worst < 1e-12
        assert "float32" not in source
    else:
        stated = float(re.search(r"error of up to ([\d.e+-]+\d)", source)[1])
        assert stated / 10 < worst < 1.5 * stated


def test_other_formats_name_the_functions_or_write_them_out(model):
    assert r"\mathrm{lean}\left(u\right) &= " in model.export("latex")
    value = sympy.sympify(model.export("sympy")).subs("x0", 2.0)
    assert float(value) == pytest.approx(model.predict([[2.0]])[0])


def test_a_date_is_counted_before_it_is_rounded():
    X = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=30, freq="s")})
    model = SymbolicRegressor(template="a*when + b").fit(X, np.arange(30.0) * 2 + 1)
    assert "float predict(double when)" in model.export("c", precision="float32")
    exec(model.export("python", precision="float32"), scope := {})
    np.testing.assert_allclose(scope["predict"](X["when"]), model.predict(X), rtol=1e-6)


@pytest.mark.parametrize(
    ("template", "y", "to", "precision", "cause"),
    [
        ("a*x0", 1e-60 * x, "c", "float32", "cannot hold the formula's number 1e-60"),
        ("a*log(exp(20*x0))", x, "c", "float32", "overflows"),
        ("a*x0", x, "latex", "float32", "latex has no float32"),
        ("a*x0", x, "c", "float16", "unknown precision"),
    ],
)
def test_what_is_refused(template, y, to, precision, cause):
    model = SymbolicRegressor(template=template).fit(x[:, None], y)
    with pytest.raises(InputError, match=cause):
        model.export(to, precision=precision)
