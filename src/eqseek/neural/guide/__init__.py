"""Trains the search's guide, and exports it so that the search needs no torch."""

from eqseek.neural.extras import require

require("guide-training")
