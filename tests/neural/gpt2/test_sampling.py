from collections import Counter

import msgspec
import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from scipy.stats import chisquare

from eqseek.language.corpus.building import build_corpus
from eqseek.language.corpus.recipe import Recipe
from eqseek.language.corpus.records import Split
from eqseek.language.leaves import LeafPrompt
from eqseek.language.prompts import NAMES, Prompt
from eqseek.neural.gpt2 import Sampler, Spread, compiled, load_base, write
from eqseek.neural.gpt2.fluency import fluency, with_unseen_variables

PROMPTS = [Prompt.of([1, 2], NAMES), Prompt.of([1, 2, 10], ["+", "sin"]), Prompt.of([99], ["*"])]


def draw(model, prompts, count, mask=True, spread=None):
    sampler = Sampler(model, prompts, mask)
    return sampler, sampler.sample(model, count, spread or Spread(), np.random.default_rng(0))


@pytest.fixture(scope="module")
def prompts(tmp_path_factory):
    build_corpus(folder := tmp_path_factory.mktemp("prompts"), Recipe(1250, seed=7))
    split = Split(folder, "train")
    return [split.example(place, "infix")[0] for place in range(len(split))]


@pytest.mark.parametrize("given", [PROMPTS[:1], PROMPTS])
def test_cached_sampling_has_the_chances_of_a_plain_forward_pass(given, compact, tiny):
    for model in (compact, load_base(tiny)):
        _, samples = draw(model, given, 5, mask=False)
        for row, length in enumerate(samples.lengths):
            prompt, tokens = model.encode_prompt(given[row // 5]), samples.tokens[row, :length]
            logits = model.network(torch.tensor([[*prompt, *tokens]])).logits[0, len(prompt) - 1 :]
            expected = logits.log_softmax(1)[range(length), tokens].detach()
            assert np.allclose(samples.logs[row, :length], expected, atol=2e-4)


def test_the_compiled_loop_has_the_chances_of_transformers_forward_pass(compact, leaves):
    for model, prompt in ((compact, PROMPTS[0]), (leaves, LeafPrompt.of(3))):
        assert compiled.is_supported(model.network)
        sampler, samples = draw(model, [prompt], 400, spread=Spread(1.3))  # the ring goes round
        masks = sampler.grammar.masks(1, np.pad(samples.tokens, ((0, 0), (1, 0))))
        start = model.encode_prompt(prompt)
        for row in range(0, 400, 21):
            tokens = samples.tokens[row, : (length := samples.lengths[row])]
            logits = model.network(torch.tensor([[*start, *sampler.alphabet[tokens[:-1]]]])).logits
            logits = logits[0, len(start) - 1 :, sampler.alphabet].detach().numpy() / 1.3
            expected = log_softmax(np.where(masks[row, :length], logits, -np.inf), axis=1)
            assert np.allclose(
                samples.logs[row, :length], expected[range(length), tokens], atol=2e-4
            )


def test_samples_come_as_often_as_their_chances_say(compact):
    _, samples = draw(compact, PROMPTS[:1], 2000, spread=Spread(1.5, 0.2))
    counts = Counter(samples.tokens[:, 0])
    chances = dict(zip(samples.tokens[:, 0], np.exp(samples.logs[:, 0]), strict=True))
    expected = np.array([chances[token] for token in counts], float)
    assert expected.sum() == pytest.approx(1, abs=1e-4)
    assert chisquare(list(counts.values()), expected * 2000 / expected.sum()).pvalue > 0.001


def test_no_top_k_cuts_the_vocabulary(tiny):
    assert len(set(draw(load_base(tiny), PROMPTS[:1], 100, mask=False)[1].tokens[:, 0])) > 50


def test_the_prompt_is_read_once_and_finished_rows_cost_nothing(compact, monkeypatch):
    rows, first = [], compact.network.transformer.h[0].ln_1
    with first.register_forward_hook(lambda _, inputs, __: rows.append(len(inputs[0]))):
        monkeypatch.setattr(compiled, "is_supported", lambda _: False)
        sampler, samples = draw(compact, PROMPTS[:1], 200)
    assert rows[:2] == [len(compact.encode_prompt(PROMPTS[0])) - 1, 1]
    assert all(count <= (samples.lengths > step).sum() for step, count in enumerate(rows[1:]))
    assert len(sampler.alphabet) < len(compact.outputs)


@pytest.mark.parametrize("notation", ["infix", "prefix"])
def test_under_the_mask_even_random_weights_always_keep_to_the_prompt(notation, tiny, prompts):
    model = load_base(tiny)
    model.label = msgspec.structs.replace(model.label, notation=notation)
    masked, free = fluency(model, prompts[:25], mask=True), fluency(model, prompts[:25])
    assert (masked.parsed, masked.kept, free.kept) == (1, 1, 0)


def test_the_compact_model_needs_no_mask(compact, prompts):
    seen = fluency(compact, prompts)
    # A little under the measured rates, since another machine rounds its way to other samples.
    assert seen.parsed >= 0.985 and seen.kept >= 0.96 and seen.distinct > 0.9


def test_it_writes_variables_that_it_never_saw(compact, prompts):
    unseen = with_unseen_variables(prompts[:100], 95, seed=0)
    assert {prompt.variables[-1] for prompt in unseen} == {96, 97, 98, 99}
    assert fluency(compact, unseen, mask=True).uses_last > 0.3


def test_a_seed_repeats_a_sample(compact):
    first, second, other = (write(compact, PROMPTS[0], 8, seed=seed) for seed in (1, 1, 2))
    assert first == second != other


def test_bad_requests_are_refused(compact, leaves):
    with pytest.raises(ValueError, match="give it a LeafPrompt"):
        write(leaves, PROMPTS[0])
    with pytest.raises(ValueError, match="give 1 to 10"):
        LeafPrompt.of(11)
    with pytest.raises(ValueError, match="temperature"):
        write(compact, PROMPTS[0], temperature=0)
    with pytest.raises(ValueError, match="leave out some variables"):
        write(compact, Prompt.of(range(1, 200), ["+"]))
    with pytest.raises(ValueError, match="needs operators"):
        Prompt.of([1], ["eval"])
