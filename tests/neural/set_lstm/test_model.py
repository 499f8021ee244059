import json
import socket
from dataclasses import replace

import numpy as np
import pytest
import torch
from controls import solved_by

from eqseek.expression.parser import parse
from eqseek.language.problems import FormulaPool
from eqseek.language.vocabulary import DEFAULT_TOKENS, EOS
from eqseek.neural.set_lstm import (
    SymbolicRegressionConfig,
    SymbolicRegressionModel,
    SymbolicRegressionTokenizer,
)
from eqseek.neural.set_lstm.loss import teacher_forced
from eqseek.neural.set_lstm.model import SHIPPED
from eqseek.neural.set_lstm.pretraining import Pretraining
from eqseek.neural.set_lstm.sampling import log_probabilities

OTHER = SymbolicRegressionConfig(
    11, "scale-free", (16, 8), (), 6, 10, 24, (*DEFAULT_TOKENS, "tanh")
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def shipped():
    return SymbolicRegressionModel.from_pretrained()


@pytest.fixture(scope="module")
def problems(shipped):
    return FormulaPool(shipped.tokenizer, 4, 50, 1000, seed=77).draw(200, 64, 77)


def size(module):
    return sum(weight.numel() for weight in module.parameters())


def test_the_three_parameter_counts(shipped):
    for model in (SymbolicRegressionModel(), shipped):
        assert (size(model.encoder), size(model.decoder), size(model)) == (37_952, 27_901, 65_853)


def test_a_further_token_costs_97_parameters():
    config = SymbolicRegressionConfig(tokens=[*DEFAULT_TOKENS, "tanh"])
    assert size(SymbolicRegressionModel(config)) == 65_853 + 97


def test_the_shipped_weights_load_offline_and_name_their_command(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    plan = Pretraining()
    assert plan.sets >= 20_000_000
    assert SymbolicRegressionModel.from_pretrained().history == [
        f"eqseek train set-lstm --sets {plan.sets} --seed 0 --batch-size 256 --variables 4"
    ]


def test_the_published_example():
    tok = SymbolicRegressionTokenizer()
    model = SymbolicRegressionModel.from_pretrained(str(SHIPPED), tokenizer=tok)
    exprs = model.generate(torch.randn(1, 40, 4), torch.randn(1, 40), torch.tensor([40]))
    assert parse(tok.decode(exprs[0].tolist()), ["x0", "x1", "x2", "x3"]).columns


@pytest.mark.parametrize("features", ["standardised", "raw", "scale-free"])
def test_row_order_and_padding_change_nothing(shipped, features):
    model = SymbolicRegressionModel(SymbolicRegressionConfig(features=features))
    model.load_state_dict(shipped.state_dict() if features != "scale-free" else model.state_dict())
    X, y, order = torch.randn(3, 30, 2), torch.randn(3, 30), torch.randperm(30)
    wide = torch.full((3, 45, 4), torch.nan)
    wide[:, :30] = torch.cat([X, torch.zeros_like(X)], 2)
    padded = wide, torch.cat([y, torch.full((3, 15), 1e9)], 1), torch.tensor([30, 30, 30])
    for variant in (X[:, order], y[:, order]), padded:
        torch.testing.assert_close(model.encode(*variant), model.encode(X, y), atol=1e-4, rtol=1e-4)
        assert torch.equal(model.generate(*variant), model.generate(X, y))
    ragged = model.encode(X, y, [30, 7, 1])
    torch.testing.assert_close(ragged[1:2], model.encode(X[1, :7], y[1, :7]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("temperature", [0, 1, 30])
def test_every_sample_parses(shipped, temperature):
    for model, columns in (shipped, 2), (SymbolicRegressionModel(OTHER), 11):
        X, y = torch.randn(10, 20, columns), torch.randn(10, 20)
        samples = model.generate(X, y, temperature=temperature, num_return_sequences=30)
        assert samples.shape == (300, model.config.max_length + 1)
        for tokens in samples.tolist():
            assert EOS in tokens
            assert parse(model.tokenizer.decode(tokens), [f"x{k}" for k in range(columns)])


def test_samples_follow_their_stated_probabilities(shipped):
    x = torch.linspace(-2, 2, 30)
    options = {"temperature": 0.8, "num_return_sequences": 5000, "seed": 1}
    samples = shipped.generate(x, x * x, **options)
    assert torch.equal(samples, shipped.generate(x, x * x, **options))
    distinct, counts = samples.unique(dim=0, return_counts=True)
    code = shipped.encode(x, x * x).expand(len(distinct), -1)
    stated = log_probabilities(shipped.decoder, code, 1, shipped.grammar(), 0.8, distinct).exp()
    assert counts.max() > 250
    torch.testing.assert_close(counts / 5000, stated, atol=0.025, rtol=0)


def test_distinct_samples_keep_to_their_own_set(shipped):
    X, y = torch.rand(2, 20, 2), torch.rand(2, 20)
    X[0, :, 1] = 0
    samples = shipped.generate(X, y, temperature=1, num_return_sequences=40, distinct=True)
    for columns, own in enumerate(samples.reshape(2, 40, -1).tolist(), 1):
        texts = set(map(shipped.tokenizer.decode, own))
        assert len(texts) == 40 and ("x1" in "".join(texts)) == (columns == 2)


def test_the_unrolled_lstm_has_torchs_values_and_gradients(problems):
    decoder, tokens = SymbolicRegressionModel().decoder, torch.from_numpy(problems.tokens[:40])
    code = torch.randn(40, 64, requires_grad=True)
    ours = decoder.follow(tokens, code)
    theirs = decoder(tokens, code)[ours.lines, ours.steps]
    torch.testing.assert_close(ours.logits, theirs)
    weights, slope = [code, *decoder.parameters()], torch.randn_like(theirs)
    gradients = (torch.autograd.grad(each, weights, slope) for each in (ours.logits, theirs))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_the_length_penalty_has_a_gradient_towards_stopping(problems):
    model, tokens = SymbolicRegressionModel(), torch.from_numpy(problems.tokens)
    loss = teacher_forced(model.decoder, model.encode(problems.X, problems.y), tokens, 50)
    loss.length_penalty.backward()
    assert 0 < loss.length_penalty < 0.02
    assert model.decoder.projection.bias.grad[EOS] < 0
    assert model.encoder.phi[0].weight.grad.any()


def test_the_shipped_network_reads_its_input(shipped, problems):
    """On 200 problems a ratio is rough, so the bar is below what the benchmark measures."""
    own, *controls = (each.mean() for each in solved_by(shipped, problems, 32, 0, True).values())
    assert own >= 1.6 * max(controls)


def test_a_saved_model_loads_the_same(tmp_path):
    model, X, y = SymbolicRegressionModel(OTHER), torch.randn(2, 9, 11), torch.randn(2, 9)
    model.save_pretrained(tmp_path)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"config.json", "model.safetensors", "tokenizer.json", "README.md"}
    again = SymbolicRegressionModel.from_pretrained(tmp_path)
    assert again.config == OTHER
    assert torch.equal(again.encode(X, y), model.encode(X, y))
    card = (tmp_path / "README.md").read_text("utf-8")
    assert all(part in card for part in ("```mermaid", "Architecture", "结构", f"{size(model):,}"))


def test_the_shipped_folder_is_what_saving_writes(shipped, tmp_path):
    shipped.save_pretrained(tmp_path)
    for name in "config.json", "tokenizer.json", "README.md":
        assert (tmp_path / name).read_text("utf-8") == (SHIPPED / name).read_text("utf-8")


def test_saving_overwrites_only_another_model(shipped, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(ValueError, match=r"would overwrite .*README\.md"):
        shipped.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"
    (tmp_path / "README.md").rename(tmp_path / "tokenizer.json")
    for part in shipped, shipped.tokenizer:
        with pytest.raises(ValueError, match=r"would overwrite .*tokenizer\.json"):
            part.save_pretrained(tmp_path)
    for _ in range(2):
        shipped.save_pretrained(tmp_path / "own")
    (tmp_path / "own" / "README.md").write_text("my notes")
    with pytest.raises(ValueError, match=r"would overwrite .*README\.md"):
        shipped.save_pretrained(tmp_path / "own")
    with pytest.raises(ValueError, match="inside eqseek's own files"):
        shipped.save_pretrained(SHIPPED)


def edit(**changes):
    return lambda data: json.dumps(json.loads(data) | changes).encode()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", lambda data: data[:1000], "damaged"),
        ("model.safetensors", lambda data: data[:-4] + b"\xff" * 4, "NaN"),
        ("config.json", lambda data: data[:50], "damaged"),
        ("config.json", edit(hidden_size=32), r"\[64, 64\] where the configuration has \[32, 64\]"),
        ("config.json", edit(model_type="gpt2"), "gpt2"),
        ("config.json", edit(max_length=10**9), "max_length"),
        ("tokenizer.json", lambda data: data.replace(b"tan", b"abs"), "not those of config.json"),
    ],
)
def test_a_damaged_or_mismatched_folder_is_refused(shipped, tmp_path, name, damage, message):
    shipped.save_pretrained(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(ValueError, match=message):
        SymbolicRegressionModel.from_pretrained(tmp_path)


def test_bad_arguments_are_refused(shipped, tmp_path):
    X, y = np.ones((1, 5, 2)), np.ones((1, 5))
    for call, message in [
        (lambda: shipped.generate(np.ones((1, 5, 5)), y), "at most 4 variables.*--variables 5"),
        (lambda: shipped.generate(X, y[:, :4]), "shape"),
        (lambda: shipped.generate(X, y, [6]), "n_samples"),
        (lambda: shipped.generate(X, y * np.nan), "NaN"),
        (lambda: shipped.generate(X, y, temperature=-1), "temperature"),
        (lambda: shipped.from_pretrained(tmp_path / "absent"), "cannot read"),
        (
            lambda: shipped.from_pretrained(None, SymbolicRegressionTokenizer(OTHER.tokens)),
            "tokens",
        ),
        (lambda: replace(OTHER, hidden_size=0), "width"),
        (lambda: replace(OTHER, features="plain"), "choose from: standardised"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
