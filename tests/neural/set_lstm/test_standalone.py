"""A standalone network, in a Python that can import only torch and what torch itself needs."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import sympy
import torch

from eqseek.cli import main
from eqseek.language.skeletons.tokens import TOKENS, read
from eqseek.language.vocabulary import DEFAULT_TOKENS, UNK
from eqseek.neural.set_lstm import (
    SymbolicRegressionConfig,
    SymbolicRegressionModel,
    SymbolicRegressionTokenizer,
)
from eqseek.neural.set_lstm.standalone.forms import ScaledSum, calculate, fit_form
from eqseek.neural.set_lstm.standalone.skeleton_forms import skeleton_form

SESSION = """
import contextlib, io, json, os, sys, traceback
absent = "eqseek numba llvmlite numpy scipy sklearn msgspec safetensors huggingface_hub tokenizers"
sys.modules.update(dict.fromkeys(absent.split()))
for line in sys.stdin:
    folder, code = json.loads(line)
    os.chdir(folder)
    sys.path[0] = folder
    for name in [name for name in sys.modules if name.endswith("_symbolic_regression")]:
        del sys.modules[name]
    with contextlib.redirect_stdout(said := io.StringIO()):
        try:
            exec(code, {})
        except SystemExit as stop:
            print("exit", stop.code)
        except Exception:
            print(traceback.format_exc())
    print(json.dumps(said.getvalue()), flush=True)
"""
IMPORTS = "import json, torch\nfrom modeling_symbolic_regression import *\n"
X = np.random.default_rng(0).uniform(0.5, 3, (60, 2))
Y = np.sin(X[:, 0]) * X[:, 1] + np.exp(X[:, 0])
POINTS = f"X, y = {X.tolist()}, {Y.tolist()}\n"


@pytest.fixture(scope="module")
def run():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SESSION], **pipes) as process:

        def run(folder, code):
            print(json.dumps([str(folder), code]), file=process.stdin, flush=True)
            said = json.loads(process.stdout.readline())
            assert "Traceback" not in said, said
            return said

        yield run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    saved, folder = tmp_path_factory.mktemp("saved"), tmp_path_factory.mktemp("alone")
    SymbolicRegressionModel.from_pretrained().save_pretrained(saved)
    assert main(["convert", str(saved), str(folder), "--standalone"]) == 0
    return folder


def script(run, folder, *arguments):
    launch = "runpy.run_path('run_hf_self_train.py', run_name='__main__')"
    return run(folder, f"import runpy, sys; sys.argv[1:] = {arguments}; {launch}")


@pytest.mark.parametrize("features", [None, "scale-free"])
def test_it_writes_what_eqseek_writes(run, folder, tmp_path, features):
    model = SymbolicRegressionModel.from_pretrained(folder)
    if features:
        torch.manual_seed(0)
        model = SymbolicRegressionModel(SymbolicRegressionConfig(2, features, max_length=16))
        model.save_pretrained(folder := tmp_path, standalone=True)
    options = {"temperature": 1, "num_return_sequences": 5, "distinct": True, "seed": 3}
    code = f"""m = SymbolicRegressionModel.from_pretrained()
print([m.encode(X, y).tolist(), m.generate(X, y, **{options}).tolist()])"""
    vector, tokens = json.loads(run(folder, IMPORTS + POINTS + code))
    torch.testing.assert_close(torch.tensor(vector), model.encode(X, Y))
    assert tokens == model.generate(X, Y, **options).tolist()


def test_the_published_calls(run, folder):
    code = """
