import numpy as np
import pytest

from eqseek import InputError
from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.sampling import leading_rows

T = np.arange(20.0)


def test_rows_are_sorted_by_run_and_time_and_replicates_merged():
    X = [[1, 2], [2, np.nan], [3, 4], [5, 1], [2, 2], [7, 7], [8, 1]]
    courses = TimeCourses.build(
        X, [3, 1, 1, 2, 5, 1, 0], groups=list("bbbbbaa"), U=[1, 2, 3, np.nan, 4, 4, 4]
    )
    assert (courses.labels, courses.edges.tolist()) == (("a", "b"), [0, 2, 6])
    assert courses.t.tolist() == [0, 1, 1, 2, 3, 5]
    assert courses.X[:3].tolist() == [[8, 1], [7, 7], [2.5, 4]]
    assert (courses.counts[2].tolist(), courses.scatter[2].tolist()) == ([2, 1], [0.5, 0])
    assert courses.U[3, 0] == 1.75


@pytest.mark.parametrize(
    ("X", "t", "options", "cause"),
    [
        (T[:3], T[:3], {}, "too few rows"),
        (T, T // 10, {}, "too few rows"),
        (0 * T, T, {}, "constant"),
        (T, T[1:], {}, "19 times for 20 rows"),
        (T, np.where(T == 4, np.nan, T), {}, "time is missing in row 5"),
        (np.where(T == 4, np.inf, T), T, {}, "inf in row 5"),
        (np.c_[T, np.nan * T], T, {}, "'x1' has no values"),
        (T, T, {"groups": T}, "single time"),
        (T, T, {"order": 3}, "order is 3"),
    ],
)
def test_unusable_rows_are_refused(X, t, options, cause):
    with pytest.raises(InputError, match=cause):
        TimeCourses.build(X, t, **options)


def test_cautions_name_a_constant_state_and_coarse_sampling():
    constant, coarse = TimeCourses.build(np.c_[T, 0 * T + 3, np.sin(2.2 * T)], T).cautions()
    assert "'x1' is constant" in constant
    assert "too coarse for the motion of 'x2'," in coarse
    assert not TimeCourses.build(np.sin(0.6 * T), T).cautions()


def test_thinning_keeps_the_motion():
    t = np.linspace(0, 200, 50_000)
    slow, fast = (leading_rows(TimeCourses.build(np.sin(rate * t), t), 250) for rate in (0.05, 5))
    assert max(len(slow), len(fast)) <= 250
    assert slow.span > 190
    assert np.diff(fast.t).max() < 2 * np.pi / 5 / 8
