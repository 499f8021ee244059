import json
import shutil
from dataclasses import replace
from itertools import islice

import pytest
import safetensors.torch
import torch
from peft import PeftModel
from transformers import AutoTokenizer, GPT2LMHeadModel

from eqseek.language.corpus.records import Split
from eqseek.neural.gpt2 import FineTuner, FineTuning, load_base, load_model
from eqseek.neural.gpt2.lessons import lesson, losses
from eqseek.neural.gpt2.storage import SHIPPED

IDS = torch.tensor([[5, 40, 7, 9]])


def tune(corpus, folder, **plan):
    tuner = FineTuner(corpus, folder, FineTuning(**plan), jobs=1)
    return tuner, list(tuner.run())


def logits(network):
    return network(IDS).logits.detach()


@pytest.fixture(scope="module")
def adapter(corpus, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter")
    return tune(corpus, folder, base=str(tiny), samples=64, batch_size=4, learning_rate=0.02)[0]


def test_an_adapter_learns_and_peft_loads_it(adapter, tiny, corpus):
    base, batch = (
        load_base(tiny),
        [lesson(adapter.model, Split(corpus, "test"), k) for k in range(8)],
    )
    assert losses(adapter.model, batch).total < 0.9 * losses(base, batch).total
    by_peft = PeftModel.from_pretrained(GPT2LMHeadModel.from_pretrained(tiny), adapter.folder)
    for loaded in (by_peft.eval(), load_model(adapter.folder).network):
        assert torch.allclose(logits(loaded), logits(adapter.model.network), atol=1e-4)
    assert adapter.model.tokenizer.get_vocab() == AutoTokenizer.from_pretrained(tiny).get_vocab()


@pytest.mark.parametrize("notation", ["infix", "prefix"])
def test_all_weights_can_be_trained_in_either_notation(notation, corpus, tiny, tmp_path):
    tuner, steps = tune(corpus, tmp_path, base=str(tiny), notation=notation, rank=0, samples=16)
    loaded = load_model(tmp_path)
    assert (loaded.label.notation, loaded.label.base) == (notation, None)
    assert torch.equal(logits(loaded.network), logits(tuner.model.network))
    assert not torch.equal(loaded.outputs, load_base(tiny).outputs)
    assert steps[-1].validation.samples == 16


@pytest.mark.parametrize("is_compact", [True, False])
def test_a_resumed_run_ends_as_an_unbroken_one(is_compact, corpus, tiny, tmp_path):
    plan = FineTuning("compact" if is_compact else str(tiny), samples=36, batch_size=2)
    whole = FineTuner(corpus, tmp_path / "whole", plan, jobs=1)
    list(whole.run())
    list(islice(FineTuner(corpus, tmp_path / "cut", plan, 1, checkpoint_seconds=1e-9).run(), 3))
    resumed = FineTuner(corpus, tmp_path / "cut", plan, jobs=1)
    assert len(list(resumed.run())) == 15
    assert torch.equal(logits(resumed.model.network), logits(whole.model.network))
    with pytest.raises(ValueError, match="whose seed was 0"):
        FineTuner(corpus, tmp_path / "cut", replace(plan, seed=1))


def test_minutes_end_a_run(corpus, tmp_path, monkeypatch):
    ticks = iter(range(1000))
    monkeypatch.setattr(FineTuner, "_clock", lambda _: next(ticks))
    _, steps = tune(corpus, tmp_path, base="compact", minutes=0.1, batch_size=2)
    assert len(steps) == 6 and steps[-1].validation.minutes == 0.1


def test_the_end_of_the_text_is_learnt_and_neither_padding_nor_the_prompt_is(tiny, corpus):
    model = load_base(tiny)
    batch = [lesson(model, Split(corpus, "train"), place) for place in range(6)]
    expected = []
    for each in batch:
        assert each.answer.index(model.end) == len(each.answer) - 1
        logs = model.network(torch.tensor([each.prompt + each.answer])).logits[0].log_softmax(1)
        expected += [-logs[len(each.prompt) - 1 + k, t] for k, t in enumerate(each.answer)]
    assert len({each.length for each in batch}) > 1
    assert torch.allclose(losses(model, batch).cross_entropy, torch.stack(expected), atol=1e-4)


def test_a_shortlist_of_tokens_gives_nearly_the_same_loss(tiny, corpus):
    model = load_base(tiny)
    batch = [lesson(model, Split(corpus, "train"), place) for place in range(4)]
    full = losses(model, batch)
    gap = full.cross_entropy - losses(model, batch, full.rivals).cross_entropy
    assert 0 < gap.min() <= gap.max() < 0.15


def test_weights_saved_in_half_precision_are_trained_in_full(tiny, corpus, tmp_path):
    shutil.copytree(tiny, half := tmp_path / "half")
    GPT2LMHeadModel.from_pretrained(tiny).half().save_pretrained(half)
    tuner, _ = tune(corpus, tmp_path / "out", base=str(half), rank=0, samples=8)
    moments = [moment for own in tuner.optimiser.state.values() for moment in own.values()]
    assert {each.dtype for each in (*tuner.model.network.parameters(), *moments)} == {torch.float32}


def test_the_shipped_models_are_small_and_name_no_local_path():
    assert sum(path.stat().st_size for path in (SHIPPED / "compact").iterdir()) < 8e6
    label = json.loads((SHIPPED / "gpt2" / "eqseek.json").read_text())
    assert label["base"] == "hf://openai-community/gpt2"
    weights = safetensors.torch.load_file(SHIPPED / "gpt2" / "adapter_model.safetensors")
    assert len(weights) == 12 * 4 * 2 and all(weight.any() for weight in weights.values())
    assert not [path for path in SHIPPED.glob("*/*.json") if '": "/' in path.read_text()]


def test_no_run_overwrites_other_files(corpus, tmp_path):
    (tmp_path / "config.json").write_text("mine")
    for folder, message in ((tmp_path, "other files"), (SHIPPED / "compact", "eqseek's own")):
        with pytest.raises(ValueError, match=message):
            FineTuner(corpus, folder, FineTuning("compact"))
    assert (tmp_path / "config.json").read_text() == "mine"


def test_a_corpus_is_never_run(corpus, tmp_path):
    shutil.copytree(corpus, copy := tmp_path / "corpus")
    record = json.loads(Split(corpus, "train").lines[0])
    record["infix"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    (copy / "train.jsonl").write_text(json.dumps(record))
    with pytest.raises(ValueError, match="record 1 is unusable"):
        tune(copy, tmp_path / "out", base="compact")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["eqseek.json", "adapter_model.safetensors"])
def test_a_damaged_adapter_is_named(name, adapter, tmp_path):
    shutil.copytree(adapter.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(b"{")
    with pytest.raises(ValueError, match=f"{name}' is damaged"):
        load_model(tmp_path)


def test_a_damaged_checkpoint_is_named(adapter, corpus, tmp_path):
    torch.save({"steps": 1}, tmp_path / "checkpoint.safetensors")
    with pytest.raises(ValueError, match=r"checkpoint\.safetensors' is damaged"):
        FineTuner(corpus, tmp_path, adapter.plan)


@pytest.mark.parametrize("lost", ["model.safetensors", "vocab.json", "config.json"])
def test_an_incomplete_base_is_refused_and_a_pickle_is_not_read(lost, tiny, tmp_path):
    shutil.copytree(tiny, tmp_path, dirs_exist_ok=True)
    torch.save(GPT2LMHeadModel.from_pretrained(tiny).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / lost).unlink()
    with pytest.raises(ValueError, match=tmp_path.name):
        load_base(tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("adapter_config.json", "{}"),
        ("model.safetensors.index.json", '{"weight_map": {"wte.weight": "shard.bin"}}'),
    ],
)
def test_no_file_may_point_to_a_pickle(name, text, tiny, tmp_path):
    shutil.copytree(tiny, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=r"an adapter as well|not in safetensors"):
        load_base(tmp_path)


def test_weights_that_are_not_finite_are_refused(tiny, tmp_path):
    shutil.copytree(tiny, tmp_path, dirs_exist_ok=True)
    network = GPT2LMHeadModel.from_pretrained(tiny)
    network.transformer.ln_f.weight.data.fill_(float("nan"))
    network.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="not finite"):
        load_base(tmp_path)


@pytest.mark.parametrize(
    "plan",
    [
        {"notation": "postfix"},
        {"minutes": 0},
        {"samples": 0},
        {"rank": -1},
        {"learning_rate": float("nan")},
        {"base": "compact", "rank": 4},
    ],
)
def test_bad_plans_are_refused(plan):
    with pytest.raises(ValueError, match=[*plan][-1].split("_")[-1]):
        FineTuning(**plan)
