import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.parser import parse
from eqseek.objectives.additive import Additive
from eqseek.selection.rivals import find_rivals
from eqseek.selection.scorer import Scorer


def test_the_pick_written_otherwise_and_rounded_otherwise_is_no_rival():
    x = np.linspace(1, 6, 12)
    data = Dataset.build(x[:, None], 50 * x / (2 + x) + 2 * (-1.0) ** np.arange(12))
    pick, same, other = (
        Scorer(data).score(parse(text, ["x"]), Additive())
        for text in ("50.1*x/(2.01 + x)", "1/(0.0401/x + 0.01995)", "18.1*x**0.42")
    )
    assert [fit.formula for fit in find_rivals(pick, [same, other], data, 12)] == [other.formula]
