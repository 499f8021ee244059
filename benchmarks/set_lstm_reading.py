"""Does the network read its input? It meets two controls, under the same constant fitting.

python benchmarks/set_lstm_reading.py [--strict]
"""

from __future__ import annotations

import argparse
from random import Random

import numpy as np

from eqseek.expression.random_formulas import random_formula
from eqseek.language.problems import FormulaPool, Problems
from eqseek.language.reading import stack
from eqseek.neural.set_lstm import SymbolicRegressionModel
from eqseek.neural.set_lstm.assessment import SOLVED, assess, best_r2
from eqseek.neural.set_lstm.pretraining import POINTS, Pretraining, unseen_problems


def others(problems: Problems) -> np.ndarray:
    """For each problem another with as many columns, so that the count gives nothing away."""
    partners = np.arange(len(problems.y))
    for count in np.unique(problems.columns):
        alike = np.flatnonzero(problems.columns == count)
        partners[alike] = np.roll(alike, 1)
    return partners


def random_tokens(model: SymbolicRegressionModel, columns: int, chance: Random) -> list[int]:
    while True:
        tokens = model.tokenizer.spell(random_formula(chance, columns))
        if len(tokens) <= model.config.max_length + 1:
            return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=1000)
    parser.add_argument("--samples", type=int, default=32)
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument("--temperature", type=float, default=1.0)
    parser.add_argument("--strict", action="store_true", help="only forms never trained on")
    args = parser.parse_args()
    model, chance = SymbolicRegressionModel.from_pretrained(), Random(args.seed + 1)
    config = model.config
    if args.strict:
        problems = unseen_problems(model, Pretraining().pool(model), args.problems, args.seed)
    else:
        shape = model.tokenizer, config.max_variables, config.max_length
        pool = FormulaPool(*shape, 20 * args.problems, args.seed)
        problems = pool.draw(args.problems, max(POINTS), args.seed)

    def sampled(order: np.ndarray) -> np.ndarray:
        options = {"temperature": args.temperature, "num_return_sequences": args.samples}
        return model.generate(problems.X[order], problems.y[order], seed=0, **options).numpy()

    counts = np.repeat(problems.columns, args.samples).tolist()
    drawn = [random_tokens(model, count, chance) for count in counts]
    writers = {
        "its own points": sampled(np.arange(args.problems)),
        "another's points": sampled(others(problems)),
        "random formulas": stack(drawn, config.max_length + 1),
    }
    print(f"Share with R² > {SOLVED}: overall, then by the number of variables")
    for name, tokens in writers.items():
        tokens = tokens.reshape(args.problems, args.samples, -1)
        solved = best_r2(model.tokenizer, problems, tokens) > SOLVED
        shares = [solved[problems.columns == count].mean() for count in np.unique(counts)]
        print(f"{name:18}{solved.mean():7.1%}  ", *(f"{share:6.1%}" for share in shares))
    print(assess(model, problems))


if __name__ == "__main__":
    main()
