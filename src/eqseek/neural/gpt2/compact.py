"""The compact preset: GPT-2's architecture at a small size, with a vocabulary for expressions."""

from __future__ import annotations

from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from eqseek.language.leaves import WORDS
from eqseek.language.notation import ARITIES, POWERS, Notation
from eqseek.language.prompts import CONSTANT_NAME, FUNCTIONS
from eqseek.language.skeletons.tokens import COLUMNS
from eqseek.neural.gpt2.model import ExpressionModel

# More would write better expressions, and leave PPO fewer of them in its time.
PUBLISHED_SIZE = {"n_layer": 3, "n_embd": 64, "n_positions": 256}
LEAF_SIZE = {"n_layer": 2, "n_embd": 48, "n_inner": 128, "n_positions": 64}
HEADS = 4
FIRST_SPREAD = 0.06  # of the weights; GPT-2's 0.02 suits a network ten times as wide
SIGNAL = 0.2  # the first size of embeddings; Adam's early steps would drown smaller ones
# Positions are waves of so many radians a token. A wired head's choice wins by about seven nats.
FASTEST_WAVE, WAVE_RATIO, SHARPNESS = 2.6, 0.62, 1.5
END_OF_TEXT, UNKNOWN = "<|endoftext|>", "<|unknown|>"


def compact_model(notation: Notation) -> ExpressionModel:
    """With untrained weights."""
    is_leaves = notation == "leaves"
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=_leaf_tokenizer() if is_leaves else _published_tokenizer(),
        eos_token=END_OF_TEXT, unk_token=UNKNOWN,
    )  # fmt: skip
    config = GPT2Config(
        vocab_size=len(tokenizer), n_head=HEADS, activation_function="relu",
        initializer_range=FIRST_SPREAD, resid_pdrop=0.0, embd_pdrop=0.0, attn_pdrop=0.0,
        bos_token_id=tokenizer.eos_token_id, eos_token_id=tokenizer.eos_token_id,
        **(LEAF_SIZE if is_leaves else PUBLISHED_SIZE),
    )  # fmt: skip
    network = GPT2LMHeadModel(config)
    _wire_for_copying(network.transformer)
    return ExpressionModel(network, tokenizer)


def _leaf_tokenizer() -> Any:
    counts = map(str, range(1, COLUMNS + 1))
    tokens = [END_OF_TEXT, UNKNOWN, "vars:", *counts, "free", "expr:", *WORDS]
    tokenizer = Tokenizer(models.WordLevel({token: k for k, token in enumerate(tokens)}, UNKNOWN))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def _published_tokenizer() -> Any:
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
    return tokenizer


@torch.no_grad()
def _wire_for_copying(body: Any) -> None:
    """Start two heads off as an induction circuit: what followed this token before, comes next.

    That is how a variable of several digits is copied from the prompt, or a group of columns from
    an earlier term, and a short run would not form it from random weights. Training may change it.
    """
    positions, width = body.wpe.weight.shape
    size, same = width // HEADS, torch.eye(width // HEADS)
    # Quarters of the hidden state: the position, two views of the token, and the token before.
    position, name, content, before = (slice(k * size, (k + 1) * size) for k in range(4))
    rates = FASTEST_WAVE * WAVE_RATIO ** torch.arange(size // 2)
    angles = torch.arange(positions)[:, None] * rates
    cos, sin = rates.cos().diag(), rates.sin().diag()
    one_back = torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
    body.wpe.weight.zero_()[:, position] = 2 * SIGNAL * torch.cat([angles.cos(), angles.sin()], 1)
    body.wte.weight.zero_()[:, size : 3 * size].normal_(0, SIGNAL)
    body.ln_f.weight.fill_(2 * SIGNAL)
    for block in body.h:
        block.attn.c_proj.weight.zero_()
        block.mlp.c_proj.weight.zero_()
    for block, turn, asks, answers, reads, writes in (
        (body.h[0], one_back, position, position, name, before),
        (body.h[1], same, name, before, content, content),
    ):
        queries, keys, values = (part[:, :size] for part in block.attn.c_attn.weight.chunk(3, 1))
        queries.zero_()[asks], keys.zero_()[answers] = SHARPNESS * turn, SHARPNESS * same
        values.zero_()[reads], block.attn.c_proj.weight[:size, writes] = same, SIGNAL * same
