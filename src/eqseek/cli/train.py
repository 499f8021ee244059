"""`eqseek train`, with one subcommand for each network."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eqseek.cli.bars import progress_bar
from eqseek.cli.options import option
from eqseek.cli.streams import note, tell
from eqseek.errors import InputError

if TYPE_CHECKING:
    from eqseek.neural.set_lstm.pretraining import Pretrainer

train = typer.Typer(help="Pre-train a network on random formulas.", rich_markup_mode=None)

_OUT = option("FOLDER", "For the checkpoint and the finished model. Default: set-lstm.")
_SETS = option("N", "Point sets to train on. Default: 20 million, or 6.5 for the large preset.")
_PRESET = option("NAME", "small: 65,853 parameters, the default. large: skeletons, ten variables.")
_SEED = option("N", "Default: 0.")
_BATCH_SIZE = option("N", "Sets in a step. Default: 256, or 512 for the large preset.")
_VARIABLES = option("N", "The most variables that the model takes. Default: 4.")
_CONFIG = option("FILE", "JSON with other widths, tokens or features, as in a config.json.")
_JOBS = option("N", "Cores to use. Default: 1, since the default network gains little from more.")
_EVERY = option("N", "Sets between checkpoints. Default: a million.")
_GUIDE_OUT = option("FOLDER", "For the checkpoint and the finished model. Default: guide.")
_GUIDE_SETS = option("N", "Point sets to train on. Default: 6.5 million.")


@train.command()
def set_lstm(
    out: Annotated[Path, _OUT] = Path("set-lstm"),
    preset: Annotated[str, _PRESET] = "small",
    sets: Annotated[int | None, _SETS] = None,
    seed: Annotated[int, _SEED] = 0,
    batch_size: Annotated[int | None, _BATCH_SIZE] = None,
    variables: Annotated[int | None, _VARIABLES] = None,
    config: Annotated[Path | None, _CONFIG] = None,
    jobs: Annotated[int, _JOBS] = 1,
    checkpoint_every: Annotated[int, _EVERY] = 1_000_000,
) -> None:
    """Train the DeepSets + LSTM network. The same command resumes from its last checkpoint."""
    from eqseek.neural.set_lstm.config import PRESETS, SymbolicRegressionConfig
    from eqseek.neural.set_lstm.pretraining import PLANS, Pretrainer, Pretraining

    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; choose from: {' '.join(PRESETS)}")
    shape = PRESETS[preset]
    if config:
        shape = SymbolicRegressionConfig.from_json_file(config, shape)
    if variables is not None:
        shape = replace(shape, max_variables=variables)
    usual = PLANS["large" if shape.writes_skeletons else "small"]
    sets = usual.sets if sets is None else sets
    batch_size = usual.batch_size if batch_size is None else batch_size
    trainer = Pretrainer(shape, Pretraining(sets, seed, batch_size, jobs), out, checkpoint_every)
    if trainer.done:
        note(f"resuming after {trainer.done * batch_size:,} sets")
    try:
        _follow(trainer)
    except KeyboardInterrupt:
        tell("Interrupted. The same command resumes from the last checkpoint.")
        raise
    print(f"Saved the network in {str(out)!r}.")


def _follow(trainer: Pretrainer) -> None:
    """A bar on a terminal, and anywhere a line for each checkpoint."""
    with progress_bar("Drawing formulas") as show:
        for step in trainer.run():
            show(step.sets / trainer.plan.sets, f"Loss {step.loss:.3f}")
            if step.assessment:
                tell(f"{step.sets:>12,} sets  loss {step.loss:.3f}  {step.assessment}")


@train.command()
def guide(
    out: Annotated[Path, _GUIDE_OUT] = Path("guide"),
    sets: Annotated[int | None, _GUIDE_SETS] = None,
    seed: Annotated[int, _SEED] = 0,
) -> None:
    """Train the search's guide. It is the same as `set-lstm --preset large`."""
    if (earlier := out / "guide-checkpoint.pt").exists():
        raise InputError(
            f"{str(earlier)!r} is from the guide of eqseek 0.1.0, which was another network; "
            "choose another folder, to train the present one"
        )
    set_lstm(out, "large", sets, seed)
