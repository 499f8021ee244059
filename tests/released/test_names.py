"""Every import, name and option in the release's user docs still resolves."""

import dataclasses
import inspect
import json
import pkgutil
from pathlib import Path

import pytest
import typer

import eqseek
from eqseek.cli import app

HERE = Path(__file__).parent
OPTIONS = json.loads((HERE / "options.json").read_text())  # by command
EXTRAS = {"eqseek.neural.gpt2": "peft", "eqseek.neural.set_lstm": "torch"}

# Each one's attributes and parameters.
IMPORTS = {
    "eqseek": "InputError SymbolicRegressor check load simplify",
    "eqseek:check": "formula X y units ranges",
    "eqseek:simplify": "formula tolerance ranges relative time_limit max_evaluations",
    "eqseek:SymbolicRegressor": (
        "time_limit max_evaluations random_state n_jobs operators max_size engine guide "
        "keep_outliers warm_start checkpoint resume cluster template start bounds shared guesses "
        "require forbid max_nesting units pure_constants noise loss holdout bootstrap summary"
    ),
    "eqseek:SymbolicRegressor.band": "X kind level size groups sigma",
    "eqseek:SymbolicRegressor.check": "X y size ranges",
    "eqseek:SymbolicRegressor.equation": "size rival",
    "eqseek:SymbolicRegressor.export": "to path size rival group name",
    "eqseek:SymbolicRegressor.fit": "X y sample_weight sigma groups weights",
    "eqseek:SymbolicRegressor.latex": "size",
    "eqseek:SymbolicRegressor.plot": "X y size",
    "eqseek:SymbolicRegressor.predict": "X size groups",
    "eqseek:SymbolicRegressor.refit": "X y size",
    "eqseek:SymbolicRegressor.report": "path X y size",
    "eqseek:SymbolicRegressor.save": "path",
    "eqseek:SymbolicRegressor.score": "X y sample_weight groups",
    "eqseek:SymbolicRegressor.simplify": "tolerance ranges relative size time_limit",
    "eqseek:SymbolicRegressor.sympy": "size",
    "eqseek.language.corpus.building:build_corpus": "folder recipe",
    "eqseek.language.corpus.recipe:Recipe": "size",
    "eqseek.language.prompts:Prompt": "of",
    "eqseek.neural.gpt2": "Episode Examination PPO load_model",
    "eqseek.neural.gpt2:FineTuner": "run",
    "eqseek.neural.gpt2:FineTuning": "base notation",
    "eqseek.neural.gpt2:write": "count seed",
    "eqseek.neural.set_lstm:Adapted": "formula r2 model",
    "eqseek.neural.set_lstm:SelfTraining": "threshold",
    "eqseek.neural.set_lstm:SymbolicRegressionConfig": (
        "embedding_size features hidden_size max_length max_variables phi_widths rho_widths tokens"
    ),
    "eqseek.neural.set_lstm:SymbolicRegressionModel": "from_pretrained save_pretrained",
    "eqseek.neural.set_lstm:SymbolicRegressionModel.generate": "n_samples num_return_sequences",
    "eqseek.neural.set_lstm:SymbolicRegressionTokenizer": "decode",
    "eqseek.neural.set_lstm:self_train": "X y settings seed",
}


def lacking(thing, names):
    known = set(dir(thing))
    if dataclasses.is_dataclass(thing):
        known |= {field.name for field in dataclasses.fields(thing)}
    if callable(thing):
        known |= set(inspect.signature(thing).parameters)
    return set(names.split()) - known


@pytest.mark.parametrize("path", IMPORTS)
def test_imports(path):
    if needed := EXTRAS.get(path.partition(":")[0]):
        pytest.importorskip(needed)
    assert not lacking(pkgutil.resolve_name(path), IMPORTS[path])


def test_what_a_fitted_model_holds():
    search, groups = eqseek.load(HERE / "search.json"), eqseek.load(HERE / "groups.json")
    assert not lacking(
        search,
        "formula_ verdict_ constants_ covariance_ chi_square_ degrees_of_freedom_ tangled_ front_ "
        "rivals_ outliers_ with_outliers_ symbols_ result_ evidence_ held_back_ bootstrap_",
    )
    for member in (*search.front_, *search.rivals_, search.with_outliers_):
        assert not lacking(member, "text size r2 rmse constants form sympy latex")
    assert not lacking(search.result_, "seed evaluations seconds stop")
    assert not lacking(search.evidence_, "explained cost excess discounted")
    assert not lacking(search.bootstrap_, "resamples wins others")
    assert not lacking(groups.constants_["k"], "value stderr unit interval")
    assert not lacking(groups.held_back_, "rows r2 rmse inside")


@pytest.mark.parametrize("words", OPTIONS)
def test_options(words):
    command = typer.main.get_command(app)
    for word in words.split():
        command = command.commands[word]
    assert set(OPTIONS[words].split()) <= {flag for each in command.params for flag in each.opts}
