"""Sampling from a small GPT-2 in one compiled loop, where torch would spend its time on calls.

Each lane of a block writes a text of its own, so every step of the network is plain arithmetic on
blocks. A lane whose text ends begins the next at once (continuous batching). Keys and values go
round a ring, in which a lane sees the prompt and as many recent slots as its text is long.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from eqseek.jit import maths
from eqseek.jit.blocks import Array, allocate, fill, lane_count, load, recipe, store
from eqseek.jit.chance import make_state, uniform
from eqseek.jit.compiler import kernel, subroutine
from eqseek.language.grammar import Grammar
from eqseek.neural.gpt2.samples import Samples

LANES = lane_count(np.float32)
_HIDDEN, _NORMAL, _WIDE, _MIXED, _SCORES, _AGES = range(6)  # the shelves of scratch memory
_LANE = np.dtype([(name, "i8") for name in ("row", "age", "token", "state")])
_IDLE = -1  # a lane's row

_fma, _exp, _root = recipe(maths.fma), recipe(maths.exp), recipe(maths.sqrt)
_larger = recipe(lambda a, b: a.unless(a < b, b))
_hidden_beyond = recipe(lambda score, age, back: score.unless(age < back, -math.inf))


class Weights(NamedTuple):
    """A matrix has a line for each output, which ends with its bias. Most have one for a layer."""

    tokens: Array
    positions: Array
    attention: Array  # to queries, keys and values
    mixing: Array
    widening: Array
    narrowing: Array
    outputs: Array  # to the logits of the alphabet, over the temperature
    heads: int
    epsilon: float


def is_supported(network: Any) -> bool:
    """Whether it is built as the compact preset is."""
    config, weights = network.config, list(network.parameters())
    is_usual = config.scale_attn_weights and not config.scale_attn_by_inverse_layer_idx
    is_whole = all(weight.requires_grad and weight.is_cpu for weight in weights)  # no adapter
    return bool(config.activation_function == "relu" and is_usual and is_whole)


def gather_weights(network: Any, alphabet: Array, temperature: float) -> Weights:
    """Each layer norm's gain and shift go into the matrix that follows it."""

    def array(weight: Any) -> Array:
        return np.asarray(weight.detach().numpy())

    def lines(matrix: Array, bias: Array | float, norm: Any = None) -> Array:
        if norm is not None:
            matrix, bias = array(norm.weight)[:, None] * matrix, bias + array(norm.bias) @ matrix
        return np.ascontiguousarray(np.column_stack([matrix.T, bias]))

    def stacked(*pairs: tuple[Any, Any]) -> Array:
        return np.stack([lines(array(own.weight), array(own.bias), norm) for own, norm in pairs])

    body, config = network.transformer, network.config
    blocks = list(body.h)
    return Weights(
        array(body.wte.weight), array(body.wpe.weight),
        stacked(*((block.attn.c_attn, block.ln_1) for block in blocks)),
        stacked(*((block.attn.c_proj, None) for block in blocks)),
        stacked(*((block.mlp.c_fc, block.ln_2) for block in blocks)),
        stacked(*((block.mlp.c_proj, None) for block in blocks)),
        lines(array(network.lm_head.weight)[alphabet].T / np.float32(temperature), 0.0, body.ln_f),
        config.n_head, config.layer_norm_epsilon,
    )  # fmt: skip


