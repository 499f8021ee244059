"""How constants and evidence are put in words."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from eqseek import SymbolicRegressor
from eqseek.export.findings import evidence
from eqseek.result.constants import Constant


@pytest.mark.parametrize(
    ("value", "stderr", "text"),
    [
        (9.9e10, 3.6e9, "9.9e+10 ± 3.6e+09"),
        (1234567891.0, 3.6e7, "1.234567891e+09 ± 3.6e+07"),
        (1230.0, 123.0, "1230 ± 120"),
        (1700000000.25, 0.0123, "1700000000.25 ± 0.012"),
        (2.0, 1.5e-16, "2.0 ± 1.5e-16"),
        (-4e8, math.inf, "-4e+08 ± unknown"),
    ],
)
def test_a_value_and_its_error_share_a_notation(value, stderr, text):
    assert str(Constant(value, stderr)) == text


@settings(derandomize=True, deadline=None)
@given(strategies.integers(-(10**9), 10**9), strategies.integers(-20, 20), strategies.floats(0, 12))
def test_a_printed_constant_reads_back(digits, decade, error_decade):
    constant = Constant(float(f"{digits}e{decade}"), 10 ** (decade + error_decade))
    value, error = str(constant).split(" ± ")
    assert float(value) == constant.value
    assert float(error) == pytest.approx(constant.stderr, rel=0.051, abs=0)
    assert not re.search(r"0{6}\.0$", value)


def test_a_negative_difference_is_called_less():
    x = np.linspace(1, 2, 20)
    result = SymbolicRegressor(template="a*x0").fit(x[:, None], 3 * x).result_
    found = replace(result.front[result.pick].evidence, explained=40.0, cost=-26.1)
    assert "40.0 nats more than a constant, and costs 26.1 less" in next(evidence(result, found))
