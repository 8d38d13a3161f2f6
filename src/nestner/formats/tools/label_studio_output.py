"""Writes Label Studio's tasks and JSON-MIN, and the labelling configuration that they need."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from nestner import guard
from nestner.atomic import atomic_file
from nestner.document import AttributeValue, Document, Entity
from nestner.formats.io import fields, json_text
from nestner.formats.notes import Notes
from nestner.formats.spans.annotators import marked_as_gold
from nestner.formats.tools.label_studio import MIN_KEYS, PREDICTIONS
from nestner.log import log
from nestner.relations import Relation, relations_of


def write(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    """Tasks to import. A model's output becomes pre-annotations, which nobody has yet accepted."""
    return json_text.as_array(_task(*pair, notes) for pair in marked_as_gold(documents))


def _task(document: Document, is_gold: bool, notes: Notes) -> dict[str, Any]:
    data = {"text": document.text, **({} if document.id is None else {"id": document.id})}
    results: list[dict[str, Any]] = []
    ids = {entity: f"e{number}" for number, entity in enumerate(document.entities, 1)}
    for entity, id in ids.items():
        result = {"id": id, "from_name": "label", "to_name": "text", "type": "labels"}
        score = {} if entity.score is None else {"score": entity.score}
        results.append({**result, "value": _value(entity), **score})
        for name, chosen in entity.attributes.items():
            value = {"start": entity.start, "end": entity.end, "text": entity.text}
            choices = {"choices": _chosen(name, chosen)}
            results.append(
                {**result, "from_name": name, "type": "choices", "value": value | choices}
            )
    results += relation_results(relations_of(document), ids)
    data |= fields.free_keys(document.meta, ("text", "id"), notes)
    if is_gold:
        return {"data": data, "annotations": [{"result": results}]}
    return {"data": data, PREDICTIONS: [{"model_version": "nestner", "result": results}]}


def relation_results(
    relations: Iterable[Relation], ids: Mapping[Entity, str]
) -> list[dict[str, Any]]:
    """One for each pair and direction, with all its labels. `ids` are those of the regions."""
    labels: dict[tuple[str, str, str], list[str]] = {}
    for head, label, tail, _, is_directed in relations:
        labels.setdefault((ids[head], ids[tail], "right" if is_directed else "bi"), []).append(
            label
        )
    return [
        {"type": "relation", "from_id": head, "to_id": tail, "direction": way, "labels": own}
        for (head, tail, way), own in labels.items()
    ]


def with_configuration(
    documents: Iterable[Document], tasks: str, labels: Iterable[str]
) -> Iterator[Document]:
    """The same documents. After pre-annotations, the labelling configuration is written for them.

    Label Studio rejects a label or a choice that its project lacks.
    """
    path = Path(tasks.removesuffix(".gz")).with_suffix(".labelling-config.xml")
    guard.will_write(path)
    offered, related = set(labels), set[str]()
    choices: dict[str, set[str]] = {}
    needs_one = False
    for document, is_gold in marked_as_gold(documents):
        needs_one = needs_one or not is_gold
        related.update(each.label for each in relations_of(document))
        for entity in document.entities:
            offered.add(entity.label)
            for name, value in entity.attributes.items():
                choices.setdefault(name, set()).update(_chosen(name, value))
        yield document
    if not needs_one:
        return
    view = Element("View")
    control = SubElement(view, "Labels", name="label", toName="text")
    control.extend(Element("Label", value=label) for label in sorted(offered))
    SubElement(view, "Text", name="text", value="$text")
    for name, values in choices.items():
        settings = {"name": name, "toName": "text", "perRegion": "true", "choice": "multiple"}
        control = SubElement(view, "Choices", settings)
        control.extend(Element("Choice", value=value) for value in sorted(values))
    if related:
        control = SubElement(view, "Relations")
        control.extend(Element("Relation", value=label) for label in sorted(related))
    indent(view)
    with atomic_file(path) as file:
        file.write(tostring(view, "utf-8", xml_declaration=False) + b"\n")
    log.info("Paste %s into the Label Studio project's Labeling Interface, under Code.", path)


def _chosen(name: str, value: AttributeValue) -> list[str]:
    return value.split("|") if isinstance(value, str) else [name]


def write_min(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    return json_text.as_array(
        {
            "id": number if document.id is None else document.id,
            "text": document.text,
            **fields.free_keys(document.meta, {*MIN_KEYS, "text", "label"}, notes),
            "label": [_value(entity) for entity in document.entities],
            "annotator": 1,
            "annotation_id": number,
        }
        for number, document in enumerate(documents, 1)
    )


def _value(entity: Entity) -> dict[str, Any]:
    return {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.label]}
