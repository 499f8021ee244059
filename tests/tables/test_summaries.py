import numpy as np
import pytest
from table_rows import to_dataset

from eqseek.errors import InputError
from eqseek.tables.roles import Roles

X = np.random.default_rng(0).uniform(1, 9, 12).round(2)
VALUES = np.column_stack([X, 3 * X**2 + 5.001])
ROWS = "".join(f"P{k},{x},{y:.2f}\n" for k, (x, y) in enumerate(VALUES))
SUMS, MEANS = ("{:.2f},{:.2f}\n".format(*row) for row in (VALUES.sum(0), VALUES.mean(0)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS + "Total (all),1,2\n", "line 14 is a summary"),
        (ROWS + "Summe,1,2\n", "line 14 is a summary"),
        (ROWS + "Avg,1,2\nSD,1,2\nMin,1,2\nMax,1,2\n", "line 14, .*line 17 are summaries"),
        (ROWS + "Min,1,2\nMax,1,2\n", "line 14, line 15 are summaries"),
        ("Total,1,2\n" + ROWS, "line 2 is a summary"),
        (ROWS + "," + SUMS, "line 14 .* sums of the rows above"),
        (ROWS + "Yhteensä," + SUMS + "," + MEANS, "line 14 .* sums"),
        (ROWS + "\n," + MEANS + ",1,2\n", "line 15 .* means"),
        (ROWS + f",{X.mean()},{VALUES[:, 1].round(2).mean()}\n", "line 14 .* means"),
        ("," + SUMS + ROWS, "line 2 .* sums of the rows below"),
        ("a,1,1\nb,2,4\nc,3,9\nd,4,16\n,,\n,10,30\n", "line 7 .* sums"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_summary_is_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        to_dataset(read("id,x,y\n" + rows), Roles())


def test_a_summary_can_be_commented_out(read):
    assert to_dataset(read(f"id,x,y\n{ROWS}#Total,{SUMS}#,{MEANS}"), Roles())[0].rows == 12


@pytest.mark.parametrize(
    "rows",
    [
        [(x, 2 * x) for x in (1, 2, 3, 6)],
        [(x, 9.81 * x) for x in (10, 20, 30, 40, 100)],
        [(0.1 * 2**k, 0.3 * 2**k) for k in range(12)],
        [(2.0**-k, 3 * 2.0**-k) for k in range(40)],
        [(x, 3 * x + 5) for x in (150, 200, 150, 200, 175)],
        [(x, round(np.sin(x), 6)) for x in (0, 1, -1, 2, -2, 3, -3)],
        [(-1.414, 1, 7.31), (1.414, -1, 3.12), (1, 1.414, 5.55), (-1, -1.414, 4.38), (0, 0, 5.09)],
        [("Fe", 1, 2), ("N", 2, 3), ("Se", 4, 5)],
        [("Ann", 1, 2), ("Bo", 2, 3), ("Max", 4, 5)],
        [("average", 1, 2), ("good", 2, 3), ("average", 4, 5)],
        [("Nitrate", 1, 2), ("Iron", 2, 3), ("Total nitrogen", 4, 5)],
    ],
)
def test_a_measurement_that_looks_like_one_is_kept(read, rows):
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert to_dataset(read(text), Roles())[0].rows == len(rows)
