"""Seriguela's evaluations, on the same prompts and problems for every model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from eqseek.errors import InputError, check_whole
from eqseek.language.corpus.records import SUMMARY_FILE, Split
from eqseek.language.prompt_grammar import AnyPrompt
from eqseek.language.prompts import Prompt
from eqseek.neural.folders import Place, read_file
from eqseek.neural.gpt2.episode import PPO
from eqseek.neural.gpt2.fluency import fluency, with_unseen_variables
from eqseek.neural.gpt2.model import Label
from eqseek.neural.gpt2.nguyen import LAWS, trial
from eqseek.neural.gpt2.storage import COMPACT, LEAVES, load_base, load_model, ready_for_ppo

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
        self.parts: dict[str, Sequence[AnyPrompt]] = {}
        self.split = split = Split(corpus, "test") if prompts or unseen else None
        if not split:
            return
        places = range(min(max(prompts, unseen), len(split)))
        given = [split.example(place, split.notations[0])[0] for place in places]
        self.parts["test"] = given[:prompts]
        # A corpus of leaves has every variable that its notation can write.
        if published := [each for each in given[:unseen] if isinstance(each, Prompt)]:
            decode, advice = msgspec.json.Decoder(_Summary).decode, "make the corpus again"
            seen = read_file(Path(corpus, SUMMARY_FILE), decode, advice).variable_uses
            self.parts["unseen"] = with_unseen_variables(published, max(seen, default=0), seed)

    @property
    def usual_model(self) -> str:
        """The shipped compact model that writes the corpus's notation."""
        return LEAVES if self.split and "leaves" in self.split.notations else COMPACT

    def report(
        self, name: str, show: Callable[[float, str], None] = lambda *_: None
    ) -> dict[str, Any]:
        """Of a fine-tuned model, or with "base:" before its name, of one that is not."""
        is_untuned = name.startswith(UNTUNED)
        model = load_base(name.removeprefix(UNTUNED)) if is_untuned else load_model(name)
        if self.split:
            if is_untuned:
                model.label = Label(self.split.notations[0])
            self.split.check_notation(model.label.notation, f"the notation of {name}")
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
