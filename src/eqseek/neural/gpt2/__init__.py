"""Seriguela: GPT-2 fine-tuned to write expressions, then trained by PPO on one table."""

from eqseek.neural.extras import require

require("llm")
