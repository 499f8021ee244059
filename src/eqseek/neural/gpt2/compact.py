"""The compact preset: GPT-2's architecture at a small size, with a vocabulary for expressions."""

from __future__ import annotations

from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from eqseek.language.notation import ARITIES, POWERS
from eqseek.language.prompts import CONSTANT_NAME, FUNCTIONS

# More would write better expressions, and leave PPO fewer of them in its minute.
LAYERS, WIDTH, HEADS, POSITIONS = 3, 64, 4, 256
FIRST_SPREAD = 0.06  # of the weights; GPT-2's 0.02 suits a network ten times as wide
# Radians a position, and amplitudes, at which the token before wins by about eight nats.
FASTEST_WAVE, WAVE_RATIO, WAVE_HEIGHT, SHARPNESS = 2.6, 0.62, 0.15, 1.5
END_OF_TEXT, UNKNOWN = "<|endoftext|>", "<|unknown|>"


def compact_tokenizer() -> Any:
    """A word is one token, but for a variable's later digits: so any x_n can be written."""
    tokens = [
        END_OF_TEXT, UNKNOWN, "vars:", "oper:", "cons:", "expr:", "(", ")", CONSTANT_NAME,
        *ARITIES, *(f"{name}(" for name in FUNCTIONS), *map(str, POWERS.values()),
        *(f"x_{digit}" for digit in range(1, 10)), *(f"##{digit}" for digit in range(10)),
    ]  # fmt: skip
    ids = {token: k for k, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token=UNKNOWN))
    tokenizer.normalizer = normalizers.Replace(",", " ")
    word = Regex(r"[a-z][a-z0-9]*[(:]|\*\*|\w+|\S")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(word, "removed", invert=True)
    tokenizer.decoder = decoders.WordPiece(cleanup=False)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token=END_OF_TEXT, unk_token=UNKNOWN
    )


def compact_network(tokenizer: Any) -> Any:
    config = GPT2Config(
        vocab_size=len(tokenizer), n_positions=POSITIONS, n_embd=WIDTH, n_layer=LAYERS,
        n_head=HEADS, activation_function="relu", initializer_range=FIRST_SPREAD,
        resid_pdrop=0.0, embd_pdrop=0.0, attn_pdrop=0.0,
        bos_token_id=tokenizer.eos_token_id, eos_token_id=tokenizer.eos_token_id,
    )  # fmt: skip
    network = GPT2LMHeadModel(config)
    _look_back(network.transformer)
    return network


@torch.no_grad()
def _look_back(body: Any) -> None:
    """Start the first head off attending to the token before, by way of waves in the positions.

    Copying a variable of several digits from the prompt needs such a head, and from random
    weights none had formed after 200,000 samples.
    """
    size = WIDTH // HEADS
    rates = FASTEST_WAVE * WAVE_RATIO ** torch.arange(size // 2)
    angles = torch.arange(POSITIONS)[:, None] * rates
    body.wte.weight[:, :size] = 0
    body.wpe.weight *= 0.1
    body.wpe.weight[:, :size] = WAVE_HEIGHT * torch.cat([angles.cos(), angles.sin()], 1)
    cos, sin = rates.cos().diag(), rates.sin().diag()
    one_back = torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
    weight = body.h[0].attn.c_attn.weight
    for start, block in ((0, one_back), (WIDTH, torch.eye(size))):  # its queries, and its keys
        weight[:, start : start + size] = 0
        weight[:size, start : start + size] = SHARPNESS * block
