"""Our evaluator against Operon's, on the same random formulas, in float32, on one core.

Ours is also timed in float64, which the search uses and Operon's package does not offer.
It needs `pip install pyoperon`. Both write every row of every formula into fresh memory.
"""

from __future__ import annotations

import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import pyoperon

from eqseek.expression.parser import parse
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate_blocks

FORMULAS, NODES, NAMES = 200, 21, ["X1", "X2", "X3", "X4", "X5"]
MIXES = {"arithmetic": [], "with exp, log, sin, sqrt": ["exp", "log", "sin", "sqrt"]}
MIN_RATIO = 3


def random_text(rng: np.random.Generator, nodes: int, functions: list[str]) -> str:
    if nodes <= 1:
        return rng.choice(NAMES) if rng.random() < 0.7 else f"{rng.uniform(0.5, 3):.3f}"
    if functions and (nodes == 2 or rng.random() < 0.25):
        return f"{rng.choice(functions)}({random_text(rng, nodes - 1, functions)})"
    left = int(rng.integers(nodes // 2)) * 2 + 1
    operands = (random_text(rng, size, functions) for size in (left, nodes - 1 - left))
    return "(" + f" {rng.choice(list('+-*/'))} ".join(operands) + ")"


def contenders(texts: list[str], X: np.ndarray) -> list[Callable[[], np.ndarray]]:
    formulas = [parse(text, NAMES) for text in texts]
    dataset = pyoperon.Dataset(X)  # a view: the caller keeps X alive
    hashes = {variable.Name: variable.Hash for variable in dataset.Variables}
    trees = [pyoperon.InfixParser.Parse(text, hashes) for text in texts]

    def operon() -> np.ndarray:
        out = np.empty(len(trees) * len(X), np.float32)
        pyoperon.EvaluateTrees(trees, dataset, pyoperon.Range(0, len(X)), out, 1)
        return out.reshape(len(trees), -1)

    def ours(blocks: np.ndarray) -> np.ndarray:
        return evaluate_blocks(formulas, blocks)[:, : len(X)]

    return [operon, *(partial(ours, to_blocks(X, dtype=kind)) for kind in ("f4", "f8"))]


def main() -> None:
    rng = np.random.default_rng(0)
    print(f"{'formulas':<26}{'rows':>7}{'Operon':>9}{'ours':>9}{'ratio':>7}{'float64':>9}")
    for mix, functions in MIXES.items():
        texts = [random_text(rng, NODES, functions) for _ in range(FORMULAS)]
        for rows in (256, 1000, 10_000):
            X = np.asfortranarray(rng.uniform(1, 3, (rows, len(NAMES))), np.float32)
            runs = contenders(texts, X)
            agreement = np.isclose(*(run() for run in runs[:2]), rtol=1e-3, equal_nan=True).mean()
            assert agreement > 0.98, f"only {agreement:.1%} of the values agree"
            theirs, ours, double = (
                min(timeit.repeat(run, number=1, repeat=40)) * 1e9 / (FORMULAS * rows)
                for run in runs
            )
            print(
                f"{mix:<26}{rows:>7}{theirs:>9.2f}{ours:>9.2f}{theirs / ours:>7.1f}{double:>9.2f}"
            )
    print(f"Times are ns a formula and row. The target ratio is at least {MIN_RATIO}")


if __name__ == "__main__":
    main()
