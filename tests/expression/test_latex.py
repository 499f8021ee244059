import numpy as np
import pytest
from reference import random_formula

from eqseek.expression.formula import Formula
from eqseek.expression.latex import to_latex
from eqseek.expression.parser import parse

XYZ = ("x", "y", "z")


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("x*y/(4*pi*z**2)", r"\frac{x y}{4 \pi z^{2}}"),
        ("6.626e-34*x", r"6.626 \times 10^{-34} x"),
        ("3/2*x", r"\frac{3 x}{2}"),
        ("x**(-3/2)", r"x^{-3/2}"),
        ("x*2", r"x \cdot 2"),
        ("1/sqrt(1 - (x/y)**2)", r"\frac{1}{\sqrt{1 - \left(\frac{x}{y}\right)^{2}}}"),
        ("sin(x)**2", r"\sin^{2}\left(x\right)"),
        ("sin(x)**-1", r"\left(\sin\left(x\right)\right)^{-1}"),
        ("exp(-x**2/2)", r"\exp\left(-\frac{x^{2}}{2}\right)"),
        ("x - (y - z)", r"x - \left(y - z\right)"),
        ("x + -2*y", r"x - 2 y"),
        ("-(x + y)", r"-\left(x + y\right)"),
        ("(x + y)/z", r"\frac{x + y}{z}"),
        ("(-x)**2", r"\left(-x\right)^{2}"),
        ("(x**2)**y", r"\left(x^{2}\right)^{y}"),
        ("1e-20**x", r"\left(10^{-20}\right)^{x}"),
        ("abs(x)**3", r"\left|x\right|^{3}"),
    ],
)
def test_layout(text, latex):
    assert to_latex(parse(text, XYZ), XYZ) == latex


@pytest.mark.parametrize(
    ("symbol", "latex"),
    [
        ("x0", "x_{0}"),
        ("theta1", r"\theta_{1}"),
        ("lambda_", r"\lambda"),
        ("Ω", r"\Omega"),
        ("v_max", r"v_{\mathrm{max}}"),
        ("mass", r"\mathrm{mass}"),
        ("flow_rate", r"\text{flow\_rate}"),
        ("温度", r"\text{温度}"),
        ("input", r"\mathrm{input}"),
        (r"\input{a}%", r"\text{\textbackslash{}input\{a\}\%}"),
    ],
)
def test_names_stay_text(symbol, latex):
    assert to_latex(Formula.variable(0), [symbol]) == latex


def test_braces_and_brackets_balance():
    rng = np.random.default_rng(0)
    for _ in range(200):
        latex = to_latex(random_formula(rng, 20), XYZ)
        assert latex.count("{") == latex.count("}")
        assert latex.count(r"\left") == latex.count(r"\right")
