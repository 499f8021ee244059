"""The options for long runs and for many machines."""

from __future__ import annotations

import typer

from eqseek.cli.options import option

CHECKPOINT = option("FILE", "Keep the state of the search here, as it runs.")
RESUME = typer.Option("--resume", help="Go on from the checkpoint.")
CLUSTER = option("ADDRESS", "A Dask scheduler to search on, with the cluster extra.")
