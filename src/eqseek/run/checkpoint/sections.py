"""The checkpoint of a run with several targets: one file, with a whole checkpoint for each."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec import Raw

from eqseek.documents import Kind, Label, as_json
from eqseek.errors import InputError
from eqseek.run.checkpoint.file import CHECKPOINT
from eqseek.run.checkpoint.keeper import Store

SECTIONS = Kind("checkpoint-of-targets", 1, CHECKPOINT.if_foreign, CHECKPOINT.if_damaged)


class _File(Label):
    targets: list[str]
    checkpoints: dict[str, Raw]


class Sections:
    def __init__(self, path: Path, targets: Sequence[str]) -> None:
        self.file, self._targets = Store(path), list(targets)
        self.sections: dict[str, bytes] = {}
        if content := self.file.content:
            stored = SECTIONS.decode(content, self.file.name, _File, lambda stored: stored)
            if stored.targets != self._targets:
                raise InputError(
                    f"{self.file.name} is from other data: its targets are {stored.targets}; "
                    "match it, or choose another path"
                )
            self.sections = {name: bytes(raw) for name, raw in stored.checkpoints.items()}

    def open(self, target: str) -> Store:
        return _Section(self, target)

    def write(self) -> None:
        sections = {name: Raw(content) for name, content in self.sections.items()}
        self.file.write(as_json(_File(*SECTIONS.label, self._targets, sections)))


class _Section(Store):
    def __init__(self, whole: Sections, target: str) -> None:
        self._whole, self._target = whole, target
        self.name, self.content = whole.file.name, whole.sections.get(target, b"")

    def write(self, content: bytes) -> None:
        self._whole.sections[self._target] = content
        self._whole.write()
