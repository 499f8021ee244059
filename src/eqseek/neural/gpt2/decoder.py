"""GPT-2's forward pass, arranged so that texts which begin alike share that work.

It runs the modules of transformers and peft, and replaces only the attention. It has no dropout.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from eqseek.data.dataset import Array

Attend = Callable[[int, Tensor, Tensor], Tensor]  # of a layer, the queries, and keys with values


class KeyValueCache(NamedTuple):
    """What later tokens need of some earlier texts."""

    pairs: list[Tensor]  # for each layer: [text, position, key or value, head, channel]
    lengths: Tensor


def _forward(network: Any, tokens: Tensor, positions: Tensor, attend: Attend) -> Tensor:
    """The last hidden state of each token. They come in one flat list, with no padding."""
    body = network.transformer
    hidden = body.wte(tokens) + body.wpe(positions)
    for layer, block in enumerate(body.h):
        heads = block.attn
        parts = heads.c_attn(block.ln_1(hidden)).view(len(hidden), 3, heads.num_heads, -1)
        mixed = attend(layer, parts[:, 0] * heads.scaling, parts[:, 1:])
        hidden = hidden + heads.c_proj(mixed.reshape(hidden.shape))
        hidden = hidden + block.mlp.c_proj(block.mlp.act(block.mlp.c_fc(block.ln_2(hidden))))
    last: Tensor = body.ln_f(hidden)
    return last


def branch(parents: Array, tokens: Array) -> tuple[Array, Array]:
    """Group rows by parent and token. Return a row of each group, and the group of each row."""
    _, firsts, groups = np.unique((parents << 32) + tokens, return_index=True, return_inverse=True)
    return firsts, groups


def read(
    network: Any, tokens: Array, lengths: Array, prompt: KeyValueCache | None = None
) -> tuple[Tensor, KeyValueCache]:
    """The hidden states of padded texts, each after the one `prompt`; and the texts' memory."""
    (count, width), device = tokens.shape, network.device
    nodes, cells, total = np.zeros((count, width + 1), np.int64), [], 0
    for column in range(width):
        rows = np.flatnonzero(lengths > column)
        firsts, groups = branch(nodes[rows, column], tokens[rows, column])
        nodes[rows, column + 1], total = total + groups, total + len(firsts)
        cells.append(rows[firsts] * width + column)
    node_of, cell_of, inputs = (
        torch.as_tensor(each, device=device)
        for each in (nodes[:, 1:].ravel(), np.concatenate(cells), tokens.ravel())
    )
    before, pairs = int(prompt.lengths[0]) if prompt else 0, []
    visible = torch.ones(width, before + width, dtype=torch.bool, device=device).tril(before)

    def spread(of_nodes: Tensor) -> Tensor:
        return of_nodes.index_select(0, node_of).view(count, width, *of_nodes.shape[1:])

    def attend(layer: int, queries: Tensor, own: Tensor) -> Tensor:
        pairs.append(both := spread(own))
        if prompt:
            both = torch.cat([prompt.pairs[layer].expand(count, -1, -1, -1, -1), both], 1)
        keys, values = both.permute(2, 0, 3, 1, 4)
        asked = spread(queries).transpose(1, 2)
        mixed = scaled_dot_product_attention(asked, keys, values, visible, scale=1.0)
        return mixed.transpose(1, 2).flatten(0, 1).index_select(0, cell_of)

    hidden = _forward(network, inputs[cell_of], before + cell_of % width, attend)
    return spread(hidden), KeyValueCache(pairs, torch.as_tensor(lengths, device=device))


class Writing:
    """Texts that grow a token at a time from their prompts, with cached keys and values."""

    def __init__(self, network: Any, prompts: KeyValueCache) -> None:
        self.network, self.lengths = network, prompts.lengths
        # [key or value, prompt, head, position, channel], and never copied for a text.
        self.prompts = [pairs.permute(2, 0, 3, 1, 4).contiguous() for pairs in prompts.pairs]
        self.pairs = [pairs[:, :0] for pairs in prompts.pairs]
        self.owners = torch.arange(len(self.lengths), device=network.device)
        places = torch.arange(prompts.pairs[0].shape[1], device=network.device)
        self.padding = torch.where(places < self.lengths[:, None], 0, -math.inf)[:, None]

    def extend(self, parents: Tensor, tokens: Tensor) -> Tensor:
        """Go on with some texts, in rising order, and drop the rest. One may branch into many."""
        owners = self.owners = self.owners[parents]
        seats = torch.arange(len(owners), device=owners.device) - torch.searchsorted(owners, owners)
        shape, padding = (len(self.lengths), int(seats.max()) + 1), self.padding[owners]

        def with_prompts(rows: Tensor, matrices: Tensor) -> Tensor:
            """Each text's rows times its prompt's matrices, as one product for each prompt."""
            if shape[0] == 1:
                return (rows.transpose(0, 1) @ matrices[0]).transpose(0, 1)
            seated = rows.new_zeros(shape + rows.shape[1:]).index_put_((owners, seats), rows)
            return (seated.transpose(1, 2) @ matrices)[owners, :, seats]

        def attend(layer: int, queries: Tensor, own: Tensor) -> Tensor:
            earlier, (keys, values) = self.pairs[layer], self.prompts[layer]
            pairs = own.new_empty(len(own), earlier.shape[1] + 1, *own.shape[1:])
            pairs[:, :-1], pairs[:, -1] = earlier.index_select(0, parents), own
            self.pairs[layer] = pairs
            near = (pairs[:, :, 0] * queries[:, None]).sum(3).transpose(1, 2)
            shares = torch.cat([with_prompts(queries, keys.mT) + padding, near], 2).softmax(2)
            far, near = shares.tensor_split([keys.shape[2]], 2)
            recent = (pairs[:, :, 1] * near.transpose(1, 2)[..., None]).sum(1)
            return with_prompts(far, values) + recent

        return _forward(self.network, tokens, self.lengths[owners] + self.pairs[0].shape[1], attend)
