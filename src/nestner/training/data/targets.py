"""From a batch of examples to what a head learns from it."""

from collections.abc import Sequence

import torch

from nestner.config.spec import ModelSpec
from nestner.networks.head import Targets
from nestner.training.data.examples import Example


def targets_of(batch: Sequence[Example], spec: ModelSpec, device: torch.device) -> Targets:
    numbers = {label: number for number, label in enumerate(spec.labels)}
    gold, certainty = [], []
    shape = (len(batch), max(len(example.words) for example in batch), len(numbers))
    annotated = torch.ones(shape, dtype=torch.bool)
    flat_entities = torch.full((*shape[:2], 3), -1)
    for row, example in enumerate(batch):
        for start, end, label in sorted(
            example.flat_entities, key=lambda span: span.end - span.start
        ):
            if end - start > 1:
                flat_entities[row, start:end] = torch.tensor([start, end - 1, numbers[label]])
        gold += [(row, start, end - 1, numbers[label]) for start, end, label in example.spans]
        certainty += [example.soft_targets.get(span, 1.0) for span in example.spans]
        for start, end, known in example.unannotated:
            annotated[row, start:end] = torch.tensor([label in known for label in spec.labels])
    marks = {
        task: [(row, mark) for row, each in enumerate(batch) for mark in each.marks.get(task, ())]
        for task in spec.tasks
    }
    missed = [example.missed for example in batch]
    return Targets(
        torch.tensor(gold, dtype=torch.long, device=device).view(-1, 4),
        torch.tensor(certainty, device=device),
        annotated.to(device),
        flat_entities.to(device),
        marks,
        torch.tensor(missed, device=device) if any(missed) else None,
    )
