"""The vocabulary, with the Hub's names and file."""

from __future__ import annotations

from pathlib import Path
from typing import Self

import msgspec

from eqseek.documents import as_json
from eqseek.language.vocabulary import EOS, PAD, SOS, SPECIALS, UNK, Vocabulary
from eqseek.neural.folders import Place, check_free, read_file, write_files
from eqseek.neural.hub import locate

TOKENIZER_FILE = "tokenizer.json"


class _Words(msgspec.Struct):
    vocab: dict[str, int]
    type: str = "WordLevel"
    unk_token: str = SPECIALS[UNK]


class _File(msgspec.Struct):
    model: _Words
    version: str = "1.0"


class SymbolicRegressionTokenizer(Vocabulary):
    pad_token_id, bos_token_id, eos_token_id = PAD, SOS, EOS

    @classmethod
    def from_pretrained(cls, folder: Place) -> Self:
        def decode(data: bytes) -> tuple[str, ...]:
            ids = msgspec.json.decode(data, type=_File).model.vocab
            if sorted(ids.values()) != list(range(len(ids))):
                raise ValueError("its tokens are not numbered from 0")
            return Vocabulary(sorted(ids, key=ids.__getitem__)).tokens

        return cls(read_file(locate(folder, [TOKENIZER_FILE]) / TOKENIZER_FILE, decode))

    def to_json(self) -> bytes:
        return as_json(_File(_Words(self.ids)))

    def save_pretrained(self, folder: Place) -> None:
        """It replaces no other tokenizer, since a model beside that would no longer load."""
        path = Path(folder, TOKENIZER_FILE)
        if path.exists() and read_file(path, bytes) != self.to_json():
            check_free(path.parent, [TOKENIZER_FILE])
        write_files(folder, {TOKENIZER_FILE: self.to_json()})
