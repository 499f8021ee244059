import shutil
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch

from eqseek.cli import main
from eqseek.errors import InputError
from eqseek.language.skeletons.problems import LawPool
from eqseek.language.skeletons.writer import SkeletonWriter
from eqseek.language.vocabulary import PAD
from eqseek.neural.muon import orthogonalised
from eqseek.neural.set_lstm import SymbolicRegressionModel
from eqseek.neural.set_lstm.config import LARGE
from eqseek.neural.set_lstm.pretraining import PLANS, Pretrainer, Pretraining

TINY = replace(LARGE, phi_widths=(12,), rho_widths=(), embedding_size=6, hidden_size=8)
X = np.random.default_rng(0).uniform(1, 4, (120, 3))
y = X[:, 0] * np.exp(-X[:, 2] / X[:, 1])


@pytest.fixture(scope="module")
def large():
    return SymbolicRegressionModel.from_pretrained("large")


def test_numpy_reads_and_draws_as_torch_scores(large):
    writer = SkeletonWriter.shipped()
    reading, code = writer.read(X, y), large.encode(X, y).detach()
    np.testing.assert_allclose(reading.code, code[0], atol=1e-3)
    options = {"operators": frozenset({"exp", "log"}), "temperature": 1.2}
    lines = writer.sample(reading, 3000, np.random.default_rng(0), **options)
    usual, counts = zip(*Counter(map(tuple, lines.tolist())).most_common(6), strict=True)
    chances = (
        large.log_probabilities(code, torch.tensor(usual), 3, **options).exp().detach().numpy()
    )
    assert (np.abs(counts - 3000 * chances) < 5 * np.sqrt(3000 * chances)).all()


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_packed_decoder_has_the_values_and_gradients_of_torchs_lstm(is_shared):
    torch.manual_seed(0)
    model, (seen, tokens) = SymbolicRegressionModel(TINY), LawPool(60, 2, 0).draw(12, 0)
    tokens, found = torch.from_numpy(tokens), []
    for is_packed in (True, False):
        code = model.embed(seen)[: 1 if is_shared else None]
        if is_packed:
            logits, answers, *_ = model.decoder.follow(tokens, code)
        else:
            real = tokens[:, 1:] != PAD
            logits = model.decoder(tokens[:, :-1], code.expand(len(tokens), -1))[real]
            answers = tokens[:, 1:][real]
        loss = torch.nn.functional.cross_entropy(logits, answers)
        found.append([loss, *torch.autograd.grad(loss, list(model.parameters()))])
    torch.testing.assert_close(*found)


def test_generate_names_the_tables_own_columns_whatever_the_padding(large):
    padded = np.pad(X, [(0, 9), (0, 2)])[None], np.pad(y, (0, 9))[None], [len(X)]
    options = {"temperature": 1.0, "num_return_sequences": 20, "distinct": True, "seed": 0}
    tokens = large.generate(X, y, **options)
    assert "exp + x1 ^-1 x2 )" in map(large.tokenizer.decode, tokens.tolist())
    assert tokens.equal(large.generate(*padded, **options))
    with pytest.raises(InputError, match="at most 10 variables"):
        large.generate(np.tile(X, 4), y)


def test_the_shipped_weights_name_their_command(large):
    command = f"--sets {PLANS['large'].sets} --seed 0 --batch-size 512 --preset large"
    assert large.config == LARGE and large.history == [f"eqseek train set-lstm {command}"]


def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path):
    def trainer(name):
        return Pretrainer(TINY, Pretraining(96, batch_size=16), tmp_path / name, 48)

    whole = list(trainer("whole").run())
    first = list(islice(trainer("parts").run(), 4))[:3]
    assert first + list(trainer("parts").run()) == whole
    one, other = (SymbolicRegressionModel.from_pretrained(tmp_path / n) for n in ("whole", "parts"))
    torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0)
    assert one.config == TINY and one.history[0].endswith("--preset large --config config.json")


def test_train_guide_makes_the_large_network_and_refuses_the_released_guides_folder(
    tmp_path, capsys
):
    assert main(["train", "guide", "--out", str(tmp_path / "new"), "--sets", "1"]) == 0
    assert SymbolicRegressionModel.from_pretrained(tmp_path / "new").config == LARGE
    old = shutil.copy(Path(__file__).parents[2] / "released" / "guide-checkpoint.pt", tmp_path)
    assert main(["train", "guide", "--out", str(tmp_path), "--sets", "1"])
    assert "another network" in capsys.readouterr().err
    assert main(["convert", str(old), str(tmp_path / "converted")])


@pytest.mark.parametrize("option", ["--preset=huge", "--variables=4"])
def test_a_shape_that_cannot_be_is_refused(option, tmp_path, capsys):
    assert main(["train", "set-lstm", "--preset=large", option, "--out", str(tmp_path)])
    assert "large" in capsys.readouterr().err


@pytest.mark.parametrize("shape", [(20, 90), (90, 20)])
def test_muon_keeps_the_singular_vectors_and_evens_out_their_values(shape):
    generator = torch.Generator().manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape, generator=generator), full_matrices=False)
    step = orthogonalised(left * torch.logspace(0, -1.5, 20) @ right) / 90**0.5
    values = left.T @ step @ right.T
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-4, rtol=0)
    assert values.diag().min() > 0.6 and values.diag().max() < 1.3
