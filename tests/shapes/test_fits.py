"""Fits under shape constraints, against SciPy's optimiser and dense samples."""

import json
import pickle
import shlex

import numpy as np
import pytest
from scipy.optimize import minimize

import eqseek
from eqseek import SymbolicRegressor
from eqseek.cli import main
from eqseek.errors import InputError
from eqseek.export.replay import command

X = np.random.default_rng(0).uniform(0.5, 5, (40, 1))
NOISE = np.random.default_rng(1).standard_normal(40)
Y = 3 * X[:, 0] / (1 + X[:, 0]) + 0.08 * NOISE
DESIGN = np.vander(X[:, 0], 3, increasing=True)
QUADRATIC = {"template": "a + b*x0 + c*x0**2", "noise": "additive"}
GRID = np.linspace(0, 9, 20_001)[:, None]


def search(X, y, evaluations=1500, rows=(), **parameters):
    model = SymbolicRegressor(max_evaluations=evaluations, n_jobs=1, random_state=0, **parameters)
    return model.fit(X, y, **dict(rows))


def printed(equation, x):
    """The text's own values, since it is the printed formula that must obey."""
    names = vars(np) | {"min": np.minimum, "max": np.maximum, "x0": x[:, 0], "x1": x[:, -1]}
    with np.errstate(all="ignore"):
        return eval(equation.text, names) + 0 * x[:, 0]


def is_proved(model):
    return {proof.status for proof in model.proofs_} == {"proved"}


def test_a_template_reaches_the_constrained_optimum_and_keeps_its_errors():
    model = SymbolicRegressor(**QUADRATIC, increasing="x0", ranges={"x0": (0, 9)}).fit(X, Y)
    slope = {"type": "ineq", "fun": lambda c: c[1] + 18 * c[2]}
    best = minimize(
        lambda c: np.sum((DESIGN @ c - Y) ** 2), [1, 1, 0], constraints=slope, tol=1e-12
    )
    errors = np.sqrt(np.diag(np.linalg.inv(DESIGN.T @ DESIGN)) * best.fun / 37)
    constants = model.constants_.values()
    assert np.all(np.abs([c.value for c in constants] - best.x) < 0.1 * errors)
    assert [c.stderr for c in constants] == pytest.approx(errors, rel=0.02)
    assert is_proved(model)
    assert np.diff(printed(model.equation(), GRID)).min() >= 0
    assert "presses against 'increasing in x0'" in model.summary()


def test_a_constraint_that_is_met_changes_nothing():
    free, held = (SymbolicRegressor(**QUADRATIC, concave=c).fit(X, Y) for c in (None, "x0"))
    assert held.formula_ == free.formula_
    assert "presses" not in held.summary()
    tail = SymbolicRegressor(template="a - b*exp(-k*x0)", increasing="x0", ranges={"x0": (0, 30)})
    assert "presses" not in tail.fit(X, Y).summary()


def test_a_point_removes_a_constant_from_the_errors():
    model = SymbolicRegressor(**QUADRATIC, through={"x0": 6, "y": 2.5}).fit(X, Y)
    reduced = DESIGN[:, 1:] - [6, 36]
    values, (squares,), *_ = np.linalg.lstsq(reduced, Y - 2.5)
    errors = np.sqrt(np.diag(np.linalg.inv(reduced.T @ reduced)) * squares / 38)
    assert [model.constants_[name].value for name in "bc"] == pytest.approx(values, rel=1e-4)
    assert [model.constants_[name].stderr for name in "bc"] == pytest.approx(errors, rel=0.02)
    assert model.degrees_of_freedom_ == 38
    assert printed(model.equation(), np.array([[6.0]])) == pytest.approx(2.5, abs=1e-9)
    assert np.ptp(model.band([[6.0]])) < 1e-5


def test_a_symmetry_and_a_limit_fix_constants():
    both = np.column_stack([X, X[::-1]])
    y = 2 * (both[:, 0] * both[:, 1]) ** 0.7 + 0.3 * NOISE
    model = SymbolicRegressor(template="c*x0**a*x1**b", symmetric=[("x0", "x1")]).fit(both, y)
    assert (
        model.constants_["a"].value == model.constants_["b"].value == pytest.approx(0.7, abs=0.03)
    )
    assert is_proved(model)
    model = SymbolicRegressor(template="a*x0/(1 + b*x0)", asymptote={"x0": 3.2}).fit(X, Y)
    assert model.constants_["a"].value / model.constants_["b"].value == pytest.approx(3.2)
    assert is_proved(model)


