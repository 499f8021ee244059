import copy
import logging
import pickle
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from eqseek import SymbolicRegressor, load
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.language.prompts import Prompt
from eqseek.neural.gpt2 import PPO, Episode, Spread, Update, load_base
from eqseek.neural.gpt2.grading import PublishedGrader, candidates
from eqseek.neural.gpt2.nguyen import trial
from eqseek.neural.gpt2.ppo import advantages, update
from eqseek.neural.gpt2.proposer import PPOProposer
from eqseek.neural.gpt2.samples import Samples
from eqseek.neural.gpt2.storage import ready_for_ppo
from eqseek.neural.rewards import Judge
from eqseek.search.strategy import Strategy

SMALL = PPO(batch_size=64)


@pytest.fixture
def large(tiny, monkeypatch):
    """The tiny model, treated as a full GPT-2 is."""
    monkeypatch.setattr("eqseek.neural.gpt2.model.LARGE_WIDTH", 8)
    return ready_for_ppo(load_base(tiny))


def grader_of(model, data):
    return PublishedGrader(model, Prompt.of([1, 2], ["+"]), Judge(data), 3)


def two_tokens(rewards, settings, start=0.0, elites=()):
    """Update a policy of one logit, from a batch of each token drawn at even chances."""
    logit = torch.tensor([start], requires_grad=True)

    def score(batch):
        tokens = batch.tokens
        logs = torch.cat([logit, torch.zeros(1)]).log_softmax(0)
        return logs[tokens[:, 0]], -(logs.exp() * logs).sum().expand(len(tokens))

    def rows(tokens):
        batch = Samples.of([[token] for token in tokens], 1)
        return batch._replace(logs=batch.logs - np.log(2))

    optimiser = torch.optim.SGD([logit], settings.learning_rate)
    change = update(score, optimiser, rows([0, 1]), np.array(rewards), rows(elites), settings)
    return logit.item(), change


PLAIN = Update(0.1, 1, max_kl=1, entropy_bonus=0, top_share=1)


def test_the_objective_is_clipped():
    assert two_tokens([1, 0], PLAIN)[0] > 0
    logit, change = two_tokens([1, 0], PLAIN, start=1.0)
    assert (logit, change.clip_fraction) == (1.0, 1.0)
    assert two_tokens([0, 1], PLAIN, start=1.0)[0] < 1  # the way back is never clipped


def test_kl_stops_an_update():
    eager = replace(PLAIN, learning_rate=2, epochs=5)
    assert two_tokens([1, 0], eager)[1].steps == 5
    change = two_tokens([1, 0], replace(eager, max_kl=0.02))[1]
    assert change.steps == 1 and change.kl > 0.02


def test_the_entropy_bonus_and_the_elites_each_pull():
    assert two_tokens([0, 0], PLAIN, start=0.25)[0] == 0.25
    assert two_tokens([0, 0], replace(PLAIN, entropy_bonus=1), start=0.25)[0] < 0.25
    assert two_tokens([0, 0], PLAIN, elites=[1])[0] < 0


def test_advantages_of_a_whole_batch_are_its_z_scores():
    rewards = np.array([0.1, 0.9, 0.5, 0.3])
    kept, gains = advantages(rewards, 1)
    assert gains == pytest.approx(((rewards - rewards.mean()) / rewards.std())[kept])
    assert advantages(rewards, 0.5)[0].tolist() == [1, 2]


def test_the_ratio_is_one_before_the_first_step(compact, leaves, large, table):
    for model in (compact, leaves, large):
        model.network.train()  # as a careless caller might leave it
        settings, spread = replace(SMALL, batch_size=16, continued=0.7), Spread(0.7, 0.1)
        episode = Episode(model, table, settings)
        model.network.eval()
        episode.run_round()
        begun = episode.grader.begin(model, 32, episode.chance)
        samples = episode.sampler.complete(episode.model, begun, spread, episode.chance)
        logs = episode.sampler.score(episode.model, samples, spread)[0].detach().numpy()
        assert np.abs(np.exp(logs - samples.logs[samples.chosen]) - 1).max() < 1e-3
        assert samples.given.any() == (model is leaves)


def test_a_round_scores_its_samples_as_it_drew_them(compact, leaves, table):
    settings = replace(SMALL, spread=Spread(0.7, 0.1), update=Update(epochs=1), continued=0.7)
    for episode in (Episode(compact, table, settings), Episode(leaves, table, settings)):
        for change in (episode.run_round().change, episode.run_round().change):
            assert (change.steps, change.clip_fraction) == (1, 0) and change.kl < 1e-6


def test_the_log_has_only_the_rounds_that_counted(table, caplog):
    with caplog.at_level(logging.INFO, "eqseek.ppo"):
        model = SymbolicRegressor(
            engine="ppo:compact", max_evaluations=300, random_state=0, n_jobs=1
        )
        model.fit(table.X, table.y)
    assert [record.round.samples for record in caplog.records] == [256, 300]
    assert all(word in caplog.messages[-1] for word in ("KL", "clipped", "entropy"))


def test_outputs_that_overflow_never_reach_the_kernels(compact, table):
    broken = copy.deepcopy(compact)
    broken.network.transformer.ln_f.weight.data.fill_(3e38)
    with pytest.raises(ValueError, match="outputs overflow"):
        Episode(broken, table, SMALL).run_round()


