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
from unittest.mock import patch

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.kernels.evaluate import evaluate
from eqseek.language.skeletons.features import Seen, see, table_of
from eqseek.language.skeletons.laws import cleared, draw_law
from eqseek.language.skeletons.problems import LawPool
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.surrogate import ROWS
from eqseek.language.skeletons.tokens import COLUMNS, FUNCTIONS, LONGEST, Skeleton, read, spell
from eqseek.language.skeletons.writer import SkeletonWriter
from eqseek.language.vocabulary import PAD
from eqseek.neural.grading import Grader, Grading
from eqseek.neural.set_lstm import SymbolicRegressionModel
from eqseek.trees.batch import Heat
from eqseek.trees.frame import Frame
from eqseek.trees.subsample import Subsample
from eqseek.trees.writing import to_formula

FITTED_ROWS, EXACT, CLOSE = 64, 1e-16, 1e-3  # the last two are of 1 - R², on all the rows
OPERATORS = DEFAULT_OPERATORS | {*FUNCTIONS}
LAWS_A_TABLE, TEMPERATURE = 2, 0.8
TESTS = "Own skeleton", "Exact as written", "Exact once freed", f"R² > {1 - CLOSE}"
# The engines' race also frees exponents and prunes, which repairs many a wrong skeleton.
AS_WRITTEN = (Heat(1.0, starts=3, faster=1.0), Heat(0.12, refits=1))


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


def from_network(writer: SkeletonWriter, count: int, is_decoy: bool = False) -> Source:
    def source(problem: Problem, rng: np.random.Generator) -> Array:
        reading = writer.encode(problem.decoy if is_decoy else problem.seen)
        lines = writer.sample(reading, count, rng, None, TEMPERATURE, distinct=True)
        return _strokes([read(line, reading.order.tolist()) for line in lines.tolist()])

    return source


def from_generator(count: int) -> Source:
    def source(problem: Problem, rng: np.random.Generator) -> Array:
        width, chance, lines = problem.data.X.shape[1], Random(int(rng.integers(2**62))), {}
        while len(lines) < count:
            law = cleared(draw_law(width, chance))
            lines[tuple(spell(law))] = law
        return _strokes(list(lines.values()))

    return source


def from_answer(problem: Problem, rng: np.random.Generator) -> Array:
    return _strokes([problem.law])


def _strokes(skeletons: list[Skeleton]) -> Array:
    lines = [[*spell(skeleton), *[PAD] * 2 * LONGEST][: 2 * LONGEST] for skeleton in skeletons]
    return to_strokes(lines, range(COLUMNS))


def miss(problem: Problem, strokes: Array) -> float:
    """1 - R² on all the rows, of the candidate that fits the sample best."""
    fitted, data = problem.grader.grade(strokes, (), 0), problem.data
    best = np.argmin(fitted.marks["loss"])
    if fitted.marks["loss"][best] == np.inf:
        return np.inf
    values = evaluate(to_formula(fitted.trees[best], problem.grader.frame), data.X)
    return float(np.mean((values - data.y) ** 2) / data.y.var())


def report(name: str, problems: list[Problem], source: Source) -> Array:
    """Print and return the share of problems that passes each of the `TESTS`."""
    rng, passes = np.random.default_rng(0), []
    for problem in problems:
        strokes = source(problem, rng)
        is_written = from_answer(problem, rng)[0].tobytes() in [own.tobytes() for own in strokes]
        with patch("eqseek.trees.batch.RACE", AS_WRITTEN):
            as_written = miss(problem, strokes)
        freed = miss(problem, strokes)
        passes.append([is_written, as_written < EXACT, freed < EXACT, freed < CLOSE])
    shares = np.mean(passes, axis=0)
    print(f"{name:30}", *(f"{share:19.1%}" for share in shares), flush=True)
    return shares


def sets_seen(model: SymbolicRegressionModel) -> int:
    command = model.history[0]
    sets, batch = (
        int(re.findall(rf"--{name} (\d+)", command)[0]) for name in ("sets", "batch-size")
    )
    steps = re.search(r"stopped after (\d+)", command)
    return int(steps[1]) * batch if steps else sets


def draw_curve(shares: dict[int, Array], control: Array, candidates: int, path: str) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "eqseek"}):
        figure = Figure((6.5, 3.2), layout="constrained")
        axes = figure.subplots()
        for k in reversed(range(3)):
            own = [shares[sets][k] for sets in sorted(shares)]
            axes.semilogx(sorted(shares), own, "o-", color=f"C{k}", label=TESTS[k])
            axes.axhline(control[k], color=f"C{k}", linestyle="--", linewidth=1)
        axes.plot([], [], "--", color="grey", linewidth=1, label="The same, for\nrandom laws")
        axes.set(xlabel="Tables trained on", ylabel=f"Laws, from {candidates} candidates")
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(frameon=False, loc="outside right upper")
        figure.savefig(path, metadata={"Date": None})


@np.errstate(all="ignore")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=["large"])
    parser.add_argument("--tables", type=int, default=250)
    parser.add_argument("--candidates", type=int, default=32)
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument("--curve", metavar="SVG", help="draw recovery against training")
    args = parser.parse_args()
    problems, count, shares = list(draw_problems(args.tables, args.seed)), args.candidates, {}
    print(f"{len(problems):<4} {'laws':25}", *(f"{test:>19}" for test in TESTS))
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
