"""The compact preset: GPT-2's architecture at a small size, with a vocabulary for expressions."""

from __future__ import annotations

from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from eqseek.language.notation import ARITIES, POWERS
from eqseek.language.prompts import CONSTANT_NAME, FUNCTIONS

# More would write better expressions, and leave PPO fewer of them in its minute.
LAYERS, WIDTH, HEADS, POSITIONS = 3, 64, 4, 256
FIRST_SPREAD = 0.06  # of the weights; GPT-2's 0.02 suits a network ten times as wide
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
    return GPT2LMHeadModel(config)
