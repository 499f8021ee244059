"""Fits of given differential equations: how often intervals cover, and how time grows with rows.

python benchmarks/time_courses.py coverage
python benchmarks/time_courses.py long [--search]
python benchmarks/time_courses.py six [--search]
"""

from __future__ import annotations

import argparse
import resource
import time
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import sympy
from scipy.integrate import odeint

from eqseek import SymbolicDynamics


class Case(NamedTuple):
    rates: str  # of x0, x1, ..., between semicolons
    constants: dict[str, float]
    start: list[float]
    until: float
    rows: int = 0
    relative: float = 0.0  # the noise, as a share of the value
    additive: float = 0.0  # and of each state's standard deviation
    measured: int | None = None  # how many of the states
    known: str = ""

    def path(self, t: np.ndarray, start: list[float] | None = None) -> np.ndarray:
        states = sympy.symbols(f"x:{len(self.start)}")
        rates = [sympy.sympify(text, self.constants) for text in self.rates.split(";")]
        function = sympy.lambdify([states], rates, "math")
        return odeint(lambda x, _: function(x), start or self.start, t, rtol=1e-10, atol=1e-12)

    def noisy(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        deviations = np.hypot(self.relative * X, self.additive * X.std(axis=0))
        return (X + deviations * rng.standard_normal(X.shape))[:, : self.measured]

    @property
    def template(self) -> list[str]:
        return [*(f"x{k}' = {text}" for k, text in enumerate(self.rates.split(";"))), self.known]


PREDATION = Case(
    "a*x0 - b*x0*x1; d*x0*x1 - c*x1", {"a": 0.5, "b": 0.025, "c": 0.9, "d": 0.028}, [30, 4], 20
)
LORENZ = Case(
    "s*(x1 - x0); x0*(r - x2) - x1; x0*x1 - b*x2", {"s": 10, "r": 28, "b": 2.67}, [-8, 7, 27], 10
)
COVERAGE = {
    "Logistic, 15 rows, additive": Case(
        "r*x0*(1 - x0/K)", {"r": 0.9, "K": 200}, [10], 10, 15, 0, 0.1
    ),
    "Predation, 21 rows, relative": PREDATION._replace(rows=21, relative=0.1),
    "Predation, 100 rows, additive": PREDATION._replace(rows=100, additive=0.1),
    "Pendulum, angle alone, 60 rows": Case(
        "x1; -w*sin(x0) - c*x1", {"w": 9.8, "c": 0.3}, [2, 0], 8, 60, 0, 0.05, 1
    ),
    "SIR, infected alone, 30 rows": Case(
        "b*x1*x0 - g*x0; -b*x1*x0",
        {"b": 1.7, "g": 0.45},
        [0.005, 0.995],
        14,
        30,
        0.1,
        0,
        1,
        "x1(0) = 0.995",
    ),
    "Lorenz, 200 rows, both": LORENZ._replace(rows=200, relative=0.03, additive=0.02),
}
SIX = Case(  # three masses in a row, with one stiffening spring and one damper
    "x3; x4; x5; -a*x0 + b*x1; b*x0 - c*x1 + d*x2; d*x1 - e*x2 - f*x2**3 - g*x5",
    {"a": 3.0, "b": 1.2, "c": 2.9, "d": 0.8, "e": 1.5, "f": 0.6, "g": 0.25},
    [1, -0.5, 1.5, 0, 0.5, 0],
    30,
    600,
    0,
    0.01,
)


def coverage(repeats: int) -> None:
    print("| Case | Constants | Band, from a new start | noise-level |\n|---|---|---|---|")
    totals = []
    for name, case in COVERAGE.items():
        t, rng, hits, inside = (
            np.linspace(0, case.until, case.rows),
            np.random.default_rng(0),
            [],
            [],
        )
        other, ahead = [0.8 * x for x in case.start], np.linspace(0, case.until / 4, 11)
        X, truth, verdicts = case.path(t), case.path(ahead, other), Counter[str]()
        for _ in range(repeats):
            model = SymbolicDynamics(template=case.template).fit(case.noisy(X, rng), t)
            for key, constant in model.constants_.items():
                low, high = constant.interval()
                hits.append(low <= case.constants[key] <= high)
            low, high = model.band(other, ahead)
            inside.append(((low <= truth) & (truth <= high))[1:].mean())
            verdicts[model.verdict_] += 1
        totals += hits
        shares = np.mean(hits), np.mean(inside), verdicts["noise-level"] / repeats
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)
    print(f"{np.mean(totals):.1%} of {len(totals)} intervals")


def timed(case: Case, is_search: bool) -> None:
    t = np.linspace(0, case.until, case.rows)
    X = case.noisy(case.path(t), np.random.default_rng(0))
    model = SymbolicDynamics(
        template=None if is_search else case.template, n_jobs=1, random_state=0
    )
    began = time.perf_counter()
    model.fit(X, t)
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{case.rows:,} rows: {seconds:.2f} s, {peak / 1024:.0f} MB, {model.verdict_}")
    print("   ", model.equation().text, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=["coverage", "long", "six"])
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--search", action="store_true", help="give no template")
    args, t = parser.parse_args(), np.arange(20.0)
    warnings.simplefilter("ignore")
    warm_up = {"max_evaluations": 50} if args.search else {"template": "x0' = -k*x0"}
    SymbolicDynamics(n_jobs=1, **warm_up).fit(np.exp(-t / 5), t)
    if args.figure == "coverage":
        coverage(args.repeats)
    elif args.figure == "six":
        timed(SIX, args.search)
    else:
        for rows in (1000, 10_000, 100_000):
            timed(LORENZ._replace(rows=rows, until=rows / 100, additive=0.02), args.search)


if __name__ == "__main__":
    main()
