"""From a batch of examples to what a head learns from it."""

from collections.abc import Iterator, Sequence

import torch

from nestner.architectures.span.mentions import mention_row
from nestner.config.spec import ModelSpec
from nestner.networks.head import Targets
from nestner.training.data.examples import Example, Mention


def targets_of(batch: Sequence[Example], spec: ModelSpec, device: torch.device) -> Targets:
    numbers = {label: number for number, label in enumerate(spec.labels)}
    gold, certainty, mentions = [], [], []
    shape = (len(batch), max(len(example.words) for example in batch), len(numbers))
    annotated = torch.ones(shape, dtype=torch.bool)
    opaque = torch.full((*shape[:2], 3), -1)
    for row, example in enumerate(batch):
        for start, end, label in sorted(example.opaque, key=lambda span: span.end - span.start):
            if end - start > 1:
                opaque[row, start:end] = torch.tensor([start, end - 1, numbers[label]])
        gold += [(row, start, end - 1, numbers[label]) for start, end, label in example.spans]
        certainty += [example.doubts.get(span, 1.0) for span in example.spans]
        for start, end, known in example.unannotated:
            annotated[row, start:end] = torch.tensor([label in known for label in spec.labels])
        for (start, end, label), gaps, *_ in example.mentions:
            mentions.append((*mention_row(row, start, end, gaps), numbers[label]))
    marked = [mention for example in batch for mention in example.mentions]
    outcomes = [list(_outcomes(mention, spec)) for mention in marked]
    return Targets(
        torch.tensor(gold, dtype=torch.long, device=device).view(-1, 4),
        torch.tensor(certainty, device=device),
        annotated.to(device),
        opaque.to(device),
        torch.tensor(mentions, dtype=torch.long, device=device).view(-1, 8),
        torch.tensor([mention.certainty for mention in marked], device=device),
        torch.tensor(outcomes, device=device).view(len(marked), len(spec.outcomes())),
    )


def _outcomes(mention: Mention, spec: ModelSpec) -> Iterator[float]:
    for attribute in spec.attributes:
        chances = [mention.values.get((attribute.name, value), 0.0) for value in attribute.values]
        yield from (1 - sum(chances), *chances)
