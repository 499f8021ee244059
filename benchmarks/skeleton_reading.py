"""How many fresh laws does the large network recover from 32 candidates, against two controls?

    python benchmarks/skeleton_reading.py
    python benchmarks/skeleton_reading.py --curve docs/pictures/training.svg FOLDER...

Each folder holds a network that `eqseek train set-lstm --preset large` saved, or its checkpoint
after `eqseek convert`.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.kernels.evaluate import evaluate
from eqseek.language.skeletons.features import Seen, see, table_of
from eqseek.language.skeletons.laws import cleared, draw_law
from eqseek.language.skeletons.problems import LawPool
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.surrogate import ROWS
from eqseek.language.skeletons.tokens import FUNCTIONS, LONGEST, Skeleton, spell
from eqseek.language.skeletons.writer import Writer
from eqseek.language.vocabulary import PAD
from eqseek.neural.grading import Grader, Grading
from eqseek.neural.set_lstm import SymbolicRegressionModel
from eqseek.trees.frame import Frame
from eqseek.trees.subsample import Subsample
from eqseek.trees.writing import to_formula

FITTED_ROWS, EXACT, CLOSE = 64, 1e-16, 1e-3  # the last two are of 1 - R², on all the rows
OPERATORS = DEFAULT_OPERATORS | {*FUNCTIONS}
LAWS_A_TABLE, TEMPERATURE = 2, 0.8


class Problem(NamedTuple):
    data: Dataset
    law: Skeleton
    seen: Seen
    decoy: Seen  # of another law on the same table
    grader: Grader


Source = Callable[[Problem, np.random.Generator], Array]  # of strokes


def draw_problems(count: int, seed: int) -> Iterator[Problem]:
    """Without noise, on tables with many more rows than are fitted."""
    pool, rng = LawPool(4 * count, count, seed), np.random.default_rng(seed)
    for table in (k for k, X in enumerate(pool.tables) if len(X) == ROWS):
        X, _, targets, laws = pool.problems(table, LAWS_A_TABLE, rng)
        seen = [see(table_of(X), y[None]) for y in targets]
        for k, (y, law) in enumerate(zip(targets, laws, strict=True)):
            data, width = Dataset.build(X, y), X.shape[1]
            grading, frame = (
                Grading(data, OPERATORS),
                Frame.of(data, np.arange(width), np.zeros(width)),
            )
            sample = data.take(rng.permutation(len(data))[:FITTED_ROWS])
            grader = Grader(grading, Subsample(frame, sample, grading.noises[-1]), data, 1e-7)
            yield Problem(data, law, seen[k], seen[k - 1], grader)


def from_network(writer: Writer, count: int, is_decoy: bool = False) -> Source:
    def source(problem: Problem, rng: np.random.Generator) -> Array:
        reading = writer.encode(problem.decoy if is_decoy else problem.seen)
        lines = writer.sample(reading, count, rng, None, TEMPERATURE, distinct=True)
        return to_strokes(lines, reading.order)

    return source


def from_generator(count: int) -> Source:
    def source(problem: Problem, rng: np.random.Generator) -> Array:
        width, chance, lines = problem.data.X.shape[1], Random(int(rng.integers(2**62))), {}
        while len(lines) < count:
            line = spell(cleared(draw_law(width, chance)))
            lines[*line, *[PAD] * (2 * LONGEST - len(line))] = None
        return to_strokes(list(lines), range(width))

    return source


def from_answer(problem: Problem, rng: np.random.Generator) -> Array:
    return to_strokes([[*spell(problem.law), PAD]], range(problem.data.X.shape[1]))


def misses(problems: list[Problem], source: Source) -> Array:
    """Each problem's 1 - R², for the candidate that fits its sample best."""
    rng, found = np.random.default_rng(0), []
    for problem in problems:
        fitted, data = problem.grader.grade(source(problem, rng), (), 0), problem.data
        best = np.argmin(fitted.marks["loss"])
        if fitted.marks["loss"][best] == np.inf:
            found.append(np.inf)
            continue
        values = evaluate(to_formula(fitted.trees[best], problem.grader.frame), data.X)
        found.append(np.mean((values - data.y) ** 2) / data.y.var())
    return np.array(found)


def report(name: str, problems: list[Problem], source: Source) -> float:
    found = misses(problems, source)
    widths = np.array([problem.data.X.shape[1] for problem in problems])
    groups = [widths == 1, (widths > 1) & (widths < 5), widths >= 5]
    exact, close = np.mean(found < EXACT), np.mean(found < CLOSE)
    print(f"{name:32}{exact:7.1%}{close:8.1%}   ", end="")
    print(*(f"{np.mean(found[group] < EXACT):7.1%}" for group in groups), flush=True)
    return float(exact)


def sets_seen(model: SymbolicRegressionModel) -> int:
    command = model.history[0]
    sets, batch = (
        int(re.findall(rf"--{name} (\d+)", command)[0]) for name in ("sets", "batch-size")
    )
    steps = re.search(r"stopped after (\d+)", command)
    return int(steps[1]) * batch if steps else sets


def draw_curve(shares: dict[int, float], control: float, candidates: int, path: str) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "eqseek"}):
        figure = Figure((5.5, 3), layout="constrained")
        axes = figure.subplots()
        axes.semilogx(*zip(*sorted(shares.items()), strict=True), "o-", label="The network")
        axes.axhline(control, color="grey", linestyle="--", label="Random laws")
        axes.set(xlabel="Tables trained on", ylabel=f"Recovered from {candidates} candidates")
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="center right")
        figure.savefig(path, metadata={"Date": None})


@np.errstate(all="ignore")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=["large"])
    parser.add_argument("--tables", type=int, default=500)
    parser.add_argument("--candidates", type=int, default=32)
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument("--curve", metavar="SVG", help="draw recovery against training")
    args = parser.parse_args()
    problems, count, shares = list(draw_problems(args.tables, args.seed)), args.candidates, {}
    print(f"{len(problems)} laws: exact, R² > {1 - CLOSE}, and exact with 1, 2-4 and 5-10 columns")
    for folder in args.folders:
        model = SymbolicRegressionModel.from_pretrained(folder)
        name = f"After {sets_seen(model):,} tables"
        shares[sets_seen(model)] = report(name, problems, from_network(model.writer(), count))
    report("Shown another law's values", problems, from_network(model.writer(), count, True))
    control = report("Random laws", problems, from_generator(count))
    report("The law's own skeleton alone", problems, from_answer)
    if args.curve:
        draw_curve(shares, control, count, args.curve)


if __name__ == "__main__":
    main()
