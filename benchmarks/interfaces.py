"""Times each command and each Python method, on a table of the usual size and on ten times it.

Commands run in this process, after a first call on a few rows, so no time includes starting
Python or loading kernels: `startup.py` has those. It prints a Markdown table.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import pickle
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import pyplot

import eqseek
from eqseek.cli import main as run_command

WORK = 5000  # evaluations for each search
LAW = "9.1*dose**1.3/(4 + dose**1.3)*exp(-0.02*age)"
TEMPLATE = "a*dose**n/(k + dose**n)*exp(-r*age)"
SEARCH = f"--max-evaluations {WORK} --seed 0 --jobs 1"
COMMANDS = {
    "fit": f"fit table.csv {SEARCH} --out model.json",
    "fit --checkpoint": f"fit table.csv {SEARCH} --checkpoint run{{rows}}.json",
    "fit --resume": f"fit table.csv {SEARCH} --checkpoint run{{rows}}.json --resume",
    "fit --template": f"fit table.csv --template {TEMPLATE.replace(' ', '')}",
    "predict": "predict model.json table.csv",
    "export": "export model.json --to c",
    "report": "report model.json table.csv --out report.html",
    "refit": "refit model.json table.csv",
    "check": "check model.json table.csv",
    "simplify": "simplify model.json",
    "corpus": "corpus --out corpus{rows} --size {tenth}",
}
NEURAL = {"demo": "demo --samples {tenth}", "selftrain": "selftrain table.csv --seed 0 --rounds 3"}


def make_table(rows: int) -> pd.DataFrame:
    """A dose and its response, with skewed columns, idle ones, noise and five digits."""
    rng = np.random.default_rng(rows)
    columns = {"dose": rng.lognormal(1, 1, rows), "age": rng.integers(18, 90, rows)}
    table = pd.DataFrame(columns | {"mass": rng.normal(70, 12, rows), "hour": rng.random(rows)})
    table["effect"] = table.eval(LAW) + rng.normal(0, 0.1, rows)
    return table.map(lambda value: float(f"{value:.5g}"))


def command(words: str) -> None:
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as err,
    ):
        status = run_command(words.split())
    assert status in (0, 1), f"{words}: {err.getvalue()}"


def calls(rows: int, work: int) -> dict[str, Callable[[], object]]:
    table = make_table(rows)
    table.to_csv("table.csv", index=False)
    X, y, groups = table.iloc[:, :-1], table["effect"], np.arange(rows) % 4

    def new(**options: object) -> eqseek.SymbolicRegressor:
        return eqseek.SymbolicRegressor(max_evaluations=work, random_state=0, n_jobs=1, **options)

    model = new()
    methods = {
        "fit": lambda: model.fit(X, y),
        "fit(groups=)": lambda: new().fit(X, y, groups=groups),
        'loss="huber"': lambda: new(loss="huber").fit(X, y),
        "template=": lambda: new(template=TEMPLATE).fit(X, y),
        "template=, groups=": lambda: new(template=TEMPLATE, shared="n").fit(X, y, groups=groups),
        "predict": lambda: model.predict(X),
        "score": lambda: model.score(X, y),
        "band": lambda: model.band(X, "prediction"),
        "refit": lambda: model.refit(X, y),
        "check": lambda: model.check(X, y),
        "simplify": model.simplify,
        "plot": lambda: pyplot.close(model.plot(X, y)),
        "report": lambda: model.report("report.html", X, y),
        "summary": model.summary,
        "equation": model.equation,
        "sympy": model.sympy,
        "latex": model.latex,
        "export": lambda: model.export("fortran"),
        "save": lambda: model.save("saved.json"),
        "eqseek.load": lambda: eqseek.load("saved.json"),
        "pickle": lambda: pickle.loads(pickle.dumps(model)),
        "eqseek.check": lambda: eqseek.check(LAW, X, y),
        "eqseek.simplify": lambda: eqseek.simplify(LAW, max_evaluations=work),
    }
    for name, words in (COMMANDS | (NEURAL if find_spec("torch") else {})).items():
        words = words.format(rows=rows, tenth=max(rows // 10, 30)).replace(str(WORK), str(work))
        methods[f"eqseek {name}"] = lambda words=words: command(words)
    return methods


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000, help="the usual size")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_args()
    now, seconds = time.process_time if options.cpu else time.perf_counter, {}
    matplotlib.use("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for rows, work in ((60, 100), (options.rows, WORK), (10 * options.rows, WORK)):
            for name, call in calls(rows, work).items():
                began = now()
                call()
                seconds.setdefault(name, []).append(now() - began)
    print(f"| Call | {options.rows:,} rows, ms | {10 * options.rows:,} rows, ms | Ratio |")
    print("|---|--:|--:|--:|")
    for name, (_, usual, large) in seconds.items():
        print(f"| `{name}` | {1000 * usual:,.1f} | {1000 * large:,.1f} | {large / usual:.1f} |")


if __name__ == "__main__":
    main()
