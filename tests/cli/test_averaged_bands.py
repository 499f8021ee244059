import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from eqseek import SymbolicRegressor, load
from eqseek.cli import main
from eqseek.result.model_file import save_result
from eqseek.result.record import Ensemble

APART = pd.DataFrame({"u": [2.0, 2.0], "v": [2.0, 4.0]})


@pytest.fixture
def predict(tmp_path, capsys):
    """With a model whose pick reads u, and whose rival reads v, which followed u in its rows."""
    rng, u = np.random.default_rng(0), np.linspace(1, 4, 20)
    X, y = pd.DataFrame({"u": u, "v": u + rng.normal(0, 0.005, 20)}), 3 * u + rng.normal(0, 0.1, 20)
    first, second = (SymbolicRegressor(template=t).fit(X, y).result_ for t in ("a*u", "a*v"))
    rivals = (replace(second.front[0], evidence=None),)
    pick = replace(first.front[0], evidence=replace(first.front[0].evidence, rivals=rivals))
    model, table = tmp_path / "model.json", tmp_path / "rows.csv"
    save_result(replace(first, front=(pick,), ensemble=Ensemble(4.0, (3.0, 12.0))), model)

    def run(rows, *flags):
        rows.to_csv(table, index=False)
        assert main(["predict", str(model), str(table), "--band", "confidence", *flags]) == 0
        out, err = capsys.readouterr()
        return pd.read_csv(io.StringIO(out))["y_high"].to_numpy(), err

    return run


def test_the_band_reaches_a_rival_that_reads_another_column(predict, tmp_path):
    high, _ = predict(APART)
    assert high == pytest.approx([6, 12], abs=0.2)
    assert high == pytest.approx(load(tmp_path / "model.json").band(APART)[1])
    assert predict(APART, "--no-averaged")[0] == pytest.approx([6, 6], abs=0.2)


def test_a_table_without_that_column_gets_the_rest_and_a_note(predict):
    high, note = predict(APART[["u"]])
    assert high == pytest.approx([6, 6], abs=0.2)
    assert "leaves out the other forms that read 'v'" in note
    assert predict(APART.assign(v=[np.nan, 4]))[0] == pytest.approx([6, 12], abs=0.2)
