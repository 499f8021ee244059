"""One formula, as the model file holds it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict

from eqseek.data.categories import Category
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import SUBSCRIPTED, lookups
from eqseek.expression.parser import names_in
from eqseek.expression.stored_lookups import Levels, parse_stored
from eqseek.expression.text import to_text
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.fitting.gauss_newton import upper
from eqseek.fitting.precision import PrecisionRoot
from eqseek.fitting.uncertainty import Uncertainty
from eqseek.model.model import Model
from eqseek.objectives.objective import NoiseKind
from eqseek.result.constants import constant_key
from eqseek.result.equations import Equation
from eqseek.result.loss_score import LossScore
from eqseek.result.proofs import Proof
from eqseek.result.record import ClassScores, Evidence, HeldBack, Member, Verdict

Count = Annotated[int, Meta(ge=0)]
Spread = Annotated[float, Meta(ge=0)]


# JSON has no infinity or NaN. They are written as null, hence each `| None`.
class _Constant(Struct, omit_defaults=True):
    value: float
    stderr: Spread | None
    unit: str = ""


class _Uncertainty(Struct, omit_defaults=True, rename={"precision_root": "factor"}):
    precision_root: tuple[tuple[float, ...], ...]
    chi_square: Spread | None
    freedom: float
    p_value: Spread | None
    floor: Spread
    share: Spread
    extra: Spread = 0.0
    is_correlated: bool = False
    local: tuple[Count, ...] = ()
    blocks: tuple[float, ...] = ()


class _HeldBack(Struct, omit_defaults=True):
    rows: Count
    r2: float | None
    rmse: Spread | None
    inside: Spread | None
    loss: LossScore | None = None
    scores: ClassScores | None = None


class _Evidence(Struct, omit_defaults=True):
    explained: float
    cost: float
    excess: float | None
    discounted: Count
    rivals: list[StoredMember]
    serial: float | None = None
    others: Verdict | None = None
    alternatives: tuple[StoredMember, ...] = ()


class StoredMember(Struct, omit_defaults=True):
    formula: str
    constants: dict[str, _Constant]
    r2: float | None
    rmse: Spread | None
    description_length: float | None
    noise: NoiseKind
    uncertainty: _Uncertainty | None = None
    held_back: _HeldBack | None = None
    evidence: _Evidence | None = None
    proofs: tuple[Proof, ...] = ()
    references: dict[str, float] | None = None  # the first level's value, where it is not fitted
    loss: LossScore | None = None
    scores: ClassScores | None = None


def store_member(equation: Equation) -> StoredMember:
    member = equation.member
    constants = {key: _Constant(c.value, c.stderr, c.unit) for key, c in equation.constants.items()}
    text = to_text(member.formula, equation.symbols, equation.names)
    stored = StoredMember(
        text, constants, member.r2, member.rmse, member.description_length, member.noise
    )
    if (doubt := member.uncertainty) and doubt.precision.is_finite:
        stored.uncertainty = _Uncertainty(
            *(getattr(doubt, name) for name in _Uncertainty.__struct_fields__)
        )
    stored.proofs = member.proofs
    pinned = (each for each in lookups(member.formula) if each.is_pinned)
    stored.references = {equation.names[e.free[0]]: e.values[0] for e in pinned} or None
    stored.loss = member.loss
    stored.scores = member.scores
    stored.held_back = _HeldBack(**vars(member.held_back)) if member.held_back else None
    if found := member.evidence:
        rivals = [store_member(replace(equation, member=rival)) for rival in found.rivals]
        more = tuple(store_member(replace(equation, member=each)) for each in found.alternatives)
        stored.evidence = _Evidence(**_fields(vars(found), rivals=rivals, alternatives=more))
    return stored


def restore_member(
    stored: StoredMember,
    symbols: list[str],
    labels: tuple[str, ...],
    functions: Functions = NO_FUNCTIONS,
    categories: Mapping[int, Category] | None = None,
) -> Member:
    formula, names, lines = _formula(stored, symbols, labels, categories or {})
    keys = [key for line in lines for key in line]
    if sorted(keys) != sorted(stored.constants) or not all(lines):
        raise InputError("a formula and its constants do not match")
    constants = [stored.constants[key] for key in keys]
    by_group = tuple(tuple(stored.constants[key].value for key in line) for line in lines)
    formula = formula.with_constants(line[0] for line in by_group)
    curve = Model(formula, by_group if len(keys) > len(names) else ())
    lacking = math.nan if stored.loss and not stored.uncertainty else math.inf
    member = Member(
        formula=formula,
        stderrs=tuple(unless_null(constant.stderr, lacking) for constant in constants),
        r2=unless_null(stored.r2, -math.inf),
        rmse=unless_null(stored.rmse, math.inf),
        description_length=unless_null(stored.description_length, math.inf),
        noise=stored.noise,
        uncertainty=_uncertainty(stored, keys),
        by_group=curve.by_group,
        proofs=stored.proofs,
        units=tuple(each.unit for each in constants) * any(each.unit for each in constants),
        held_back=_held_back(stored.held_back) if stored.held_back else None,
        loss=stored.loss,
        scores=stored.scores,
        functions=functions,
    )
    if Equation(member, tuple(symbols)).names != names:
        member = replace(member, names=tuple(names))
    if found := stored.evidence:
        rivals = tuple(
            restore_member(rival, symbols, labels, functions, categories) for rival in found.rivals
        )
        more = tuple(
            restore_member(each, symbols, labels, functions, categories)
            for each in found.alternatives
        )
        evidence = Evidence(**_fields(asdict(found), rivals=rivals, alternatives=more))
        member = replace(member, evidence=evidence)
    return member


def _formula(
    stored: StoredMember, symbols: list[str], labels: tuple[str, ...], known: Mapping[int, Category]
) -> tuple[Formula, list[str], list[list[str]]]:
    """And for each of its constants, the name, and the keys of its values."""
    references, levels = stored.references or {}, dict[str, tuple[str, ...]]()

    def levels_of(name: str, column: int) -> Levels:
        own = known.get(column, Category())
        levels[name] = own.levels[name in references :]
        return Levels(own.codes, (references.get(name, 1.0),) * len(own.codes), name in references)

    declared = {key.partition("[")[0] for key in stored.constants}
    written = [n for n in names_in(SUBSCRIPTED.sub(r"\1", stored.formula)) if n in declared]
    formula = parse_stored(stored.formula, symbols, dict.fromkeys(written, 1.0), levels_of)
    names, lines = [], []
    for name in written:
        own = [name] if name in stored.constants else [constant_key(name, g) for g in labels]
        added = [[constant_key(name, level)] for level in levels[name]] if name in levels else [own]
        names += [name] * len(added)
        lines += added
    if len(lines) != len(formula.constants):
        raise InputError("a formula and its constants do not match")
    return formula, names, lines


def _uncertainty(stored: StoredMember, keys: list[str]) -> Uncertainty | None:
    """Its columns are in the order of the file's constants, which may not be the formula's."""
    if (own := stored.uncertainty) is None:
        return None
    doubt = Uncertainty(**_fields(asdict(own), chi_square=unless_null(own.chi_square, math.inf)))
    looked_up = {name for name, _ in SUBSCRIPTED.findall(stored.formula)}
    owners = (
        key if (name := key.partition("[")[0]) in looked_up else name for key in stored.constants
    )
    sizes = list(Counter(owners).values())
    local = [slot for slot, size in enumerate(sizes) if size > 1]
    is_triangle = list(map(len, own.precision_root)) == list(range(len(own.precision_root), 0, -1))
    if not (is_triangle and [*own.local] in ([], local) and len(doubt.precision) == len(keys)):
        raise InputError("a covariance and its constants do not match")
    if keys == list(stored.constants):
        return doubt
    order = [list(stored.constants).index(key) for key in keys]
    return doubt.with_root(PrecisionRoot(upper(doubt.precision.dense()[:, order])))


def _fields(fields: dict[str, Any], **changes: Any) -> dict[str, Any]:
    return fields | changes


def _held_back(stored: _HeldBack) -> HeldBack:
    r2, rmse = unless_null(stored.r2, -math.inf), unless_null(stored.rmse, math.inf)
    return HeldBack(stored.rows, r2, rmse, stored.inside, stored.loss, stored.scores)


def unless_null(value: float | None, otherwise: float) -> float:
    return otherwise if value is None else value
