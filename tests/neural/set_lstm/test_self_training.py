import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
import torch

from eqseek import SymbolicRegressor, load
from eqseek.data.dataset import Dataset
from eqseek.language.reading import read, stack
from eqseek.neural.rewards import Judge, reward
from eqseek.neural.set_lstm import SelfTraining, SymbolicRegressionModel, self_train
from eqseek.neural.set_lstm.recombination import split_terms
from eqseek.neural.set_lstm.self_training import SelfTrainer
from eqseek.search.strategy import Strategy

X = np.random.default_rng(0).uniform(0.5, 3, (100, 2))
EASY = 2.5 * X[:, 0] ** 2 / X[:, 1] + 1
HARD = np.sin(2 * X[:, 0] + X[:, 1]) * X[:, 1] + np.tanh(X[:, 0] * X[:, 1] - 2)
ENDLESS = SelfTraining(rounds=1000, threshold=1, patience=1000)


@pytest.fixture(scope="module")
def shipped():
    return SymbolicRegressionModel.from_pretrained()


def trainer_for(model, y=HARD, seed=0, **changes):
    return SelfTrainer(model, Dataset.build(X, y), replace(ENDLESS, **changes), seed)


def same(first, second):
    return all(map(torch.equal, first.parameters(), second.parameters()))


def test_the_split_is_seven_to_three(shipped):
    judge = trainer_for(shipped).judge
    assert (len(judge.training), len(judge.validation)) == (70, 30)
    assert {*judge.training.y, *judge.validation.y} == {*HARD}


def test_few_rows_are_left_out_in_turn(shipped):
    x, y = X[:7, 0], HARD[:7]
    judge = Judge.split(Dataset.build(x[:, None], y), 100, np.random.default_rng(0))
    graded = judge.grade(read(shipped.tokenizer, stack([shipped.tokenizer.encode("x0")], 9)))
    guesses = [np.polyval(np.polyfit(np.delete(x, k), np.delete(y, k), 1), x[k]) for k in range(7)]
    assert graded.r2[0] == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2)
    expected = 1 - np.mean((guesses - y) ** 2) / y.var()
    assert judge.validate([graded.fitted(0)])[0] == pytest.approx(expected, abs=1e-4)


def test_the_reward_is_bounded_and_follows_r2():
    rewards = reward(np.array([-np.inf, np.nan, -1e9, 0.5, 0.99, 0.9999, 1]), np.full(7, 9))
    assert rewards[0] == rewards[1] == 0 and rewards[-1] <= 1
    assert (np.diff(rewards[1:]) > 0).all()
    assert np.greater(*reward(np.array([0.99, 0.99]), np.array([5, 15])))


def test_a_worse_round_restores_the_weights_and_the_optimiser(shipped):
    trainer = trainer_for(shipped, candidates=300)
    trainer.run_round()
    while trainer.run_round().rolled_back or trainer.last.number < 3:
        pass
    trainer.last = trainer.last._replace(quality=0)  # so that the next round is sure to learn
    before = copy.deepcopy(trainer)
    best = trainer.run_round().best
    assert not same(trainer.model, before.model)
    with torch.no_grad():  # a ruinous lesson: the network now writes little but numbers
        trainer.model.decoder.projection.bias[trainer.model.tokenizer.ids["7"]] += 50
    worse = trainer.run_round()
    assert worse.rolled_back and worse.best == best
    assert same(trainer.model, before.model)
    states = (each.optimiser.state_dict()["state"] for each in (trainer, before))
    torch.testing.assert_close(*states, rtol=0, atol=0)


def test_learning_improves_the_samples_and_elites_never_worsen(shipped):
    qualities = []
    for rate in 1e-3, 0:
        trainer, bests = trainer_for(shipped, learning_rate=rate, candidates=200), []
        for _ in range(25):
            trainer.run_round()
            bests.append(trainer.elites[0].reward)
        assert bests == sorted(bests)
        assert same(trainer.model, shipped) == (rate == 0)
        qualities.append(trainer.last.quality)
    assert qualities[0] > qualities[1] + 0.005


def test_reinforce_sees_only_the_networks_own_samples(shipped, monkeypatch):
    y = np.sin(2 * X[:, 0] + X[:, 1]) * X[:, 1] + np.log(X[:, 0] * X[:, 1] + 2)
    trainer, lessons = trainer_for(shipped, y, random_share=0.5, recombined_share=0), []
    easy_answer = stack([shipped.tokenizer.encode("sin(2*x0+x1)*x1+log(x0*x1+2)")], 51)
    monkeypatch.setattr(trainer, "_random_tokens", lambda _: [tuple(easy_answer[0].tolist())])
    monkeypatch.setattr(trainer, "_learn", lambda *lesson: lessons.append(lesson))
    trainer.run_round()
    ((_, _, samples, advantages),) = lessons
    assert trainer.elites[0].tokens == tuple(easy_answer[0])
    assert easy_answer[0].tolist() not in samples.tolist()
    assert advantages.min() == 0 < advantages.max()


