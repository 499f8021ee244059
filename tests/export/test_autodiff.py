"""The PyTorch and JAX exports, held to `predict` and to the kernels' own derivatives."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eqseek import SymbolicClassifier, SymbolicDynamics, SymbolicRegressor
from eqseek.export.formats import export
from eqseek.export.listing import Listing
from eqseek.expression.definitions import functions_of
from eqseek.expression.operator_choice import select_operators
from eqseek.expression.operators import ALL_OPERATORS
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, gradient
from eqseek.model.template_reader import read_template
from eqseek.result.equations import EquationTable
from eqseek.result.model_file import load_result
from eqseek.result.record import Member

BASE = load_result(Path(__file__).parents[1] / "result/format-1.json")
FUNCTIONS = functions_of(select_operators("rise(u, k) = where(u > k, log(u - k + 1), 0)"))
X = np.column_stack([np.linspace(-2.03, 2.9, 12), np.linspace(0, 0.9, 12)])
TEXTS = [
    "a*sin(b*x)/cos(z) - tan(a*z)**2 + asin(b*z)*acos(b*z) + atan(a*x) - exp(-b*x) + 2**(a*x)",
    "sinh(a*x) + cosh(b*z)*tanh(x) + abs(x - b)*sign(x) + log10(a + z) + min(a, x) - max(0, b*x)",
    "erf(a*x) + erfc(b*x) + sigmoid(a*x) + gamma(b*x) + sqrt(2)*lambertw(a*z - 0.3)",
    "j0(14*a*x) + j1(30*b*x) + j1(a*z) + lambertw(b*z)",
    "where(x > 0, a*log(b*x), b*sqrt(-a*x))",
    "where(x < 0, a, where(x >= 1, log(x - b), asin(a*x/2))) + b*(x <= 1) + rise(a*x, b)",
    "rise(3, a*x) + b/(1 + exp(400*a*x))",
    "sqrt(a*z) + (z/a)**b + x",  # whose slopes at z = 0 are infinite
    "a",
]


def listing(text):
    form = read_template(text, ["x", "z"], "y", BASE.knowledge, FUNCTIONS).form
    names = tuple(unknown.name for unknown in form.unknowns)
    formula = form.formula.with_constants({"a": 1.3, "b": 0.7}[name] for name in names)
    member = Member(formula, (0.1,) * len(names), 0.5, 1.0, 1.0, "additive", names=names)
    result = replace(
        BASE, columns=("x", "z"), front=(replace(member, functions=FUNCTIONS),), pick=0
    )
    return Listing(result, EquationTable.of(result).choose())


def run_torch(source, X, *groups):
    """The values, and the derivatives of their sum by each constant and by X."""
    torch, scope = pytest.importorskip("torch"), {}
    exec(source, scope)
    module, inputs = scope["Model"](), torch.tensor(X, requires_grad=True)
    values = module(inputs, *map(torch.tensor, groups))
    values.sum().backward()
    slopes = {name: each.grad.numpy() for name, each in module.named_parameters()}
    return values.detach().numpy(), slopes, 0 * X if inputs.grad is None else inputs.grad.numpy()


def run_jax(source, X, *groups):
    jax, scope = pytest.importorskip("jax"), {}
    exec(source, scope)

    def everything(params, X):
        values, back = jax.vjp(lambda *given: scope["predict"](*given, *groups), params, X)
        return values, *back(jax.numpy.ones_like(values))

    run = everything if "_bessel" in source else jax.jit(everything)  # which is slow to compile
    return jax.tree.map(np.asarray, run(scope["PARAMS"], X))


RUN = {"torch": run_torch, "jax": run_jax}


def test_every_operator_is_tried():
    assert {name for text in TEXTS for name in listing(text).operators} == ALL_OPERATORS


@pytest.mark.parametrize("to", RUN)
@pytest.mark.parametrize("text", TEXTS)
def test_values_and_gradients(text, to):
    own = listing(text)
    formula, (values, slopes, by_input) = own.equation.member.formula, RUN[to](export(own, to), X)
    expected, lines = differentiate(formula, to_blocks(X), len(X))
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(values, expected, rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose([slopes[n] for n in own.equation.names], lines.sum(1), rtol=1e-10)
    np.testing.assert_allclose(by_input, gradient(formula, X)[1].T, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("to", RUN)
def test_each_group_trains_its_own_constant(to):
    x, groups = np.linspace(1, 2, 12)[:, None], np.arange(12) % 3
    model = SymbolicRegressor(template="training*x0**n", shared="n")
    model.fit(x, (groups + 1.5) * x[:, 0] ** 1.3, groups=groups)
    values, slopes, _ = RUN[to](model.export(to), x, groups)
    np.testing.assert_allclose(values, model.predict(x, groups=groups), rtol=1e-12)
    (own,) = (line for name, line in slopes.items() if name.startswith("training"))
    np.testing.assert_allclose(own, np.bincount(groups, x[:, 0] ** 1.3))


@pytest.mark.parametrize("to", RUN)
def test_several_targets_in_float32(to):
    Y = np.column_stack([2 * X[:, 0] + 1, 3 - X[:, 0]])
    model = SymbolicRegressor(template="a*x0 + b").fit(X, Y)
    values, slopes, _ = RUN[to](model.export(to, precision="float32"), X)
    assert (values.dtype, len(slopes)) == (np.float32, 4)
    np.testing.assert_allclose(values, Y, atol=1e-6)


@pytest.mark.parametrize("to", RUN)
def test_a_lookup_within_a_call(to):
    x, codes = np.linspace(1, 2, 12), np.arange(12) % 2
    table = pd.DataFrame({"x": x, "kind": np.array(["u", "v"])[codes]})
    model = SymbolicRegressor(template="bump(k[kind]*x)", operators="bump(u) = u + u**3")
    model.fit(table, (u := (codes + 1.5) * x) + u**3)
    assert model.formula_ == "bump(k[kind]*x)"
    values, slopes, _ = RUN[to](model.export(to), np.column_stack([x, codes]))
    np.testing.assert_allclose(values, model.predict(table), rtol=1e-12)
    np.testing.assert_allclose(slopes["k"], np.bincount(codes, x * (1 + 3 * u**2)))


@pytest.mark.parametrize("to", RUN)
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities(classes, to):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, classes, (90, 1))
    labels = np.clip(x[:, 0] + rng.normal(0, 0.4, 90), 0, classes - 1).astype(int)
    model = SymbolicClassifier(template="a*x0 + b").fit(x, labels)
    far = np.vstack([x, [[-1e4], [1e4]]])  # where a plain exponential would overflow
    values, slopes, _ = RUN[to](model.export(to), far)
    expected = model.predict_proba(x)
    np.testing.assert_allclose(values[:-2], expected[:, 1] if values.ndim == 1 else expected)
    assert all(np.isfinite(each).all() for each in (values, *slopes.values()))
    assert "float32 adds an error" in model.export(to, precision="float32")


def test_a_system_has_a_solvers_signature():
    pytest.importorskip("torch"), pytest.importorskip("jax")
    t = np.linspace(0, 3, 20)
    states = np.column_stack([np.exp(-t), 2 * np.exp(-t) - 2 * np.exp(-2 * t)])
    system = SymbolicDynamics(template=["x0' = -a*x0", "x1' = 2*a*x0 - b*x1"]).fit(states, t)
    exec(system.export("jax"), pure := {})
    exec(system.export("torch", precision="float32"), own := {})
    rates = own["rhs"]()(0.0, own["torch"].tensor(states)).detach()
    np.testing.assert_allclose(rates, system.predict(states), atol=1e-6)
    np.testing.assert_allclose(pure["rhs"](0, states, pure["PARAMS"]), system.predict(states))
