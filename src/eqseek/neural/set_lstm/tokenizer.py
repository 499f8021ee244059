"""The vocabulary, with the Hub's names and file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, cast

from eqseek.errors import InputError
from eqseek.language.skeletons.tokens import TOKENS
from eqseek.language.vocabulary import EOS, PAD, SOS, UNK, Vocabulary
from eqseek.neural.folders import Place, check_free, read_file, write_files
from eqseek.neural.hub import locate
from eqseek.neural.set_lstm.tokenizer_file import infix_file, read_tokens, spaced_file

TOKENIZER_FILE = "tokenizer.json"


class SymbolicRegressionTokenizer(Vocabulary):
    pad_token_id, bos_token_id, eos_token_id = PAD, SOS, EOS

    def __new__(cls, tokens: Sequence[str] = ()) -> Self:
        return cast(Self, object.__new__(SkeletonTokenizer if tuple(tokens) == TOKENS else cls))

    @classmethod
    def from_pretrained(cls, folder: Place) -> Self:
        path = locate(folder, [TOKENIZER_FILE]) / TOKENIZER_FILE
        return read_file(path, lambda data: cls(read_tokens(data)))

    def to_json(self) -> bytes:
        return infix_file(self.tokens)

    def save_pretrained(self, folder: Place) -> None:
        """It replaces no other tokenizer, since a model beside that would no longer load."""
        path = Path(folder, TOKENIZER_FILE)
        try:
            is_ours = read_file(path, read_tokens) == self.tokens
        except InputError:
            is_ours = False
        check_free(path.parent, [] if is_ours else [TOKENIZER_FILE])
        write_files(folder, {TOKENIZER_FILE: self.to_json()})


class SkeletonTokenizer(SymbolicRegressionTokenizer):
    """A skeleton's text is its tokens, with spaces between them."""

    def __init__(self, tokens: Sequence[str] = TOKENS) -> None:
        self.tokens, self.ids = TOKENS, {token: k for k, token in enumerate(TOKENS)}
        self._texts = ("", "", "", "? ", *(f"{token} " for token in TOKENS[UNK + 1 :]))

    def encode(self, text: str) -> list[int]:
        return [SOS, *(self.ids.get(token, UNK) for token in text.split()), EOS]

    def decode(self, ids: Iterable[int]) -> str:
        return super().decode(ids).rstrip()

    def to_json(self) -> bytes:
        return spaced_file(self.tokens)
