"""The user's own functions, such as softplus(x) = log(1 + exp(x)).

A `Formula` always holds a call written out, in the table's operators, so whatever evaluates,
differentiates or bounds a formula needs to know nothing of them. What prints, prices or rewrites
one finds the calls again by matching each function's body.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

from eqseek.errors import InputError
from eqseek.expression.assembly import product, variables
from eqseek.expression.formula import FREE, Formula, Node
from eqseek.expression.lookups import collapse, lookups
from eqseek.expression.matching import Tree, match
from eqseek.expression.operators import BY_CODE, BY_NAME, VARIABLE, Operator
from eqseek.expression.ties import renumbered, with_fresh_roles

T = TypeVar("T")

LONGEST_CALL = 20_000  # nodes; each nested call multiplies the length by its argument's uses
# A call is priced as this operator, the cheapest function, of the product of its arguments.
STAND_IN = "exp"


@dataclass(frozen=True)
class Function:
    name: str
    arguments: tuple[str, ...]
    body: Formula  # over all of its arguments, with its calls of other functions written out
    definition: str  # as a choice of operators holds it

    def __call__(self, *operands: Formula) -> Formula:
        """A constant in an operand that the body repeats needs a role, to stay one constant."""
        if len(operands) != len(self.arguments):
            given = f"{len(operands)} argument{'s' * (len(operands) != 1)}"
            raise InputError(f"{self.name} is called with {given}; give it {len(self.arguments)}")
        if sum(len(operands[n.link]) for n in self.body if n.op == VARIABLE) > LONGEST_CALL:
            raise InputError(f"the calls of {self.name} are too long to write out; nest fewer")
        return self.body.compose(*operands)

    @property
    def row(self) -> Operator:
        """For `Functions.fold`. Only its name, arity, cost and `fold` mean anything."""

        def fold(*values: float) -> float:
            return self.body.fold(
                lambda node: values[node.link] if node.op == VARIABLE else node.value,
                lambda row, *operands: row.fold(*operands),
            )

        arity = len(self.arguments)
        return replace(BY_NAME[STAND_IN], name=self.name, arity=arity, fold=fold, latex="")

    @cached_property
    def parities(self) -> tuple[int, ...]:
        """For each argument: 1 if its sign has no effect, -1 if it is the value's, or else 0."""
        return tuple(map(self._parity, range(len(self.arguments))))

    def _parity(self, argument: int) -> int:
        """By the operators' own parities, so that it is certain."""

        def branch(row: Operator, *operands: int) -> int:
            first, last = operands[0], operands[-1]
            if all(each == 1 for each in operands):
                return 1
            if row.name in ("*", "/"):
                return first * last
            if row.name in ("+", "-"):
                return first * (first == last)
            return row.parity * (first == -1) if row.arity == 1 else 0

        def parity(part: Formula) -> int:
            name, operands = part.split()
            if not name:
                return -1 if part.columns == [argument] else 1
            if name == "**" and len(operands[1]) == 1 and not operands[1].columns:
                base, power = parity(operands[0]), next(iter(operands[1])).value
                return int(base ** (power % 2)) if base == -1 and power % 1 == 0 else max(base, 0)
            return branch(BY_NAME[name], *map(parity, operands))

        return parity(self.body)


class _Call(NamedTuple):
    function: Function
    arguments: tuple[int, ...]  # the place of the last node of each


