"""The gate: how many of forty laws a short search finds. `pytest -rP` shows the misses.

Another CPU's arithmetic sends a search down another path, as another seed does. So each least
count leaves room below those of seeds 0 to 2: 35 to 38 clean, 34 to 37 noisy, and 72 in all.
"""

import pytest
from gate import LAWS, attempt

LEAST_OF_EACH, LEAST_IN_ALL = 31, 67


@pytest.fixture(scope="module")
def attempts():
    return {kind: [attempt(law, kind == "noisy") for law in LAWS] for kind in ("clean", "noisy")}


@pytest.mark.parametrize("kind", ["clean", "noisy"])
def test_most_laws_are_found(attempts, kind):
    misses = [each for each in attempts[kind] if not each.is_found]
    print(f"{kind}: {len(LAWS) - len(misses)} of {len(LAWS)}", *misses, sep="\n")
    assert len(LAWS) - len(misses) >= LEAST_OF_EACH


def test_small_losses_do_not_add_up(attempts):
    assert sum(each.is_found for own in attempts.values() for each in own) >= LEAST_IN_ALL


def test_only_a_true_law_is_called_exact(attempts):
    wrong = [*attempts["noisy"], *(each for each in attempts["clean"] if not each.is_found)]
    assert [str(each) for each in wrong if each.verdict == "exact"] == []


def test_a_law_that_is_found_is_vouched_for(attempts):
    for kind, verdict in (("clean", "exact"), ("noisy", "noise-level")):
        doubted = [
            str(each) for each in attempts[kind] if each.is_found and each.verdict != verdict
        ]
        assert len(doubted) <= 4, doubted
