"""An examination in words, and as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.data.ranges import read_ranges
from eqseek.data.stated_shape import joined
from eqseek.diagnostics.class_scores import class_scores
from eqseek.diagnostics.examination import Examination, Miss, Singularity, examine
from eqseek.diagnostics.excursions import Excursion, find_excursions
from eqseek.export.class_findings import described
from eqseek.export.findings import LISTED, Section, aligned
from eqseek.export.proofs import counter_example, proof_lines
from eqseek.model.model import Model
from eqseek.result.equations import format_r2
from eqseek.result.proofs import Proof
from eqseek.result.record import ClassScores


@dataclass(frozen=True, repr=False)
class Check(Examination):
    """It prints as the command does. Rows count from zero here, and from one in the text."""

    excursions: list[Excursion]
    proofs: list[Proof]  # that it is finite throughout the range; and then of each shape claimed
    scores: ClassScores | None = None  # for labels, whose errors are those of the probability

    @staticmethod
    def of(curve: Model, data: Dataset, *shapes: Mapping[str, Any]) -> Check:
        """Each of `shapes` has shape constraints and `ranges` by name; later ones add to it."""
        from eqseek.diagnostics.claims import check_claims

        known = Knowledge.of(joined(Knowledge.of(each).shape for each in shapes))
        spans = read_ranges(known.ranges, data.columns)
        excursions, proofs = find_excursions(curve, data, spans), check_claims(curve, data, known)
        scores = class_scores(data, curve.values(data.X, data.groups)) if data.classes else None
        found = vars(examine(curve, data, spans))
        if proofs[0].status == "proved":  # the probes take a sharp resonance for a pole
            found = found | {"poles": []}
        return Check(**found, excursions=excursions, proofs=proofs, scores=scores)

    @property
    def worst_error(self) -> float:
        return abs(self.worst.predicted - self.worst.measured) if self.worst else float("nan")

    @property
    def is_clean(self) -> bool:
        singularities = self.poles or self.undefined_regions or self.undefined_rows
        faults = self.excursions or self.idle_terms or self.unit_faults or self.outliers
        is_refuted = any(proof.status == "refuted" for proof in self.proofs)
        return not (singularities or faults or is_refuted)

    def sections(self) -> Iterator[Section]:
        fit = f"R² {format_r2(self.r2)} and RMSE {self.rmse:.3g}"
        yield "Fit", [f"{described(self.scores) if self.scores else fit} on {self.rows:,} rows"]
        if self.worst and (other := self.worst_relative):
            lines = [f"error {self.worst_error:.3g}, in {_miss(self.worst)}"]
            if other.measured and not self.scores:
                share = abs(other.predicted / other.measured - 1)
                lines.append(f"relative error {100 * share:.3g}%, in {_miss(other)}")
            yield "Worst", lines
        yield "Poles", self._pole_lines()
        undefined = [f"no value {_where(region)}" for region in self.undefined_regions]
        if rows := self.undefined_rows:
            undefined.append(f"no value on {len(rows):,} rows, of which the first is {rows[0] + 1}")
        yield "Undefined", _listed(undefined)
        yield "Shape", list(proof_lines(self.proofs[1:]))
        yield "Far values", _listed([_excursion(each) for each in self.excursions])
        yield "Idle terms", _listed([f"{term} adds nothing to the fit" for term in self.idle_terms])
        unchecked = ["not checked, as none are given"]
        yield "Units", unchecked if self.unit_faults is None else self.unit_faults or ["consistent"]
        yield "Outliers", _listed([_miss(miss) for miss in self.outliers])

    def _pole_lines(self) -> list[str]:
        finite, lines = self.proofs[0], [f"{p.divisor} is zero {_where(p)}" for p in self.poles]
        if lines or self.undefined_regions:
            return _listed(lines)
        if finite.status == "refuted":
            return [counter_example(finite)]
        if finite.status == "proved":
            return ["none found, and it is proved finite throughout the range"]
        return ["none found, but their absence is not proved"]

    def to_dict(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, Miss | Singularity | Excursion):
                return value._asdict()
            if isinstance(value, Proof):
                return vars(value)
            return list(map(plain, value)) if isinstance(value, list) else value

        fields = {name: plain(value) for name, value in vars(self).items()}
        return {"worst_error": self.worst_error, "is_clean": self.is_clean, **fields}

    def __repr__(self) -> str:
        return "\n".join(aligned(self.sections()))


def _listed(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - LISTED:,} more"] * (len(lines) > LISTED)
    return lines[:LISTED] + more or ["none found"]


def _miss(miss: Miss) -> str:
    return (
        f"row {miss.row + 1}: the table has {miss.measured:.6g}, the formula {miss.predicted:.6g}"
    )


def _excursion(found: Excursion) -> str:
    point = ", ".join(f"{name} = {value:.6g}" for name, value in found.where.items())
    group = "" if found.group is None else f", in group {found.group!r}"
    low, high = found.measured
    return (
        f"{found.predicted:.4g} at {point}{group}, far outside the target's range of "
        f"{low:.4g} to {high:.4g}"
    )


def _where(hazard: Singularity) -> str:
    spans = (
        f"{name} = {low:.6g}" if low == high else f"{name} from {low:.4g} to {high:.4g}"
        for name, (low, high) in hazard.where.items()
    )
    group = "" if hazard.group is None else f", in group {hazard.group!r}"
    return f"{'at' if hazard.divisor else 'within'} {', '.join(spans)}{group}"
