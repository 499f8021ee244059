"""Blocks of rows inside kernels: their Numba type, their memory, and recipes made callable.

Blocks live in arrays of shape (shelves, places, lanes). Scalars given to a recipe are broadcast.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model
from numpy.typing import DTypeLike, NDArray

from eqseek.jit.lanes import BLOCK_BYTES, Lanes

Array = NDArray[Any]


def lane_count(dtype: DTypeLike = np.float64) -> int:
    return BLOCK_BYTES // np.dtype(dtype).itemsize


def allocate(shelves: int, places: int, dtype: DTypeLike = np.float64) -> Array:
    """Room for blocks, on a cache line: a load that straddles two takes twice as long."""
    size = shelves * places * BLOCK_BYTES
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shelves, places, lane_count(dtype))


def to_blocks(rows: Array, padding: float | None = None, dtype: DTypeLike = np.float64) -> Array:
    """Lay out a table by blocks. The last is filled with `padding`, or else with the last row."""
    (count, width), lanes = rows.shape, lane_count(dtype)
    whole, rest = divmod(count, lanes)
    blocks = allocate(whole + bool(rest), width, dtype)
    blocks[:whole] = rows[: count - rest].reshape(whole, lanes, width).transpose(0, 2, 1)
    if rest:
        blocks[whole] = rows[-1, :, None] if padding is None else padding
        blocks[whole, :, :rest] = rows[-rest:].T
    return blocks


def from_blocks(blocks: Array, rows: int) -> Array:
    """The inverse of `to_blocks`, transposed: one line for each place."""
    shelves, places, lanes = blocks.shape
    return blocks.transpose(1, 0, 2).reshape(places, shelves * lanes)[:, :rows]


class _Block(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"block({dtype})")


@register_model(_Block)
class _BlockModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Block) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, lane_count(kind.dtype.name)))


def _define(
    function: Any, returns: Callable[..., Any], emit: Callable[..., Any], *accepts: Any
) -> Any:
    """Teach Numba `function`: its type is `returns(*types)`, and `emit` writes its code."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Sequence[Any], _: Any) -> Any:
            result = returns(*kinds)
            return result and result(*map(types.unliteral, kinds))

    infer_global(function, types.Function(Template))
    lower_builtin(function, *(accepts or [types.VarArg(types.Any)]))(emit)
    return function


def _name() -> Callable[..., Any]:
    """A fresh object for kernels to call."""

    def in_kernels_only(*_: Any) -> Any:
        raise TypeError("blocks exist only inside compiled kernels")

    return in_kernels_only


def _block_among(*kinds: Any) -> _Block | None:
    return next((kind for kind in kinds if isinstance(kind, _Block)), None)


def _as_lanes(context: Any, builder: Any, block: Any, kind: Any, value: Any) -> Lanes:
    if isinstance(kind, _Block):
        return Lanes(builder, value)
    scalar = context.cast(builder, value, kind, block.dtype)
    return Lanes.broadcast(builder, scalar, context.get_value_type(block))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    shelf, place = (context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2))
    index = builder.add(builder.mul(shelf, builder.extract_value(array.shape, 1)), place)
    vector = context.get_value_type(_Block(kinds[0].dtype))
    return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature.args, values), align=4)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kinds = signature.args
    lanes = _as_lanes(context, builder, _Block(kinds[0].dtype), kinds[3], values[3])
    builder.store(lanes.value, _address(context, builder, kinds, values), align=4)
    return context.get_dummy_value()


def _load_run(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kinds, vector = signature.args, context.get_value_type(signature.return_type)
    first = context.cast(builder, values[1], kinds[1], types.intp)
    start = builder.gep(context.make_array(kinds[0])(context, builder, values[0]).data, [first])
    return builder.load(builder.bitcast(start, vector.as_pointer()), align=1)


def _fill(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _as_lanes(context, builder, signature.return_type, signature.args[1], values[1]).value


def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return Lanes(builder, values[0]).total()


# load(array, shelf, place), store(array, shelf, place, block), fill(array, scalar), total(block)
load = _define(_name(), lambda array, *_: _Block(array.dtype), _load)
store = _define(_name(), lambda *_: types.none, _store)
fill = _define(_name(), lambda array, _: _Block(array.dtype), _fill)
total = _define(_name(), lambda _: types.float64, _total)
# load_run(flat array, first) takes a block of neighbouring cells, from anywhere.
load_run = _define(_name(), lambda array, _: _Block(array.dtype), _load_run)


def _emit_choice(recipes: Sequence[Callable[..., Any]], outputs: int, chosen: bool) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block, pairs = _block_among(*signature.args), list(zip(signature.args, values, strict=True))
        operands = [_as_lanes(context, builder, block, *pair) for pair in pairs[chosen:]]
        results = [cgutils.alloca_once(builder, operands[0].value.type) for _ in range(outputs)]
        cases = [builder.append_basic_block() for _ in recipes]
        done = builder.append_basic_block()
        switch = builder.switch(values[0] if chosen else cgutils.true_bit, cases[0])
        for number, (case, function) in enumerate(zip(cases, recipes, strict=True)):
            if number:
                switch.add_case(number, case)
            builder.position_at_end(case)
            made = function(*operands)
            for result, lanes in zip(results, made if outputs > 1 else [made], strict=True):
                builder.store(operands[0].like(lanes).value, result)
            builder.branch(done)
        builder.position_at_end(done)
        loaded = [builder.load(result) for result in results]
        return cgutils.pack_array(builder, loaded) if outputs > 1 else loaded[0]

    return emit


def _returns(outputs: int) -> Callable[..., Any]:
    return lambda *kinds: (
        types.UniTuple(_block_among(*kinds), outputs) if outputs > 1 else _block_among(*kinds)
    )


def recipe(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function over `Lanes` callable, and inlined, in kernels."""
    return _define(_name(), _returns(1), _emit_choice([function], 1, chosen=False))  # type: ignore[no-any-return]


def dispatch(recipes: Sequence[Callable[..., Any]], outputs: int = 1) -> Callable[..., Any]:
    """Make `f(n, *operands)` run the nth recipe, through a jump table."""
    return _define(_name(), _returns(outputs), _emit_choice(recipes, outputs, chosen=True))  # type: ignore[no-any-return]


def _define_arithmetic() -> None:
    for name in ("add", "sub", "mul", "truediv"):
        emit = _emit_choice([getattr(operator, name)], 1, chosen=False)
        for function in (getattr(operator, name), getattr(operator, "i" + name)):
            _define(function, _block_among, emit, _Block, _Block)
            lower_builtin(function, _Block, types.Number)(emit)
            lower_builtin(function, types.Number, _Block)(emit)
    _define(abs, _block_among, _emit_choice([abs], 1, chosen=False), _Block)


_define_arithmetic()
