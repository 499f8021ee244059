"""The shape of the network. The defaults make 65,853 parameters."""

from __future__ import annotations

from dataclasses import dataclass

from eqseek.errors import InputError
from eqseek.language.features import FEATURES
from eqseek.language.vocabulary import DEFAULT_TOKENS, Vocabulary

SHORTEST = 8  # tokens: room for a function of one column


@dataclass(frozen=True)
class SymbolicRegressionConfig:
    max_variables: int = 4
    features: str = "squashed"  # a key of `language.features.FEATURES`
    phi_widths: tuple[int, ...] = (128, 128, 64)
    rho_widths: tuple[int, ...] = (64,)  # its last layer is `hidden_size` wide
    embedding_size: int = 32
    hidden_size: int = 64
    max_length: int = 50  # tokens written, EOS included
    tokens: tuple[str, ...] = DEFAULT_TOKENS

    def __post_init__(self) -> None:
        if self.features not in FEATURES:
            raise InputError(f"unknown features {self.features!r}; choose from: {' '.join(FEATURES)}")
        widths = (*self.phi_widths, *self.rho_widths, self.embedding_size, self.hidden_size)
        if not self.phi_widths or min(*widths, self.max_variables) < 1:
            raise InputError("a layer's width or the number of variables is below 1; raise it")
        if self.max_length < SHORTEST:
            raise InputError(f"max_length is {self.max_length}; give {SHORTEST} or more")
        Vocabulary(self.tokens)

    @property
    def input_size(self) -> int:
        return FEATURES[self.features].per_column * (self.max_variables + 1)
