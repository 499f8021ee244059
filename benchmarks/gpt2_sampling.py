"""Expressions sampled a second, by eqseek and by transformers' `generate`, from one model.

python benchmarks/gpt2_sampling.py compact --batch 1024
python benchmarks/gpt2_sampling.py gpt2 --batch 128 --repeats 1
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable

import torch

from eqseek.language.leaves import LeafPrompt
from eqseek.language.prompts import Prompt
from eqseek.neural.gpt2 import load_model, write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    model = load_model(args.model)
    is_leaves = model.label.notation == "leaves"
    prompt = LeafPrompt.of(2) if is_leaves else Prompt.of([1, 2], model.label.operators)
    tokens = torch.tensor([model.encode_prompt(prompt)])

    def ours(count: int, seed: int) -> list[str]:
        return write(model, prompt, count, seed=seed)

    def plain(count: int, seed: int) -> list[str]:
        """With its cache, and stopping when every row has ended."""
        torch.manual_seed(seed)
        rows = model.network.generate(
            tokens, attention_mask=torch.ones_like(tokens), do_sample=True, pad_token_id=model.end,
            num_return_sequences=count, max_new_tokens=model.max_tokens,
        )  # fmt: skip
        return model.tokenizer.batch_decode(rows[:, tokens.shape[1] :], skip_special_tokens=True)

    def rate(sample: Callable[[int, int], list[str]]) -> float:
        sample(1, 0)
        rates, texts = [], []
        for seed in range(args.repeats):
            began = time.perf_counter()
            texts += sample(args.batch, seed)
            rates.append(args.batch / (time.perf_counter() - began))
        median, length = statistics.median(rates), statistics.mean(map(len, texts))
        print(f"{sample.__name__}: {median:,.1f} expressions a second, of {length:.1f} characters")
        return median

    print(f"{rate(ours) / rate(plain):.1f} times as fast")


if __name__ == "__main__":
    main()
