"""Times templates and what is done with a result, in Python and as whole commands.

python benchmarks/features.py [--rows 1000 100000]

Times are CPU seconds, with the kernels already compiled.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd

from eqseek import SymbolicRegressor

TEMPLATE = "k*A**n*exp(-E/T)"
COMMANDS = {
    "template": ["fit", "t.csv", "--template", TEMPLATE, "--ignore", "run", "--out", "m.json"],
    "20 groups": ["fit", "t.csv", "--template", TEMPLATE, "--groups", "run", "--shared", "E"],
    "band": ["predict", "m.json", "t.csv", "--band", "prediction"],
    "export": ["export", "m.json", "--to", "c"],
    "refit": ["refit", "m.json", "t.csv"],
    "check": ["check", "m.json", "t.csv"],
    "report": ["report", "m.json", "t.csv"],
}


def table_of(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"run": np.arange(rows) % 20, "A": rng.uniform(0.1, 2, rows)})
    table["T"] = rng.uniform(300, 380, rows)
    law = 5e4 * table["A"] ** 1.5 * np.exp(-4200 / table["T"])
    return table.assign(rate=law + rng.normal(0, 0.01, rows))


def in_python(table):
    X, y, model = table[["A", "T"]], table["rate"], SymbolicRegressor(template=TEMPLATE)
    calls = {
        "template": lambda: model.fit(X, y),
        "20 groups": lambda: SymbolicRegressor(template=TEMPLATE, shared="E").fit(
            X, y, groups=table["run"]
        ),
        "band": lambda: model.band(X, "prediction"),
        "export": lambda: model.export("c"),
        "refit": lambda: model.refit(X, y),
        "check": lambda: model.check(X, y),
        "report": lambda: model.report("report.html", X, y),
    }
    for name, call in calls.items():
        began = time.process_time()
        call()
        yield name, time.process_time() - began


def as_commands(table):
    table.to_csv("t.csv", index=False)
    for name, arguments in COMMANDS.items():
        began = sum(os.times()[2:4])
        subprocess.run(
            [sys.executable, "-m", "eqseek", *arguments], check=True, capture_output=True
        )
        yield name, sum(os.times()[2:4]) - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000])
    sizes, home, times = parser.parse_args().rows, os.getcwd(), {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        list(in_python(table_of(200)))  # imports are not timed
        for rows in sizes:
            times[f"Python, {rows:,}"] = dict(in_python(table_of(rows)))
            times[f"command, {rows:,}"] = dict(as_commands(table_of(rows)))
        os.chdir(home)
    print(pd.DataFrame(times).round(3).to_string())
