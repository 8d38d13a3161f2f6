"""The model card: a README for the model folder, in the Hugging Face Hub's shape."""

import json
import re

from nestner.architectures.presets import as_toml
from nestner.config.spec import ModelSpec
from nestner.evaluation.report import Report
from nestner.steps.linking import Linking
from nestner.steps.linking.learned import CARD_SENTENCE
from nestner.steps.registry import steps_of
from nestner.views.escaping import printable

_TEMPLATE = """\
---
library_name: nestner
pipeline_tag: token-classification
tags: [nested-ner, onnx]
{license}---

# Nested named-entity model

{description}

```python
import nestner

tagger = nestner.load("this/folder")
print(tagger("Your text.").entities)
```

## Scores on dev

{about_dev}{caveat}

| Label | Precision | Recall | F1 | Support |
|---|---|---|---|---|
{scores}

{calibration}{relations}

## Training

{training}

## Limits

- It knows only the labels above, and only text like its training data.
- It returns entities that score {spec.threshold} or more, have at most {spec.longest_entity} \
tokens, start and end on token boundaries, and stay within a paragraph.{of_steps}
- {privacy} That is not anonymisation, since a model's scores can still hint at what it was \
trained on.
{credit}"""


def origin_in(card: str) -> str:
    """What a generated card says of how its model was made."""
    return card.partition("\n## Training\n\n")[2].partition("\n")[0]


def model_card(
    spec: ModelSpec, report: Report, origin: str, *, has_dev: bool = True, about_dev: str = ""
) -> str:
    """`origin` says how the model was made. `about_dev` is a further warning about its scores."""
    card, scores, error = spec.settings.card, report.to_dict(), report.calibration.error
    rows = {"**all**": scores["overall"]} | {
        as_markdown_text(k): v for k, v in scores["labels"].items()
    }
    return _TEMPLATE.format(
        spec=spec,
        about_dev=about_dev and f"**{about_dev}** ",
        license=f"license: {json.dumps(card.license)}\n" if card.license else "",
        description=card.description.strip()
        or "Finds entities that may nest, share or cross spans.",
        caveat=_caveat(spec, report.documents)
        if has_dev
        else "There was no dev data. These scores are on the training data, and far too high.",
        scores="\n".join(_score_row(name, score) for name, score in rows.items()),
        calibration="It found nothing."
        if error is None
        else f"Here its scores are {100 * error:.1f} points from their precision, on average.",
        relations=_relations(scores.get("relations", {})),
        training=f"{origin}\n\n{_settings(spec)}",
        of_steps="".join(
            f"\n- {as_markdown_text(limit)}" for step in steps_of(spec) for limit in step.limits()
        ),
        privacy=_privacy(spec),
        credit=f"\n## Credit\n\n{card.credit.strip()}\n" if card.credit else "",
    )


def _relations(scores: dict[str, dict[str, float | None]]) -> str:
    header = (
        "\n\n| Relation, end to end | Precision | Recall | F1 | Support |\n|---|---|---|---|---|"
    )
    rows = "".join(f"\n{_score_row(as_markdown_text(name), each)}" for name, each in scores.items())
    return rows and header + rows


def _caveat(spec: ModelSpec, documents: int) -> str:
    if spec.settings.training.refit:
        return (
            f"These are the scores of a first run, on {documents:,} documents that chose its epoch "
            "and its threshold. This model is a refit, which has learned those documents too."
        )
    return (
        f"These {documents:,} documents may have chosen the epoch and the threshold, "
        "so new text will score a little lower."
    )


def _settings(spec: ModelSpec) -> str:
    return "\n\n".join(f"```toml\n{as_toml(each.settings)}```" for each in spec.single_models())


def _privacy(spec: ModelSpec) -> str:
    if any(Linking.name in each.learned_steps for each in spec.single_models()):
        return f"{_stored_words(spec)} {CARD_SENTENCE}"
    return _stored_words(spec)


def _stored_words(spec: ModelSpec) -> str:
    embeddings = [each.settings.embeddings for each in spec.single_models()]
    if any(each.vectors for each in embeddings):
        return (
            "**It stores words**: `vocabulary.json` lists those of its word vectors. If the "
            "vectors were made from private text, so is that list. It adds no other word."
        )
    if any(each.language_model for each in embeddings):
        return "It stores no list of words, but its language model may have memorised some text."
    return "It stores no word of its training text."


def _score_row(name: str, score: dict[str, float | None]) -> str:
    ratios = (score[key] for key in ("precision", "recall", "f1"))
    cells = ["-" if ratio is None else f"{100 * ratio:.1f}" for ratio in ratios]
    return f"| {name} | {' | '.join(cells)} | {score['support']} |"


def as_markdown_text(label: str) -> str:
    return re.sub(r"[!-&(-+/<-@\[-`{-~]|[.:](?=\S)", r"\\\g<0>", printable(label))
