"""What a pickle of an estimator holds: its parameters, its model file, and plain arrays.

It names no class of eqseek's but the estimator, so it opens wherever its model file would.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from eqseek.data.dataset import Dataset
from eqseek.result.model_file import decode_result, encode_result
from eqseek.result.record import Result

DOCUMENT, _ROWS, _IS_NAMED = "_document", "_rows", "_is_named"
# Not its rules, which the model file has.
_ROW_FIELDS = (
    "X", "y", "repeats", "sigma", "columns", "target", "rows", "origins", "copies", "recurring",
    "noise", "groups", "labels", "roles", "per_row",
)  # fmt: skip


class Fitted(NamedTuple):
    """What all the fitted attributes follow from."""

    result: Result
    sample: Dataset | None
    is_named: bool  # whether the columns came with names


def pack_state(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """An estimator's attributes, with the fitted ones replaced by plain data."""
    state = {name: value for name, value in attributes.items() if not name.endswith("_")}
    sample = state.pop("_sample", None)
    if "result_" in attributes:
        state[DOCUMENT] = encode_result(attributes["result_"]).decode()
        state[_ROWS] = sample and {name: getattr(sample, name) for name in _ROW_FIELDS}
        state[_IS_NAMED] = "feature_names_in_" in attributes
    return state


def unpack_state(state: Mapping[str, Any]) -> tuple[dict[str, Any], Fitted | None]:
    """The attributes that are set as they are; and the fit, if there was one."""
    attributes = dict(state)
    if DOCUMENT not in attributes:
        return attributes, None
    document, rows, is_named = map(attributes.pop, (DOCUMENT, _ROWS, _IS_NAMED))
    result = decode_result(document.encode(), "the pickled model")
    return attributes, Fitted(result, rows and Dataset(**rows), is_named)