@pytest.mark.parametrize(
    "objective", [{"loss": "huber"}, {"noise": "poisson"}, {"loss": "absolute"}]
)
def test_other_objectives_and_groups(objective):
    groups = np.arange(40) % 2
    y = np.round(20 * Y * (1 + groups))
    model = SymbolicRegressor(**QUADRATIC | objective, increasing="x0", ranges={"x0": (0, 9)})
    model.fit(X, y, groups=groups)
    assert is_proved(model)
    assert model.score(X, y, groups=groups) > 0.9
    for group in (0, 1):
        assert np.diff(model.equation().predict(GRID, [group] * len(GRID))).min() >= 0


@pytest.fixture(scope="module")
def shaped():
    shape = {"increasing": "x0", "concave": "x0", "within": (0, 2.65), "ranges": {"x0": (0, 9)}}
    return search(X, Y, 3000, **shape)


def test_the_front_and_the_rivals_obey_as_printed(shaped):
    assert shaped.score(X, Y) > 0.85
    assert is_proved(shaped)
    for equation in [*shaped.front_, *shaped.rivals_]:
        values = printed(equation, GRID)
        assert 0 <= values.min() <= values.max() <= 2.65
        assert np.diff(values).min() >= -1e-13
        assert np.diff(values, 2).max() <= 1e-13
    assert shaped.band(GRID[:15_000:500])[1].max() <= 2.65


def test_the_shape_is_saved_and_holds_in_a_refit(shaped, tmp_path):
    shaped.save(path := tmp_path / "model.json")
    assert json.loads(path.read_text())["format"] == 2
    for loaded in (eqseek.load(path), pickle.loads(pickle.dumps(shaped))):
        assert loaded.proofs_ == shaped.proofs_
    again = eqseek.load(path).refit(X, 1.05 * Y)
    assert is_proved(again)
    assert printed(again.equation(), GRID).max() <= 2.65


def test_a_search_finds_a_law_that_vanishes_beyond_the_rows():
    y = 7 * (5.5 - X[:, 0]) ** 0.38 * (1 + 0.01 * NOISE)
    model = search(X, y, through={"x0": 5.5, "y": 0})
    assert printed(model.equation(), np.array([[5.5], [5.4]])) == pytest.approx(
        [0, 7 * 0.1**0.38], rel=0.05, abs=1e-8
    )


def test_points_that_no_constant_meets_are_met_even_against_the_data():
    model = search(X, Y, 500, through=[{"x0": 1, "y": 9}, {"x0": 7, "y": 2}])
    assert printed(model.equation(), np.array([[1.0], [7]])) == pytest.approx([9, 2])
    assert np.isfinite(printed(model.equation(), np.linspace(1, 7, 999)[:, None])).all()


def test_a_classifier_has_monotone_log_odds():
    x = np.linspace(-2, 3, 300)[:, None]
    labels = np.random.default_rng(0).logistic(size=300) < 2 * x[:, 0] - 0.8 * x[:, 0] ** 2
    model = eqseek.SymbolicClassifier(template=QUADRATIC["template"], increasing="x0").fit(
        x, labels
    )
    assert is_proved(model)
    assert np.diff(model.predict_proba(x)[:, 1]).min() >= 0
    assert model.score(x, labels) > 0.6


def test_an_odd_formula_is_found_from_one_side():
    model = search(X, np.tanh(X[:, 0] / 2) + 0.02 * NOISE, odd="x0")
    assert is_proved(model)
    assert printed(model.equation(), -X) == pytest.approx(-np.tanh(X[:, 0] / 2), abs=0.04)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"increasing": "x0", "decreasing": "x0"}, "'increasing in x0' and 'decreasing in x0'"),
        ({"within": (0, 1), "through": {"x0": 1, "y": 2}}, "x0 = 1' and 'at most 1'"),
        ({"odd": "x0", "through": {"x0": 0, "y": 1}}, "odd in x0"),
        ({"even": "x0", "increasing": "x0", "ranges": {"x0": (-1, 5)}}, "even in x0"),
        ({"increasing": "x0", "through": [{"x0": 1, "y": 2}, {"x0": 2, "y": 1}]}, "increasing"),
        ({"convex": "x0", "through": [{"x0": x, "y": x**0.5} for x in (1, 2, 4)]}, "convex"),
        ({"within": (1, 0)}, "give a low one and a higher one"),
        ({"increasing": "age"}, "age"),
        ({"through": {"x0": 1}}, "give a value for 'y'"),
        ({"symmetric": ["x0"]}, "give inputs to swap"),
        ({"template": "a*x0 + exp(x0)", "asymptote": "x0"}, "no constants were found"),
    ],
)
def test_what_cannot_be_met_is_refused(shape, message):
    with pytest.raises(InputError, match=message):
        search(X, Y, **shape)