from modeling_symbolic_regression import SymbolicRegressionModel
from tokenization_symbolic_regression import SymbolicRegressionTokenizer
import torch
tok = SymbolicRegressionTokenizer()
model = SymbolicRegressionModel.from_pretrained("hf_symbolic_regression", tokenizer=tok)
lines = model.generate(torch.randn(1, 40, 4), torch.randn(1, 40), torch.tensor([40]))
print(tok.decode(lines[0].tolist()))"""
    assert sympy.sympify(run(folder, code)).free_symbols <= {*sympy.symbols("x:4")}
    x, y = "0.1,0.6,1.1,1.6,2.1,2.6,3.0", "0.60,1.07,1.34,1.40,1.27,0.96,0.64"
    said = script(
        run, folder, "selftrain", "--x", x, "--y", y, "--rounds", "15", "--candidates", "96"
    )
    curve = sympy.lambdify("x0", re.match("y = (.*)", said)[1])
    assert curve(np.array(json.loads(f"[{x}]"))) == pytest.approx(json.loads(f"[{y}]"), abs=0.05)
    assert script(run, folder, "selftrain", "--x", "-1,2,3", "--y", "1,2") == "exit 2\n"


@pytest.mark.parametrize("name", ["small", "large"])
def test_the_cards_snippet(run, tmp_path, name):
    SymbolicRegressionModel.from_pretrained(name).save_pretrained(folder := tmp_path, True)
    snippet = re.search(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.S)[1]
    assert (
        run(folder, f"import torch; torch.manual_seed(0)\n{snippet}")
        == snippet.rpartition("# ")[2]
        == "sin(x0)\n"
    )


def test_it_trains_itself_to_the_law_and_eqseek_loads_the_outcome(run, folder, tmp_path):
    code = f"found = self_train(X, y, seed=0); found.model.save_pretrained({str(tmp_path)!r})\n"
    formula = run(folder, IMPORTS + POINTS + code + "print(found.formula)")
    assert sympy.sympify(formula) == sympy.sympify("sin(x0)*x1 + exp(x0)")
    adapted, before = map(SymbolicRegressionModel.from_pretrained, (tmp_path, folder))
    assert 0 < (adapted.decoder.projection.bias - before.decoder.projection.bias).abs().max() < 0.1


def test_a_network_of_skeletons_reads_writes_and_learns(run, tmp_path):
    model = SymbolicRegressionModel.from_pretrained("large")
    model.save_pretrained(tmp_path, standalone=True)
    code = """m = SymbolicRegressionModel.from_pretrained()
tokens = m.generate(X, y, temperature=1, num_return_sequences=4, distinct=True, seed=0).tolist()
found = self_train(X, y, SelfTraining(rounds=2, candidates=10), seed=0)
print(json.dumps([m.encode(X, y).tolist(), [*map(m.tokenizer.decode, tokens)], *found[:2]]))"""
    vector, texts, formula, r2 = json.loads(run(tmp_path, IMPORTS + POINTS + code))
    torch.testing.assert_close(torch.tensor(vector), model.encode(X, Y), atol=1e-3, rtol=1e-3)
    assert len({*texts}) > 1 and UNK not in model.tokenizer.encode(" ".join(texts))
    errors = sympy.lambdify("x0, x1", formula)(*X.T) - Y
    assert r2 > 0.5 and r2 == pytest.approx(1 - np.mean(errors**2) / Y.var())


@pytest.mark.parametrize(
    ("skeleton", "law"),
    [
        ("", "3*x0**1.3/x1"),
        ("( ^-1/2 + + x1 ^2 )", "2*x0**2/sqrt(1 - x1**2/16)"),
        ("+ x1 sin + x0 ) + exp + x0 )", "x1*sin(x0) + exp(-x0/2)"),
    ],
)
def test_a_right_skeleton_is_fitted_to_its_law(skeleton, law):
    rows, y = torch.tensor(X), torch.tensor(sympy.lambdify("x0, x1", law)(*X.T))
    parts = read(SymbolicRegressionTokenizer(TOKENS).encode(skeleton))
    form = fit_form(skeleton_form(parts, rows, y, torch.Generator().manual_seed(0)), rows, y)
    assert sympy.lambdify("x0, x1", form.text(6))(*X.T / 2) == pytest.approx(
        sympy.lambdify("x0, x1", law)(*X.T / 2), abs=1e-4
    )


def test_a_printed_form_keeps_its_value():
    terms = "1/(x0-c0)", "x1**c1*exp(-c2*x0)", "sin(x0-c2*x1)/c2", "c2**x0*x1**-1", "x0*x1**10"
    form, rows = (
        ScaledSum(terms, (-2.0, -0.5, 1.0), (1.0, -1.0, 11.0, 0.1, 0.0, 1.0)),
        torch.tensor(X),
    )
    values = sympy.lambdify("x0, x1", form.text(6))(*X.T)
    assert values == pytest.approx(form.predict(rows).numpy())
    assert values == pytest.approx(calculate(form.text(6), rows).numpy())


def test_eqseek_neither_runs_nor_replaces_edited_code(folder, tmp_path):
    model = SymbolicRegressionModel.from_pretrained(folder)
    for _ in range(2):
        model.save_pretrained(tmp_path, standalone=True)
    for path in tmp_path.glob("*.py"):
        path.write_text("raise SystemExit")
    assert SymbolicRegressionModel.from_pretrained(tmp_path).config == model.config
    with pytest.raises(ValueError, match=r"would overwrite .*\.py"):
        model.save_pretrained(tmp_path, standalone=True)
    other = SymbolicRegressionModel(SymbolicRegressionConfig(tokens=[*DEFAULT_TOKENS, "lambertw"]))
    with pytest.raises(ValueError, match="PyTorch lacks this network's function lambertw"):
        other.save_pretrained(tmp_path / "other", standalone=True)
