"""Proves a shape's claims of fitted formulas, and says what they mean for the constants' errors."""

from __future__ import annotations

import logging
import math
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.data.shape import DERIVATIVES, Claim, Shape
from eqseek.diagnostics.conflicts import find_conflicts
from eqseek.fitting.constrained import JOINT_PARAMETERS, LinearConditions
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Model
from eqseek.result.proofs import Proof
from eqseek.result.record import Member, Result
from eqseek.shapes.conditions import probes
from eqseek.shapes.proofs import ROUNDS, prove_groups

ACTIVE = 0.6  # standard errors: a constraint that is nearer than this presses on the constants
PINNED = 1e7  # times narrower than the data leave it: the error in a direction that is fixed
CHECK_ROUNDS = 4 * ROUNDS  # one formula can have more than each of a front
_WORST_FIRST = ("refuted", "undecided", "proved")


def proofs_of(
    model: Model, shape: Shape, labels: tuple[str, ...], rounds: int = ROUNDS
) -> tuple[Proof, ...]:
    """A claim is proved if it is so in every group."""
    outcomes, found = prove_groups(Model(model.formula, model.by_group), shape, rounds), []
    for claim in shape.claims:
        statuses = [each[claim].status for each in outcomes]
        group = statuses.index(min(statuses, key=_WORST_FIRST.index))
        status, X = outcomes[group][claim]
        proof = Proof(shape.text(claim), status)
        if X is not None:
            used = sorted({*model.formula.columns, *claim.columns})
            points = tuple({shape.symbols[k]: line[k] for k in used} for line in X.tolist())
            values = evaluate(model.of_group(group), X).tolist()
            finite = tuple(value if math.isfinite(value) else None for value in values)
            label = labels[group] if model.local else None
            proof = replace(proof, points=points, values=finite, group=label)
        found.append(proof)
    return tuple(found)


def check_claims(model: Model, data: Dataset, known: Knowledge) -> list[Proof]:
    """With nothing else claimed, a group need be finite only over its own rows' range."""
    shape = Shape.of(known, data)
    if shape.claims[1:] or not model.local:
        return list(proofs_of(model, shape, data.labels, CHECK_ROUNDS))
    found = [
        replace(proof, group=data.labels[k] if proof.points else None)
        for k, rows in enumerate(data.members)
        if len(rows)
        for proof in proofs_of(Model(model.of_group(k)), Shape.of(known, data.take(rows)), ())
    ]
    return [min(found, key=lambda proof: _WORST_FIRST.index(proof.status))]


def with_proofs(result: Result, data: Dataset, shape: Shape) -> Result:
    """For the front and the rivals. A fit at the noise level shows that nothing conflicts."""

    def examined(member: Member) -> Member:
        active = _active(member, shape)
        pairs = zip(shape.claims, proofs_of(member.model, shape, data.labels), strict=True)
        proofs = tuple(replace(proof, is_active=claim in active) for claim, proof in pairs)
        if evidence := member.evidence:
            others = tuple(_pinned(each, shape) for each in evidence.alternatives)
            rivals = tuple(map(examined, evidence.rivals))
            evidence = replace(evidence, rivals=rivals, alternatives=others)
        return replace(_pinned(member, shape), proofs=proofs, evidence=evidence)

    is_sound = result.verdict in ("exact", "noise-level")
    conflicts = () if is_sound else tuple(find_conflicts(shape, data))
    for conflict in conflicts:
        logging.getLogger("eqseek").warning("%s", conflict)
    return replace(result, front=tuple(map(examined, result.front)), conflicts=conflicts)


def _active(member: Member, shape: Shape) -> set[Claim]:
    model, conditions, found = member.model, probes(shape), set[Claim]()
    if member.uncertainty is None or not model.unknowns or member.noise == "rounding":
        return found
    doubt = member.uncertainty
    roots = doubt.precision.inverses[0] if doubt.local else doubt.root[model.indices]
    for group, root in enumerate(roots):
        formula = model.of_group(group)
        values, moves = conditions.slopes(formula)
        errors = np.linalg.norm(lines := moves @ root, axis=1)
        rooms = np.where(errors > 0, conditions.gaps(values) / errors, np.inf)
        for claim in shape.of_kind(*DERIVATIVES):
            rows = conditions.rows_of(claim)
            if rows.any() and rooms[row := np.where(rows, rooms, np.inf).argmin()] < ACTIVE:
                # The slope of an exponential's tail only seems to be about to change sign.
                moved = model.table[group] - ACTIVE * root @ lines[row] / errors[row]
                breaches = conditions.breaches(conditions.values(formula.with_constants(moved)))
                found |= {claim} if breaches[rows].any() else set()
    return found


def _pinned(member: Member, shape: Shape) -> Member:
    """An equality takes a direction out of the covariance, and gives a degree of freedom back.

    An inequality changes nothing: the errors of a free fit are never the narrower.
    """
    model, conditions, doubt = member.model, probes(shape), member.uncertainty
    is_usable = conditions.is_equal.any() and 0 < len(model.parameters) <= JOINT_PARAMETERS
    if not (doubt and is_usable and doubt.precision.is_finite):
        return member
    own = LinearConditions.of(model, conditions, range(len(model.indices)))
    effects = np.maximum(doubt.precision.effects, 1e-150)
    if not (count := len(own.pivots(effects))):
        return member
    lines = np.linalg.svd(own.moves[own.is_equal] / effects, full_matrices=False)[2][:count]
    root = doubt.precision.with_lines(PINNED * lines * effects)
    is_fixed = root.errors * effects < 10 / PINNED
    doubt = replace(doubt.with_root(root), freedom=doubt.freedom + count)
    errors = np.where(np.isnan(member.stderrs), np.nan, np.where(is_fixed, 0, root.errors))
    return replace(member, uncertainty=doubt, stderrs=tuple(errors.tolist()))
