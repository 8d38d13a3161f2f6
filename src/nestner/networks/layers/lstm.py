"""A BiLSTM that padding cannot reach."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.networks.precision import has_bfloat16


class MaskedBiLSTM(nn.Module):
    """One layer.

    The backward LSTM reads each row reversed within its own length, so padding comes last in
    both directions. Unlike a packed sequence, this keeps the fused kernels and exports plainly.
    """

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, units)
        self.leftward = nn.LSTM(inputs, units)

    def forward(self, inputs: Tensor, mirror: Tensor) -> Tensor:
        """[T, B, D] to [T, B, 2H]. `mirror` comes from `mirror_indices`."""
        # oneDNN needs the CPU's own bfloat16 for an LSTM, and on CUDA autocast would take float16.
        kind = inputs.device.type
        mixed = kind == "cpu" and torch.is_autocast_enabled(kind) and has_bfloat16(inputs.device)
        if inputs.dtype == torch.bfloat16:
            inputs = inputs.float()
        with torch.autocast(kind, torch.bfloat16, enabled=mixed):
            rightward = self.rightward(inputs)[0]
            leftward = self.leftward(functional.embedding(mirror, inputs.flatten(0, 1)))[0]
        return torch.cat([rightward, functional.embedding(mirror, leftward.flatten(0, 1))], dim=2)

    def over_rows(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """[B, T, D] to [B, T, 2H]."""
        states: Tensor = self(inputs.transpose(0, 1), mirror_indices(inputs, lengths))
        return states.transpose(0, 1)


def mirror_indices(rows: Tensor, lengths: Tensor) -> Tensor:
    """[T, B]: for each place in `rows` [B, T], the flat index of the one as far from the end."""
    positions = torch.arange(rows.size(1), device=rows.device).unsqueeze(1)
    mirrored = torch.where(positions < lengths, lengths - 1 - positions, positions)
    return mirrored * rows.size(0) + torch.arange(rows.size(0), device=rows.device)


def outer_states(states: Tensor, first: Tensor, last: Tensor) -> Tensor:
    """[T, B, 2H] to [B, N, 2H]: the rightward half at `last` [B, N], the leftward at `first`."""
    halves = states.reshape(-1, states.size(2) // 2)
    row = torch.arange(states.size(1), device=states.device).unsqueeze(1)
    rightward = functional.embedding(2 * (last * states.size(1) + row), halves)
    leftward = functional.embedding(2 * (first * states.size(1) + row) + 1, halves)
    return torch.cat([rightward, leftward], dim=2)
