"""A short sample of long time courses, in unbroken runs, for starting values and figures."""

from __future__ import annotations

import numpy as np

from eqseek.dynamics.courses import Array, TimeCourses

FINE, LEAST_RUN = 0.1, 16  # of a thinned run: the mean square step, in variances; and its rows


def leading_rows(courses: TimeCourses, most: int) -> TimeCourses:
    """At most about so many rows: as far apart as the motion allows, from each run's start."""
    if len(courses) <= most:
        return courses
    stride, varying = 1, courses.spreads > 0
    noise = _mean_square_steps(courses, 1)
    while stride * most < len(courses) and 2 * stride * LEAST_RUN * len(courses.runs) <= len(
        courses
    ):
        if np.any(
            (_mean_square_steps(courses, 2 * stride) - noise > FINE * courses.spreads**2)[varying]
        ):
            break
        stride *= 2
    share = max(most // len(courses.runs), LEAST_RUN)
    informative = np.asarray(courses.counts.any(axis=1))
    informative[courses.edges[:-1]] = True
    runs = (run.start + np.flatnonzero(informative[run]) for run in courses.runs[: most // share])
    sample = courses.take(np.concatenate([rows[::stride][:share] for rows in runs]))
    # States that were measured by turns could fall between the strides.
    if np.any(sample.measured != courses.measured) or sample.constant.all():
        return courses
    return sample


def _mean_square_steps(courses: TimeCourses, stride: int) -> Array:
    steps = (courses.X[stride:] - courses.X[:-stride]) ** 2
    return np.asarray(np.nansum(steps, axis=0) / np.maximum(np.sum(steps >= 0, axis=0), 1))
