"""The LSTM's recurrence and its gradient, on sequences without their padding.

Torch's own layer spends most of its time on padding, and on multiplying the same few embeddings
by the input weights. Here a token's share of the gates is looked up. The tests hold both to
the same values and gradients.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from eqseek.jit.blocks import Array
from eqseek.jit.compiler import kernel


def advance(gates: Tensor, by_state: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
    """The next hidden state, cell, and tanh of the cell. `gates` is activated in place.

    The candidate's weights come doubled, so one sigmoid serves all: tanh(a) = 2 sigmoid(2a) - 1.
    """
    admit, keep, fresh, show = gates.addmm_(hidden, by_state).sigmoid_().chunk(4, 1)
    cell = (keep * cell).addcmul_(admit, fresh, value=2).sub_(admit)
    squashed = cell.tanh()
    return show * squashed, cell, squashed


class Unroll(torch.autograd.Function):
    """Every hidden state. Tokens come step by step, and within a step the longest line is first."""

    @staticmethod
    def forward(
        ctx: Any, by_token: Tensor, by_state: Tensor, code: Tensor, tokens: Tensor, sizes: list[int]
    ) -> Tensor:
        hidden, cell, steps, outputs = code, code, [], []
        for own in tokens.split(sizes):  # type: ignore[no-untyped-call]
            gates, before = by_token.index_select(0, own), (hidden[: len(own)], cell[: len(own)])
            hidden, cell, squashed = advance(gates, by_state, *before)
            steps.append((own, gates, *before, squashed))
            outputs.append(hidden)
        ctx.steps, ctx.sizes, ctx.weights = steps, sizes, (by_token, by_state)
        return torch.cat(outputs)

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        d_token, d_state = map(torch.zeros_like, ctx.weights)
        backwards = ctx.weights[1].T.contiguous()
        d_hidden, d_cell = torch.zeros(2, ctx.sizes[0], len(d_state))
        d_outputs = slopes[0].contiguous().split(ctx.sizes)  # type: ignore[no-untyped-call]
        for step, d_output in zip(ctx.steps[::-1], d_outputs[::-1], strict=True):
            own, gates, hidden, cell, squashed = step
            d_gates, d_now = torch.empty_like(gates), d_hidden[: len(own)]
            arrays = gates, cell, squashed, d_now.add_(d_output), d_cell, d_gates, own, d_token
            _through_gates(*(each.detach().numpy() for each in arrays))
            d_state.addmm_(hidden.T, d_gates)
            torch.mm(d_gates, backwards, out=d_now)
        return d_token, d_state, d_hidden + d_cell, None, None


@kernel
def _through_gates(
    gates: Array,
    cell: Array,
    squashed: Array,
    d_hidden: Array,
    d_cell: Array,
    d_gates: Array,
    tokens: Array,
    d_token: Array,
) -> None:
    """One step back: fill `d_gates`, add it to `d_token`, and carry `d_cell` to the step before."""
    width, one = cell.shape[1], np.float32(1)
    for line in range(len(gates)):
        own, d_own, d_sum = gates[line], d_gates[line], d_token[tokens[line]]
        admit, keep, fresh, show = own, own[width:], own[2 * width :], own[3 * width :]
        d_keep, d_fresh, d_show = d_own[width:], d_own[2 * width :], d_own[3 * width :]
        tanh, before, d_h, d_c = squashed[line], cell[line], d_hidden[line], d_cell[line]
        # Short loops over few arrays, which LLVM can prove apart and so vectorise.
        for k in range(width):
            d_c[k] += d_h[k] * show[k] * (one - tanh[k] * tanh[k])
            d_show[k] = d_h[k] * tanh[k]
        for k in range(width):
            d_own[k] = d_c[k] * (fresh[k] + fresh[k] - one)
            d_fresh[k] = d_c[k] * (admit[k] + admit[k])
        for k in range(width):
            d_keep[k] = d_c[k] * before[k]
            d_c[k] *= keep[k]
        for k in range(4 * width):
            d_own[k] *= own[k] * (one - own[k])
            d_sum[k] += d_own[k]
