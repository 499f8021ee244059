from eqseek.expression.formula import Formula
from eqseek.neural.elites import Elite, admit


def elite(token, reward, r2=None):
    return Elite((token,), Formula.variable(0), reward if r2 is None else r2, reward)


def test_a_full_room_admits_only_those_that_beat_its_last():
    elites = elite(1, 0.9), elite(2, 0.5)
    assert admit(elites, [elite(3, 0.5, r2=0.6)], 2) == elites
    assert admit(elites, [elite(3, 0.7), elite(4, 0.6)], 2) == (elites[0], elite(3, 0.7))


def test_no_place_goes_to_a_known_writing_an_equal_fit_or_an_undefined_formula():
    elites = (elite(1, 0.8),)
    assert admit(elites, [elite(1, 0.9), elite(2, 0.7, r2=0.8), elite(3, 0)], 5) == elites
