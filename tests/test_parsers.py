"""Any input to a parser gives a result or our error."""

import json
from pathlib import Path

import parsers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eqseek.expression.parser import parse
from eqseek.expression.text import to_text

SEEDED = settings(max_examples=100, derandomize=True, deadline=None, database=None)
MODELS = sorted((Path(__file__).parent / "result").glob("format-1*.json"))
TOKENS = [*"xyaTk()+-*/^,.= 0", "**", "sin(", "f(", "max(", "pi", "1e308", "2.5", "é", "\n", "\0"]
CELLS = ["1", "-2.5", "1,5", "1.234", "1D3", "NA", "", "x", "m/s", "-", '"', "#", "2024-01-02", "∞"]
CELLS += ["0", "#1", "950", "Total"]
VALUES = [None, True, -1, 0, 3, 1e308, -1e-308, 10**30, "", "x", "k[A]", "c1*", [], {}, [[]], [0]]

formulas = st.recursive(
    st.sampled_from(["x", "y", "pi", "2", "0.5", "1e-7"]),
    lambda part: st.one_of(
        st.builds("{}({})".format, st.sampled_from(["", "-", "sin", "exp", "sqrt"]), part),
        st.builds("{}{}{}".format, part, st.sampled_from(["+", " - ", "*", "/", "**"]), part),
    ),
    max_leaves=8,
)


@SEEDED
@given(formulas)
def test_a_printed_formula_reads_back_as_itself(text):
    printed = to_text(parse(text, parsers.SYMBOLS), parsers.SYMBOLS)
    assert to_text(parse(printed, parsers.SYMBOLS), parsers.SYMBOLS) == printed


@SEEDED
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join))
def test_any_formula_or_template(text):
    parsers.attempt(parsers.formula, text.encode())
    parsers.attempt(parsers.template, text.encode())


@SEEDED
@given(
    st.lists(st.lists(st.sampled_from(CELLS), max_size=3), max_size=6), st.sampled_from(",;\t |")
)
def test_any_table(rows, delimiter):
    parsers.attempt(parsers.table, "\n".join(map(delimiter.join, rows)).encode())


def entries(value):
    """Each container in a JSON value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from entries(value[key])


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_the_kept_models_load_and_are_usable(path):
    assert parsers.attempt(parsers.model, path.read_bytes())


@SEEDED
@given(st.sampled_from(MODELS), st.integers(0, 999), st.sampled_from([..., *VALUES]))
def test_any_model_with_one_value_changed_or_missing(path, place, value):
    model = json.loads(path.read_text())
    places = list(entries(model))
    container, key = places[place % len(places)]
    if value is ...:
        del container[key]
    else:
        container[key] = value
    parsers.attempt(parsers.model, json.dumps(model).encode())
