"""How the files here were made: by eqseek 0.1.0 (commit 7d1f53a), run in this folder.

They stand for what users have on their disks, so are never made again with a later version.
"""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from eqseek import SymbolicRegressor
from eqseek.cli import main


def search(rng):
    """With rivals, an outlier and a bootstrap."""
    x = rng.uniform(1, 3, 40)
    y = 3 * x + rng.normal(0, 0.02, 40) + 5 * (np.arange(40) == 7)
    twin = x + rng.normal(0, 0.001, 40)
    model = SymbolicRegressor(max_evaluations=np.int64(1500), max_size=9, bootstrap=2)
    return model, pd.DataFrame({"flow rate": x, "lambda": twin}), pd.Series(y, name="head"), {}


def groups(rng):
    """With units, error bars, held-back rows, and a constant that appears twice."""
    t, labels = np.tile(np.linspace(0, 3, 10), 3), np.repeat(["A", "B", "C"], 10)
    y = np.repeat([1, 2, 3], 10) * np.exp(-0.7 * t) + 0.35 + rng.normal(0, 0.01, 30)
    model = SymbolicRegressor(
        template="a*exp(-k*t) + k*b/2", shared=["k", "b"], bounds={"k": (0, None)},
        units={"y": "m"}, holdout=0.2,
    )  # fmt: skip
    return model, pd.DataFrame({"t [s]": t}), y, {"groups": labels, "sigma": np.full(30, 0.01)}


def make_estimators():
    for case in (search, groups):
        model, X, y, rows = case(np.random.default_rng(0))
        name = case.__name__
        model.set_params(n_jobs=1, random_state=np.random.RandomState(0) if rows else 0)
        model.set_params(checkpoint=None if rows else Path("checkpoint.json")).fit(X, y, **rows)
        predicted = model.predict(X, groups=rows.get("groups"))
        band = model.band(X, "prediction", **rows)
        table = {"X": X.to_dict("list"), "y": y, "rows": rows, "predicted": predicted, "band": band}
        Path(f"{name}-rows.json").write_text(json.dumps(table, default=lambda a: a.tolist()))
        model.save(f"{name}.json")
        for protocol in (2, 4) if rows else (3, 5):
            Path(f"{name}-{protocol}.pickle").write_bytes(pickle.dumps(model, protocol))
        joblib.dump(model, f"{name}.joblib", compress=3 if rows else 0)


if __name__ == "__main__":
    make_estimators()
    main(["convert", "../neural/set_lstm/checkpoint-1.pt", "set-lstm"])
    main(["corpus", "--out", "corpus", "--size", "40"])
