"""A tiny task, which learns whether an entity has several tokens, and a tiny step."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from nestner.networks.graph import scoring_graph
from nestner.networks.head import FIRST, at_token
from nestner.steps.step import Step
from nestner.tasks.head import TaskHead
from nestner.tasks.task import Task
from nestner.text.alignment import Mark


class Length(Task, frozen=True):
    name = "length"
    head = f"{__name__}:LengthHead"
    has_answers = True

    def marks(self, document, placements, soft):
        for each in placements:
            yield each.paragraph, Mark((each.span,), float(each.span.end - each.span.start > 1))

    def answers(self, run, given, spec, spans):
        scores = run(self.name, {**given, "spans": np.array([span[:3] for span in spans])})[0]
        return {(number,): {"long": score} for number, (score,) in enumerate(scores.tolist())}

    def with_answers(self, document, answers):
        long = {entity for (entity,), outcomes in answers if outcomes["long"] > 0.5}
        return document.with_entities(
            replace(each, attributes={"Long": True}) if each in long else each
            for each in document.entities
        )


class LengthHead(TaskHead):
    def __init__(self, task, spec, width):
        super().__init__()
        self.output = nn.Linear(width, 1)

    def forward(self, states, spans):
        return self.output(at_token(states, spans, FIRST))

    def graph(self):
        return scoring_graph(self, ("states", "spans"), torch.sigmoid)

    def loss(self, given, marks, targets):
        spans = torch.tensor([(row, mark.extent[0], mark.extent[1] - 1) for row, mark in marks])
        wanted = torch.tensor([[mark.target] for _, mark in marks])
        logits = self(given.states, spans)
        return nn.functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")


@dataclass
class Initials(Step):
    name = "initials"

    letters: int = 1

    def __call__(self, document):
        return document.with_entities(
            replace(each, meta={"initial": each.text[: self.letters]}) for each in document.entities
        )