@dataclass(frozen=True)
class Functions:
    """The functions of one choice of operators. Each comes after those that it calls."""

    members: tuple[Function, ...] = ()

    def __iter__(self) -> Iterator[Function]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def by_name(self) -> dict[str, Function]:
        return {function.name: function for function in self}

    def before(self, function: Function) -> Functions:
        """Those that its body may call."""
        return Functions(self.members[: self.members.index(function)])

    def check_apart_from(self, columns: Iterable[str]) -> None:
        for name in (name for name in columns if name in self.by_name):
            raise InputError(f"{name!r} is both a column and a function; rename the function")

    def call(self, name: str, operands: Sequence[Formula]) -> Formula | None:
        """For the parser: the call written out, if the name is one of theirs."""
        return self.by_name[name](*operands) if name in self.by_name else None

    def fold(self, formula: Formula, leaf: Callable[[Node], T], branch: Callable[..., T]) -> T:
        """As `Formula.fold`, with each call as one operator. `leaf` still meets every leaf."""
        calls = _calls(self, formula) if self else {}
        if not calls:
            return formula.fold(leaf, branch)
        tree = Tree(formula)
        made = {k: leaf(node) for k, node in enumerate(tree.nodes) if node.op <= VARIABLE}
        for k in _outline(tree, calls):
            if k in calls:
                made[k] = branch(calls[k].function.row, *(made[j] for j in calls[k].arguments))
            elif k not in made:
                made[k] = branch(BY_CODE[tree.nodes[k].op], *(made[j] for j in tree.operands[k]))
        return made[len(formula) - 1]

    def size(self, formula: Formula) -> int:
        """One for each number, variable, operator and call. A lookup is a number and a variable."""
        if found := lookups(formula):
            # A call repeats its arguments, lookups and all.
            count = len({each.tree for each in found} if self.places(formula) else found)
            return self.size(collapse(formula)) + count
        return self.fold(formula, lambda _: 1, lambda _, *s: 1 + sum(s)) if self else len(formula)

    def operators(self, formula: Formula) -> set[str]:
        """As a choice of operators has them: a call needs its definition, and none in its body."""

        def branch(row: Operator, *used: set[str]) -> set[str]:
            own = self.by_name[row.name].definition if row.name in self.by_name else row.word
            return {own}.union(*used)

        formula = collapse(formula)  # a lookup needs no operator
        return self.fold(formula, lambda _: set[str](), branch) if self else formula.operators

    def used_in(self, *formulas: Formula) -> Functions:
        """Those that the formulas call, and those that they in turn call."""
        used = {word for formula in formulas for word in self.operators(formula)}
        for function in reversed(self.members):
            if function.definition in used:
                used |= self.before(function).operators(function.body)
        return Functions(tuple(function for function in self if function.definition in used))

    def places(self, formula: Formula) -> set[int]:
        """Of the nodes that are within calls."""
        roots = _calls(self, formula) if self else ()
        starts = Tree(formula).starts if roots else []
        return {place for root in roots for place in range(starts[root], root + 1)}

    def stand_in(self, formula: Formula) -> Formula:
        """A formula whose structure costs what this one's does, when its calls are named."""

        def branch(row: Operator, *operands: Formula) -> Formula:
            if row.name in self.by_name:
                return Formula.apply(STAND_IN, product(operands))
            return Formula.apply(row.name, *operands)

        if not (self and _calls(self, formula)):
            return formula
        return renumbered(self.fold(formula, lambda node: Formula.of([node]), branch))

    def around(self, formula: Formula, rewrite: Callable[[Formula], Formula]) -> Formula:
        """Rewrite what is outside the calls, and each argument, but leave the bodies whole.

        To `rewrite`, a call or a tied constant is a further column, after all that are read.
        """
        if not (self and _calls(self, formula)):
            return rewrite(formula)
        uses = self.fold(formula, lambda n: Counter([n.role]), lambda _, *c: sum(c, Counter()))
        tied = {role for role, count in uses.items() if role > FREE and count > 1}
        columns = variables(max(formula.columns, default=0) + 1)
        roles = itertools.count(max(*uses, FREE) + 1)

        def hidden(part: Formula) -> Formula:
            columns.extend([part] * (part not in columns))
            return Formula.variable(columns.index(part))

        def leaf(node: Node) -> Formula:
            if node.role in tied:
                return hidden(Formula.of([node]))
            return Formula.of([node._replace(role=min(node.role, FREE))])

        def whole(part: Formula) -> Formula:
            return with_fresh_roles(rewrite(part), roles).compose(*columns)

        def branch(row: Operator, *operands: Formula) -> Formula:
            if row.name not in self.by_name:
                return Formula.apply(row.name, *operands)
            if not any(each.columns for each in operands) and any(e.constants for e in operands):
                return self.by_name[row.name](*operands)  # which is only a constant
            function, arguments, sign = self.by_name[row.name], list(map(whole, operands)), 1
            for k, parity in enumerate(function.parities):
                mirror = whole(Formula.apply("neg", operands[k])) if parity else arguments[k]
                if _clumsiness(mirror) < _clumsiness(arguments[k]):
                    arguments[k], sign = mirror, sign * parity
            call = hidden(function(*arguments))
            return call if sign > 0 else Formula.apply("neg", call)

        return renumbered(whole(self.fold(formula, leaf, branch)))


NO_FUNCTIONS = Functions()


def _clumsiness(formula: Formula) -> tuple[int, int]:
    return len(formula), sum(node.value < 0 for node in formula)


@lru_cache(maxsize=2048)
def _calls(functions: Functions, formula: Formula) -> Mapping[int, _Call]:
    """By the place of each one's last node. The outermost and longest bodies match first."""
    tree, found, waiting = Tree(formula), {}, [len(formula) - 1]
    ordered = sorted(functions, key=lambda function: len(function.body))[::-1]
    for root in waiting:
        for function in ordered:
            if arguments := match(function.body, tree, root):
                found[root] = _Call(function, arguments)
                break
        waiting += found[root].arguments if root in found else tree.operands[root]
    return found


def _outline(tree: Tree, calls: Mapping[int, _Call]) -> list[int]:
    """The places that are left when each call is one node, with operands before operators."""
    places = [len(tree.nodes) - 1]
    for k in places:
        places += calls[k].arguments if k in calls else tree.operands[k]
    return sorted(places)
