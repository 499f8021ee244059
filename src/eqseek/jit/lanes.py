"""A block of rows as one SIMD value.

Arithmetic on `Lanes` computes nothing: it emits LLVM vector instructions. A plain Python function
over `Lanes` is therefore a recipe that is inlined into any kernel, in either precision, and is
vectorised by construction. LLVM splits a block over whatever registers the processor has.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

# Four AVX-512 registers: enough to hide latency, few enough for a block to stay in registers.
BLOCK_BYTES = 256


def _intrinsic(builder: Any, name: str, returns: Any, *arguments: Any, **flags: Any) -> Any:
    function = builder.module.globals.get(name) or ir.Function(
        builder.module, ir.FunctionType(returns, [a.type for a in arguments]), name
    )
    return builder.call(function, arguments, **flags)


@dataclass(frozen=True, eq=False)
class Mask:
    """One truth value a lane."""

    builder: Any
    value: Any

    def __and__(self, other: Mask) -> Mask:
        return Mask(self.builder, self.builder.and_(self.value, other.value))

    def __or__(self, other: Mask) -> Mask:
        return Mask(self.builder, self.builder.or_(self.value, other.value))

    def __invert__(self) -> Mask:
        return Mask(self.builder, self.builder.not_(self.value))

    def any(self) -> Any:
        name = f"llvm.vector.reduce.or.v{self.value.type.count}i1"
        return _intrinsic(self.builder, name, ir.IntType(1), self.value)


@dataclass(frozen=True, eq=False)
class Bits:
    """The lanes' bit patterns, as unsigned integers."""

    builder: Any
    value: Any

    def _emit(self, instruction: str, other: Bits | int) -> Bits:
        kind = self.value.type
        right = other.value if isinstance(other, Bits) else kind([other] * kind.count)
        return Bits(self.builder, getattr(self.builder, instruction)(self.value, right))

    def __add__(self, other: Bits | int) -> Bits:
        return self._emit("add", other)

    def __sub__(self, other: Bits | int) -> Bits:
        return self._emit("sub", other)

    def __xor__(self, other: Bits | int) -> Bits:
        return self._emit("xor", other)

    def __lshift__(self, places: int) -> Bits:
        return self._emit("shl", places)

    def __rshift__(self, places: int) -> Bits:
        return self._emit("lshr", places)  # AVX2 has no signed shift of 64-bit lanes

    def floats(self) -> Lanes:
        """The same bits, read as floating-point numbers."""
        kind = self.value.type
        element = ir.DoubleType() if kind.element.width == 64 else ir.FloatType()
        return Lanes(
            self.builder, self.builder.bitcast(self.value, ir.VectorType(element, kind.count))
        )


