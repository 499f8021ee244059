"""How time courses are cut into shooting segments, and the rows of the least-squares problem."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.runge_kutta import Pieces
from eqseek.jit.blocks import lane_count

MOST_INTERVALS = 8  # in a segment. Longer ones save little, and are less nearly linear


@dataclass(frozen=True, eq=False)
class Segments:
    """A line of the problem has a residual for each state. A segment's lines are, in order:

    an *anchor*, if it begins a run, which holds its start to what is known of it; a line for each
    of its rows; and a *gap*, if another follows, which holds its end to that one's start.
    """

    pieces: Pieces
    edges: Array  # of each segment's lines
    is_joined: Array  # whether each has a gap
    rows: Array  # the row of the time courses that each line is at
    anchors: Array  # the lines of each kind
    measurements: Array
    gaps: Array
    heads: Array  # the segments that begin a run
    followers: Array  # and the others

    @staticmethod
    def of(courses: TimeCourses, intervals: int | None = None) -> Segments:
        """By default, as short as will fill one block of lanes."""
        lengths = np.diff(courses.edges) - 1
        enough = (n for n in range(1, MOST_INTERVALS) if np.sum(-(-lengths // n)) <= lane_count())
        most = intervals or next(enough, MOST_INTERVALS)
        cuts = [
            np.linspace(a, a + length, max(-(-length // most), 1) + 1).round().astype(np.int64)
            for a, length in zip(courses.edges, lengths, strict=False)
        ]
        first = np.concatenate([own[:-1] for own in cuts])
        spans = np.concatenate([np.diff(own) for own in cuts])
        is_head = np.isin(first, courses.edges)
        is_joined = np.append(~is_head[1:], False)
        edges = np.append(0, np.cumsum(is_head + spans + 1))
        outputs = edges[:-1] + is_head
        rows = np.arange(edges[-1]) + np.repeat(first - outputs, np.diff(edges))
        anchors, gaps = edges[:-1][is_head], edges[1:][is_joined] - 1
        rows[anchors] += 1
        drive = np.ascontiguousarray(np.column_stack([courses.U, courses.t]))
        return Segments(
            Pieces(drive, first, spans, outputs), edges, is_joined, rows, anchors,
            np.delete(np.arange(edges[-1]), np.append(anchors, gaps)), gaps,
            np.flatnonzero(is_head), np.flatnonzero(~is_head),
        )  # fmt: skip
