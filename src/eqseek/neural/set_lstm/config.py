"""The shape of the network. The defaults make 65,853 parameters, and LARGE is the other preset."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import msgspec

from eqseek.errors import InputError, check_whole
from eqseek.language.features import FEATURES
from eqseek.language.skeletons.features import COLUMN_WIDTH
from eqseek.language.skeletons.tokens import COLUMNS, TOKENS
from eqseek.language.skeletons.tokens import LONGEST as LONGEST_SKELETON
from eqseek.language.vocabulary import DEFAULT_TOKENS, Vocabulary
from eqseek.neural.folders import Place, blaming, read_file

SHORTEST, LONGEST = 16, 500  # tokens. With fewer, there are too few forms to learn from
MOST_VARIABLES, WIDEST = 100, 2**14
SKELETON = "skeleton"  # the features of `language.skeletons`, which go with its tokens
_SKELETON_LIMITS = COLUMNS, LONGEST_SKELETON, TOKENS


@dataclass(frozen=True)
class SymbolicRegressionConfig:
    max_variables: int = 4
    features: str = "standardised"  # a key of `language.features.FEATURES`, or SKELETON
    phi_widths: tuple[int, ...] = (128, 128, 64)
    rho_widths: tuple[int, ...] = (64,)  # its last layer is `hidden_size` wide
    embedding_size: int = 32
    hidden_size: int = 64
    max_length: int = 50  # tokens written, EOS included
    tokens: tuple[str, ...] = DEFAULT_TOKENS

    def __post_init__(self) -> None:
        if self.features not in (kinds := (*FEATURES, SKELETON)):
            raise InputError(f"unknown features {self.features!r}; choose from: {' '.join(kinds)}")
        for name in ("phi_widths", "rho_widths", "tokens"):  # lists would not hash
            object.__setattr__(self, name, tuple(getattr(self, name)))
        widths = (*self.phi_widths, *self.rho_widths, self.embedding_size, self.hidden_size)
        for width in widths:
            check_whole("a layer's width", width, 1, WIDEST)
        if not self.phi_widths:
            raise InputError("phi_widths is empty; give at least one layer")
        check_whole("the number of variables", self.max_variables, 1, MOST_VARIABLES)
        check_whole("max_length", self.max_length, SHORTEST, LONGEST)
        if not self.writes_skeletons:
            Vocabulary(self.tokens)
        elif (self.max_variables, self.max_length, self.tokens) != _SKELETON_LIMITS:
            raise InputError(
                f"a network of skeletons has {COLUMNS} variables, and its own tokens and "
                "max_length; start from `--preset large`, and change only its widths"
            )

    @classmethod
    def from_json_file(cls, path: Place, rest: Self | None = None) -> Self:
        """From a config.json, or any part of one. What it leaves out is as in `rest`."""
        given = read_file(Path(path), msgspec.json.Decoder(dict[str, Any]).decode, "check the path")
        with blaming(Path(path)):
            for key in given.keys() - {"model_type", "history", *(f.name for f in fields(cls))}:
                raise ValueError(f"it has the unknown key {key!r}")
            return msgspec.convert(asdict(rest or cls()) | given, cls)

    @property
    def writes_skeletons(self) -> bool:
        return self.features == SKELETON

    @property
    def input_size(self) -> int:
        """Of phi: for a point or, in a network of skeletons, for a column."""
        if self.writes_skeletons:
            return COLUMN_WIDTH
        return FEATURES[self.features].per_column * (self.max_variables + 1)


LARGE = SymbolicRegressionConfig(
    COLUMNS, SKELETON, (256, 192), (384,), 48, 160, LONGEST_SKELETON, TOKENS
)
PRESETS = {"small": SymbolicRegressionConfig(), "large": LARGE}
