"""A GPT-2 with its tokenizer, and what it has been taught."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import msgspec
import torch
from torch import Tensor

from eqseek.errors import InputError
from eqseek.language.leaves import WORDS, LeafPrompt
from eqseek.language.notation import Notation, words_of
from eqseek.language.prompt_grammar import END, AnyPrompt, Syntax
from eqseek.language.prompts import NAMES
from eqseek.language.skeletons.tokens import LONGEST

LORA_LAYERS = ("c_attn", "c_proj", "c_fc")  # every linear layer but the output
LORA_GAIN = 4  # alpha over rank
USUAL_RANK, MOST_RANK = 8, 256
LARGE_WIDTH = 256  # a wider network is worth a GPU, and too big to copy whole


class Label(msgspec.Struct, frozen=True):
    """What a model's folder says beyond the files that transformers and peft read."""

    notation: Notation = "infix"
    operators: tuple[str, ...] = tuple(sorted(NAMES))  # those that it has seen in prompts
    base: str | None = None  # the model under an adapter
    rank: Annotated[int, msgspec.Meta(ge=0, le=MOST_RANK)] = 0  # of that adapter
    training: dict[str, Any] = {}
    format: Literal[1] = 1


@dataclass
class ExpressionModel:
    """The network stays in evaluation mode and in float32, so it has no dropout at any time."""

    network: Any  # GPT2LMHeadModel, with peft's layers in it if it has an adapter
    tokenizer: Any
    label: Label = field(default_factory=Label)
    _spellings: dict[str, tuple[int, ...]] = field(default_factory=dict, repr=False)
    _syntaxes: dict[AnyPrompt, Syntax] = field(default_factory=dict, repr=False, init=False)

    def __post_init__(self) -> None:
        self.network.eval().float()
        self._spellings[END] = (self.end,)

    def __deepcopy__(self, memo: dict[int, Any]) -> ExpressionModel:
        """Copies share whatever training leaves alone, which is most of a full GPT-2."""
        frozen = [weight for weight in self.network.parameters() if not weight.requires_grad]
        memo.update({id(each): each for each in (*frozen, self.network.config)})
        return replace(self, network=copy.deepcopy(self.network, memo))

    @property
    def is_large(self) -> bool:
        return bool(self.network.config.n_embd > LARGE_WIDTH)

    @property
    def max_tokens(self) -> int:
        """In an expression: room for the corpus's longest, by how variables are spelt."""
        if self.label.notation == "leaves":
            return LONGEST * len(self.spell(" x1"))
        return 28 + 12 * len(self.spell(" x_1"))

    @property
    def has_leaf_words(self) -> bool:
        """Whether each word of the leaf notation is one token."""
        return all(len(self.spell(f" {word}")) == 1 for word in WORDS)

    @property
    def end(self) -> int:
        return int(self.tokenizer.eos_token_id)

    @property
    def device(self) -> torch.device:
        return self.outputs.device

    @property
    def outputs(self) -> Tensor:
        """A line for each token; its product with a hidden state is that token's logit."""
        weight: Tensor = self.network.lm_head.weight
        return weight

    @property
    def trainable(self) -> dict[str, Tensor]:
        return {name: w for name, w in self.network.named_parameters() if w.requires_grad}

    def spell(self, word: str) -> tuple[int, ...]:
        if word not in self._spellings:
            self._spellings[word] = tuple(self._encode(word))
        return self._spellings[word]

    def syntax(self, prompt: AnyPrompt) -> Syntax:
        syntax = self._syntaxes.get(prompt) or Syntax(prompt, self.label.notation, self.spell)
        if isinstance(prompt, LeafPrompt):  # there are only a few
            self._syntaxes[prompt] = syntax
        return syntax

    def encode_prompt(self, prompt: AnyPrompt) -> list[int]:
        if isinstance(prompt, LeafPrompt):
            return list(self.spell(prompt.text))
        return self._encode(prompt.text)

    def encode_expression(self, text: str) -> list[int]:
        """Word by word, so that a bracket is always one token; and then the end of the text."""
        is_spaced = self.label.notation == "leaves"
        words = [f" {word}" for word in text.split()] if is_spaced else words_of(f" {text}")
        return [token for word in (*words, END) for token in self.spell(word)]

    def decode(self, tokens: list[int]) -> str:
        text: str = self.tokenizer.backend_tokenizer.decode(tokens, skip_special_tokens=False)
        return text.strip()

    def check_room(self, tokens: int) -> None:
        if tokens > (most := self.network.config.n_positions):
            raise InputError(
                f"the prompt and expression need at least {tokens} tokens, and the model holds "
                f"{most}; leave out some variables, or use a larger model such as gpt2"
            )

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.backend_tokenizer.encode(text, add_special_tokens=False).ids)


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def lora_config(rank: int) -> Any:
    from peft import LoraConfig

    return LoraConfig(
        r=rank, lora_alpha=LORA_GAIN * rank, target_modules=list(LORA_LAYERS),
        fan_in_fan_out=True, task_type="CAUSAL_LM",
    )  # fmt: skip


def add_adapter(network: Any, rank: int) -> None:
    """Freeze the network, and give it a LoRA adapter that as yet changes nothing."""
    from peft import inject_adapter_in_model

    inject_adapter_in_model(lora_config(rank), network).eval()
