import json
import re
from collections import Counter

import pytest

from eqseek.language.corpus import building
from eqseek.language.corpus.building import build_corpus
from eqseek.language.corpus.identity import family, identity
from eqseek.language.corpus.recipe import Recipe, read_weights
from eqseek.language.corpus.records import SPLITS, Split
from eqseek.language.corpus.validation import valid_among
from eqseek.language.notation import ARITIES, read_expression
from eqseek.language.prompts import Prompt

SIZE = 3000


def records_of(folder):
    return {
        name: [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]
        for name in SPLITS
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    build_corpus(folder := tmp_path_factory.mktemp("corpus"), Recipe(SIZE))
    return folder


@pytest.fixture(scope="module")
def records(folder):
    return [record for split in records_of(folder).values() for record in split]


def test_expressions_are_distinct_and_split_80_10_10(folder, records):
    assert [len(split) for split in records_of(folder).values()] == [2400, 300, 300]
    assert len({record["infix"] for record in records}) == SIZE


def test_no_expression_is_in_two_splits_under_any_renaming(folder):
    train, validation, test = (
        {re.sub(r"x_\d+", "x", record["infix"]) for record in split}
        for split in records_of(folder).values()
    )
    assert len(train) < 2400  # so there were renamings to keep together
    assert not (train & validation or train & test or validation & test)


def test_both_notations_are_one_formula_that_keeps_to_its_prompt(records):
    for record in records:
        formula = read_expression(record["infix"], "infix")
        assert formula == read_expression(record["prefix"], "prefix")
        assert Prompt.read(record["prompt"]).admits(formula)
        assert formula.columns and len(record["prefix"].split()) <= 20
        assert record["prefix_text"] == f"{record['prompt']} {record['prefix']}"


def test_the_summary_counts_what_was_written(folder, records):
    summary = json.loads((folder / "summary.json").read_text())
    words = Counter(word for record in records for word in record["prefix"].split())
    assert summary["operator_uses"] == {w: count for w, count in words.items() if w in ARITIES}
    assert min(words[name] for name in ("log", "abs", "**", "C")) > 100
    assert 1.5 < words["sin"] / words["asin"] < 2.5
    assert {*map(str, range(1, 11)), "50"} <= set(summary["variable_uses"])
    assert len(summary["extra_variables"]) > 5 and len(summary["extra_operators"]) > 5


def test_datasets_loads_it(folder, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    loaded = datasets.load_dataset(str(folder), cache_dir=str(tmp_path))
    assert loaded.num_rows == {"train": 2400, "validation": 300, "test": 300}
    assert loaded["test"][0] == records_of(folder)["test"][0]


def test_a_seed_reproduces_it(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        build_corpus(tmp_path / name, Recipe(60, seed))
    assert records_of(tmp_path / "a") == records_of(tmp_path / "b") != records_of(tmp_path / "c")


def test_the_limits_bind(tmp_path):
    weights = read_weights("mul:1, tanh:3 sin:0")
    build_corpus(tmp_path, Recipe(40, 0, weights, 4, 6, 3, 3, constant_share=0))
    for record in records_of(tmp_path)["train"]:
        words = record["prefix"].split()
        assert set(words) <= {"*", "tanh", "x_1", "x_2", "x_3"}
        assert len(words) <= 6 and sum(word in ARITIES for word in words) <= 4


def test_what_sympy_cannot_parse_is_replaced(tmp_path, monkeypatch):
    assert valid_among(["sin(x_1) + C", "sin(x_1", "x_1 +", "sin", "y"]) == [True] + [False] * 4
    printer = building.to_infix
    monkeypatch.setattr(building, "to_infix", lambda f: printer(f).replace("exp(", "exp(("))
    summary = build_corpus(tmp_path, Recipe(100))
    assert summary["rejected"]["by_sympy"] > 0 and "exp" not in summary["operator_uses"]
    assert sum(summary["splits"].values()) == 100


def test_order_and_grouping_make_no_new_expression():
    def key(text, kind=identity):
        return kind(text.split())

    assert key("- + x_1 x_2 x_3") == key("- x_2 - x_3 x_1") != key("- + x_1 x_3 x_2")
    assert key("/ x_1 sin x_2", family) == key("/ x_7 sin x_7", family) != key("/ sin x x", family)
    assert key("- x_1 x_1") is key("* C * x_1 C") is key("/ sin x_1 sin x_1") is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 3}, "size"),
        ({"weights": {"eval": 1}}, "unknown operator"),
        ({"weights": {"add": float("nan")}}, "weight of add"),
        ({"weights": {"add": 0}}, "no operator"),
        ({"last_variable": 5}, "last variable"),
        ({"constant_share": 2}, "share of constants"),
        ({"weights": {"sin": 1}, "max_operators": 1, "size": 500}, "only 95 distinct"),
        ({"weights": {"sin": 1}, "max_operators": 1, "size": 20}, "too alike"),
    ],
)
def test_bad_recipes_are_refused(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        build_corpus(tmp_path, Recipe(**settings))
    assert not list(tmp_path.iterdir())


def test_files_are_never_overwritten(tmp_path):
    (tmp_path / "test.jsonl").write_text("mine")
    with pytest.raises(ValueError, match="exists"):
        build_corpus(tmp_path, Recipe(20))
    assert (tmp_path / "test.jsonl").read_text() == "mine"


@pytest.mark.parametrize(
    "line", ["", "{", '{"prompt": "vars: y", "infix": "y", "prefix": "y"}', '{"prompt": 1}']
)
def test_a_damaged_split_is_named(line, tmp_path):
    (tmp_path / "train.jsonl").write_text(line)
    with pytest.raises(ValueError, match=r"train\.jsonl.*eqseek corpus"):
        Split(tmp_path, "train").example(0, "infix")
