"""A GPT-2 folder with random weights and a byte-level tokenizer, as a user might have."""

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import GPT2Config, GPT2LMHeadModel

from eqseek.language.prompts import NAMES, Prompt

VOCABULARY = 1700  # mostly unused, but enough that training shortlists its tokens


def save_tiny_gpt2(folder):
    tokenizer, text = ByteLevelBPETokenizer(), Prompt.of(range(1, 12), NAMES).text
    tokenizer.train_from_iterator(
        [text, text], 300, show_progress=False, special_tokens=["<|endoftext|>"]
    )
    # Dropout is high, so that a test fails if it is ever left on.
    config = GPT2Config(
        vocab_size=VOCABULARY, n_positions=256, n_embd=16, n_layer=2, n_head=2, resid_pdrop=0.5,
        attn_pdrop=0.5, initializer_range=0.2, bos_token_id=0, eos_token_id=0,
    )  # fmt: skip
    torch.manual_seed(0)
    GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer.save_model(str(folder))
    return folder
