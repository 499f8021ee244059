"""Progress and stopping, as a Python user meets them."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from laws import HARD, HARD_X

from eqseek import InputError, SymbolicRegressor
from eqseek.data.dataset import Dataset
from eqseek.run.settings import Settings
from eqseek.run.study import study

X = np.random.default_rng(0).uniform(1, 4, (40, 1))
NOISY = 3 * X[:, 0] ** 1.1 + np.random.default_rng(1).normal(0, 0.4, 40)


def model(**parameters):
    defaults = {"max_evaluations": 20_000, "random_state": 0, "n_jobs": 1}
    return SymbolicRegressor(**defaults | parameters)


def test_the_callback_sees_the_search_in_the_table_s_own_names():
    seen, table = [], pd.DataFrame({"length": X[:, 0]})
    fitted = model().fit(table, X[:, 0] ** 2, callback=seen.append)
    work = [each.evaluations for each in seen]
    assert work == sorted(set(work))
    assert (work[-1], fitted.result_.stop) == (fitted.result_.evaluations, "exact")
    assert (seen[-1].formula, seen[-1].verdict) == ("length**2", "exact")
    assert "length**2" in str(seen[-1].front)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_callback_that_returns_true_ends_the_fit_there(jobs):
    seen = []

    def enough(progress):
        seen.append((progress.evaluations, threading.current_thread()))
        return progress.evaluations >= 2000

    stopped = model(n_jobs=jobs).fit(HARD_X, HARD, callback=enough)
    work, threads = zip(*seen, strict=True)
    assert work[-2] < 2000 <= work[-1] == stopped.result_.evaluations
    assert (stopped.result_.stop, set(threads)) == ("interrupted", {threading.current_thread()})
    assert stopped.formula_ == model(max_evaluations=work[-1]).fit(HARD_X, HARD).formula_
    assert pickle.loads(pickle.dumps(stopped)).formula_ == stopped.formula_


def test_a_callback_stops_a_search_with_a_robust_loss():
    stopped = model(loss="huber").fit(HARD_X, HARD, callback=lambda _: True).result_
    assert (stopped.stop, stopped.evaluations < 5000) == ("interrupted", True)


def test_a_callback_s_error_is_the_fit_s():
    unfitted = model()
    with pytest.raises(ZeroDivisionError):
        unfitted.fit(HARD_X, HARD, callback=lambda _: 1 / 0)
    assert not hasattr(unfitted, "formula_")
    with pytest.raises(InputError, match="give a function"):
        unfitted.fit(HARD_X, HARD, callback="print")


def test_another_thread_can_stop_a_run():
    stop, begun, results = threading.Event(), threading.Event(), []
    arguments = Dataset.build(HARD_X, HARD), Settings(time_limit=600, jobs=1), lambda _: begun.set()
    run = threading.Thread(target=lambda: results.append(study(*arguments, stop=stop)))
    run.start()
    begun.wait(120)
    stop.set()
    run.join(120)
    assert [result.stop for result in results] == ["interrupted"]


def test_a_bootstrap_reports_each_resample_and_keeps_those_before_a_stop():
    counts = []

    def three(progress):
        counts.append(progress.resamples)
        return progress.resamples == 3

    stability = model(max_evaluations=1500, bootstrap=50).fit(X, NOISY, callback=three).bootstrap_
    assert [count for count in counts if count] == [1, 2, 3]
    assert stability.wins + sum(count for _, count in stability.others) == 3


def test_a_bootstrap_gives_one_answer_at_any_job_count():
    one, three = (model(max_evaluations=1500, bootstrap=8, n_jobs=n).fit(X, NOISY) for n in (1, 3))
    assert one.bootstrap_ == three.bootstrap_
