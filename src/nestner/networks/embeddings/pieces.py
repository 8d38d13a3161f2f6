"""Word vectors from a transformer's table of subword pieces, without the transformer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.networks.embeddings.embedding import Embedding, Int8Table, Tensors


class ProjectedTable(nn.Module):
    """A frozen table behind a learned projection, so that unseen rows move with the seen ones."""

    def __init__(self, source: Tensor, width: int) -> None:
        super().__init__()
        centred = source.detach() - source.detach().mean(dim=0)
        self.source = nn.Parameter(functional.normalize(centred), requires_grad=False)
        self.projection = nn.Linear(source.size(1), width, bias=False)
        nn.init.normal_(self.projection.weight, std=0.1)

    def forward(self, rows: Tensor) -> Tensor:
        distinct, indices = rows.unique(return_inverse=True)
        return functional.embedding(indices, self.projection(self.source[distinct]))


class StaticPieces(Embedding):
    """A word is its first piece, its last, which heads a compound, and the mean of all."""

    inputs = ("word_pieces",)

    def __init__(self, rows: nn.Module, width: int) -> None:
        super().__init__(width)
        self.rows = rows
        self.mix = nn.Linear(3 * width, width)

    def compact(self) -> Embedding:
        if isinstance(self.rows, ProjectedTable):
            self.rows = Int8Table(self.rows.projection(self.rows.source))
        return self

    def forward(self, features: Tensors) -> Tensor:
        pieces = features["word_pieces"]
        present = (pieces >= 0).unsqueeze(2)
        vectors = self.rows(pieces.clamp(min=0)) * present
        mean = vectors.sum(dim=1) / present.sum(dim=1).clamp(min=1)
        mixed: Tensor = self.mix(torch.cat([vectors[:, 0], vectors[:, 1], mean], dim=1))
        return mixed
