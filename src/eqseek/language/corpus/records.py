"""A corpus on disk: a file of JSON lines for each split, as Hugging Face `datasets` expects."""

from __future__ import annotations

import zlib
from contextlib import suppress
from functools import cached_property, reduce
from os import PathLike
from pathlib import Path

import msgspec

from eqseek.errors import InputError
from eqseek.language.leaves import LeafPrompt
from eqseek.language.notation import Notation
from eqseek.language.prompt_grammar import AnyPrompt
from eqseek.language.prompts import Prompt

SPLITS = {"train": 0.8, "validation": 0.1, "test": 0.1}
SUMMARY_FILE = "summary.json"


class Record(msgspec.Struct):
    prompt: str
    infix: str
    prefix: str
    infix_text: str = ""  # the prompt and the expression together, for other trainers
    prefix_text: str = ""


class LeafRecord(msgspec.Struct):
    prompt: str
    leaves: str
    leaves_text: str = ""


def split_file(folder: str | PathLike[str], name: str) -> Path:
    return Path(folder) / f"{name}.jsonl"


class Split:
    """The records of one split. Each is decoded when it is asked for."""

    def __init__(self, folder: str | PathLike[str], name: str) -> None:
        self.path = split_file(folder, name)
        try:
            with self.path.open("rb") as file:
                self.lines = [line for line in file if line.strip()]
        except OSError as error:
            raise self._refusal(error.strerror) from None
        if not self.lines:
            raise self._refusal("it is empty")

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def fingerprint(self) -> str:
        return f"{reduce(lambda total, line: zlib.crc32(line, total), self.lines, 0):08x}"

    @cached_property
    def notations(self) -> tuple[Notation, ...]:
        """Those that it is written in, with the usual one first."""
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            msgspec.json.decode(self.lines[0], type=LeafRecord)
            return ("leaves",)
        return ("infix", "prefix")

    def example(self, place: int, notation: Notation) -> tuple[AnyPrompt, str]:
        try:
            if notation == "leaves":
                leaves = msgspec.json.decode(self.lines[place], type=LeafRecord)
                return LeafPrompt.read(leaves.prompt), leaves.leaves
            record = msgspec.json.decode(self.lines[place], type=Record)
            return Prompt.read(record.prompt), getattr(record, notation)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise self.blame(place, str(error)) from None

    def check_notation(self, notation: Notation, whose: str) -> None:
        if notation not in self.notations:
            command = "eqseek corpus" + " --leaves" * (notation == "leaves")
            raise InputError(
                f"{whose} is {notation}, and {str(self.path.parent)!r} is written in "
                f"{' and '.join(self.notations)}; make a corpus for it with `{command}`"
            )

    def blame(self, place: int, cause: str) -> InputError:
        return self._refusal(f"record {place + 1} is unusable ({cause.partition(';')[0]})")

    def _refusal(self, cause: str | None) -> InputError:
        return InputError(
            f"cannot read {str(self.path)!r}: {cause}; make a corpus with `eqseek corpus`"
        )
