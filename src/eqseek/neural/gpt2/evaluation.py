"""Seriguela's evaluations, on the same prompts and problems for every model."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from eqseek.errors import InputError, check_whole
from eqseek.language.corpus.records import SUMMARY_FILE, Split
from eqseek.language.prompts import Prompt
from eqseek.neural.folders import Place, read_file
from eqseek.neural.gpt2.episode import PPO
from eqseek.neural.gpt2.fluency import fluency, with_unseen_variables
from eqseek.neural.gpt2.nguyen import LAWS, trial
from eqseek.neural.gpt2.storage import load_base, load_model, ready_for_ppo

UNTUNED = "base:"


class _Summary(msgspec.Struct):
    variable_uses: dict[int, int]


class Examination:
    """A count of zero leaves its part out. Only the prompts need the corpus."""

    def __init__(
        self,
        corpus: Place,
        prompts: int = 1000,
        unseen: int = 200,
        mask: bool = False,
        samples: int = 0,
        seed: int = 0,
    ) -> None:
        counts = {"prompts": prompts, "unseen prompts": unseen, "samples": samples}
        for what, count in counts.items():
            check_whole(f"the number of {what}", count, 0)
        check_whole("the seed", seed, 0)
        if not any(counts.values()):
            raise InputError("there is nothing to evaluate; ask for some prompts or samples")
        self.mask, self.samples, self.seed = mask, samples, seed
        self.parts: dict[str, list[Prompt]] = {}
        if prompts or unseen:
            split = Split(corpus, "test")
            places = range(min(max(prompts, unseen), len(split)))
            given = [split.example(place, "infix")[0] for place in places]
            self.parts["test"] = given[:prompts]
        if unseen:
            decode, advice = msgspec.json.Decoder(_Summary).decode, "make the corpus again"
            seen = read_file(Path(corpus, SUMMARY_FILE), decode, advice).variable_uses
            self.parts["unseen"] = with_unseen_variables(given[:unseen], max(seen, default=0), seed)

    def report(
        self, name: str, show: Callable[[float, str], None] = lambda *_: None
    ) -> dict[str, Any]:
        """Of a fine-tuned model, or with "base:" before its name, of one that is not."""
        is_untuned = name.startswith(UNTUNED)
        model = load_base(name.removeprefix(UNTUNED)) if is_untuned else load_model(name)
        model = ready_for_ppo(model)
        report: dict[str, Any] = {"notation": model.label.notation, "problems": []}
        for part, prompts in self.parts.items():
            if prompts:
                observe = lambda done, part=part: show(done, f"Sampling {part} prompts")  # noqa: E731
                report[part] = fluency(model, prompts, self.mask, self.seed, observe)._asdict()
        for place in range(len(LAWS) if self.samples else 0):
            show(place / len(LAWS), "Running PPO")
            found = trial(model, place + 1, self.samples, PPO.suiting(model), self.seed)
            report["problems"].append(found._asdict())
        return report
