"""The one formula type: an immutable postfix array of nodes, which kernels read directly."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from eqseek.expression.operators import ARITIES, BY_CODE, BY_NAME, CONSTANT, VARIABLE

T = TypeVar("T")

# A constant's role. Constants that share a role above FREE are tied: they are one constant.
FIXED, FREE = -1, 0

NODE = np.dtype([("value", "f8"), ("link", "i4"), ("role", "i2"), ("op", "i1"), ("odd", "i1")])
_LAYOUT, _VALUE = struct.Struct("=dihbb"), struct.Struct("=d")
_SIZE, _OP = _LAYOUT.size, _LAYOUT.size - 2  # in bytes: of a node, and the place of its `op`


class Node(NamedTuple):
    """One record of the array."""

    value: float  # of a constant, or the exponent of a factor
    link: int  # a variable's or factor's column; the length of the last of several operands
    role: int
    op: int
    odd: int  # whether a factor keeps the sign of its column


_as_node = partial(tuple.__new__, Node)  # as `Node._make`, with no Python call


@dataclass(frozen=True)
class Formula:
    """A formula over numbered columns. Names belong to the parser and the printers."""

    code: bytes

    @staticmethod
    def of(nodes: Iterable[Node]) -> Formula:
        return Formula(b"".join([_LAYOUT.pack(*node) for node in nodes]))

    @staticmethod
    def number(value: float) -> Formula:
        """A number that no fit changes."""
        return Formula.constant(value, FIXED)

    @staticmethod
    def constant(value: float, role: int = FREE) -> Formula:
        """A constant to fit, with its present value."""
        return Formula(_LAYOUT.pack(value, 0, role, CONSTANT, 0))

    @staticmethod
    def variable(column: int) -> Formula:
        return Formula(_LAYOUT.pack(0.0, column, FIXED, VARIABLE, 0))

    @staticmethod
    def apply(name: str, *operands: Formula) -> Formula:
        code = b""
        for operand in operands:
            code += operand.code
        link = len(operands[-1].code) // _SIZE if len(operands) > 1 else 0
        return Formula(code + _LAYOUT.pack(0.0, link, FIXED, BY_NAME[name].code, 0))

    def __len__(self) -> int:
        """The size: one for each number, variable and operator."""
        return len(self.code) // _SIZE

    def __iter__(self) -> Iterator[Node]:
        return map(_as_node, _LAYOUT.iter_unpack(self.code))

    @property
    def nodes(self) -> NDArray[Any]:
        return np.frombuffer(self.code, NODE)

    @property
    def ops(self) -> bytes:
        """Each node's `op`."""
        return self.code[_OP::_SIZE]

    def fold(self, leaf: Callable[[Node], T], branch: Callable[..., T]) -> T:
        """Combine from the leaves up. `branch` takes an `Operator`, then its operands' results."""
        stack: list[T] = []
        for node in self:
            if node.op in (CONSTANT, VARIABLE):
                stack.append(leaf(node))
            else:
                row = BY_CODE[node.op]
                stack[-row.arity :] = [branch(row, *stack[-row.arity :])]
        return stack[0]

    def split(self) -> tuple[str, tuple[Formula, ...]]:
        """The name of the last operator, and its operands. A leaf has neither."""
        root, rest = _as_node(_LAYOUT.unpack(self.code[-_SIZE:])), self.code[:-_SIZE]
        if root.op not in BY_CODE:
            return "", ()
        if ARITIES[root.op] > 2:
            # An operand ends where the stack has its depth for the last time.
            depths = np.cumsum(1 - np.take(ARITIES, self.nodes["op"][:-1])).tolist()
            ends = {depth: k * _SIZE for k, depth in enumerate([0, *depths])}
            parts = (rest[ends[k] : ends[k + 1]] for k in range(ARITIES[root.op]))
            return BY_CODE[root.op].name, tuple(map(Formula, parts))
        cut = len(rest) - root.link * _SIZE
        return BY_CODE[root.op].name, tuple(
            Formula(code) for code in (rest[:cut], rest[cut:]) if code
        )

    @property
    def columns(self) -> list[int]:
        """The columns that it reads, in order."""
        return sorted(
            {link for _, link, _, op, _ in _LAYOUT.iter_unpack(self.code) if op == VARIABLE}
        )

    @property
    def operators(self) -> set[str]:
        return {BY_CODE[op].word for op in set(self.ops) if op in BY_CODE}

    @cached_property
    def slots(self) -> tuple[int, ...]:
        """For each node, its place among `constants`, or FIXED."""
        places: dict[int, int] = {}
        return tuple([
            FIXED if role == FIXED else places.setdefault(~k if role == FREE else role, len(places))
            for k, (_, _, role, _, _) in enumerate(_LAYOUT.iter_unpack(self.code))
        ])  # fmt: skip

    def leaf_slots(self) -> Iterator[int]:
        """The same for each leaf, in the order in which `fold` meets them."""
        return (slot for slot, node in zip(self.slots, self, strict=True) if node.op <= VARIABLE)

    @property
    def constants(self) -> list[float]:
        """The values of the constants to fit, from left to right. Tied ones count once."""
        return list(self._constants)

    @cached_property
    def _constants(self) -> tuple[float, ...]:
        code, slots = self.code, enumerate(self.slots)
        values = {slot: _VALUE.unpack_from(code, k * _SIZE)[0] for k, slot in slots if slot >= 0}
        return tuple(values.values())

    def with_constants(self, values: Iterable[float]) -> Formula:
        code, numbers = bytearray(self.code), list(values)
        for k, slot in enumerate(self.slots):
            if slot != FIXED:
                _VALUE.pack_into(code, k * _SIZE, numbers[slot])
        refitted = Formula(bytes(code))
        vars(refitted)["slots"] = self.slots  # fits call this in their inner loops
        return refitted

    def with_columns(self, places: Mapping[int, int]) -> Formula:
        """The same formula over renumbered columns."""
        return Formula.of(
            node._replace(link=places[node.link]) if node.op == VARIABLE else node for node in self
        )

    def substitute(self, replacements: Mapping[int, Formula]) -> Formula:
        """Put formulas in place of some constants, given by their places among `constants`."""
        slots = self.leaf_slots()
        return self._with_leaves(lambda node: replacements.get(next(slots)))

    def compose(self, *inputs: Formula) -> Formula:
        """Put a formula in place of each variable."""
        return self._with_leaves(lambda node: inputs[node.link] if node.op == VARIABLE else None)

    def _with_leaves(self, replacement: Callable[[Node], Formula | None]) -> Formula:
        stack: list[bytes] = []
        for node in self:
            if node.op <= VARIABLE:
                stack.append(own.code if (own := replacement(node)) else _LAYOUT.pack(*node))
            else:
                link, arity = len(stack[-1]) // _SIZE if node.link else 0, ARITIES[node.op]
                root = _LAYOUT.pack(0.0, link, FIXED, node.op, 0)
                stack[-arity:] = [b"".join(stack[-arity:]) + root]
        return Formula(stack[0])

    @property
    def skeleton(self) -> Formula:
        """The formula with its fitted values blanked: equal for two fits of one form."""
        return self.with_constants([1.0] * len(self))
