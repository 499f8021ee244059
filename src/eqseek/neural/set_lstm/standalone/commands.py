"""The commands of a standalone network, and the names that its module offers."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import torch

from eqseek.errors import InputError
from eqseek.neural.folders import check_free
from eqseek.neural.set_lstm.config import SymbolicRegressionConfig
from eqseek.neural.set_lstm.demo_laws import DEMO_LAWS, DEMO_POINTS
from eqseek.neural.set_lstm.model import FILES, SymbolicRegressionModel
from eqseek.neural.set_lstm.rounds import Round
from eqseek.neural.set_lstm.standalone.forms import calculate
from eqseek.neural.set_lstm.standalone.training import SelfTraining, self_train
from eqseek.neural.set_lstm.tokenizer import SymbolicRegressionTokenizer

__all__ = ["SymbolicRegressionConfig", "SymbolicRegressionTokenizer", "main"]

_SETTINGS = {
    "rounds": int,
    "candidates": int,
    "threshold": float,
    "patience": int,
    "temperature": float,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Find formulas for points, with PyTorch alone.")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="show the network points from a few laws")
    train = commands.add_parser("selftrain", help="train it on your points, and print the formula")
    train.add_argument(
        "--x", type=numbers, action="append", required=True, help="one for each variable"
    )
    train.add_argument("--y", type=numbers, required=True, help='the targets, as "1,2,3"')
    train.add_argument("--save", metavar="FOLDER", type=Path, help="for the adapted network")
    for name, kind in _SETTINGS.items():
        train.add_argument(f"--{name}", type=kind, default=getattr(SelfTraining, name))
    for command in demo, train:
        command.add_argument("--model", metavar="FOLDER", help="default: the one beside this code")
        command.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(_with_lists_attached(arguments or sys.argv[1:]))
    try:
        model = SymbolicRegressionModel.from_pretrained(options.model)
        (_demonstrate if options.command == "demo" else _train)(model, options)
    except (InputError, OSError) as error:
        parser.exit(2, f"error: {error}\n")


def numbers(text: str) -> list[float]:
    return [float(each) for each in (text.split(",") if "," in text else text.split())]


def _with_lists_attached(arguments: list[str]) -> list[str]:
    """Or else a list that starts with a minus would be taken for an option."""
    words = iter(arguments)
    return [f"{word}={next(words, '')}" if word in ("--x", "--y") else word for word in words]


def _demonstrate(model: SymbolicRegressionModel, options: argparse.Namespace) -> None:
    one_look = SelfTraining(1, 256, random_share=0, recombined_share=0, learning_rate=0)
    chance = torch.Generator().manual_seed(options.seed % 2**63)
    for law, columns, (low, high) in DEMO_LAWS:
        if columns <= model.config.max_variables:
            X = low + (high - low) * torch.rand(DEMO_POINTS, columns, generator=chance).double()
            best = self_train(X, y := calculate(law, X), one_look, model=model, seed=options.seed)
            print(f"{DEMO_POINTS} points from  {law}")
            greedy = model.tokenizer.decode(model.generate(X, y)[0].tolist())
            print(f"  greedy form   {greedy or 'a monomial'}")
            print(f"  best sample   {best.formula}   R2 {best.r2:.6f}\n", flush=True)


def _train(model: SymbolicRegressionModel, options: argparse.Namespace) -> None:
    def report(last: Round) -> None:
        scores = f"reward {last.quality:.3f}  validation R2 {last.validation_r2:.6f}"
        print(f"round {last.number:>3}  {scores}", file=sys.stderr)

    for column in options.x:
        if len(column) != len(options.y):
            raise InputError(f"--x has {len(column)} values and --y has {len(options.y)}")
    if options.save:
        check_free(options.save, FILES)
    settings = SelfTraining(**{name: getattr(options, name) for name in _SETTINGS})
    rows = [*zip(*options.x, strict=True)]
    adapted = self_train(rows, options.y, settings, model=model, seed=options.seed, observe=report)
    print(f"y = {adapted.formula}\nR2 = {adapted.r2:.6f}")
    if options.save:
        adapted.model.save_pretrained(options.save)
