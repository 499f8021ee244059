"""From the normal form to its shortest writing, by measuring a few likely ones."""

from __future__ import annotations

from typing import NamedTuple

from eqseek.expression.canonical import shifts
from eqseek.expression.canonical.code import NODE_BYTES, Coder, binary, numeral
from eqseek.expression.canonical.spelling import Speller
from eqseek.expression.canonical.sums import factored
from eqseek.expression.canonical.terms import SUM, Base, Factor, Sum, Term

# Writings tried for one formula. Ordinary ones need a tenth of this; beyond it the rest is written
# as it stands, which bounds the time that any input takes.
MAX_TRIALS = 300


class _Written(NamedTuple):
    term: Term  # in normal form
    arranged: Term  # as it is written
    code: bytes  # without its sign


class Writer:
    """Writes one formula. `divisors` are the keys of bases that it may divide by."""

    def __init__(self, coder: Coder, divisors: set[str], has_sign: bool) -> None:
        self.operators, self.divisors = coder.operators, divisors
        self.speller = Speller(coder, self.sum, has_sign)
        self.trials = MAX_TRIALS

    def sum(self, terms: Sum, bracketed: bool = False) -> bytes:
        """What all the terms of a bracket share was put there on purpose, and stays."""
        if not terms:
            return numeral(0)
        if len(terms) == 1 and not any(f.base.kind == SUM for f in terms[0].factors):
            return self.speller.term(terms[0])
        parts = [self.term(term) for term in terms]
        tried: set[frozenset[int]] = set()
        while len(parts) > 1 and self.trials > 0 and (members := self.sharing(parts, tried)):
            if bracketed and len(members) == len(parts):
                continue
            self.trials -= len(members)
            group = self.term(factored([part.term for part in members]))
            if len(group.code) + NODE_BYTES < sum(len(part.code) + NODE_BYTES for part in members):
                parts = [*(part for part in parts if part not in members), group]
                parts.sort(key=lambda part: part.term.order)
                tried.clear()
        return self.join(parts)

    def sharing(self, parts: list[_Written], tried: set[frozenset[int]]) -> list[_Written]:
        """The untried set of terms that has most in common."""
        holders: dict[tuple[str, bool], list[int]] = {}
        sizes: dict[tuple[str, bool], int] = {}
        for place, (term, _, _) in enumerate(parts):
            for factor in term.factors:
                if not factor.free:
                    key = (factor.base.key, factor.power > 0)
                    holders.setdefault(key, []).append(place)
                    size = self.size(factor.base) + (1 if abs(factor.power) == 1 else 3)
                    sizes[key] = min(size, sizes.get(key, size))
            if term.factors and not term.is_fitted and abs(term.coefficient) != 1:
                key = (str(abs(term.coefficient)), True)
                holders.setdefault(key, []).append(place)
                sizes[key] = 2
        savings: dict[frozenset[int], int] = {}
        for key, places in holders.items():
            if len(places) > 1 and (members := frozenset(places)) not in tried:
                savings[members] = savings.get(members, 0) + (len(places) - 1) * sizes[key]
        if not savings:
            return []
        best = max(savings, key=savings.__getitem__)
        tried.add(best)
        return [parts[place] for place in sorted(best)]

    def size(self, base: Base) -> int:
        return len(self.speller.base(base)) // NODE_BYTES

    def join(self, parts: list[_Written]) -> bytes:
        """A positive term leads. Failing that, the one whose minus sign costs least does."""
        lead = next((part for part in parts if part.arranged.coefficient >= 0), None)
        if lead is None:
            signed = [(self.speller.term(part.arranged), part) for part in parts]
            code, lead = min(signed, key=lambda pair: len(pair[0]) - len(pair[1].code))
        else:
            code = lead.code
        for part in parts:
            if part is not lead:
                usual, other = "-+" if part.arranged.coefficient < 0 else "+-"
                if usual in self.operators or other not in self.operators:
                    code = binary(usual, code, part.code)
                else:
                    opposite = part.arranged if other == "+" else -part.arranged
                    code = binary(other, code, self.speller.term(opposite))
        return code

    def term(self, term: Term) -> _Written:
        """The term with each of its brackets in the arrangement that is shortest."""
        best = self.measure(term, term)
        for factor in term.factors:
            movable = factor.base.kind == SUM and type(factor.power) is not float and factor.power
            if movable and self.trials > 0 and factor in best.arranged.factors:
                best = self.arrange(best, factor)
        return best

    def arrange(self, best: _Written, factor: Factor) -> _Written:
        term, chosen = best.arranged, factor
        best = self.with_best_gauge(best, factor)
        for monomial in shifts.monomials(term, factor, self.divisors, self.size):
            moved, inside = shifts.shifted(term, factor, monomial)
            rival = self.with_best_gauge(self.attempt(best, moved), inside)
            # exp(x)/(exp(x) + 1) overflows where 1/(exp(-x) + 1) does not.
            safer = chosen is factor and any(f.base.kind == "exp" for f in monomial.factors)
            if len(rival.code) < len(best.code) + safer:
                best, chosen = rival, inside
        term = best.arranged
        for scale, preferred in shifts.scales(term, chosen) if chosen in term.factors else ():
            rival = self.attempt(best, shifts.shifted(term, chosen, scale)[0])
            if len(rival.code) < len(best.code) + preferred:
                best = rival
        return best

    def with_best_gauge(self, best: _Written, factor: Factor) -> _Written:
        if (moved := shifts.with_coefficient_inside(best.arranged, factor)) is None:
            return best
        return min(best, self.attempt(best, moved), key=lambda written: len(written.code))

    def attempt(self, best: _Written, arranged: Term) -> _Written:
        self.trials -= 1
        return self.measure(best.term, arranged)

    def measure(self, term: Term, arranged: Term) -> _Written:
        size = -arranged if arranged.coefficient < 0 else arranged
        return _Written(term, arranged, self.speller.term(size))
