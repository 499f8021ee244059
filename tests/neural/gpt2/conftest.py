import numpy as np
import pytest
from tiny_gpt2 import save_tiny_gpt2

from eqseek.data.dataset import Dataset
from eqseek.language.corpus.building import build_corpus
from eqseek.language.corpus.recipe import Recipe
from eqseek.neural.gpt2 import load_model


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    build_corpus(folder := tmp_path_factory.mktemp("corpus"), Recipe(400))
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return save_tiny_gpt2(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def compact():
    return load_model()


@pytest.fixture(scope="session")
def leaves():
    return load_model("leaves")


@pytest.fixture(scope="session")
def table():
    X = np.random.default_rng(0).uniform(0.5, 3, (40, 2))
    return Dataset.build(X, np.exp(-X[:, 0]) * np.sin(2 * X[:, 1]) + np.sqrt(X.sum(1)))
