"""`eqseek train gpt2`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from eqseek.cli.bars import progress_bar
from eqseek.cli.options import option
from eqseek.cli.streams import note, tell
from eqseek.errors import InputError

_CORPUS = option("FOLDER", "From `eqseek corpus`. Default: corpus.")
_OUT = option("FOLDER", "For the checkpoint and the finished model. Default: expression-model.")
_BASE = option(
    "MODEL",
    "gpt2 (the default), gpt2-medium, gpt2-large, gpt2-xl, a folder, hf://owner/name, "
    "or compact for the small preset.",
)
_NOTATION = option(
    "NAME", "infix or prefix; leaves for a corpus of those. Default: the corpus's first."
)
_RANK = option("N", "Of the LoRA adapter. Default: 8.")
_ALL_WEIGHTS = typer.Option("--all-weights", help="Train every weight, with no adapter.")
_SAMPLES = option("N", "Examples to train on. Default: one pass, or no limit with --minutes.")
_MINUTES = option("M", "Time to train for. On a CPU it is processor time, summed over cores.")
_BATCH_SIZE = option("N", "Default: 8, or 64 for compact.")
_RATE = option("RATE", "Default: 6e-4 for an adapter, 5e-5 for all weights, 4e-3 for compact.")
_SEED = option("N", "Default: 0.")
_JOBS = option("N", "Cores to use. Default: all.")
_EVERY = option("SECONDS", "Of training, between checkpoints. Default: 300.")


def train_gpt2(
    corpus: Annotated[Path, _CORPUS] = Path("corpus"),
    out: Annotated[Path, _OUT] = Path("expression-model"),
    base: Annotated[str, _BASE] = "gpt2",
    notation: Annotated[Literal["infix", "prefix", "leaves"] | None, _NOTATION] = None,
    rank: Annotated[int | None, _RANK] = None,
    all_weights: Annotated[bool, _ALL_WEIGHTS] = False,
    samples: Annotated[int | None, _SAMPLES] = None,
    minutes: Annotated[float | None, _MINUTES] = None,
    batch_size: Annotated[int | None, _BATCH_SIZE] = None,
    learning_rate: Annotated[float | None, _RATE] = None,
    seed: Annotated[int, _SEED] = 0,
    jobs: Annotated[int | None, _JOBS] = None,
    checkpoint_every: Annotated[float, _EVERY] = 300,
) -> None:
    """Fine-tune GPT-2 to write expressions. The same command resumes from its last checkpoint."""
    if all_weights and rank:
        raise InputError("--all-weights trains no adapter, so it has no --rank; give only one")
    from eqseek.neural.gpt2.finetuning import FineTuner, FineTuning

    rank = 0 if all_weights else rank
    plan = FineTuning(base, notation, rank, samples, minutes, batch_size, learning_rate, seed)
    tuner = FineTuner(corpus, out, plan, jobs, checkpoint_every)
    if tuner.progress.steps:
        note(f"resuming after {tuner.progress.steps * tuner.batch_size:,} samples")
    try:
        with progress_bar(f"Training on {tuner.model.device}") as show:
            for step in tuner.run():
                show(step.fraction, f"Loss {step.loss:.3f}")
                if seen := step.validation:
                    tell(
                        f"{seen.samples:>10,} samples  {seen.minutes:5.1f} min  loss "
                        f"{step.loss:.3f}  validation loss {seen.loss:.3f}, {seen.valid:.1%} valid"
                    )
    except KeyboardInterrupt:
        tell("Interrupted. The same command resumes from the last checkpoint.")
        raise
    print(f"Saved the model in {str(out)!r}.")
