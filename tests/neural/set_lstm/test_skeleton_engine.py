"""The `selftrain` engine with the large network."""

import copy
import pickle
import shutil
from random import Random

import numpy as np
import pytest
import torch

from eqseek import SymbolicRegressor
from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.tokens import LONGEST, TOKENS, read, spell
from eqseek.language.skeletons.writer import SHIPPED
from eqseek.language.vocabulary import SOS
from eqseek.neural.grading import Grading
from eqseek.neural.parts import with_part
from eqseek.neural.set_lstm import SymbolicRegressionModel
from eqseek.neural.set_lstm.leftovers import leftover
from eqseek.neural.set_lstm.skeleton_episode import SkeletonEpisode
from eqseek.search.strategy import Strategy

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (200, 6))
A, B, C, D, E, F = X.T
LAW = A * B * F / (C * (D + E))
HARD = np.abs(A - np.arctan(B * C)) * np.tanh(np.sin(3 * B) + D) + np.cos(E**2 * np.log(F))


def engine(name="selftrain", **options):
    defaults = {"random_state": 0, "n_jobs": 1, "max_evaluations": 1600}
    return SymbolicRegressor(engine=name, **defaults | options)


def until(verdict):
    return lambda progress: progress.verdict == verdict


def grader_for(y):
    grading = Grading(Dataset.build(X, y), DEFAULT_OPERATORS)
    return grading.draw(None, np.random.default_rng(0))


def tokens(text):
    return [TOKENS.index(token) for token in text.split()]


def test_it_finds_a_law_among_many_columns_without_the_search(monkeypatch):
    monkeypatch.delattr(Strategy, "propose")
    wide, fresh = np.hstack([RNG.uniform(1, 3, (200, 8)), X]), RNG.uniform(1, 3, (50, 14))
    model = engine(max_evaluations=100_000).fit(wide, LAW, callback=until("exact"))
    a, b, c, d, e, f = fresh.T[8:]
    assert model.predict(fresh) == pytest.approx(a * b * f / (c * (d + e)))


def test_it_stops_by_itself_at_an_exact_law():
    assert engine(max_evaluations=50_000).fit(X, A * B).result_.stop == "exact"


@pytest.mark.parametrize("kind", ["counts", "outliers", "error bars"])
def test_it_takes_other_objectives(kind):
    rng, x = np.random.default_rng(1), X[:, :2]
    truth, options, given = 300 * A**2 / B, {}, {}
    if kind == "counts":
        y, options = rng.poisson(truth), {"noise": "poisson"}
    elif kind == "outliers":
        y, options = truth + rng.standard_cauchy(200) + 4000 * (C > 2.8), {"loss": "cauchy"}
    else:
        given = {"sigma": 10 ** (3 * C - 6)}
        y = rng.normal(truth, given["sigma"])
    assert engine(**options).fit(x, y, **given).predict(x) == pytest.approx(truth, rel=0.04)


def test_a_folder_gives_what_its_network_does(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "my network")
    shipped, own = (engine(name).fit(X, HARD) for name in ("selftrain", f"selftrain:{folder}"))
    assert shipped.result_.front == own.result_.front
    (folder / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(ValueError, match=r"model\.safetensors' is damaged"):
        engine(f"selftrain:{folder}").fit(X, HARD)
    with pytest.raises(ValueError, match="give a model's folder or hf://owner/name"):
        engine(f"selftrain-frozen:{tmp_path / 'absent'}").fit(X, HARD)


def test_a_run_replays_and_resumes(tmp_path):
    path = tmp_path / "run.json"
    first, again = (
        engine(max_evaluations=703, checkpoint=own).fit(X, HARD) for own in (path, None)
    )
    assert first.result_.front == again.result_.front and first.result_.evaluations == 703
    resumed = engine(checkpoint=path, resume=True).fit(X, HARD)
    assert resumed.result_.evaluations >= 1600 and len(resumed.front_) > 1


def test_it_keeps_to_the_operators():
    result = engine(operators="+ * exp").fit(X, A * np.sinh(B) / C).result_
    assert all(member.formula.operators <= result.operators for member in result.front)
    assert len(result.front) > 1


@pytest.mark.parametrize(
    ("y", "answer"),
    [
        (A * np.sin(2 * B) + C * np.log(D) / 50, "log + x3 )"),
        (A * np.sin(2 * B) + C / 9 + D / 7, "+ x2 + x3"),
        (A * np.sin(2 * B) * np.exp(-C / 20), "exp + x2 )"),
        (A * (1 + C) ** D, "log + + x2 )"),
        (A * np.sin(2 * B) * (9 + C * D), "+ + x2 x3"),
    ],
    ids=["plus a product", "plus a sum", "times a product", "a power", "times a sum"],
)
def test_an_answer_about_what_is_left_completes_the_law(y, answer):
    grader, rng = grader_for(y), np.random.default_rng(0)
    elites = grader.recall([parse("a*sin(2*b)" if y.min() < 0 else "a*c**1.3", list("abcdef"))])
    lines = np.array([[SOS, *tokens(answer), *[0] * LONGEST]] * 3)
    losses = []
    for seed in range(20):
        left = leftover(grader, elites[0], rng)
        strokes = to_strokes(left.join(lines), range(6))
        losses.append(grader.grade(strokes, elites, seed, left.remainder).marks["loss"].min())
    assert min(losses) < 1e-15


def test_a_lesson_has_a_part_of_each_and_leaves_them_as_they_were():
    base, donor = read(tokens("sin + x0 )")), read(tokens("exp + x1 )"))
    lessons = {tuple(spell(with_part(base, donor, Random(seed)))) for seed in range(200)}
    wanted = ("exp + x1 ) sin + x0 )", "sin + x0 + x1 )", "sin + x0 exp + x1 ) )")
    assert {tuple(tokens(text)) for text in wanted} <= lessons
    assert spell(base) == tokens("sin + x0 )")


def test_learning_changes_a_copy_and_makes_the_elites_likelier():
    model, grader = SymbolicRegressionModel.from_pretrained("large"), grader_for(HARD)
    before = copy.deepcopy(model.state_dict())
    taught, frozen = (SkeletonEpisode(model, grader, (), learn, 0) for learn in (True, False))
    for episode in (taught, frozen):
        episode.run_round(32)
    assert [e.score for e in taught.elites] == [e.score for e in frozen.elites]
    for _ in range(3):
        taught.run_round(16), frozen.run_round(16)
    assert frozen.network is model
    assert all(torch.equal(before[name], weight) for name, weight in model.state_dict().items())
    own, original = (
        taught.log_likelihood(network, [elite.rounded for elite in taught.elites])
        for network in (taught.network, model)
    )
    assert own > original + 1

    twins = copy.deepcopy(taught), pickle.loads(pickle.dumps(taught)), taught
    for twin in twins:
        twin.run_round(16)
    assert len({tuple(elite.score for elite in twin.elites) for twin in twins}) == 1
