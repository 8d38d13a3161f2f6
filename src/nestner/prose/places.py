"""The page and the line of each entity in a document that was extracted from a file."""

import re
from bisect import bisect_left
from dataclasses import replace

from nestner.document import Document
from nestner.text.passages import PASSAGE_OF

# The key of a document's metadata that names the kind of file.
EXTRACTED_FROM = "extracted_from"
PAGE_BREAK = "\f"


def with_places(document: Document) -> Document:
    """Each entity's `meta` gets its `line` and, in a PDF, its `page`. Lines restart on a page.

    A passage that was cut from such a document does not know what came before it.
    """
    if (kind := document.meta.get(EXTRACTED_FROM)) is None or PASSAGE_OF in document.meta:
        return document
    line_ends = [found.start() for found in re.finditer("\n", document.text)]
    page_starts = [-1, *(found.start() for found in re.finditer(PAGE_BREAK, document.text))]

    def place(offset: int) -> dict[str, int]:
        line = bisect_left(line_ends, offset) + 1
        if kind != "pdf":
            return {"line": line}
        page = bisect_left(page_starts, offset)
        return {"page": page, "line": line - bisect_left(line_ends, page_starts[page - 1])}

    return document.with_entities(
        replace(entity, meta={**entity.meta, **place(entity.start)}) for entity in document.entities
    )