def test_the_shipped_weights_stay_as_they_are(shipped):
    adapted = self_train(X, HARD, SelfTraining(rounds=3), model=shipped, seed=0)
    fresh = SymbolicRegressionModel.from_pretrained()
    assert same(shipped, fresh) and not same(adapted.model, fresh)
    assert adapted.model.history[:-1] == shipped.history == fresh.history


@pytest.mark.parametrize(
    ("y", "changes", "stop"),
    [
        (EASY, {"threshold": 0.995}, "threshold"),
        (EASY, {"patience": 2}, "plateau"),
        (HARD, {"rounds": 2}, "rounds"),
    ],
)
def test_why_it_stops(shipped, y, changes, stop):
    *earlier, last = trainer_for(shipped, y, **changes)
    assert last.stop == stop and last.number < 20
    assert not any(each.stop for each in earlier)


@pytest.mark.parametrize(
    ("law", "truth"),
    [
        ("sin(x0)*x1 + exp(x0)", lambda a, b: np.sin(a) * b + np.exp(a)),
        ("x0/x1 + 2*cos(x1)", lambda a, b: a / b + 2 * np.cos(b)),
    ],
)
def test_the_defaults_go_on_to_the_law(shipped, law, truth):
    found = [self_train(X, truth(*X.T), model=shipped, seed=seed).formula for seed in range(3)]
    assert sum(sympy.simplify(f"{formula} - ({law})") == 0 for formula in found) >= 2


def test_a_network_of_skeletons_trains_itself():
    model = SymbolicRegressionModel.from_pretrained("large")
    adapted = self_train(X * [1e6, 1], EASY - 1, SelfTraining(rounds=3), model=model, seed=0)
    assert adapted.formula == "2.5e-12*x0**2/x1" and not same(adapted.model, model)


def test_terms_are_split_without_their_signs_and_numbers():
    terms = split_terms("-2.5*x1*sin(x0-1)+3-1/x0^-2*-x1+(x0+x1)^2/2")
    assert terms == [("*sin(x0-1)", "*x1"), ("*x1", "/x0^-2"), ("*(x0+x1)^2",)]


def test_a_frame_in_strange_units():
    frame = pd.DataFrame({"mass": X[:, 0] * 1e24, "gap": X[:, 1] * 1e-9})
    adapted = self_train(frame, 3e-20 * frame.mass / frame.gap, seed=0)
    assert adapted.formula == "3e-20*mass/gap"
    assert adapted.r2 == pytest.approx(1)


@pytest.mark.parametrize(("y", "verdict"), [([7.0] * 30, "exact"), (X[30:60, 1], "nothing-found")])
def test_a_constant_for_a_flat_target_or_noise(y, verdict):
    result = self_train(X[:30, 0], y, seed=0).result
    assert (result.verdict, result.front[result.pick].size) == (verdict, 1)


def test_a_trainer_goes_on_the_same_after_pickling(shipped):
    trainer = trainer_for(shipped)
    trainer.run_round()
    twin = pickle.loads(pickle.dumps(trainer))
    assert [twin.run_round() for _ in range(3)] == [trainer.run_round() for _ in range(3)]


SMALL = "selftrain:small"


def engine(**options):
    return SymbolicRegressor(**{"engine": SMALL, "random_state": 0, "n_jobs": 1} | options)


def test_the_engine_finds_an_exact_law_without_the_search(monkeypatch, tmp_path):
    monkeypatch.delattr(Strategy, "propose")
    model = engine(max_evaluations=50_000).fit(X, EASY)
    assert (model.verdict_, model.result_.stop) == ("exact", "exact")
    assert "x0**2" in model.formula_ and model.equation().size <= 11
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").engine == SMALL


def test_the_engine_gives_one_answer_at_any_job_count():
    one, two = (engine(max_evaluations=9000, n_jobs=jobs).fit(X, HARD).result_ for jobs in (1, 2))
    assert one.front == two.front
    assert one.evaluations == two.evaluations == 9000


@pytest.mark.parametrize("name", [SMALL, "selftrain-frozen:small"])
def test_the_engine_keeps_to_operators_and_size(name):
    model = engine(engine=name, max_evaluations=2000, operators="+ * exp", max_size=9).fit(X, HARD)
    assert len(model.front_) > 1
    for member in model.result_.front:
        assert member.size <= 9 and member.formula.operators <= model.result_.operators


def test_the_engine_refuses_bad_input():
    with pytest.raises(ValueError, match="at most 4 variables, and the data have 6"):
        engine().fit(np.tile(X, 3), HARD)
    with pytest.raises(ValueError, match="unknown engine 'lstm'; choose from: search selftrain"):
        engine(engine="lstm").fit(X, HARD)
