"""Each export is run by the real thing, and held to `predict`."""

import csv
import importlib.util
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
import xlsxwriter
from programs import run
from reference import random_formula, reference

from eqseek import InputError, SymbolicRegressor
from eqseek.export.formats import export
from eqseek.export.listing import Listing
from eqseek.expression.operators import ALL_OPERATORS
from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate
from eqseek.result.equations import EquationTable
from eqseek.result.model_file import load_result
from eqseek.result.record import Member

X = np.random.default_rng(0).uniform(0.2, 0.9, (4, 7))
NAMES = ("<script>", "=1+1", "*/", "a_b%", "lambda", "A_B", '{=2}"\n??/')
BASE = replace(
    load_result(Path(__file__).parents[1] / "result/format-1.json"), columns=NAMES, pick=0
)


def listing(formula, name):
    member = Member(formula, (0.1,) * len(formula.constants), 0.5, 1.0, 1.0, "additive")
    result = replace(BASE, front=(member,), target="*/ =3+4 \\")
    return Listing(result, EquationTable.of(result).choose(), name)


@pytest.fixture(scope="module")
def cases():
    """Listings of well-conditioned formulas, with their values."""
    rng, symbols = np.random.default_rng(0), [f"x{k}" for k in range(7)]
    texts = ["-x0**2 + 2**-x1 - -x2*(-x3)**3", "x0**x1**x2/(x3/x4)/x5*x6", "sign(x0 - x0) + 1/3"]
    for relation in ("<", "<=", ">", ">="):  # on the very edge, and beside an undefined branch
        texts += [f"2*where(x0 {relation} x0, x1, -x2) + where(x0 < -x1**2 - 9, log(-x3**2), 9)"]
    formulas = [parse(text, symbols) for text in (*texts, " + ".join(["1.2345e-30*x0"] * 30))]
    while len(formulas) < 60 or set().union(*(f.operators for f in formulas)) != ALL_OPERATORS:
        formula = random_formula(rng, 18, 7)
        if "lambertw" in formula.operators:  # Excel needs its argument written out 50 times
            formula = parse("lambertw(x0 - x1/2)*lambertw(-x2/2.5)/lambertw(1e9*x3)", symbols)
        values, nudged = reference(formula, X, True), reference(formula, X * (1 + 1e-9), True)
        if np.all(np.abs(nudged - values) < 5e-8 * np.abs(values)) and np.all(
            np.abs(values) > 1e-3
        ):
            formulas.append(formula)
    return [(listing(f, f"f{k}"), evaluate(f, X)) for k, f in enumerate(formulas)]


@pytest.fixture(scope="module")
def grouped():
    rng, labels = np.random.default_rng(0), np.array(["a*", 'b"', "A*", "=1+1"])
    x, groups = rng.uniform(1, 2, (40, 1)), np.arange(40) % 4
    y = (groups - 1.5) * x[:, 0] ** 1.3 + 0.01 * rng.standard_normal(40)
    model = SymbolicRegressor(template="k*x0**n", shared="n").fit(x, y, groups=labels[groups])
    return model, model.result_.labels, model.predict([[0.5]] * 4, groups=model.result_.labels)


def assert_all_match(values, cases):
    expected = np.ravel([values for _, values in cases])
    np.testing.assert_allclose(np.array(values, float).ravel(), expected, rtol=1e-12)


def calls(cases, suffix=""):
    for each, _ in cases:
        for row in X[:, each.inputs].tolist():
            yield f"{each.name}({', '.join(f'{value!r}{suffix}' for value in row)})"


def compiled(compiler, path, source, *flags):
    path.write_text(source, encoding="utf-8")
    run(
        compiler,
        *flags,
        "-Wall",
        "-Werror",
        "-pedantic",
        path,
        "-o",
        "main",
        "-lm",
        cwd=path.parent,
    )
    return run(path.with_name("main")).split()


def test_c(cases, grouped, tmp_path):
    source = "".join(export(each, "c") for each, _ in cases) + grouped[0].export("c")
    wanted = [*calls(cases), *(f"predict(0.5, {group})" for group in range(5))]
    lines = "".join(f'printf("%.17g\\n", {call});\n' for call in wanted)
    source += f"#include <stdio.h>\nint main(void) {{\n{lines}}}\n"
    values = compiled("gcc", tmp_path / "main.c", source, "-std=c99")
    assert_all_match(values[:-5], cases)
    np.testing.assert_allclose(np.array(values[-5:], float), [*grouped[2], np.nan], rtol=1e-12)


def test_fortran(cases, grouped, tmp_path):
    source = "".join(export(each, "fortran") for each, _ in cases) + grouped[0].export("fortran")
    names = [*(each.name for each, _ in cases), "predict"]
    wanted = [*calls(cases, "d0"), *(f"predict(0.5d0, {group})" for group in range(1, 6))]
    lines = [f"use {name}_module" for name in names]
    lines += ["print *, " + call.replace(", ", ", &\n") for call in wanted]
    source += "\n".join(["program main", *lines, "end program\n"])
    values = compiled("gfortran", tmp_path / "main.f90", source, "-std=f2008")
    assert_all_match(values[:-5], cases)
    np.testing.assert_allclose(np.array(values[-5:], float), [*grouped[2], np.nan], rtol=1e-12)


