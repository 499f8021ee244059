from collections import Counter
from random import Random

import pytest

from eqseek.language.corpus.building import build_corpus
from eqseek.language.corpus.leaves import LeafRecipe
from eqseek.language.corpus.records import SPLITS, Split
from eqseek.language.leaves import LeafPrompt, in_order, shuffled, to_line, to_text
from eqseek.language.openings import openings
from eqseek.language.skeletons.laws import draw_law
from eqseek.language.skeletons.tokens import FREE_LEAF, read, spell


def test_every_order_spells_the_same_skeleton():
    chance, prompt, differing = Random(0), LeafPrompt.of(3), 0
    for law in (draw_law(3, chance) for _ in range(200)):
        line = in_order(shuffled(law, chance))
        assert prompt.admits(line) and spell(read(to_line(to_text(line)))) == spell(law)
        differing += line != spell(law)
    assert differing > 40


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("exp + x1 x? )", True),
        ("exp + x2 )", False),
        ("sin + x1 )", False),
        ("exp + x1", False),
        ("exp + x1 ) " * 20, False),
    ],
)
def test_a_prompt_admits_only_whole_skeletons_of_what_it_offers(text, is_kept):
    assert LeafPrompt.of(2, operators=["exp"]).admits(to_line(text)) == is_kept


def test_an_opening_keeps_all_but_the_part_that_it_leaves_open():
    found = {to_text(each.tokens) for each in openings(read(to_line("( + + x0 ) exp + x1 )")))}
    assert found >= {
        "( + + x0 ) exp + x1 )",  # for a further factor
        "+ x? ( + + x0 ) exp + x1 ) +",  # for a further term
        "exp + x1 ) ( + + x0 +",  # for one in the bracket
        "exp + x1 ) ( + +",  # for another in place of x0
        "exp + x1 )",  # for another in place of the bracket
        "( + + x0 ) exp + x1",  # for more in the exponent
    }
    assert "( + x0 + x1 )" in {to_text(e.tokens) for e in openings(read(to_line("+ x0 + x1")))}


def test_a_corpus_of_leaves_repeats_laws_and_keeps_each_family_in_one_split(tmp_path):
    build_corpus(tmp_path, LeafRecipe(1500, variables=4))
    families = {}
    for name in SPLITS:
        split, families[name] = Split(tmp_path, name), Counter()
        for prompt, text in (split.example(place, "leaves") for place in range(len(split))):
            line = to_line(text)
            assert prompt.columns <= 4 and prompt.admits(line)
            assert prompt.is_free or FREE_LEAF not in line
            families[name][tuple(spell(read(line), [0] * 10))] += 1
    assert sum(map(len, families.values())) == len(sum(families.values(), Counter()))
    assert [families[name].total() for name in SPLITS] == pytest.approx([1200, 150, 150], abs=15)
    assert max(families["train"].values()) > 20 >= max(families["test"].values())
