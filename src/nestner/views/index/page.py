"""The page in which a user searches an index, and reads each mention in its context."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from nestner.views.escaping import page_text
from nestner.views.palette import label_colours
from nestner.views.web.frame import asset, framed

if TYPE_CHECKING:
    from nestner.index.counting import CountedDocument, Counting


def index_page(
    title: str, documents: Iterable["CountedDocument"], counting: "Counting"
) -> Iterator[str]:
    """The pieces of the page. The mentions come first, so that none is kept in memory."""
    style, script = asset("index.css", __package__), asset("index.js", __package__)
    return framed(title, _body(documents, counting), style, script)


def _body(documents: Iterable["CountedDocument"], counting: "Counting") -> Iterator[str]:
    yield asset("index.html", __package__)
    yield '<script type="application/json" id="data">{"documents":['
    for number, (name, counted) in enumerate(documents):
        mentions = [
            [row, *map(page_text, (each.text, *each.context, each.page)), each.is_negated]
            for row, each in counted
        ]
        yield ("," if number else "") + _json([page_text(name), mentions])
    entries = counting.entries()
    listed = [
        {
            **{key: page_text(getattr(entry, key)) for key in ("name", "label", "id")},
            **{key: getattr(entry, key) for key in ("mentions", "documents", "negated")},
            "number": number,
            "variants": [[page_text(text), count] for text, count in entry.variants.items()],
            "labels": [[page_text(label), count] for label, count in entry.labels.items()],
        }
        for number, entry in entries.items()
    ]
    colours = label_colours(page_text(entry.label) for entry in entries.values())
    yield f'],"entries":{_json(listed)},"colours":{_json(sorted(colours.items()))},'
    pairs = [
        [
            *pair,
            *([[page_text(k), n] for k, n in own.items()] for own in counting.relations(*pair[:2])),
        ]
        for pair in counting.pairs(entries)
    ]
    yield f'"pairs":{_json(pairs)},"unit":{_json(counting.pairs_by)}}}</script>'


def _json(value: object) -> str:
    """No text in it can close its element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
