"""`eqseek suggest`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from eqseek.cli import options
from eqseek.cli.options import option
from eqseek.cli.streams import printable_lines
from eqseek.workflows.arguments import spans

_COUNT = option("N", "How many points to suggest. Default: 3.")
_GROUP = option("LABEL", "The group to measure in. Default: the most telling one.")
_SIGMA = option("NUMBER", "The error bar of a new measurement. Default: the model's noise.")


def suggest(
    model: Annotated[Path, options.MODEL],
    count: Annotated[int, _COUNT] = 3,
    ranges: Annotated[list[str] | None, options.RANGE] = None,
    group: Annotated[str | None, _GROUP] = None,
    sigma: Annotated[float | None, _SIGMA] = None,
    target: Annotated[str | None, options.WHICH_TARGET] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Say where to measure next, so as to tell the pick's rivals apart."""
    from eqseek.cli.models import only, open_models
    from eqseek.documents import as_ascii
    from eqseek.export import suggestions

    result, _ = only(open_models(model, None, None, target))
    found = suggestions.suggest(result, count, spans("--range", ranges), group, sigma)
    print(as_ascii(found.to_dict()) if as_json else printable_lines(repr(found)), flush=True)
