"""The large network's halves: set encoders over rows and columns, and an LSTM that points.

Its code is the LSTM's first state, and then a vector for each column. A column's token is read
and written through that vector, so what is learnt about one column holds for all.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from eqseek.language.skeletons.features import COLUMN_WIDTH, POINT_WIDTH, SUMMARY_WIDTH
from eqseek.language.skeletons.tokens import COLUMNS, FIRST_COLUMN, SIZE
from eqseek.neural.set_lstm.network import Followed, SetEncoder, TokenDecoder, pack, pool
from eqseek.neural.set_lstm.recurrence import Unroll

ROW_PHI, ROW_CODE = (64, 64), 96  # the rows show only what the columns' features miss


class TableEncoder(nn.Module):
    def __init__(self, phi: Sequence[int], rho: Sequence[int], hidden: int, embedding: int) -> None:
        super().__init__()
        self.rows = SetEncoder(POINT_WIDTH, ROW_PHI, (), ROW_CODE)
        self.columns = SetEncoder(COLUMN_WIDTH, phi, rho, hidden, ROW_CODE + SUMMARY_WIDTH)
        self.own, self.shared = nn.Linear(phi[-1], hidden), nn.Linear(hidden, hidden, bias=False)
        self.vectors = nn.Linear(hidden, embedding)

    def forward(self, points: Tensor, columns: Tensor, summary: Tensor, order: Tensor) -> Tensor:
        """From the fields of a `Seen`. The columns that only pad it are skipped."""
        rows = self.rows(points, torch.full((len(points),), points.shape[1]))
        sets, places = (order >= 0).nonzero().unbind(1)
        each = self.columns.phi(columns[sets, places])
        padded = each.new_zeros(len(order), int(places.max()) + 1, each.shape[1])
        pooled = pool(padded.index_put_((sets, places), each), sets.bincount())
        state = self.columns.rho(torch.cat([pooled, rows, summary], dim=1))
        mixed = self.own(each) + self.shared(state).index_select(0, sets)
        vectors = self.vectors(functional.leaky_relu(mixed, 0.0))
        padded = vectors.new_zeros(len(order), COLUMNS, vectors.shape[1])
        return torch.cat([state, padded.index_put_((sets, places), vectors).flatten(1)], dim=1)


class PointingDecoder(TokenDecoder):
    """A column's vector is added to its token's embedding, and its logit gains query · vector."""

    def __init__(self, hidden: int, embedding: int) -> None:
        super().__init__(SIZE, embedding, hidden)
        self.query = nn.Linear(hidden, embedding, bias=False)
        with torch.no_grad():  # so that the code lasts, before the LSTM has learnt to keep it
            self.lstm.get_parameter("bias_hh_l0")[hidden : 2 * hidden] += 1

    def _split(self, code: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.lstm.hidden_size
        return code[:, :hidden].contiguous(), code[:, hidden:].reshape(len(code), COLUMNS, -1)

    def forward(self, tokens: Tensor, code: Tensor) -> Tensor:
        state, vectors = self._split(code)
        table = self.embedding.weight + functional.pad(vectors, (0, 0, FIRST_COLUMN, 0))
        inputs = table[torch.arange(len(tokens))[:, None], tokens]
        outputs, _ = self.lstm(inputs, (state[None], state[None]))
        pointing = self.query(outputs) @ vectors.mT
        logits: Tensor = self.projection(outputs) + functional.pad(pointing, (FIRST_COLUMN, 0))
        return logits

    def follow(self, tokens: Tensor, code: Tensor) -> Followed:
        """As for any decoder; but one line of `code` may serve all sequences."""
        (state, vectors), (order, lines, steps, sizes) = self._split(code), pack(tokens)
        given, (by_token, by_state) = tokens[lines, steps], self.gate_weights()
        # Each column of each code gets a row of its own, as if it were one more token.
        owners = lines if len(code) > 1 else torch.zeros_like(lines)
        is_column = given >= FIRST_COLUMN
        places = (owners * COLUMNS + given - FIRST_COLUMN)[is_column]
        used, rows = torch.unique(places, return_inverse=True)
        embedded = self.embedding(FIRST_COLUMN + used % COLUMNS) + vectors.flatten(0, 1)[used]
        by_token = torch.cat([by_token, self.gate_shares(embedded)])
        given[is_column] = SIZE + rows
        inputs = by_token, by_state, state.expand(len(tokens), -1)[order], given, sizes
        hidden = Unroll.apply(*inputs)  # type: ignore[no-untyped-call]
        queries = self.query(hidden)
        if len(code) > 1:
            padded = queries.new_zeros(len(tokens), len(sizes), queries.shape[1])
            pointing = (padded.index_put_((lines, steps), queries) @ vectors.mT)[lines, steps]
        else:
            pointing = queries @ vectors[0].T
        logits = self.projection(hidden) + functional.pad(pointing, (FIRST_COLUMN, 0))
        return Followed(logits, tokens[lines, steps + 1], lines, steps)
