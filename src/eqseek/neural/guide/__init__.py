"""Trains the search's guide, and exports it so that the search needs no torch."""

from eqseek.extras import require

require("guide-training")
