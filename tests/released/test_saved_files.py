"""Files of format 1 still open, whole. `make_fixtures.py` says how the release wrote these."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eqseek import SymbolicRegressor, load
from eqseek.language.corpus.records import Split

HERE = Path(__file__).parent


def read(name):
    return json.loads((HERE / name).read_text("utf-8"))


@pytest.mark.parametrize("name", ["search", "groups"])
def test_a_model_gives_what_it_gave(name):
    model, table, file = (
        load(HERE / f"{name}.json"),
        read(f"{name}-rows.json"),
        read(f"{name}.json"),
    )
    X, rows, pick = pd.DataFrame(table["X"]), table["rows"], file["front"][file["pick"]]
    predicted = model.predict(X, groups=rows.get("groups"))
    np.testing.assert_allclose(predicted, table["predicted"], rtol=1e-12)
    if not model.rivals_:  # a band may allow for them
        np.testing.assert_allclose(model.band(X, "prediction", **rows), table["band"], rtol=1e-9)
    assert {key: c.stderr for key, c in model.constants_.items()} == pytest.approx(
        {key: c["stderr"] for key, c in pick["constants"].items()}
    )
    assert (model.verdict_, len(model.front_)) == (file["verdict"], len(file["front"]))


def test_a_model_keeps_its_findings():
    search, groups = load(HERE / "search.json"), load(HERE / "groups.json")
    assert ["lambda_" in rival.text for rival in search.rivals_] == [True]
    assert (search.outliers_.tolist(), search.bootstrap_.resamples) == ([7], 2)
    assert search.with_outliers_.r2 < search.equation().r2
    assert {key: c.unit for key, c in groups.constants_.items() if "a" in key} == {
        f"a[{label}]": "m" for label in "ABC"
    }
    assert (groups.held_back_.rows, groups.bounds) == (6, {"k": (0, None)})


def test_a_checkpoint_resumes(tmp_path):
    table, path = read("search-rows.json"), shutil.copy(HERE / "checkpoint.json", tmp_path)
    model = SymbolicRegressor(max_evaluations=1, max_size=9, n_jobs=1, checkpoint=path, resume=True)
    with pytest.warns(UserWarning, match="set aside"):
        model.fit(pd.DataFrame(table["X"]), pd.Series(table["y"], name="head"))
    assert model.result_.evaluations >= read("checkpoint.json")["evaluations"] > 1
    assert [c.value for c in model.constants_.values()] == pytest.approx([3], rel=0.01)


def test_a_corpus_is_read():
    split = Split(HERE / "corpus", "test")
    lines = (HERE / "corpus" / "test.jsonl").read_text("utf-8").splitlines()
    written = [json.loads(line)["infix"] for line in lines]
    assert [split.example(k, "infix")[1] for k in range(len(split))] == written


def test_a_saved_network_loads():
    torch = pytest.importorskip("torch")
    from eqseek.neural.set_lstm import SymbolicRegressionModel

    trained = torch.load(HERE.parent / "neural" / "set_lstm" / "checkpoint-1.pt")["model"]
    loaded = SymbolicRegressionModel.from_pretrained(HERE / "set-lstm").state_dict()
    torch.testing.assert_close(loaded, trained, rtol=0, atol=0)
