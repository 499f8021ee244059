"""Keeps a run's checkpoint, and sees that it replaces nothing but its own earlier state."""

from __future__ import annotations

import hashlib
import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.documents import plain
from eqseek.errors import InputError
from eqseek.expression.operators import DEFAULT_OPERATORS, PIECEWISE
from eqseek.files import check_writable, write_atomically
from eqseek.run import clock
from eqseek.run.checkpoint.file import Identity, decode, encode
from eqseek.run.checkpoint.memory import Journal, Memory
from eqseek.run.settings import Settings

# Seconds between checkpoints. They grow with the run, to spare a shared disk.
LEAST_INTERVAL, INTERVAL_SHARE, MOST_INTERVAL = 1.0, 0.02, 30.0
LARGEST_FILE, HASHED_ROWS = 2**26, 2**16

_log = logging.getLogger("eqseek")


class Store:
    """A file, with the `content` that this run last read from it or wrote to it."""

    def __init__(self, path: Path) -> None:
        self._path, self.name = path, repr(str(path))
        check_writable(path)
        try:
            self.content = self._read()
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror}; check it") from None

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                return file.read(LARGEST_FILE)
        except FileNotFoundError:
            return b""

    def write(self, content: bytes) -> None:
        if self._read() not in (self.content, b""):
            raise InputError("another program has changed the file")
        write_atomically(self._path, content)
        self.content = content


class Checkpoints(Journal):
    """A journal in a file. With nothing there yet, the run starts from `past`."""

    def __init__(
        self, store: Store, data: Dataset, settings: Settings, past: Memory | None
    ) -> None:
        super().__init__(past)
        self._store, self._name = store, store.name
        self._run, self.seed = _identity(data, settings), settings.draw_seed()
        if store.content:
            self._resume(store.content, settings)
        elif settings.resume:
            _log.warning("There is no checkpoint at %s yet, so the run starts afresh.", self._name)
        self._due, self._has_failed = -math.inf, False

    def _resume(self, content: bytes, settings: Settings) -> None:
        run, self.seed, self.past = decode(content, self._name)
        reason = _difference(run, self._run)
        if not reason and settings.seed not in (None, self.seed):
            reason = f"other settings: its seed is {self.seed}, not {settings.seed}"
        if reason:
            raise InputError(f"{self._name} is from {reason}; match it, or choose another path")
        if not settings.resume:
            raise InputError(
                f"{self._name} holds an earlier run; resume it (--resume, or resume=True), "
                "or delete it to start afresh"
            )
        _log.warning("Going on from %s evaluations.", f"{self.past.evaluations:,}")

    def note(self, memory: Callable[[], Memory], is_urgent: bool = False) -> None:
        """A checkpoint that cannot be written does not stop the run, whose result matters more."""
        if not is_urgent and clock.now() < self._due:
            return
        state = memory()
        try:
            self._store.write(encode(self._run, self.seed, state))
            self._has_failed = False
        except (OSError, InputError) as error:
            if not self._has_failed:
                cause = getattr(error, "strerror", error)
                _log.warning("The checkpoint %s was not written: %s.", self._name, cause)
            self._has_failed = True
        interval = min(max(INTERVAL_SHARE * state.seconds, LEAST_INTERVAL), MOST_INTERVAL)
        self._due = clock.now() + interval


def _identity(data: Dataset, settings: Settings) -> Identity:
    """Limits, jobs, the cluster and the bootstrap may change: they do not bear on any score."""
    own: dict[str, Any] = {
        "operators": sorted(settings.allowed_operators),
        "max_size": settings.size_limit,
        "engine": settings.engine,
        "keep_outliers": settings.keep_outliers,
        **settings.knowledge.given(),
    }
    own.pop("bootstrap", None)
    own.pop("derived", None)
    own = plain(own)
    digest = hashlib.sha256(data.noise.encode())
    for given in (data.X, data.y, data.repeats, data.sigma, data.groups, *data.per_row.values()):
        array = np.zeros(0) if given is None else given
        for start in range(0, len(array), HASHED_ROWS):
            digest.update(np.ascontiguousarray(array[start : start + HASHED_ROWS], "<f8").data)
        digest.update(b";")
    return Identity(data.target, list(data.columns), data.rows, digest.hexdigest(), own)


def _difference(old: Identity, new: Identity) -> str | None:
    if old.target != new.target:
        return f"other data: its target is {old.target!r}, not {new.target!r}"
    if old.columns != new.columns:
        odd = sorted(set(old.columns) ^ set(new.columns))
        cause = f"only one has the column {odd[0]!r}" if odd else "the columns' order differs"
        return f"other data: {cause}"
    if old.rows != new.rows:
        return f"other data: it has {old.rows:,} rows, not {new.rows:,}"
    if old.sha256 != new.sha256:
        return "other data: the values, weights, error bars or groups differ"
    for name in sorted({*old.settings, *new.settings}):
        theirs, ours = (run.settings.get(name, "the default") for run in (old, new))
        if name == "operators" and set(ours) >= DEFAULT_OPERATORS and isinstance(theirs, list):
            theirs = sorted({*map(str, theirs), *PIECEWISE})  # the defaults once lacked these
        if theirs != ours:
            return f"other settings: its {name} is {_plainly(theirs)}, not {_plainly(ours)}"
    return None


def _plainly(value: object) -> str:
    return repr(" ".join(map(str, value))) if isinstance(value, list) else str(value)
