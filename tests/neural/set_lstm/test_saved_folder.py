"""The files of a saved network, as other programs and their readers use them."""

import re
import shutil
from pathlib import Path
from random import Random

import pytest
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from eqseek.expression.random_formulas import random_formula
from eqseek.expression.text import to_text
from eqseek.language.skeletons.tokens import TOKENS
from eqseek.neural.set_lstm import SymbolicRegressionModel, SymbolicRegressionTokenizer
from eqseek.neural.set_lstm.model import SHIPPED

RELEASED = Path(__file__).parents[2] / "released" / "set-lstm"
OURS = SymbolicRegressionTokenizer()


@pytest.fixture(scope="module")
def theirs():
    return Tokenizer.from_file(str(SHIPPED / "tokenizer.json"))


def test_the_tokenizers_library_gives_our_ids_and_the_text_back(theirs):
    chance, symbols = Random(0), ["x0", "x1", "x2", "x13"]
    texts = [to_text(random_formula(chance, 4), symbols) for _ in range(200)]
    for text in "sin(x0)+1", "exp(x)*x1**2", "max(x0, y)", *texts:
        ids = theirs.encode(text).ids
        assert ids == OURS.encode(text)
        assert theirs.decode(ids) == OURS.decode(ids)
    assert theirs.decode(theirs.encode("sin(x0)+1").ids) == "sin(x0)+1"


@pytest.mark.parametrize(
    "text", ["1e-3*x0+2.5E2", "x1/1.50e+01-12.5e-1", "6.674e-11*x0^0.5e0", "3.e125+0.02e-207"]
)
def test_scientific_numerals_are_written_out_alike(theirs, text):
    assert theirs.encode(text).ids == OURS.encode(text)


def test_a_skeletons_tokens_too():
    ours, text = SymbolicRegressionTokenizer(TOKENS), "( ^-1/2 + + x0 ^2 x1 ^? sin + x? ) )"
    theirs = Tokenizer.from_str(ours.to_json().decode())
    assert theirs.encode(text).ids == ours.encode(text)
    assert theirs.decode(ours.encode(text)) == ours.decode(ours.encode(text)) == text


def test_transformers_pads_a_batch_and_decodes_it():
    tokenizer, texts = PreTrainedTokenizerFast.from_pretrained(SHIPPED), ["sin(x0)+1.5", "x1"]
    long, short = tokenizer(texts, padding=True)["input_ids"]
    assert long == OURS.encode(texts[0]) and short == [*OURS.encode("x1"), *[0] * 7]
    assert tokenizer.batch_decode([long, short], skip_special_tokens=True) == texts


def test_a_released_folder_is_replaced_unless_its_card_was_edited(tmp_path):
    model = SymbolicRegressionModel.from_pretrained(RELEASED)
    for name, save in ("whole", model.save_pretrained), ("words", model.tokenizer.save_pretrained):
        save(folder := shutil.copytree(RELEASED, tmp_path / name))
        assert SymbolicRegressionModel.from_pretrained(folder).config == model.config
        assert Tokenizer.from_file(str(folder / "tokenizer.json")).encode("x0").ids == [1, 4, 5, 2]
    card = tmp_path / "words" / "README.md"
    card.write_text(card.read_text("utf-8") + "Trained for my thesis.", "utf-8")
    with pytest.raises(ValueError, match=r"would overwrite .*README\.md"):
        model.save_pretrained(card.parent)


def test_the_cards_snippet_prints_what_it_says(capsys):
    (snippet,) = re.findall(
        r"```python\n(.*?)```", (SHIPPED / "README.md").read_text("utf-8"), re.S
    )
    exec(snippet.replace('"THIS_FOLDER"', repr(str(SHIPPED))), {})
    assert capsys.readouterr().out == snippet.rpartition("# ")[2] == "sin(x0)\n"
