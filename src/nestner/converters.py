"""What `Document` needs of the formats and the views, which load only when it is called."""

from collections.abc import Mapping
from typing import Any

from nestner.document import Document


def to_record(document: Document) -> dict[str, Any]:
    from nestner.formats.generic import native

    return native.to_record(document)


def from_record(record: Mapping[str, Any]) -> Document:
    from nestner.formats.in_memory import one_document

    return one_document(record)


def to_html(document: Document) -> str:
    from nestner.views.html import document_fragment

    return document_fragment(document)
