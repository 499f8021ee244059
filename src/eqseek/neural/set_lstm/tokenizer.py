"""The vocabulary, with the Hub's names and file."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from eqseek.errors import InputError
from eqseek.language.vocabulary import EOS, PAD, SOS, Vocabulary
from eqseek.neural.folders import Place, check_free, read_file, write_files
from eqseek.neural.hub import locate
from eqseek.neural.set_lstm.tokenizer_file import infix_file, read_tokens

TOKENIZER_FILE = "tokenizer.json"


class SymbolicRegressionTokenizer(Vocabulary):
    pad_token_id, bos_token_id, eos_token_id = PAD, SOS, EOS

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
