"""Seriguela: GPT-2 fine-tuned to write expressions, then trained by PPO on one table."""

from eqseek.extras import require

require("llm")

from eqseek.neural.gpt2.episode import PPO, Episode  # noqa: E402
from eqseek.neural.gpt2.evaluation import Examination  # noqa: E402
from eqseek.neural.gpt2.finetuning import FineTuner, FineTuning  # noqa: E402
from eqseek.neural.gpt2.ppo import Update  # noqa: E402
from eqseek.neural.gpt2.sampling import Sampler, Spread, write  # noqa: E402
from eqseek.neural.gpt2.storage import load_base, load_model  # noqa: E402

__all__ = [
    "PPO",
    "Episode",
    "Examination",
    "FineTuner",
    "FineTuning",
    "Sampler",
    "Spread",
    "Update",
    "load_base",
    "load_model",
    "write",
]
