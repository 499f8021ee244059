import re

import pytest

from eqseek.errors import InputError
from eqseek.tables import pages


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("x;y\n1.250;0.375\n2;3.125\n", 3.125),
        ("x\ty\n1.250\t2.375\n2.000\t3.125\n", 3.125),
        ("x;y\n1;2,375\n2;3,125\n", 3.125),
        ("x\ty\n1\t2.370\n2\t3.125\n", 3.125),
        ("x y\n0 0\n1 2.370\n2 3.125\n", 3.125),
        ("x\ty\n1\t2\n2\t3.125\n", 3.125),
        ("x,y\n1,950\n2,3.125\n", 3.125),
        ("x;y\n" + "1;2.375\n" * 300 + "2;0.375\n", 0.375),
    ],
)
def test_three_decimals_are_decimals(read, text, last):
    assert read(text).numbers(1)[-1] == last


@pytest.mark.parametrize(
    "text",
    [
        "x;y\n40;2.155\n45;1.080\n",
        "x;y\n1.100;3.200\n1.550;1.080\n",
        "x;y\n1;950\n2;1.080\n",
        "x;y\n1;950\n2;1,080\n",
        "x;y\n1,5;950\n2;1.080\n",
        "x\ty\n1\t30\n2\t1.080\n",
        "x\ty\n1\t2,155\n2\t1,080\n",
        "x;y\n" + "1;950\n" * 300 + "2;1.500\n2;1.080\n",
        "x\ty\n" + "1\t2.155\n" * 300 + "2\t950\n2\t1.080\n",
    ],
    ids=lambda text: text[:20],
)
def test_what_may_be_thousands_is_refused_and_both_ways_out_work(read, text, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_SIZE", 500)
    with pytest.raises(InputError, match="ambiguous number") as refusal:
        read(text).numbers(1)
    advice = r": '(.*?)'\).* as '(.*)' for decimals or '(.*)' for thousands"
    cell, *spellings = re.search(advice, str(refusal.value)).groups()
    assert [read(text.replace(cell, new, 1)).numbers(1)[-1] for new in spellings] == [1.08, 1080]
