"""The options for long runs and for many machines."""

from __future__ import annotations

import typer

from eqseek.cli.options import option

CHECKPOINT = option("FILE", "Keep what the search has found here, as it runs.")
RESUME = typer.Option("--resume", help="Go on from the checkpoint, if there is one yet.")
CLUSTER = option("ADDRESS", "A Dask scheduler to search on. It needs the cluster extra.")
