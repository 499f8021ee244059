import itertools
import pickle
from dataclasses import replace

import numpy as np
import pytest
from laws import HARD, picked, search
from laws import HARD_X as X

from eqseek import SymbolicRegressor
from eqseek.data.dataset import Dataset
from eqseek.run import clock, driver
from eqseek.run.engines import ENGINES
from eqseek.run.executors import base
from eqseek.run.job import Job
from eqseek.run.settings import Settings


def answer(result):
    return replace(result, seconds=0)


@pytest.fixture
def ticking(monkeypatch):
    """A clock that gains a tenth of a second whenever it is read."""
    driver.load_kernels("search")
    ticks = itertools.count(step=0.1)
    monkeypatch.setattr(clock, "now", lambda: next(ticks))


@pytest.mark.parametrize("noise", [0, 0.3])
def test_one_answer_at_any_job_count(noise):
    y = HARD + noise * np.random.default_rng(1).normal(size=300)
    one, *others = (search(X, y, jobs=jobs, max_evaluations=9000) for jobs in (1, 2, 5))
    assert one.evaluations == 9000
    assert [answer(other) for other in others] == [answer(one)] * 2


def test_another_seed_gives_another_search():
    """Two short searches may well end at one front, but not every one."""
    assert len({search(X, HARD, seed=seed, max_evaluations=3500).front for seed in range(4)}) > 1


def test_the_order_of_rows_does_not_matter():
    forward, backward = (search(X[::s], HARD[::s], max_evaluations=2000) for s in (1, -1))
    # Any rows that are set aside go by their places, which differ.
    assert replace(answer(forward), outliers=None) == replace(answer(backward), outliers=None)


@pytest.mark.parametrize(
    ("parameters", "groups"),
    [
        ({}, None),
        ({"loss": "huber", "bootstrap": 1}, None),
        ({"template": "f(x0) + a*x1"}, None),
        ({}, np.arange(100) % 4),
    ],
)
def test_tasks_can_travel(monkeypatch, parameters, groups):
    def fit():
        model = SymbolicRegressor(max_evaluations=4000, random_state=0, n_jobs=1, **parameters)
        return answer(model.fit(X[:100], HARD[:100], groups=groups).result_)

    def submit(self, function, *arguments, is_urgent=False):
        if not hasattr(self, "copy"):
            self.copy = pickle.loads(pickle.dumps(self.context))
        task = pickle.dumps((function, arguments))
        return lambda: pickle.loads(base.perform_pickled(self.copy, task))

    here = fit()
    monkeypatch.setattr(base.Executor, "submit", submit)
    assert fit() == here


def test_a_run_that_the_clock_stopped_can_be_replayed(ticking):
    timed = search(X, HARD, time_limit=1.5, max_evaluations=None, seed=None)
    replayed = search(X, HARD, seed=timed.seed, max_evaluations=timed.evaluations)
    assert timed.stop == "time-limit"
    assert (replayed.front, replayed.pick) == (timed.front, timed.pick)


def test_a_work_budget_alone_has_no_clock(ticking, monkeypatch):
    monkeypatch.setattr("eqseek.run.settings.DEFAULT_SECONDS", 0.2)
    assert search(X, HARD, max_evaluations=3000).stop == "max-evaluations"


def test_a_long_table_is_searched_on_a_sample_and_reported_on_all_rows(ticking, monkeypatch):
    rng, seen, engine = np.random.default_rng(2), [], ENGINES["search"]
    long = rng.uniform(1, 5, (500_000, 2))
    y = 3 * long[:, 0] / long[:, 1] + rng.normal(0, 0.1, len(long))
    spy = engine._replace(
        proposers=lambda problem: seen.append(problem.data) or engine.proposers(problem)
    )
    monkeypatch.setitem(ENGINES, "search", spy)
    result = search(long, y, time_limit=1, max_evaluations=None)
    ratio = long[:, 0] / long[:, 1]
    assert (result.stop, result.rows) == ("time-limit", 500_000)
    assert len(seen[0]) < 3000
    assert picked(result).formula.constants == pytest.approx([ratio @ y / (ratio @ ratio)], 1e-5)


def test_progress_only_improves():
    seen = []
    settings = Settings(max_evaluations=18_000, seed=0)
    driver.discover(Job(Dataset.build(X, HARD), settings, observe=seen.append))
    fractions = [progress.fraction for progress in seen]
    lengths = [progress.members[progress.pick].description_length for progress in seen]
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    # Setting a row aside, or taking it back, changes what the lengths describe.
    for _, run in itertools.groupby(zip(seen, lengths, strict=True), lambda pair: pair[0].rows):
        own = [length for _, length in run]
        assert own == sorted(own, reverse=True)
    assert lengths[-1] < lengths[0]
