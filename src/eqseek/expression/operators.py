"""The operator table. A new operator is one row here; everything else is derived from it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from eqseek.expression import enclosures as e
from eqseek.jit import maths as m
from eqseek.jit import special as s

# Node codes below the operators'. A FACTOR multiplies the constant before it by a power of one
# column, so a constant and a run of factors are one monomial.
CONSTANT, VARIABLE, FACTOR = 0, 1, 2
FIRST_OPERATOR = 3


@dataclass(frozen=True)
class Operator:
    """One operator. `value` and `slopes` are recipes over blocks of rows (see `jit.lanes`)."""

    name: str  # as users write it
    arity: int
    value: Callable[..., Any]
    slopes: Callable[..., Any]  # (operands..., value) -> the derivative by each operand
    fold: Callable[..., float]  # on Python numbers, to merge constants
    latex: str  # one {} an operand
    sympy: str  # the name of SymPy's function, if it has one, or of Python's operator
    cost: float  # nats that one use adds to a description
    default: bool = True  # whether the default search uses it
    parity: int = 0  # 1 if f(-x) = f(x), -1 if f(-x) = -f(x)
    degree: float | None = None  # the power of its operands' unit; None if they must have none
    # By export format, where that does not write it as Python does. One {n} an operand.
    spelled: Mapping[str, str] = field(default_factory=dict, compare=False)
    relation: str = ""  # of a `where`: how it compares its first two operands
    enclosure: e.Enclosure = field(kw_only=True, compare=False)  # its rules over intervals

    @property
    def code(self) -> int:
        return CODES[self.name]

    @property
    def word(self) -> str:
        """Its name in a choice of operators, which is one for every kind of `where`."""
        return "where" if self.relation else self.name


def _where(name: str, relation: str, holds: Callable[[Any, Any], Any], latex: str) -> Operator:
    """where(a < b, f, g) is one node with four operands, so no comparison ever stands alone."""
    test = f"{{0}} {relation} {{1}}"

    def value(a: Any, b: Any, f: Any, g: Any) -> Any:
        return m.select(holds(a, b), a, b, f, g)

    def slopes(a: Any, b: Any, *_: Any) -> Any:
        share = a.like(0).unless(holds(a, b), 1)
        return 0, 0, share, 1 - share

    spelled = {
        "c": f"({test} ? {{2}} : {{3}})",
        "excel": f"IF({test}, {{2}}, {{3}})",
        "fortran": f"merge({{2}}, {{3}}, {test})",
        "python": f"np.where({test}, {{2}}, {{3}})",
        "sympy": f"Piecewise(({{2}}, {test}), ({{3}}, True))",
    }
    return Operator(
        name, 4, value, slopes, lambda a, b, f, g: f if holds(a, b) else g, f"{{}} {latex} {{}}",
        "Piecewise", 4.0, degree=1, spelled=spelled, relation=relation, enclosure=e.where(relation),
    )  # fmt: skip


def _from_scipy(name: str) -> Callable[[float], float]:
    """It raises outside its domain, as `math` does."""

    def fold(x: float) -> float:
        import scipy.special

        value = getattr(scipy.special, name)(x)
        if value.imag:
            raise ValueError("math domain error")
        return float(value.real)

    return fold


# fmt: off
OPERATORS = (
    Operator("+", 2, operator.add, lambda a, b, v: (1, 1), operator.add, "{} + {}", "add", 1.5,
             degree=1, enclosure=e.ADD),
    Operator("-", 2, operator.sub, lambda a, b, v: (1, -1), operator.sub, "{} - {}", "sub", 1.5,
             degree=1, enclosure=e.SUBTRACT),
    Operator("*", 2, operator.mul, lambda a, b, v: (b, a), operator.mul, "{} {}", "mul", 0.7,
             enclosure=e.MULTIPLY),
    Operator("/", 2, operator.truediv, lambda a, b, v: (1 / b, -v / b), operator.truediv,
             r"\frac{{{}}}{{{}}}", "truediv", 1.0, enclosure=e.DIVIDE),
    Operator("**", 2, m.power, lambda a, b, v: (b * m.power(a, b - 1), v * m.log(abs(a))),
             math.pow, "{}^{{{}}}", "pow", 1.0,
             spelled={"c": "pow({0}, {1})", "excel": "POWER({0}, {1})"}, enclosure=e.POWER),
    Operator("neg", 1, operator.neg, lambda x, v: -1, operator.neg, "-{}", "neg", 0.5, parity=-1,
             degree=1, enclosure=e.NEGATE),
    Operator("sqrt", 1, m.sqrt, lambda x, v: 0.5 / v, math.sqrt, r"\sqrt{{{}}}", "sqrt", 2.0,
             degree=0.5, enclosure=e.SQRT),
    Operator("exp", 1, m.exp, lambda x, v: v, math.exp, r"\exp\left({}\right)", "exp", 3.0,
             enclosure=e.EXP),
    Operator("log", 1, m.log, lambda x, v: 1 / x, math.log, r"\ln\left({}\right)", "log", 3.5,
             spelled={"excel": "LN({0})"}, enclosure=e.LOG),
    Operator("sin", 1, m.sin, lambda x, v: m.cos(x), math.sin, r"\sin\left({}\right)", "sin", 3.5,
             parity=-1, enclosure=e.SIN),
    Operator("cos", 1, m.cos, lambda x, v: -m.sin(x), math.cos, r"\cos\left({}\right)", "cos", 3.5,
             parity=1, enclosure=e.COS),
    Operator("tan", 1, m.tan, lambda x, v: 1 + v * v, math.tan, r"\tan\left({}\right)", "tan", 5.5,
             parity=-1, enclosure=e.TAN),
    Operator("asin", 1, m.asin, lambda x, v: 1 / m.cathetus(x), math.asin,
             r"\arcsin\left({}\right)", "asin", 5.5, parity=-1, enclosure=e.ASIN),
    Operator("acos", 1, m.acos, lambda x, v: -1 / m.cathetus(x), math.acos,
             r"\arccos\left({}\right)", "acos", 6.0, enclosure=e.ACOS),
    Operator("atan", 1, m.atan, lambda x, v: 1 / (1 + x * x), math.atan,
             r"\arctan\left({}\right)", "atan", 6.0, parity=-1, enclosure=e.ATAN),
    Operator("sinh", 1, m.sinh, lambda x, v: m.cosh(x), math.sinh, r"\sinh\left({}\right)", "sinh",
             6.0, parity=-1, enclosure=e.SINH),
    Operator("cosh", 1, m.cosh, lambda x, v: m.sinh(x), math.cosh, r"\cosh\left({}\right)", "cosh",
             6.0, parity=1, enclosure=e.COSH),
    Operator("tanh", 1, m.tanh, lambda x, v: 1 - v * v, math.tanh, r"\tanh\left({}\right)", "tanh",
             5.0, parity=-1, enclosure=e.TANH),
    Operator("abs", 1, abs, lambda x, v: m.sign(x), abs, r"\left|{}\right|", "Abs", 4.0, parity=1,
             degree=1, spelled={"c": "fabs({0})"}, enclosure=e.ABS),
    Operator("sign", 1, m.sign, lambda x, v: 0, lambda x: int(x > 0) - int(x < 0),
             r"\operatorname{{sgn}}\left({}\right)", "sign", 6.0, parity=-1, degree=0,
             spelled={"c": "({0} == 0.0 ? 0.0 : copysign(1.0, {0}))",
                      "fortran": "merge(sign(1d0, {0}), 0d0, abs({0}) > 0d0)"}, enclosure=e.SIGN),
    Operator("log10", 1, lambda x: m.log(x) / math.log(10), lambda x, v: (1 / math.log(10)) / x,
             math.log10, r"\log_{{10}}\left({}\right)", "log10", 3.5, default=False,
             spelled={"sympy": "log({0}, 10)"}, enclosure=e.LOG10),
    Operator("erf", 1, s.erf, lambda x, v: m.exp(-x * x) * (2 / math.sqrt(math.pi)), math.erf,
             r"\operatorname{{erf}}\left({}\right)", "erf", 4.0, default=False, parity=-1,
             spelled={"python": "np.vectorize(math.erf, otypes=[float])({0})"}, enclosure=e.ERF),
    Operator("min", 2, m.minimum, lambda a, b, v: (m.indicator(a, b), 1 - m.indicator(a, b)), min,
             r"\min\left({}, {}\right)", "Min", 4.0, degree=1,
             spelled={"c": "fmin({0}, {1})", "python": "np.minimum({0}, {1})"}, enclosure=e.MIN),
    Operator("max", 2, m.maximum, lambda a, b, v: (m.indicator(b, a), 1 - m.indicator(b, a)), max,
             r"\max\left({}, {}\right)", "Max", 4.0, degree=1,
             spelled={"c": "fmax({0}, {1})", "python": "np.maximum({0}, {1})"}, enclosure=e.MAX),
    Operator("erfc", 1, s.erfc, lambda x, v: m.exp(-x * x) * (-2 / math.sqrt(math.pi)), math.erfc,
             r"\operatorname{{erfc}}\left({}\right)", "erfc", 4.0, default=False, enclosure=e.ERFC),
    Operator("sigmoid", 1, s.sigmoid, lambda x, v: s.sigmoid_slope(x), _from_scipy("expit"),
             r"\operatorname{{sigmoid}}\left({}\right)", "", 4.0, default=False,
             spelled={"c": "(1.0/(1.0 + exp(-({0}))))", "fortran": "(1d0/(1d0 + exp(-({0}))))",
                      "excel": "(1/(1+EXP(MIN(-({0}), 709))))", "sympy": "(1/(1 + exp(-({0}))))"},
             enclosure=e.SIGMOID),
    Operator("gamma", 1, s.gamma, lambda x, v: v * s.digamma(x), math.gamma,
             r"\Gamma\left({}\right)", "gamma", 4.0, default=False, enclosure=e.GAMMA),
    Operator("j0", 1, s.j0, lambda x, v: -s.j1(x), _from_scipy("j0"), r"J_0\left({}\right)", "",
             4.0, default=False, parity=1,
             spelled={"excel": "BESSELJ({0}, 0)", "fortran": "bessel_j0({0})",
                      "sympy": "besselj(0, {0})"}, enclosure=e.J0),
    Operator("j1", 1, s.j1, s.j1_slope, _from_scipy("j1"), r"J_1\left({}\right)", "",
             4.0, default=False, parity=-1,
             spelled={"excel": "BESSELJ({0}, 1)", "fortran": "bessel_j1({0})",
                      "sympy": "besselj(1, {0})"}, enclosure=e.J1),
    Operator("lambertw", 1, s.lambertw, s.lambertw_slope, _from_scipy("lambertw"),
             r"W_0\left({}\right)", "LambertW", 4.0, default=False, enclosure=e.LAMBERTW),
    # These come last: the kernels tell them from the rest by their codes.
    _where("where", "<", operator.lt, "<"),
    _where("where<=", "<=", operator.le, r"\le"),
    _where("where>", ">", operator.gt, ">"),
    _where("where>=", ">=", operator.ge, r"\ge"),
)
# fmt: on

CODES = {row.name: code for code, row in enumerate(OPERATORS, FIRST_OPERATOR)}
BY_CODE = dict(enumerate(OPERATORS, FIRST_OPERATOR))
BY_NAME = {row.name: row for row in OPERATORS}
DEFAULT_OPERATORS = frozenset(row.word for row in OPERATORS if row.default)
ALL_OPERATORS = frozenset(row.word for row in OPERATORS)
BY_RELATION = {row.relation: row for row in OPERATORS if row.relation}
PIECEWISE = frozenset({"where", "min", "max"})  # the operators that make a change of regime
# Their names are also common for columns and constants, which may keep them.
SPECIAL = frozenset({"erfc", "sigmoid", "gamma", "j0", "j1", "lambertw"})
# By node code, how many operands it takes. A factor takes the monomial before it.
ARITIES = (0, 0, 1, *(row.arity for row in OPERATORS))
