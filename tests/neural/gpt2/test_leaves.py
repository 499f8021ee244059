import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from eqseek import SymbolicClassifier, SymbolicRegressor
from eqseek.language.leaves import LeafPrompt, to_line, to_text
from eqseek.language.skeletons.tokens import CLOSE, LONGEST
from eqseek.language.vocabulary import EOS
from eqseek.neural.gpt2 import PPO, Episode, Sampler, Spread, load_base
from eqseek.neural.gpt2.model import Label
from eqseek.neural.gpt2.samples import NONE, Samples
from eqseek.neural.grading import Grader

RNG = np.random.default_rng
QUICK = {"engine": "ppo", "random_state": 0, "n_jobs": 1}


@pytest.fixture(scope="module")
def spelt_out(tiny):
    """A GPT-2 whose tokenizer takes several tokens for a word, and which samples in torch."""
    model = load_base(tiny)
    model.label = Label("leaves")
    return model


def written(*texts):
    return Samples.of([[*to_line(text), EOS] for text in texts], LONGEST)


@pytest.mark.parametrize("name", ["leaves", "spelt_out"])
def test_a_text_goes_on_from_its_opening_and_differs_from_it(name, request):
    model, prompt = request.getfixturevalue(name), LeafPrompt.of(2, operators=["exp"])
    sampler, opening = Sampler(model, [prompt]), to_line("exp + x1")
    start, close = sampler.from_line(model, opening), sampler.from_line(model, [CLOSE])[0]
    begun = Samples.begun([start] * 30, [close] * 30, sampler.max_tokens)
    samples = sampler.complete(model, begun, Spread(), RNG(0))
    for line in sampler.to_lines(model, samples).tolist():
        assert line[:3] == opening and line[3] != CLOSE
        words = to_line(to_text(line))  # a tokenizer that spells some words briefly has more room
        assert prompt.admits(words) or len(words) >= LONGEST
    logs = sampler.score(model, samples, Spread())[0].detach().numpy()
    assert np.allclose(logs, samples.logs[samples.chosen], atol=1e-3)


def test_an_opening_is_cut_where_it_leaves_the_grammar(leaves):
    sampler = Sampler(leaves, [prompt := LeafPrompt.of(2, operators=["exp"])])
    begun = Samples.begun([to_line("exp + x1 sin + x0")], [NONE], sampler.max_tokens)
    samples = sampler.complete(leaves, begun, Spread(), RNG(0))
    assert samples.given[0] == 3 and prompt.admits(samples.tokens[0, : samples.lengths[0] - 1])


def test_a_skeleton_is_fitted_once_in_whatever_order(leaves, table, monkeypatch):
    grader, counts, grade = Episode(leaves, table).grader, [], Grader.grade
    monkeypatch.setattr(Grader, "grade", lambda g, s, *a: counts.append(len(s)) or grade(g, s, *a))
    first = written("+ x0 + sin + x1 )", "+ sin + x1 ) + x0", "+ x1 + sin + x0 )")
    assert (grader.mark(leaves, first, RNG(0)).rewards > 0).tolist() == [True, False, True]
    assert not grader.mark(leaves, first, RNG(0)).is_new.any() and counts == [2]


def test_the_policy_learns_the_exponents_that_only_the_fit_found(leaves, table):
    x, v = table.X.T
    settings = replace(PPO.suiting(leaves), learns_when_idle=True)
    episode = Episode(leaves, replace(table, y=1 / (3 + x**3 / v**2)), settings)
    episode.grader.mark(leaves, written("( ^-1 + + x? )"), RNG(0))
    sums = "+ + x0 ^3 x1 ^-2", "+ + x0 ^-3 x1 ^2", "+ x0 ^3 + x1 ^2", "+ x1 ^2 + x0 ^3"
    law = written(*(f"( ^-1 {each} )" for each in sums))

    def log_chance():
        logs = episode.sampler.score(episode.model, law, Spread())[0].split(law.lengths.tolist())
        return torch.stack([own.sum() for own in logs]).logsumexp(0).item()

    before = log_chance()
    for _ in range(8):
        episode.run_round(32)
    assert log_chance() > before + 2


def test_the_frozen_engine_differs_only_in_its_weights(leaves, table):
    settings = replace(PPO.suiting(leaves), batch_size=48, learns_when_idle=True)
    learning, frozen = (Episode(leaves, table, each) for each in (settings, settings.frozen))
    before = copy.deepcopy(leaves.network.state_dict())
    for _ in range(2):
        ours, theirs = learning.run_round(), frozen.run_round()
        assert ours[:-1] == theirs[:-1] and ours.change.steps > theirs.change.steps == 0
        learning.model.network.load_state_dict(before)
    assert all(torch.equal(w, before[name]) for name, w in frozen.model.trainable.items())


def test_it_finds_a_law_among_many_columns_in_any_units():
    X = RNG(0).uniform(1, 3, (200, 14)) * 10.0 ** RNG(1).integers(-6, 6, 14)
    y = X[:, 2] * np.exp(-X[:, 7] / X[:, 7].mean()) / X[:, 12] ** 2
    model = SymbolicRegressor(max_evaluations=3000, **QUICK).fit(X, y)
    assert model.verdict_ == "exact" and np.allclose(model.predict(X), y, rtol=1e-6, atol=0)


def test_it_takes_counts_and_labels():
    X = (rng := RNG(0)).uniform(0.5, 3, (400, 2))
    rate, odds = 20 * X[:, 0] ** 2 / X[:, 1], 3 * (X[:, 0] - X[:, 1])
    counts = SymbolicRegressor(noise="poisson", max_evaluations=500, **QUICK)
    assert np.allclose(counts.fit(X, rng.poisson(rate)).predict(X), rate, rtol=0.15)
    labels = SymbolicClassifier(max_evaluations=500, **QUICK).fit(X, rng.logistic(odds) > 0)
    assert np.mean(labels.predict(X) == (odds > 0)) > 0.9