def complete(
    weights: Weights,
    prompt: Array,
    alphabet: Array,
    grammar: Grammar,
    end: int,
    curiosity: float,
    texts: Samples,
    seed: int,
) -> bool:
    """Write each text on to its end, in place. Return whether the network's outputs were finite."""
    (layers, lines, _), slots = weights.attention.shape, len(prompt) + texts.tokens.shape[1]
    places = max(lines, weights.widening.shape[1], len(alphabet), slots)
    scratch = allocate(_AGES + 1, places, np.float32)
    scratch[:] = 0
    cache = allocate(layers * slots, 2 * lines // 3, np.float32)
    lanes, chances = np.zeros(LANES, _LANE), np.empty(len(alphabet))
    work = make_state(seed), scratch, cache, lanes, chances
    return _complete(weights, prompt, alphabet, grammar, end, curiosity, texts, *work)


@subroutine
def _normalise(scratch: Array, weights: Weights) -> None:
    width, mean, squares = weights.tokens.shape[1], fill(scratch, 0.0), fill(scratch, 0.0)
    for k in range(width):
        mean += load(scratch, _HIDDEN, k)
    mean /= width
    for k in range(width):
        centred = load(scratch, _HIDDEN, k) - mean
        squares = _fma(centred, centred, squares)
    scale = 1 / _root(squares / width + weights.epsilon)
    for k in range(width):
        store(scratch, _NORMAL, k, (load(scratch, _HIDDEN, k) - mean) * scale)


@subroutine
def _apply(matrix: Array, scratch: Array, source: np.int64, target: np.int64, floor: float) -> None:
    """What goes to the hidden state is added to it. A floor of zero is a ReLU."""
    inputs = matrix.shape[1] - 1
    for line in range(len(matrix)):
        sum_ = fill(scratch, matrix[line, inputs])
        for k in range(inputs):
            sum_ = _fma(load(scratch, source, k), matrix[line, k], sum_)
        if target == _HIDDEN:
            sum_ += load(scratch, _HIDDEN, line)
        store(scratch, target, line, _larger(sum_, floor))


@subroutine
def _attend(
    weights: Weights, scratch: Array, cache: Array, fixed: int, now: int, seen: int
) -> None:
    """Over the prompt's `fixed` slots, and the last `seen` of the ring, whose latest is `now`."""
    width, ring = weights.tokens.shape[1], len(cache) - fixed
    size, ages = width // weights.heads, load(scratch, _AGES, 0)
    for k in range(2 * width):
        store(cache, fixed + now % ring, k, load(scratch, _WIDE, width + k))
    for first in range(0, width, size):
        highest, whole = fill(scratch, -math.inf), fill(scratch, 0.0)
        for place in range(fixed + seen):
            slot = place if place < fixed else fixed + (now + fixed - place) % ring
            score = fill(scratch, 0.0)
            for k in range(first, first + size):
                score = _fma(load(scratch, _WIDE, k), load(cache, slot, k), score)
            score = _hidden_beyond(score * size**-0.5, ages, place - fixed)
            store(scratch, _SCORES, place, score)
            highest = _larger(highest, score)
        for k in range(first, first + size):
            store(scratch, _MIXED, k, 0.0)
        for place in range(fixed + seen):
            slot = place if place < fixed else fixed + (now + fixed - place) % ring
            # The bound keeps subnormals out, which would be many times slower.
            share = _exp(_larger(load(scratch, _SCORES, place) - highest, -40.0))
            whole += share
            for k in range(first, first + size):
                mixed = _fma(share, load(cache, slot, width + k), load(scratch, _MIXED, k))
                store(scratch, _MIXED, k, mixed)
        for k in range(first, first + size):
            store(scratch, _MIXED, k, load(scratch, _MIXED, k) / whole)


@subroutine
def _step(
    weights: Weights, scratch: Array, cache: Array, lanes: Array, fixed: int, now: int
) -> None:
    """Read each lane's token, and leave the logits of its next on the wide shelf."""
    seen, layers = 0, len(weights.attention)
    for lane in range(LANES):
        token, age = lanes[lane].token, lanes[lane].age
        scratch[_AGES, 0, lane], seen = age, max(seen, age + 1)
        for k in range(weights.tokens.shape[1]):
            scratch[_HIDDEN, k, lane] = weights.tokens[token, k] + weights.positions[fixed + age, k]
    slots = len(cache) // layers
    for layer in range(layers):
        _normalise(scratch, weights)
        _apply(weights.attention[layer], scratch, np.int64(_NORMAL), np.int64(_WIDE), -math.inf)
        _attend(weights, scratch, cache[layer * slots : (layer + 1) * slots], fixed, now, seen)
        _apply(weights.mixing[layer], scratch, np.int64(_MIXED), np.int64(_HIDDEN), -math.inf)
        _normalise(scratch, weights)
        _apply(weights.widening[layer], scratch, np.int64(_NORMAL), np.int64(_WIDE), 0.0)
        _apply(weights.narrowing[layer], scratch, np.int64(_WIDE), np.int64(_HIDDEN), -math.inf)
    _normalise(scratch, weights)
    _apply(weights.outputs, scratch, np.int64(_NORMAL), np.int64(_WIDE), -math.inf)


@subroutine
def _draw(
    logits: Array, allowed: Array, avoided: int, curiosity: float, chances: Array, rng: Array
) -> int:
    """A token, with the chances that `Spread` gives; or -1 if the logits are not finite."""
    highest, whole, count, drawn = -math.inf, 0.0, 0, -1
    for token in range(len(chances)):
        if allowed[token] and token != avoided:
            highest = max(highest, logits[token])
    for token in range(len(chances)):
        if allowed[token] and token != avoided:
            chances[token] = math.exp(logits[token] - highest)
            whole, count = whole + chances[token], count + 1
    mark = uniform(rng)
    for token in range(len(chances) if whole < math.inf else 0):
        if allowed[token] and token != avoided and mark >= 0:
            chances[token] = (1 - curiosity) * chances[token] / whole + curiosity / count
            mark, drawn = mark - chances[token], token
    return drawn


@kernel
def _complete(
    weights: Weights,
    prompt: Array,
    alphabet: Array,
    grammar: Grammar,
    end: int,
    curiosity: float,
    texts: Samples,
    rng: Array,
    scratch: Array,
    cache: Array,
    lanes: Array,
    chances: Array,
) -> bool:
    begun, ended, fixed, now = 0, 0, 0, 0
    for lane in lanes:
        lane.row, lane.token = _IDLE, prompt[0]
    while ended < len(texts.tokens):
        is_prompt = fixed < len(prompt) - 1  # its last token is read as the first of each text
        for lane in lanes:
            if lane.row == _IDLE:
                lane.age, lane.state, lane.token = 0, 1, prompt[fixed]
                if not is_prompt and begun < len(texts.tokens):
                    lane.row, begun = begun, begun + 1
        _step(weights, scratch, cache, lanes, fixed, now)
        fixed, now = fixed + is_prompt, now + (not is_prompt)
        for k in range(LANES):
            lane = lanes[k]
            if lane.row == _IDLE:
                continue
            token = texts.tokens[lane.row, lane.age]
            if lane.age >= texts.given[lane.row]:
                allowed = grammar.allowed[lane.age, lane.state]
                avoided = texts.avoided[lane.row] if lane.age == texts.given[lane.row] else -1
                token = _draw(scratch[_WIDE, :, k], allowed, avoided, curiosity, chances, rng)
                if token < 0:
                    return False
                texts.tokens[lane.row, lane.age] = token
                texts.logs[lane.row, lane.age] = math.log(chances[token])
            lane.age, lane.state = lane.age + 1, grammar.moves[lane.state, token]
            lane.token = alphabet[token]
            if token == end:
                texts.lengths[lane.row], lane.row, ended = lane.age, _IDLE, ended + 1
    return True