@pytest.mark.parametrize(
    ("shape", "where"),
    [
        ({"decreasing": "x0"}, "y averages"),
        ({"convex": "x0"}, "y averages"),
        ({"within": (None, 1.5)}, "rows are beyond it"),
        ({"through": {"x0": 3, "y": 9}}, "near it, y is"),
    ],
)
def test_data_that_contradict_a_claim_are_named(shape, where):
    y = 3 * X[:, 0] / (1 + X[:, 0]) + 0.02 * NOISE
    (conflict,) = SymbolicRegressor(**QUADRATIC, **shape).fit(X, y).result_.conflicts
    assert where in conflict


def test_data_that_agree_are_not():
    shape = {"increasing": "x0", "concave": "x0", "within": (0, 3), "through": {"x0": 1, "y": 1.5}}
    assert not SymbolicRegressor(template="a + b*x0", **shape).fit(X, Y).result_.conflicts


def test_check_proves_and_refutes():
    found = eqseek.check("x0*(8 - x0)/6", X, Y, increasing="x0", concave="x0")
    finite, rising, concave = found.proofs
    assert (finite.status, rising.status, concave.status) == ("proved", "refuted", "proved")
    (a, b), (first, second) = (point["x0"] for point in rising.points), rising.values
    assert a < b
    assert (first, second) == pytest.approx([x * (8 - x) / 6 for x in (a, b)])
    assert first > second
    assert not found.is_clean
    assert "proved finite" in repr(found)


def test_the_command_line_mirrors_the_parameters(tmp_path, capsys):
    def run(*words):
        assert not main(list(words))
        return capsys.readouterr().out

    table, saved = tmp_path / "table.csv", tmp_path / "model.json"
    np.savetxt(table, np.column_stack([X, X[::-1], Y]), delimiter=",", header="u,v,w", comments="")
    options = "--increasing u,v --within=-1: --through u=0,v=0,w=0 --symmetric u,v --asymptote u"
    words = ["fit", str(table), "--template", "a*u/(u + b) + c*v/(v + b)", *options.split()]
    result = json.loads(run(*words, "--range", "u=0:9", "--json", "--out", str(saved)))
    assert [proof["status"] for proof in result["proofs"]] == ["proved"] * 7
    replay = shlex.split(command(eqseek.load(saved).result_, str(table), ()))
    assert json.loads(run(*replay[1:], "--json"))["proofs"] == result["proofs"]
    text = run("check", str(saved), str(table), "--convex", "u")
    assert "symmetric in u and v" in text
    assert "refuted: convex in u" in text


def test_a_fit_does_not_reach_its_limit_through_a_pole():
    rising = 3 * X[:, 0] / (1 - X[:, 0] / 20) + 0.05 * NOISE
    model = search(X, rising, 500, asymptote="x0", guesses=["3*x0/(1 - x0/20)"])
    far = np.geomspace(5, 1e6, 20_001)[:, None]
    values = printed(model.equation(), far)
    assert is_proved(model)
    assert np.abs(np.diff(values)).max() < 0.01 * np.abs(values).max()


def test_simplify_keeps_a_shape():
    y = 2 * X[:, 0] + 0.02 * np.sqrt(X[:, 0]) + 1e-3
    claims = {"through": {"x0": 0, "y": 1e-3}}
    model = SymbolicRegressor(template="a*x0 + b*sqrt(x0) + c", **claims).fit(X, y)
    found = model.simplify(tolerance=0.05, time_limit=0.5)
    assert eval(found.formula, vars(np) | {"x0": 0.0}) == pytest.approx(1e-3, abs=1e-8)
    free = eqseek.simplify(model.formula_, 0.05, {"x0": (0.5, 5)}, max_evaluations=200)
    assert free.size == 3  # a multiple of x0, which misses the point


def test_a_place_is_no_name_for_an_input():
    with pytest.raises(InputError, match="for an array are 'x0'"):
        SymbolicRegressor(increasing=[0]).fit(X, Y)