@dataclass(frozen=True, eq=False)
class Lanes:
    """A block of float32 or float64 values. Python numbers are broadcast."""

    builder: Any
    value: Any

    @property
    def width(self) -> int:
        """Bits in one lane."""
        return 64 if isinstance(self.value.type.element, ir.DoubleType) else 32

    @property
    def _suffix(self) -> str:
        return f"v{self.value.type.count}f{self.width}"

    def like(self, other: Lanes | float) -> Lanes:
        """`other` as a block of this precision."""
        if isinstance(other, Lanes):
            return other
        kind = self.value.type
        return self.broadcast(self.builder, kind.element(float(other)), kind)

    @staticmethod
    def broadcast(builder: Any, scalar: Any, kind: Any) -> Lanes:
        first = builder.insert_element(kind(ir.Undefined), scalar, ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), kind.count)(None)
        return Lanes(builder, builder.shuffle_vector(first, first, zeros))

    def _emit(self, instruction: str, other: Lanes | float) -> Lanes:
        emit = getattr(self.builder, instruction)
        return Lanes(self.builder, emit(self.value, self.like(other).value))

    def _compare(self, relation: str, other: Lanes | float) -> Mask:
        value = self.builder.fcmp_ordered(relation, self.value, self.like(other).value)
        return Mask(self.builder, value)

    def call(self, name: str, *others: Lanes | float) -> Lanes:
        """Apply an LLVM intrinsic such as `sqrt` or `fma`."""
        values = [self.value, *(self.like(other).value for other in others)]
        result = _intrinsic(self.builder, f"llvm.{name}.{self._suffix}", self.value.type, *values)
        return Lanes(self.builder, result)

    def __add__(self, other: Lanes | float) -> Lanes:
        return self._emit("fadd", other)

    def __sub__(self, other: Lanes | float) -> Lanes:
        return self._emit("fsub", other)

    def __mul__(self, other: Lanes | float) -> Lanes:
        return self._emit("fmul", other)

    def __truediv__(self, other: Lanes | float) -> Lanes:
        return self._emit("fdiv", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: float) -> Lanes:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Lanes:
        return self.like(other) / self

    def __neg__(self) -> Lanes:
        return Lanes(self.builder, self.builder.fneg(self.value))

    def __abs__(self) -> Lanes:
        return self.call("fabs")

    def __lt__(self, other: Lanes | float) -> Mask:
        return self._compare("<", other)

    def __le__(self, other: Lanes | float) -> Mask:
        return self._compare("<=", other)

    def __gt__(self, other: Lanes | float) -> Mask:
        return self._compare(">", other)

    def __ge__(self, other: Lanes | float) -> Mask:
        return self._compare(">=", other)

    def equals(self, other: Lanes | float) -> Mask:
        return self._compare("==", other)

    def unless(self, mask: Mask, other: Lanes | float) -> Lanes:
        """These values, with `other` in the lanes where `mask` holds."""
        chosen = self.builder.select(mask.value, self.like(other).value, self.value)
        return Lanes(self.builder, chosen)

    def unless_rare(self, mask: Mask, other: Callable[[], Lanes]) -> Lanes:
        """As `unless`, but `other` runs only for a block in which some lane needs it."""
        builder, usual = self.builder, self.builder.block
        with builder.if_then(mask.any(), likely=False):
            mended, rare = self.unless(mask, other()), builder.block
        merged = builder.phi(self.value.type)
        merged.add_incoming(self.value, usual)
        merged.add_incoming(mended.value, rare)
        return Lanes(builder, merged)

    def lane_by_lane(self, name: str) -> Lanes:
        """Apply a function of the C maths library to each lane in turn, in float64."""
        return self.each_lane(lambda lane: lane.library(name))

    def library(self, name: str) -> Lanes:
        """Apply a function of the C maths library, within `each_lane`."""
        argument = self.builder.extract_element(self.value, ir.IntType(32)(0))
        result = _intrinsic(self.builder, name, ir.DoubleType(), argument)
        return self.broadcast(self.builder, result, self.value.type)

    def each_lane(self, function: Callable[[Lanes], Lanes]) -> Lanes:
        """Apply a recipe to each lane in turn, as a block of one float64."""
        builder, kind, index = self.builder, self.value.type, ir.IntType(32)
        # Through memory: to index a block in registers, LLVM would copy all of it for each lane.
        with builder.goto_entry_block():
            block = builder.alloca(kind)
        builder.store(self.value, block)
        cells = builder.bitcast(block, kind.element.as_pointer())
        before, loop, after = builder.block, *(builder.append_basic_block() for _ in range(2))
        builder.branch(loop)
        builder.position_at_end(loop)
        lane = builder.phi(index)
        cell = builder.gep(cells, [lane])
        argument = builder.fpext(builder.load(cell), ir.DoubleType())
        made = function(self.broadcast(builder, argument, ir.VectorType(ir.DoubleType(), 1)))
        result = builder.extract_element(made.value, index(0))
        builder.store(builder.fptrunc(result, kind.element), cell)
        following = builder.add(lane, index(1))
        lane.add_incoming(index(0), before)
        lane.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, index(kind.count)), loop, after)
        builder.position_at_end(after)
        return Lanes(builder, builder.load(block))

    def bits(self) -> Bits:
        kind = ir.VectorType(ir.IntType(self.width), self.value.type.count)
        return Bits(self.builder, self.builder.bitcast(self.value, kind))

    def total(self) -> Any:
        """The sum of the lanes, as an LLVM double."""
        element, name = self.value.type.element, f"llvm.vector.reduce.fadd.{self._suffix}"
        total = _intrinsic(
            self.builder, name, element, element(-0.0), self.value, fastmath=("reassoc",)
        )
        return self.builder.fpext(total, ir.DoubleType())
