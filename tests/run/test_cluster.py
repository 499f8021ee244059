import os
import pickle
import signal
import socket
import threading
from dataclasses import replace

import pytest
from laws import HARD, HARD_X
from sklearn.base import clone

from eqseek import SymbolicRegressor
from eqseek.data.dataset import Dataset
from eqseek.run.settings import Settings
from eqseek.run.study import study

distributed = pytest.importorskip("distributed")
cluster = pytest.importorskip("eqseek.run.executors.cluster")

DATA, SETTINGS = Dataset.build(HARD_X, HARD), Settings(max_evaluations=4000, seed=0, jobs=1)


def answer(where, observe=None):
    return replace(study(DATA, replace(SETTINGS, cluster=where), observe), seconds=0)


@pytest.fixture(scope="module")
def here():
    return answer(None)


def on_loopback(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


@pytest.fixture(scope="module")
def client(here):
    """A scheduler and two worker processes."""
    with (
        on_loopback(2) as local,
        distributed.Client(local, set_as_default=False) as own,
    ):
        yield own


def test_the_workers_give_one_thread_s_answer(client, here, monkeypatch):
    monkeypatch.setattr(cluster.Executor, "submit", lambda *_: None)  # so none can be done here
    assert answer(client.scheduler.address) == here
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert not any(name.startswith("eqseek") for names in plugins for name in names)


def test_the_estimator_shares_a_client_and_pickles_its_address(client):
    model = clone(SymbolicRegressor(max_evaluations=200, random_state=0, cluster=client))
    assert model.cluster is client
    again = pickle.loads(pickle.dumps(model.fit(HARD_X, HARD_X[:, 0] / HARD_X[:, 1])))
    assert (again.cluster, again.formula_) == (client.scheduler.address, "x0/x1")
    assert model.cluster is client


def test_a_worker_that_is_killed_changes_nothing(client, here):
    victims = list(client.run(os.getpid).values())[:1]

    def kill(progress):
        if victims and progress.evaluations > 2000:
            os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

    assert answer(client, kill) == here
    assert not victims


def test_the_search_goes_on_when_the_scheduler_is_lost(client, here, caplog):
    own = distributed.Client(client.scheduler.address, set_as_default=False)
    assert answer(own, lambda progress: progress.evaluations > 2000 and own.close()) == here
    assert "does not answer" in caplog.text


def test_an_adaptive_cluster_is_asked_for_its_first_worker(here, caplog):
    answers = []
    with on_loopback(0) as local:
        local.adapt(minimum=0, maximum=1, interval="100ms", wait_count=50)
        run = threading.Thread(target=lambda: answers.append(answer(local)), daemon=True)
        run.start()
        run.join(120)  # so that a hang is a failure
    assert answers == [here]
    assert "Waiting for a worker" in caplog.text


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="cannot reach a Dask scheduler at 'tcp://127"):
            answer(f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(ValueError, match="give a scheduler's address"):
        answer(7)
