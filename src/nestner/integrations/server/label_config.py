"""What a Label Studio project's labelling configuration asks a model for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from nestner.errors import NestnerError

# Label Studio keeps the lines of an imported plain-text file under this key.
_UNNAMED_FIELD = "$undefined$"


@dataclass(frozen=True, slots=True)
class Target:
    """A `<Text>` tag, and for each label of the model the `<Labels>` tag and value it becomes.

    `choices` has what is stored for each name and value of its `<Choices perRegion="true">` tags.
    `relations` are those that the project offers.
    """

    name: str
    field: str
    labels: dict[str, tuple[str, str]]
    choices: dict[tuple[str, str], str]
    relations: frozenset[str]

    def texts_of(self, tasks: Sequence[Mapping[str, Any]]) -> list[str | None]:
        """The text that each task shows in this tag, or None where it has a null or a number."""
        keys = {self.field, self.field.partition(".")[0], _UNNAMED_FIELD}
        if tasks and all(keys.isdisjoint(data) for data in tasks):
            raise NestnerError(f"no task has the field {self.field!r}.")
        return list(map(self._text_of, tasks))

    def _text_of(self, data: Mapping[str, Any]) -> str | None:
        value: Any = data.get(self.field, data.get(_UNNAMED_FIELD))
        if value is None:
            value = data
            for key in self.field.split("."):
                value = value.get(key) if isinstance(value, Mapping) else None
        return value if isinstance(value, str) else None


def find_targets(config: str, labels: Sequence[str]) -> list[Target]:
    """The texts of a configuration that can take at least one of `labels`."""
    view = _parse(config)
    targets, relations = [], frozenset(each.get("value", "") for each in view.iter("Relation"))
    for text in view.iter("Text"):
        name = text.get("name", "")
        if offered := _labels(view, name, labels):
            value = text.get("value", "").strip()
            if text.get("valueType", "text") != "text" or not value.startswith("$"):
                raise NestnerError(
                    f"the tasks do not hold the text of <Text name={name!r}>. "
                    'Import the texts themselves, and name their field as in value="$text".'
                )
            targets.append(Target(name, value[1:], offered, _choices(view, name), relations))
    if not targets:
        raise NestnerError(
            "the labelling configuration needs a <Text> with <Labels> that offer "
            f"at least one of the model's labels: {', '.join(labels)}."
        )
    return targets


def _parse(config: str) -> ElementTree.Element:
    if "<!DOCTYPE" in config:  # it could declare entities that expand without bound
        raise NestnerError("the labelling configuration must not have a DOCTYPE.")
    try:
        return ElementTree.fromstring(config)
    except (ElementTree.ParseError, UnicodeError) as error:
        raise NestnerError(f"the labelling configuration is not valid XML: {error}.") from None


def _labels(
    view: ElementTree.Element, text_name: str, labels: Sequence[str]
) -> dict[str, tuple[str, str]]:
    offered: dict[str, tuple[str, str]] = {}
    for control in _controls(view, "Labels", text_name):
        name = control.get("name", "")
        for value, stored in _options(control, "Label"):
            offered.setdefault(value, (name, stored))
        if control.get("value", "").startswith("$"):  # each task brings its own labels
            offered = {label: (name, label) for label in labels} | offered
    return {label: offered[label] for label in labels if label in offered}


def _choices(view: ElementTree.Element, text_name: str) -> dict[tuple[str, str], str]:
    return {
        (control.get("name", ""), value): stored
        for control in _controls(view, "Choices", text_name)
        if control.get("perRegion", "").lower() == "true"
        for value, stored in _options(control, "Choice")
    }


def _controls(view: ElementTree.Element, tag: str, text_name: str) -> Iterator[ElementTree.Element]:
    return (each for each in view.iter(tag) if text_name in each.get("toName", "").split(","))


def _options(control: ElementTree.Element, tag: str) -> Iterator[tuple[str, str]]:
    """Each name that an option goes by, with what results and so exports hold: any alias."""
    for option in control.iter(tag):
        value = option.get("value", "")
        stored = option.get("alias") or value
        yield from ((stored, stored), (value, stored))
