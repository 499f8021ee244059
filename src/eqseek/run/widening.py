"""Allows for correlated rows and for doubt about the form, as far as the loss shows them."""

from __future__ import annotations

from dataclasses import replace

from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import among
from eqseek.data.knowledge import Knowledge
from eqseek.diagnostics.discrepancy import with_ensemble
from eqseek.diagnostics.sandwich import allow_for_autocorrelation
from eqseek.objectives.input_errors import with_effective_errors
from eqseek.result.record import Result


def widened(result: Result, data: Dataset, known: Knowledge, is_search: bool) -> Result:
    pick = result.front[result.pick]
    if pick.has_prediction_band:
        rows = with_effective_errors(pick.model, data)
        result = allow_for_autocorrelation(result, rows, widens=known.noise != "additive")
    return averaged(result, data, known) if is_search else result


def averaged(result: Result, data: Dataset, known: Knowledge) -> Result:
    """Residuals bound a discrepancy only if they centre on zero, whatever the inputs."""
    pick = result.front[result.pick]
    result = with_ensemble(result, data, is_robust=known.loss != "squares")
    is_off_centre = not pick.has_prediction_band or among(data.per_row)
    if result.ensemble and is_off_centre:
        return replace(result, ensemble=replace(result.ensemble, discrepancy=None))
    return result
