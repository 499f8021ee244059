"""Tables whose columns are already apart, and NumPy's files, which are never unpickled."""

from __future__ import annotations

import io
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError
from eqseek.tables import limits
from eqseek.tables.block import BLOCK_CELLS, Block
from eqseek.tables.cells import tidy_name
from eqseek.tables.header import NO_HEADER
from eqseek.tables.source import Source
from eqseek.tables.table import Table

Column = tuple[str, NDArray[Any]]  # its name, which may be empty, and its numbers or texts

_DAMAGE = (ValueError, EOFError, MemoryError, OverflowError, tokenize.TokenError)
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError)


def from_columns(columns: Sequence[Column], source: Source, notes: Sequence[str] = ()) -> Table:
    rows = len(columns[0][1]) if columns else 0
    for name, values in columns:
        if len(values) != rows:
            raise InputError(
                f"in {source.name}, {columns[0][0]!r} has {rows} value(s) but {name!r} has "
                f"{len(values)}; give each column one value for each measurement"
            )
    if not rows:
        raise source.rowless()
    limits.check_shape(rows, len(columns))
    header = tuple(tidy_name(name) for name, _ in columns)
    if not any(header) and limits.is_on_its_side(rows, len(header)):
        raise InputError(
            f"{source.name} has {rows} row(s) of {len(header)} values, so each row may be a "
            "variable; save its transpose, or name its columns"
        )
    step = BLOCK_CELLS // len(columns)
    blocks = [
        _ArrayBlock([values[start : start + step] for _, values in columns])
        for start in range(0, rows, step)
    ]
    return Table(header, blocks, notes=(*notes, *([] if any(header) else [NO_HEADER])))


def is_npz(data: bytes) -> bool:
    """The name of an archive's first member follows its 30-byte header."""
    return data[30 : 30 + int.from_bytes(data[26:28], "little")].endswith(b".npy")


def read_numpy(data: bytes, source: Source) -> Table:
    """One array, or an archive of arrays that stand side by side."""
    try:
        arrays = _load(data)
    except InputError:
        raise
    except (*_DAMAGE, *_ZIP_DAMAGE) as error:
        if "allow_pickle" not in str(error):
            raise source.damaged(error) from None
        raise InputError(
            f"{source.name} holds pickled Python objects, which can run code when opened; save "
            "an array of numbers, with astype(float)"
        ) from None
    single = [name for name, array in arrays.items() if not array.ndim]
    notes = [f"skipped the single values {', '.join(map(repr, single))}"] if single else []
    columns = [
        column
        for name, array in arrays.items()
        if array.ndim
        for column in _columns(name if len(arrays) > 1 else "", array, source)
    ]
    return from_columns(columns, source, notes)


def _load(data: bytes) -> dict[str, NDArray[Any]]:
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"": loaded}
    with loaded:
        limits.check_bytes(sum(part.file_size for part in loaded.zip.infolist()))
        return {name: np.asarray(loaded[name]) for name in loaded}


def _columns(name: str, array: NDArray[Any], source: Source) -> list[Column]:
    if array.dtype.names:
        fields = array.dtype.names
        return [column for field in fields for column in _columns(field, array[field], source)]
    if array.ndim > 2:
        raise InputError(
            f"{source.name} holds an array of shape {array.shape}; reshape it to one row for each "
            "measurement, and one column for each variable"
        )
    if array.dtype.kind in "cV":
        raise InputError(
            f"{source.name} holds {array.dtype.name} values; save real numbers, with a column "
            "for each part"
        )
    limits.check_shape(*array.shape)
    if array.dtype.kind == "S":
        array = np.strings.decode(array, errors="replace")
    if array.ndim == 1 or array.shape[1] == 1:
        return [(name, array.ravel())]
    return [(name and f"{name}{place}", values) for place, values in enumerate(array.T)]


class _ArrayBlock(Block):
    def __init__(self, columns: Sequence[NDArray[Any]]) -> None:
        super().__init__(np.zeros((len(columns[0]), len(columns))))
        self.columns = columns
        for place, column in enumerate(columns):
            if column.dtype.kind in "biuf":
                self.values[:, place] = column
            else:
                self.fill(place, self.written([place])[0], None)

    def written(self, places: Sequence[int]) -> list[list[str]]:
        return [[str(cell).strip() for cell in self.columns[place]] for place in places]
