"""Documents as HTML: a fragment that needs no script, and the page of `nestner show`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from urllib.parse import quote

from nestner.document import Document
from nestner.relations import relations_of
from nestner.views.escaping import html_text
from nestner.views.web.drawing import Pen
from nestner.views.web.frame import asset, framed

_LINKS_IN_A_GROUP = 100
_OPENING = 70


def document_fragment(document: Document, labels: Iterable[str] = ()) -> str:
    """One document with its legend and styles, to embed in a page or a notebook.

    Given all of a model's `labels`, each has the same colour whichever of them were found.
    """
    return "".join(_drawing([document], [""], labels))


def documents_page(documents: Sequence[Document], title: str) -> Iterator[str]:
    """The pieces of a whole page, with one legend and a list of the documents."""
    ids = [document.id for document in documents]
    by_id = None not in ids and len(set(map(str, ids))) == len(ids)
    names = map(str, ids if by_id else range(1, len(ids) + 1))
    anchors = ["doc-" + quote(name, errors="backslashreplace") for name in names]
    body = chain(
        _contents(documents, anchors), ["<main>"], _drawing(documents, anchors), ["</main>"]
    )
    return framed(title, body, asset("show.css"), asset("show.js"))


def _contents(documents: Sequence[Document], anchors: Sequence[str]) -> Iterator[str]:
    links = [
        f'<a href="#{anchor}" data-words="{html_text(document.text.lstrip()[:_OPENING])}">'
        f"<bdi>{_name(document, number)}</bdi> <span>{len(document.entities):,}</span></a>"
        for number, (document, anchor) in enumerate(zip(documents, anchors, strict=True), 1)
    ]
    yield f'<nav><details open><summary>Documents: <b id="place"></b>{len(links):,}</summary>'
    yield '<div id="contents">'
    # The browser lays out only the groups that are in view.
    for first in range(0, len(links), _LINKS_IN_A_GROUP):
        group = links[first : first + _LINKS_IN_A_GROUP]
        yield f'<div style="--links:{len(group)}">{"".join(group)}</div>'
    yield "</div></details></nav>"


def _drawing(
    documents: Sequence[Document], anchors: Sequence[str], labels: Iterable[str] = ()
) -> Iterator[str]:
    counts = Counter(entity.label for document in documents for entity in document.entities)
    relations = list(map(relations_of, documents))
    pen = Pen([*labels, *counts])
    found = {label: pen.numbers[label] for label in sorted(counts)}
    palette = "".join(f"--nn-{number}:{pen.colours[label]};" for label, number in found.items())
    rules = "".join(map(_label_rules, found.values()))
    yield f'<div class="nestner" style="{palette}">'
    yield f"<style>{asset('document.css')}{rules}</style>"
    if found:
        yield '<div class="nn-legend" role="group" aria-label="What to show">'
        for label, number in found.items():
            yield (
                f'<label class="nn-{number}"><input type="checkbox" checked> '
                f"<bdi>{html_text(label)}</bdi> <span>{counts[label]:,}</span></label> "
            )
        if any(relations):
            yield '<label class="nn-relations"><input type="checkbox" checked> '
            yield "<bdi>Relations</bdi></label> "
        entities = (each for document in documents for each in document.entities)
        has_scores = any(each.score is not None for own in relations for each in own)
        if has_scores or any(e.score is not None or e.attribute_scores for e in entities):
            yield '<label class="nn-scores"><input type="checkbox"> <bdi>Scores</bdi></label>'
        yield "</div>"
    for number, (document, anchor) in enumerate(zip(documents, anchors, strict=True), 1):
        if anchor:
            yield f'<div class="nn-document" id="{anchor}">'
            yield f'<a class="nn-id" href="#{anchor}">{_name(document, number)}</a>'
        else:
            yield f'<div class="nn-document"><div class="nn-id">{_name(document, "")}</div>'
        whole = 0, len(document.text)
        marked = pen.marked(
            document.text, document.entities, whole, relations=relations[number - 1]
        )
        yield f'<div class="nn-text" lang="">{marked}</div></div>\n'
    yield "</div>"


def _name(document: Document, otherwise: int | str) -> str:
    return html_text(str(otherwise if document.id is None else document.id))


def _label_rules(number: int) -> str:
    """Rules that are the same in every drawing, so that several can share a notebook."""
    unticked = f".nestner:has(>.nn-legend .nn-{number} input:not(:checked))"
    return (
        f".nestner .nn-{number}{{--colour:var(--nn-{number})}}"
        f"{unticked} .nn-entity.nn-{number}{{border:0;background:none;line-height:inherit}}"
        f"{unticked} :is(.nn-tag.nn-{number},.nn-arrow.nn-{number},.nn-from-{number})"
        "{display:none}"
    )
