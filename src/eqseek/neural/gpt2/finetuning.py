"""Supervised fine-tuning on a corpus. A step's batch depends only on the seed and the step."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
import torch

from eqseek.errors import InputError, check_whole
from eqseek.files import prepare
from eqseek.language.corpus.records import Split
from eqseek.language.leaves import OPERATORS
from eqseek.language.notation import NOTATIONS, Notation
from eqseek.neural.descent import descend, set_rate
from eqseek.neural.folders import Place
from eqseek.neural.gpt2.checkpoint import (
    CHECKPOINT_FILE,
    TrainingProgress,
    Validation,
    resume,
    suspend,
)
from eqseek.neural.gpt2.compact import compact_model
from eqseek.neural.gpt2.lessons import FULL_EVERY, RIVALS, Lesson, lesson, losses
from eqseek.neural.gpt2.model import (
    MOST_RANK,
    USUAL_RANK,
    ExpressionModel,
    Label,
    add_adapter,
    best_device,
)
from eqseek.neural.gpt2.storage import COMPACT, FULL, full_name, load_base, save_model
from eqseek.neural.seeding import seeded
from eqseek.neural.threads import torch_threads

WARM_UP, DECAY = 0.02, 0.6  # the shares of a run over which the rate rises, and falls to zero
FIRST_WARMTH = 0.02  # the share of the rate to begin with; at zero the first step would be wasted
BETAS = (0.9, 0.98)  # a shorter memory than Adam's usual 0.999 is noisier, but follows a short run
WEIGHT_DECAY = 0.01  # more keeps the weights smaller, and fits the corpus less closely
# Larger batches are steadier, but take memory, of which a full GPT-2 leaves little.
COMPACT_BATCH, FULL_BATCH = 64, 8
# Higher rates learn sooner, but undo what the weights knew. The compact preset knows nothing yet.
COMPACT_RATE, ADAPTER_RATE, ALL_WEIGHTS_RATE = 4e-3, 6e-4, 5e-5
SORTED_BATCHES = 16  # are sorted by length together, so that there is little padding
VALIDATION_BATCHES = 8  # more give a steadier figure, and a longer pause at each checkpoint
SURVEYED = 2000  # prompts that are read to learn which operators a corpus has


@dataclass(frozen=True)
class FineTuning:
    """None stands for a default that suits the base. A run ends with its samples or its minutes."""

    base: str = FULL  # "compact", a size of GPT-2, a folder or hf://owner/name
    notation: Notation | None = None  # infix, or leaves if the corpus is written in them
    rank: int | None = None  # of the LoRA adapter; zero trains all weights
    samples: int | None = None  # one pass over the corpus, or any number in `minutes`
    minutes: float | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("the rank", self.rank, 0, MOST_RANK)
        check_whole("the number of samples", self.samples, 1)
        check_whole("the batch size", self.batch_size, 1, 4096)
        check_whole("the seed", self.seed, 0, 2**32)
        if self.notation not in (None, *NOTATIONS):
            raise InputError(f"unknown notation {self.notation!r}; choose infix, prefix or leaves")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise InputError(f"the number of minutes is {self.minutes}; give a positive number")
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise InputError(f"the learning rate is {self.learning_rate}; give above 0, up to 1")
        is_compact = self.base == COMPACT
        if is_compact and self.rank:
            raise InputError("the compact preset starts untrained, so it takes no adapter's rank")
        rank = self.rank if self.rank is not None else 0 if is_compact else USUAL_RANK
        rate = COMPACT_RATE if is_compact else ADAPTER_RATE if rank else ALL_WEIGHTS_RATE
        for name, value in {
            "base": COMPACT if is_compact else full_name(self.base),
            "rank": rank,
            "batch_size": self.batch_size or (COMPACT_BATCH if is_compact else FULL_BATCH),
            "learning_rate": self.learning_rate or rate,
        }.items():
            object.__setattr__(self, name, value)


class Step(NamedTuple):
    fraction: float  # of the run
    loss: float  # cross-entropy, in nats a token
    validation: Validation | None  # made whenever a checkpoint is


class FineTuner:
    """One run, which lives in a folder. If that holds a checkpoint of the same run, it resumes."""

    def __init__(
        self,
        corpus: Place,
        folder: Place,
        plan: FineTuning | None = None,
        jobs: int | None = None,
        checkpoint_seconds: float = 300,
    ) -> None:
        check_whole("the number of jobs", jobs, 1, 1024)
        if not checkpoint_seconds > 0:
            raise InputError(f"checkpoints are {checkpoint_seconds} s apart; give more than 0")
        self.jobs, self.interval = jobs or torch.get_num_threads(), checkpoint_seconds
        self.training, self.validation = Split(corpus, "train"), Split(corpus, "validation")
        plan = plan or FineTuning()
        self.training.check_notation(
            notation := plan.notation or self.training.notations[0], "the notation"
        )
        self.plan = plan = replace(plan, notation=notation)
        self.folder = prepare(folder, CHECKPOINT_FILE)
        self.checkpoint, self.batch_size = self.folder / CHECKPOINT_FILE, plan.batch_size or 1
        if not self.checkpoint.exists() and any(
            not p.match(".eqseek-*.tmp") for p in self.folder.iterdir()
        ):
            raise InputError(f"{str(self.folder)!r} holds other files; choose an empty folder")
        self.samples = plan.samples or (math.inf if plan.minutes else len(self.training))
        self.model = self._untrained(notation)
        self.optimiser = torch.optim.AdamW(
            self.model.trainable.values(), betas=BETAS, weight_decay=WEIGHT_DECAY, fused=True
        )
        self.progress = TrainingProgress({**asdict(plan), "corpus": self.training.fingerprint})
        if self.checkpoint.exists():
            self.progress = resume(self.checkpoint, self.progress.plan, self.model, self.optimiser)

    def _untrained(self, notation: Notation) -> ExpressionModel:
        plan, rank, operators = self.plan, self.plan.rank or 0, set[str]()
        with seeded(plan.seed):
            model = compact_model(notation) if plan.base == COMPACT else load_base(plan.base)
            if rank:
                add_adapter(model.network, rank)
        for place in range(min(SURVEYED, len(self.training))):
            prompt = self.training.example(place, notation)[0]
            operators.update(prompt.operators or OPERATORS)
        model.label = Label(notation, tuple(sorted(operators)), plan.base if rank else None, rank)
        model.network.to(best_device())
        return model

    @property
    def fraction(self) -> float:
        done, seconds = self.progress, 60 * (self.plan.minutes or math.inf)
        return min(max(done.steps * self.batch_size / self.samples, done.seconds / seconds), 1)

    def run(self) -> Iterator[Step]:
        """Train to the end, yielding after each step. The folder then holds the finished model."""
        done, batches, saved_at = self.progress, self._batches(), self.progress.seconds
        while self.fraction < 1:
            with torch_threads(self.jobs):
                began = self._clock()
                loss, validation = self._step(next(batches)), None
                done.seconds += self._clock() - began
                if done.seconds - saved_at >= self.interval or self.fraction == 1:
                    validation, saved_at = self._validate(), done.seconds
                    done.validations.append(validation)
                    suspend(self.checkpoint, done, self.model, self.optimiser)
            yield Step(self.fraction, loss, validation)
        record = {"plan": done.plan, "validations": done.validations, "jobs": self.jobs}
        self.model.label = msgspec.structs.replace(self.model.label, training=record)
        save_model(self.model, self.folder)

    def _clock(self) -> float:
        """On a CPU it is processor time, so a run does the same work on a busy machine."""
        is_cpu = self.model.device.type == "cpu"
        return time.process_time() if is_cpu else time.perf_counter()

    def _batches(self) -> Iterator[list[Lesson]]:
        size, total = self.batch_size, len(self.training)
        first, skipped = divmod(self.progress.steps, SORTED_BATCHES)
        order = np.random.default_rng(self.plan.seed).permutation(total)
        for group in range(first, 2**62):
            places = np.arange(SORTED_BATCHES * size) + group * SORTED_BATCHES * size
            lessons = [lesson(self.model, self.training, place) for place in order[places % total]]
            lessons.sort(key=lambda each: each.length)
            turns = np.random.default_rng([self.plan.seed, group]).permutation(SORTED_BATCHES)
            yield from (lessons[k * size : (k + 1) * size] for k in turns[skipped:])
            skipped = 0

    def _step(self, batch: list[Lesson]) -> float:
        done, model, fraction = self.progress, self.model, self.fraction
        warmth = max(fraction / WARM_UP, FIRST_WARMTH)
        set_rate(self.optimiser, self.plan.learning_rate or 0, fraction, DECAY, warmth)
        is_full = done.steps % FULL_EVERY == 0 or len(model.outputs) <= RIVALS
        rivals = None if is_full else torch.tensor(done.rivals, device=model.device)
        found = losses(model, batch, rivals)
        if not math.isfinite(loss := found.cross_entropy.mean().item()):
            raise InputError("training has diverged; start again with a lower learning rate")
        descend(self.optimiser, found.total)
        done.steps += 1
        if is_full:
            done.rivals = found.rivals.tolist()
        return loss

    @torch.no_grad()
    def _validate(self) -> Validation:
        size, done = self.batch_size, self.progress
        places = range(min(VALIDATION_BATCHES * size, len(self.validation)))
        lessons = [lesson(self.model, self.validation, place) for place in places]
        lessons.sort(key=lambda each: each.length)
        found = [losses(self.model, lessons[k : k + size]) for k in places[::size]]
        loss = torch.cat([each.cross_entropy for each in found]).mean().item()
        strays = torch.split(torch.cat([e.stray for e in found]), [len(e.answer) for e in lessons])
        valid = sum(math.exp(-stray.sum().item()) for stray in strays) / len(lessons)
        rounded = (round(value, 4) for value in (done.seconds / 60, loss, valid))
        return Validation(done.steps * size, *rounded)
