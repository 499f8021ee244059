"""Reads a pickled estimator as plain data. Nothing that the file names is imported or called.

Each name on a fixed list stands for a dictionary of attributes, or for a number, a set or bytes.
"""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import math
import pickle
import re
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from eqseek.errors import InputError

_PICKLE = re.compile(rb"\x80[\x02-\x05]")
# How `joblib.dump` may compress, by the first bytes.
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[bytes], bytes]] = {
    (b"x\x01", b"x^", b"x\x9c", b"x\xda"): zlib.decompress,
    (b"\x1f\x8b",): gzip.decompress,
    (b"BZh",): bz2.decompress,
    (b"\xfd7zXZ", b"]\x00"): lzma.decompress,
}
_PATHS = "PosixPath WindowsPath PurePosixPath PureWindowsPath"
_RECORDS = {
    "eqseek.estimator": "SymbolicRegressor SymbolicClassifier SymbolicDynamics",
    # Those of eqseek 0.1, whose pickles held its own classes.
    "eqseek.export.equations": "Constant Equation Front",
    "eqseek.expression.formula": "Formula",
    "eqseek.expression.units": "Units",
    "eqseek.scoring.dataset": "Dataset",
    "eqseek.scoring.knowledge": "Knowledge",
    "eqseek.scoring.result": "Evidence HeldBack Member Outliers Reading Result Stability",
    "eqseek.scoring.rules": "Rules",
    "eqseek.scoring.uncertainty": "Uncertainty",
    # The kept rows, and what may be given as a parameter. A model file has no use for them.
    "numpy": "dtype memmap ndarray",
    "numpy._core.multiarray": "_reconstruct",
    "numpy._core.numeric": "_frombuffer",
    "numpy.random._mt19937": "MT19937",
    "numpy.random._pickle": "__bit_generator_ctor __randomstate_ctor",
    "pathlib": _PATHS,
    "pathlib._local": _PATHS,
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
}
_JOBLIB_ARRAY = ("joblib.numpy_pickle", "NumpyArrayWrapper")


class ForeignNameError(InputError):
    """The pickle names something that is not on the list."""


class Record(dict[str, Any]):
    """In place of an object: its attributes, and what it would have been made from."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state
        if isinstance(state, dict):
            self.update(state)


def is_pickle(content: bytes) -> bool:
    """Whether a file starts as those of `pickle.dump` and `joblib.dump` do."""
    return bool(_PICKLE.match(content)) or any(map(content.startswith, _DECOMPRESSORS))


def read_estimators(content: bytes) -> list[Record]:
    """The attributes of each estimator in the file. A damaged file may raise any error."""
    for starts, decompress in _DECOMPRESSORS.items():
        content = decompress(content) if content.startswith(starts) else content
    estimators: list[Record] = []
    _Unpickler(_Stream(content), estimators).load()
    return estimators


class _Stream:
    """It has no `peek`, so the unpickler reads no further than it must: joblib's arrays follow."""

    def __init__(self, content: bytes) -> None:
        file = io.BytesIO(content)
        self.read, self.readline = file.read, file.readline


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: _Stream, estimators: list[Record]) -> None:
        super().__init__(stream)
        self._stream, self._estimators = stream, estimators

    def find_class(self, module: str, name: str) -> Any:
        """Each answer is made anew, since a pickle can set attributes on whatever it is given."""
        module = "builtins" if module == "__builtin__" else module  # as protocol 2 spells it
        if make := _VALUES.get((module, name)):
            return lambda *arguments: make(*arguments)
        if (module, name) == _JOBLIB_ARRAY:
            return _record_type(self._skip_array)
        if name not in _RECORDS.get(module, "").split():
            raise ForeignNameError(f"{module}.{name}"[:100])
        return _record_type(self._estimators.append if name.startswith("Symbolic") else None)

    def _skip_array(self, wrapper: Record) -> None:
        """joblib writes an array's bytes after its description, or a pickle if it holds objects."""
        if (dtype := _dtype(wrapper["dtype"])).hasobject:
            _Unpickler(self._stream, self._estimators).load()
            return
        if wrapper.get("numpy_array_alignment_bytes") is not None:
            self._stream.read(ord(self._stream.read(1)))
        self._stream.read(math.prod(map(int, wrapper["shape"])) * dtype.itemsize)


def _record_type(when_filled: Callable[[Record], None] | None) -> type[Record]:
    class Filled(Record):
        def __setstate__(self, state: Any) -> None:
            super().__setstate__(state)
            if when_filled:
                when_filled(self)

    return Filled


def _dtype(record: Record) -> np.dtype[Any]:
    code, byte_order = record.arguments[0], record.state[1]
    if not re.fullmatch(r"[<>|=][biufSUO]\d{1,6}", byte_order + code):
        raise ForeignNameError(f"numpy.dtype({code[:20]!r})")
    return np.dtype(object if code[0] == "O" else byte_order + code)


def _scalar(dtype: Record, data: bytes) -> Any:
    return np.frombuffer(data, _dtype(dtype)).item() if data else ""


_VALUES: dict[tuple[str, str], Callable[..., Any]] = {
    ("builtins", "set"): set,
    ("builtins", "frozenset"): frozenset,
    ("builtins", "bytes"): lambda: b"",  # protocol 2 has no opcode for bytes
    ("_codecs", "encode"): lambda text, _: str.encode(text, "latin-1"),
    ("numpy._core.multiarray", "scalar"): _scalar,
}
