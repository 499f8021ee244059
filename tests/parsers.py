"""Each of our parsers, as a function of bytes that either returns or raises `InputError`.

The property tests feed them, and so does `fuzz.py`.
"""

import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from table_rows import to_dataset

from eqseek.data.knowledge import Knowledge
from eqseek.errors import InputError
from eqseek.export.findings import sections
from eqseek.expression.latex import to_latex
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.expression.units import Units
from eqseek.model.template_reader import read_template
from eqseek.result.equations import EquationTable
from eqseek.result.model_file import load_result
from eqseek.result.summary import to_json
from eqseek.tables.reader import read_table
from eqseek.tables.roles import Roles
from eqseek.tables.source import Source
from eqseek.tables.writer import csv_pages

SYMBOLS = ["x", "y"]


@contextmanager
def saved(data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input").write_bytes(data)
        yield Path(folder, "input")


def formula(data):
    found = parse(data.decode(errors="replace"), SYMBOLS, {"a": 1.5})
    to_text(found, SYMBOLS)
    to_latex(found, SYMBOLS)


def template(data):
    read_template(data.decode(errors="replace"), ["x", "T [K]"], "y", Knowledge())


def units(data):
    text = data.decode(errors="replace")
    if found := Units.of(["x", f"t [{text}]"], "y [m]", {"x": text}):
        found.of_constants(parse("a*x + b*t", ["x", "t"], {"a": 1.0, "b": 1.0}))


def model(data):
    """What loads must also be usable."""
    with saved(data) as path:
        result = load_result(path)
    list(sections(result))
    to_json(result)
    X, labels = np.ones((2, len(result.columns))), [*result.labels[:1]] * 2 or None
    for equation in EquationTable.of(result):
        equation.predict(X, labels)
        with suppress(InputError):
            equation.band(X, "prediction", 0.95, labels, None)


def table(data):
    with saved(data) as path:
        found, whole = (read_table(Source(path), keep_empty) for keep_empty in (False, True))
    assert len(whole) >= len(found)
    "".join(csv_pages(whole, {"predicted": np.zeros(len(whole))}))
    for place in range(len(found.names))[:10]:
        with suppress(InputError):
            assert len(found.numbers(place)) == len(found.labels(place)) == len(found)
    to_dataset(found, Roles(drop_missing=True))


def attempt(parser, data):
    """Whether the input was accepted. A refusal is one line."""
    try:
        parser(data)
    except InputError as error:
        assert "\n" not in str(error)
        return False
    return True
