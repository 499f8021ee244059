"""The record of a run with several targets, and its model file: a whole model for each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Raw

from eqseek.documents import Label, as_json, read_file
from eqseek.errors import InputError
from eqseek.files import write_atomically
from eqseek.result.model_file import TARGETS, decode_result, encode_result, load_result
from eqseek.result.probabilities import check_whole_model
from eqseek.result.record import Result


@dataclass(frozen=True)
class Several:
    """A `Result` for each target, over the same inputs."""

    results: tuple[Result, ...]
    replayable: bool = True  # whether `fit` repeats it, given its seed and evaluations

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    @staticmethod
    def of(results: Sequence[Result], replayable: bool = False) -> Result | Several:
        """One result stands by itself."""
        return Several(tuple(results), replayable) if results[1:] else results[0]

    @property
    def targets(self) -> list[str]:
        return [result.target for result in self.results]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.results[0].columns

    @property
    def seed(self) -> int:
        return self.results[0].seed

    @property
    def evaluations(self) -> int:
        return sum(result.evaluations for result in self.results)

    @property
    def seconds(self) -> float:
        """The targets' clocks ran side by side."""
        return max(result.seconds for result in self.results)

    def place(self, target: str) -> int:
        if target not in self.targets:
            names = ", ".join(map(repr, self.targets))
            raise InputError(f"the model has no target {target!r}; choose from: {names}")
        return self.targets.index(target)

    def as_one(self) -> Result:
        """The run's options, as a command would give them: the targets' names are joined."""
        first = self.results[0]
        named = {role: [each.roles.get(role, "") for each in self] for role in first.roles}
        units = {name: unit for each in self for name, unit in each.knowledge.units.items()}
        return replace(
            first,
            target=first.measured if first.classes else ",".join(self.targets),
            roles={role: _joined(names) for role, names in named.items()},
            knowledge=replace(first.knowledge, units=units),
            evaluations=self.evaluations,
            replayable=self.replayable,
        )


@contextmanager
def naming(target: str, is_needed: bool = True) -> Iterator[None]:
    """Say which target an error is about."""
    try:
        yield
    except InputError as error:
        if not is_needed or repr(target) in str(error):
            raise
        raise InputError(f"for the target {target!r}, {error}") from None


def _joined(names: Sequence[str]) -> str:
    return names[0] if len(set(names)) == 1 else ",".join(names)


class _Targets(Label):
    replayable: bool
    models: Annotated[list[Raw], Meta(min_length=2)]


def encode_several(several: Several) -> bytes:
    models = [Raw(encode_result(result)) for result in several]
    return as_json(_Targets(*TARGETS.label, several.replayable, models))


def decode_several(content: bytes, name: str) -> Several:
    def restore(stored: _Targets) -> Several:
        results = (
            decode_result(bytes(model), f"its model {number}")
            for number, model in enumerate(stored.models, 1)
        )
        several = Several(tuple(results), stored.replayable)
        if len({each.columns for each in several}) > 1:
            raise InputError("its models have different inputs")
        if len(set(several.targets)) < len(several.targets):
            raise InputError("two of its targets have one name")
        if any(each.classes for each in several):
            check_whole_model(several.results)
        return several

    return TARGETS.decode(content, name, _Targets, restore)


def save_model(model: Result | Several, path: Path) -> None:
    write_atomically(
        path, encode_several(model) if isinstance(model, Several) else encode_result(model)
    )


def load_model(path: Path) -> Result | Several:
    """Whichever the file holds."""
    if TARGETS.is_in(path):
        return decode_several(read_file(path), repr(str(path)))
    return load_result(path)
