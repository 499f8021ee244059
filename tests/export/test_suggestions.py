import json
from dataclasses import replace

import numpy as np
import pytest

from eqseek import InputError, SymbolicRegressor
from eqseek.cli import main
from eqseek.export.suggestions import suggest
from eqseek.result.model_file import save_result

X = np.linspace(1, 2, 12)[:, None]
Y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 12)
SIGMA = np.full(12, 0.1)


def contest(*templates, X=X, y=Y, **rows):
    """A result whose pick is the first template, and whose rivals are the others."""
    rows = rows or {"sigma": SIGMA}
    first, *others = (SymbolicRegressor(template=t).fit(X, y, **rows).result_ for t in templates)
    pick, length = first.front[0], first.front[0].description_length
    rivals = tuple(replace(r.front[0], evidence=None, description_length=length) for r in others)
    pick = replace(pick, evidence=replace(pick.evidence, rivals=rivals))
    return replace(first, front=(pick,), stop="noise-level")


def bump(centre):
    return f"a*x0 + 0.6*exp(-20*(x0 - {centre})**2)"


def test_each_rival_gets_the_point_where_it_alone_departs():
    found = suggest(contest("a*x0", bump(4), bump(7)), 2, {"x0": (0, 10)})
    assert sorted(found.X[:, 0]) == pytest.approx([4, 7], abs=0.05)
    assert min(found.separations) > 3
    assert "every rival" in found.advice
    point = min(found.points, key=lambda point: point.inputs["x0"])
    assert point.noise == pytest.approx(0.1)
    assert np.subtract(point.predictions[1:], point.predictions[0]) == pytest.approx(
        [0.6, 0], abs=0.02
    )


def test_the_separation_is_the_mahalanobis_distance():
    found = suggest(contest("a*x0", "a*x0**1.2"), 4, {"x0": (0, 6)})
    x, covariance, gaps = found.X[:, 0], 0.1**2 * np.eye(4), 0
    for sign, power in ((1, 1), (-1, 1.2)):
        old, new = X[:, 0] ** power, x**power
        gaps += sign * new * (old @ Y) / (old @ old)
        covariance += 0.1**2 * np.outer(new, new) / (old @ old)
    assert len(set(x)) == 4
    assert found.separations[0] ** 2 == pytest.approx(gaps @ np.linalg.solve(covariance, gaps))


def test_it_keeps_to_the_fitted_range_and_admits_that_this_will_not_do():
    found = suggest(contest("a*x0", bump(4)))
    assert np.all((found.X >= 1) & (found.X <= 2))
    assert "will not tell any rival" in found.advice


def test_a_finer_instrument_separates_more():
    result = contest("a*x0", bump(4))
    coarse, fine = (suggest(result, 2, {"x0": (0, 5)}, sigma=each) for each in (1.0, 0.01))
    assert coarse.separations[0] < 1 < 3 < fine.separations[0]


def test_no_point_is_where_a_form_has_no_value():
    found = suggest(contest("a*sqrt(x0)", "a*log(x0) + b"), ranges={"x0": (-5, 5)})
    assert np.isfinite([point.predictions for point in found.points]).all()


def test_the_most_telling_group_is_chosen():
    rows, groups = np.vstack([X, X]), np.repeat(["faint", "strong"], 12)
    given = {"X": rows, "y": np.append(Y - 1.9 * X[:, 0], Y), "groups": groups, "sigma": 0.1}
    result = contest("a*x0", "a*x0**1.1", **given)
    assert suggest(result, ranges={"x0": (0, 9)}).group == "strong"
    assert suggest(result, group="faint").group == "faint"


def test_a_plain_answer_when_there_is_no_rival():
    found = SymbolicRegressor(template="a*x0").fit(X, Y).suggest()
    assert (found.points, found.X.shape) == ([], (0, 1))
    assert "no rival" in repr(found)
    assert "No rival is left" in suggest(contest("a*x0")).advice


@pytest.mark.parametrize(
    "given", [{"count": 0}, {"sigma": -1}, {"group": "A"}, {"ranges": {"z": (0, 1)}}]
)
def test_bad_requests_are_refused(given):
    with pytest.raises(InputError):
        suggest(contest("a*x0", bump(4)), **given)


def test_the_command(tmp_path, capsys):
    save_result(contest("a*x0", bump(4)), path := tmp_path / "model.json")
    assert main(["suggest", str(path), "--range", "x0=0:10", "--count", "1", "--json"]) == 0
    (point,) = json.loads(capsys.readouterr().out)["points"]
    assert point["inputs"]["x0"] == pytest.approx(4, abs=0.05)
    assert main(["suggest", str(path)]) == 0
    assert "rival 1 predicts" in capsys.readouterr().out


def test_forms_that_read_no_input_still_get_points():
    assert len(suggest(contest("a", "exp(a)")).points) == 3