def test_poor_formulas_still_differ_in_reward(compact, table):
    episode = Episode(compact, replace(table, y=1e4 * table.y + 1e7), SMALL)
    episode.run_round()
    defined = [mark for mark in episode.grader.marks.values() if mark.r2 > -np.inf]
    assert len({mark.reward for mark in defined}) > 0.9 * len(defined) > 20
    undefined = grader_of(compact, table).grade(["log(x_1 - exp(x_1))"], np.ones((1, 4)))
    assert undefined[0].reward == 0 < min(mark.reward for mark in defined)


def test_every_constant_is_fitted_in_either_notation(compact, table):
    law = replace(table, y=3 * np.exp(-0.4 * table.X[:, 0] ** 1.7) + table.X[:, 1])
    infix, prefix = "exp(C*x_1**C) + x_2", "+ exp * C ** x_1 C x_2"
    assert candidates([infix], "infix").formulas == candidates([prefix], "prefix").formulas
    assert grader_of(compact, law).grade([infix], np.ones((1, 4)))[0].r2 > 0.99999


def test_each_distinct_formula_is_fitted_once(compact, table, monkeypatch):
    grader, fitted, grade = grader_of(compact, table), [], Judge.grade
    monkeypatch.setattr(Judge, "grade", lambda j, c: fitted.extend(c.formulas) or grade(j, c))
    first = grader.grade(["x_1", "sin(x_2)", "x_1"], np.ones((3, 4)))
    second = grader.grade(["sin(x_2)", "x_2"], np.ones((2, 4)))
    assert len(fitted) == 3 and first[0] == first[2] and first[1] == second[0]


def test_each_table_starts_from_the_fine_tuned_weights(compact, large, table):
    for model in (compact, large):
        before = copy.deepcopy(model.network.state_dict())
        episode = Episode(model, table, replace(SMALL, batch_size=16))
        episode.run_round()
        assert all(torch.equal(w, before[name]) for name, w in model.network.state_dict().items())
        assert any(not torch.equal(w, before[name]) for name, w in episode.model.trainable.items())
        moments = [each for own in episode.optimiser.state.values() for each in own.values()]
        assert {each.dtype for each in moments} == {torch.float32}
    assert episode.model.outputs is large.outputs  # frozen weights are shared


def test_ppo_beats_the_same_model_with_updates_off(compact):
    learnt, frozen = (
        np.array([trial(compact, number, 4096, settings, seed=0)[1:3] for number in (3, 12)])
        for settings in (PPO(), PPO().frozen)
    )
    assert (learnt[:, 0] > frozen[:, 0] + 0.02).all()
    assert np.log(1e-12 + 1 - learnt[:, 1]).sum() < np.log(1e-12 + 1 - frozen[:, 1]).sum()


@pytest.mark.parametrize("engine", ["ppo", "ppo:compact"])
def test_the_engine_finds_a_law_without_the_search(engine, table, monkeypatch, caplog, tmp_path):
    monkeypatch.setattr(Strategy, "propose", None)
    y = 2.5 * np.sin(table.X[:, 0]) + table.X[:, 1] ** 2
    with caplog.at_level(logging.INFO, "eqseek.ppo"):
        model = SymbolicRegressor(engine=engine, max_evaluations=20_000, random_state=0, n_jobs=1)
        model.fit(table.X, y)
    assert model.verdict_ == "exact" and np.allclose(model.predict(table.X), y)
    assert all(word in caplog.messages[-1] for word in ("reward", "valid"))
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").engine == engine


def test_a_seed_and_a_budget_give_one_answer_on_any_cores(table, monkeypatch):
    monkeypatch.setattr("eqseek.neural.gpt2.proposer.LONE_WORK", 0)
    one, two = (
        SymbolicRegressor(engine="ppo", max_evaluations=1100, random_state=3, n_jobs=jobs)
        .fit(table.X, table.y)
        .result_
        for jobs in (1, 2)
    )
    assert one.front == two.front and one.evaluations == 1100


@pytest.mark.parametrize("model", ["compact", "leaves"])
def test_a_stream_can_be_pickled(model, table, request):
    episode = Episode(request.getfixturevalue(model), table, replace(SMALL, continued=0.5))
    episode.run_round()
    _, twin = pickle.loads(pickle.dumps((PPOProposer(table, DEFAULT_OPERATORS), episode)))
    assert twin.run_round() == copy.deepcopy(episode).run_round() == episode.run_round()


def test_the_prompt_is_the_tables_columns_and_the_allowed_operators(compact, table):
    episode = Episode(compact, table, SMALL, operators=["+", "*", "exp", "erf"])
    prompt = compact.decode(episode.sampler.prompts[0].tolist())
    assert prompt == "vars: x_1 x_2 oper: * + exp cons: C expr:"
    with pytest.raises(ValueError, match="knows none"):
        Episode(compact, table, operators=["erf"])


def test_sympy_is_never_called_in_the_loop(compact, table):
    episode, files = Episode(compact, table, SMALL), set()
    episode.run_round()  # torch imports SymPy for itself, on first use
    sys.setprofile(lambda frame, *_: files.add(frame.f_globals.get("__name__", "")))
    try:
        episode.run_round()
    finally:
        sys.setprofile(None)
    assert "eqseek.neural.gpt2.ppo" in files
    assert not [name for name in files if name.startswith("sympy")]


@pytest.mark.parametrize("settings", [{"epochs": 0}, {"clip": 0}, {"learning_rate": -1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Update(**settings)
