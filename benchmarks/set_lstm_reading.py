"""Does the network read its input? It meets two controls, under the same constant fitting.

python benchmarks/set_lstm_reading.py
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from eqseek.language.problems import FormulaPool
from eqseek.neural.set_lstm import SymbolicRegressionModel
from eqseek.neural.set_lstm.assessment import SOLVED, assess
from eqseek.neural.set_lstm.courses import FormulaCourse
from eqseek.neural.set_lstm.pretraining import Pretraining

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from controls import solved_by


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=1000)
    parser.add_argument("--samples", type=int, default=32)
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument("--repeats", action="store_true", help="sample with replacement")
    args = parser.parse_args()
    model, count, seed = SymbolicRegressionModel.from_pretrained(), args.problems, args.seed
    shape = model.tokenizer, model.config.max_variables, model.config.max_length
    course = FormulaCourse(model, Pretraining.sets, Pretraining.seed)
    suites = {
        "Fresh problems": FormulaPool(*shape, 10 * count, seed).draw(
            count, max(course.POINTS), seed
        ),
        "Forms never trained on": course.unseen(count, seed),
    }
    for title, problems in suites.items():
        print(f"{title}: share with R² > {SOLVED}, overall and with 1, 2, ... variables")
        for name, solved in solved_by(
            model, problems, args.samples, seed, not args.repeats
        ).items():
            shares = [solved[problems.columns == k].mean() for k in sorted(set(problems.columns))]
            print(f"  {name:18}{solved.mean():7.1%}  ", *(f"{share:6.1%}" for share in shares))
        print(" ", assess(model, problems))


if __name__ == "__main__":
    main()