def imported(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_python(cases, grouped, tmp_path):
    values = []
    for each, _ in cases:
        export(each, "python", tmp_path / f"{each.name}.py")
        function = getattr(imported(tmp_path / f"{each.name}.py"), each.name)
        values.append(function(*X.T[each.inputs]) + np.zeros(len(X)))
    assert_all_match(values, cases)
    model, labels, expected = grouped
    model.export("python", tmp_path / "all.py")
    np.testing.assert_allclose(imported(tmp_path / "all.py").predict(0.5, labels), expected)
    model.export("python", tmp_path / "one.py", group=labels[2])
    assert imported(tmp_path / "one.py").predict(0.5) == pytest.approx(expected[2])


def test_python_takes_numbers_as_labels(tmp_path):
    groups = np.array([1.0, 2.5, 1.0, 2.5])
    model = SymbolicRegressor(template="k*x0").fit(X[:, :1], groups * X[:, 0], groups=groups)
    model.export("python", tmp_path / "numbered.py")
    predict = imported(tmp_path / "numbered.py").predict
    np.testing.assert_allclose([*predict(2, groups), predict(2, 1)], [*2 * groups, 2])


def test_c_renames_only_what_its_headers_define():
    result = replace(BASE, columns=("M_sun", "M_PI", *NAMES[2:]))
    member = Member(parse("a*b", "ab"), (), 0.5, 1.0, 1.0, "additive")
    result = replace(result, front=(member,))
    source = export(Listing(result, EquationTable.of(result).choose()), "c")
    assert re.search(r"\(double M_sun, double (?!M_PI\b)\w+\)", source)


def test_sympy(cases):
    for each, values in cases[:30]:
        expression = sympy.sympify(export(each, "sympy"))
        point = dict(zip(map(sympy.Symbol, each.equation.symbols), X[0], strict=True))
        assert float(expression.xreplace(point)) == pytest.approx(values[0], rel=1e-12)


def recalculated(path):
    run("ssconvert", "--recalc", path, path.with_suffix(".csv"))
    return list(csv.reader(path.with_suffix(".csv").open(encoding="utf-8", newline="")))


def test_excel(cases, grouped, tmp_path):
    model, labels, expected = grouped
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for row, line in enumerate(X):
            sheet.write_row(row, 0, line)
            for k, (each, _) in enumerate(cases):
                formula = re.sub(r"\b([A-G])2\b", rf"\g<1>{row + 1}", export(each, "excel").strip())
                sheet.write_formula(row, 7 + k, formula)
        sheet.write_row(
            4, 0, [0.5, labels[3], re.sub(r"\b([AB])2\b", r"\g<1>5", model.export("excel"))]
        )
    *lines, last = recalculated(tmp_path / "book.xlsx")
    assert_all_match(np.transpose([line[7:] for line in lines]), cases)
    assert float(last[2]) == pytest.approx(expected[3], rel=1e-12)


def test_names_stay_text_in_a_workbook(cases, grouped, tmp_path):
    export(cases[1][0], "excel", tmp_path / "names.xlsx")
    assert recalculated(tmp_path / "names.xlsx")[0] == [*NAMES, "*/ =3+4 \\"]
    sheet = zipfile.ZipFile(tmp_path / "names.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet.partition(b"</row>")[0]
    grouped[0].export("excel", tmp_path / "groups.xlsx")
    for x, label, y in recalculated(tmp_path / "groups.xlsx")[1:]:
        assert float(y) == pytest.approx(grouped[0].predict([[float(x)]], groups=label), rel=1e-12)


def test_names_stay_text_in_latex(cases):
    text = export(cases[1][0], "latex")
    assert r"a\_b\%" in text
    assert r"\textless{}script\textgreater{}" in text
    assert not re.search(r"(?<!\\)%|<", text)
    assert len(re.findall(r"(?<!\\){", text)) == len(re.findall(r"(?<!\\)}", text))


@pytest.mark.parametrize(("origin", "digits"), [(0, 4), (1e5, 7)])
def test_latex_keeps_the_digits_that_the_fit_needs(origin, digits):
    t = origin + np.linspace(-1, 1, 50)
    y = 2.34567 * (t - origin) + 1.5 + np.random.default_rng(0).normal(0, 0.1, 50)
    model = SymbolicRegressor(template="a*t + b").fit(pd.DataFrame({"t": t}), y, sigma=0.1)
    found = re.findall(
        r"&= \(?([-\d.]+) \\pm ([\d.]+)(?:\) \\times 10\^\{(\d+))?", model.export("latex")
    )
    (a, error), (b, _) = (
        [float(f"{each}e{power or 0}") for each in pair] for *pair, power in found
    )
    assert error == pytest.approx(model.constants_["a"].stderr, rel=0.05)
    assert digits <= len(found[0][0]) - 1 <= digits + 2
    assert np.sum((a * t + b - y) ** 2) / 0.01 < model.chi_square_ + 0.011


def test_refusals(cases):
    with pytest.raises(InputError, match="unknown format 'rust'; choose from: c excel"):
        export(cases[0][0], "rust")
    with pytest.raises(InputError, match="cannot be called"):
        export(replace(cases[0][0], name="x(){}"), "c")
