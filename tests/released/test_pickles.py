"""Pickles of today, which hold plain data; and those of the release, which `convert` reads."""

import copy
import io
import json
import os
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from eqseek import InputError, SymbolicRegressor, load
from eqseek.cli import main

HERE = Path(__file__).parent
RELEASED = sorted(path.name for kind in ("*.pickle", "*.joblib") for path in HERE.glob(kind))
TABLE = pd.DataFrame({"t [s]": np.tile(np.linspace(0, 3, 10), 2)})
ROWS = {"groups": np.repeat(["A", "B"], 10), "sigma": np.full(20, 0.01)}
Y = np.repeat([1, 2], 10) * np.exp(-TABLE["t [s]"]) + np.random.default_rng(0).normal(0, 0.01, 20)


@pytest.fixture(scope="module")
def model():
    return SymbolicRegressor(template="a*exp(-k*t)", shared=["k"], n_jobs=1).fit(TABLE, Y, **ROWS)


@pytest.fixture
def convert(tmp_path, capsys):
    """Gives the model file's path, or else the message."""

    def run(content):
        (source := tmp_path / "model.bin").write_bytes(content)
        status = main(["convert", str(source), str(out := tmp_path / "model.json")])
        assert (status, out.exists()) in ((0, True), (2, False))
        return capsys.readouterr().err if status else out

    return run


def read(path):
    return {"engine": "search"} | json.loads(path.read_text("utf-8"))  # the default may be left out


def saved(model, path):
    model.save(path)
    return read(path)


def test_a_pickle_names_no_internal_class(model):
    names = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Listing(io.BytesIO(pickle.dumps(model))).load()
    assert {n for n in names if not n.startswith("numpy")} == {"eqseek.estimator.SymbolicRegressor"}


def by_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


@pytest.mark.parametrize(
    "again", [lambda m, _: pickle.loads(pickle.dumps(m)), lambda m, _: copy.deepcopy(m), by_joblib]
)
def test_a_model_comes_back_whole(model, again, tmp_path):
    twin = again(model, tmp_path / "model.joblib")
    assert (set(vars(twin)), twin.get_params()) == (set(vars(model)), model.get_params())
    assert saved(twin, tmp_path / "twin.json") == saved(model, tmp_path / "model.json")
    assert list(twin.feature_names_in_) == ["t [s]"]
    np.testing.assert_array_equal(twin.band(TABLE, **ROWS), model.band(TABLE, **ROWS))
    # With no table given, a check reads the rows that the model keeps.
    assert str(twin.check(None, None)) == str(model.check(TABLE, Y, **ROWS))


def test_a_clone_and_a_model_without_rows(model):
    assert not hasattr(pickle.loads(pickle.dumps(clone(model))), "result_")
    loaded = pickle.loads(pickle.dumps(load(HERE / "search.json")))
    assert loaded.outliers_.tolist() == [7]
    with pytest.raises(InputError, match="holds no rows"):
        loaded.check(None, None)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_pickle_becomes_the_file_that_the_release_saved(name, convert, tmp_path):
    converted = load(convert((HERE / name).read_bytes()))
    own = load(HERE / f"{Path(name).stem.partition('-')[0]}.json")
    assert saved(converted, tmp_path / "converted.json") == saved(own, tmp_path / "own.json")


@pytest.mark.parametrize("compress", [0, 1, 9, *((m, 3) for m in ("gzip", "bz2", "xz", "lzma"))])
def test_a_pickle_of_today_converts_too(model, compress, convert, tmp_path):
    joblib.dump({"model": model, "scores": np.ones((2, 3))}, file := io.BytesIO(), compress)
    assert read(convert(file.getvalue())) == saved(model, tmp_path / "own.json")


def test_nothing_that_a_pickle_names_is_called(convert, tmp_path):
    class Folder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert f"'{os.mkdir.__module__}.mkdir'" in convert(pickle.dumps(Folder()))
    assert not (tmp_path / "made").exists()


def test_what_cannot_be_converted_is_refused_with_its_cause(model, convert):
    assert "'sklearn.pipeline.Pipeline'" in convert(pickle.dumps(make_pipeline(model)))
    assert "holds no fitted models" in convert(pickle.dumps(SymbolicRegressor()))
    assert "holds 2 fitted models" in convert(pickle.dumps([model, copy.copy(model)]))
    for name in RELEASED:
        content = (HERE / name).read_bytes()
        for end in range(10, len(content), 499):
            assert "damaged or cut short" in convert(content[:end])


def test_a_pickle_is_neither_loaded_nor_overwritten(tmp_path, capsys):
    (path := tmp_path / "model.pickle").write_bytes(content := (HERE / RELEASED[0]).read_bytes())
    with pytest.raises(InputError, match="eqseek convert"):
        load(path)
    assert main(["convert", str(path), str(path)]) == 2
    assert "the pickle itself" in capsys.readouterr().err
    assert path.read_bytes() == content
