"""The spaCy component: `nlp.add_pipe("nestner")`.

spaCy imports this module for every pipeline that it builds, so the model's code loads later.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import tee
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup

from nestner.errors import NestnerError
from nestner.log import log

if TYPE_CHECKING:
    from nestner.document import Document, Entity

_ID_PREFIX = "nestner:"
_Files = str | list[str] | dict[str, str] | None


def _place_of(span: Span) -> Any:
    """A key of the form that spaCy carries over, and shifts, when it joins or cuts docs."""
    return "._.", "nestner", span.start_char, span.end_char


def _store_details(span: Span, entity: "Entity") -> None:
    """Entities may share a place, so the span's id tells them apart."""
    start = span.start_char
    span.doc.user_data.setdefault(_place_of(span), {})[span.id_] = {
        "fragments_in_span": [[first - start, last - start] for first, last in entity.fragments],
        "attributes": dict(entity.attributes),
        "attribute_scores": dict(entity.attribute_scores),
        "concepts": [concept._asdict() for concept in entity.concepts],
    }


def _details(span: Span) -> dict[str, Any]:
    """`span._.nestner`."""
    stored: dict[str, Any] = {}
    if span.id_.startswith(_ID_PREFIX):
        # Docs that were stored with version 0.1 have the details at the top.
        by_id = span.doc.user_data.get(_place_of(span), span.doc.user_data)
        if span.id_ not in by_id:
            raise NestnerError(
                "this span's details were in doc.user_data, which is gone. "
                "Give a DocBin store_user_data=True."
            )
        stored = by_id[span.id_]
    start = span.start_char
    shifted = [[start + first, start + last] for first, last in stored.get("fragments_in_span", ())]
    return {
        "fragments": stored.get("fragments", shifted),
        "attributes": stored.get("attributes", {}),
        "attribute_scores": stored.get("attribute_scores", {}),
        "concepts": list(stored.get("concepts", ())),
    }


Span.set_extension("nestner", getter=_details, force=True)


class Component:
    """Fills `doc.spans[spans_key]` with a model's entities. `steps` go to `nestner.load`."""

    def __init__(
        self,
        model: str | None,
        revision: str | None,
        threads: int | None,
        threshold: float | None,
        spans_key: str,
        steps: Mapping[str, Any] = {},
    ) -> None:
        from nestner.inference.tagger import load

        self._settings = (model, revision, threads, threshold, spans_key, steps)
        self._tagger = load(model, revision=revision, threads=threads, **steps)
        self._tagger("", threshold=threshold)  # refuses a bad threshold now, not at the first text
        self._threshold = threshold
        self._spans_key = spans_key
        self._has_noted_widening = False

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._tagger.labels)

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self._tagger(doc.text, threshold=self._threshold))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Tag a stream. spaCy passes `batch_size`, but the tagger makes its own batches."""
        originals, ahead = tee(docs)
        tagged = self._tagger.pipe((doc.text for doc in ahead), threshold=self._threshold)
        for document, doc in zip(tagged, originals, strict=True):
            yield self._annotate(doc, document)

    def __reduce__(self) -> tuple[Any, ...]:
        # ONNX Runtime's sessions cannot be sent to another process, which loads its own.
        return Component, self._settings

    def _annotate(self, doc: Doc, document: "Document") -> Doc:
        from nestner.formats.spans.details import joined_ids

        spans, widened = [], []
        for number, entity in enumerate(document.entities):
            span = doc.char_span(entity.start, entity.end, entity.label, alignment_mode="expand")
            if not span:
                raise NestnerError(f"the span {entity.start}-{entity.end} meets no spaCy token.")
            if (span.start_char, span.end_char) != (entity.start, entity.end):
                widened.append(number)
            if entity.fragments or entity.attributes or entity.concepts:
                span.id_ = f"{_ID_PREFIX}{self._spans_key}:{number}"
                span.kb_id_ = joined_ids(entity)
                _store_details(span, entity)
            spans.append(span)
        attrs = {
            "scores": [entity.score for entity in document.entities],
            "offsets": [[entity.start, entity.end] for entity in document.entities],
            "widened": widened,
        }
        doc.spans[self._spans_key] = SpanGroup(doc, name=self._spans_key, attrs=attrs, spans=spans)
        if widened and not self._has_noted_widening:
            self._has_noted_widening = True
            log.warning(
                "Entities that cut a spaCy token are widened to whole tokens. In "
                "doc.spans[%r].attrs, 'widened' lists them and 'offsets' has the exact offsets.",
                self._spans_key,
            )
        return doc


@Language.factory(
    "nestner",
    assigns=["doc.spans"],
    default_config={
        "model": "genia",
        "revision": None,
        "threads": None,
        "threshold": None,
        "spans_key": "sc",
        "terms": None,
        "link": None,
        "negation": False,
        "term_columns": "",
    },
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    revision: str | None,
    threads: int | None,
    threshold: float | None,
    spans_key: str,
    terms: _Files,
    link: _Files,
    negation: bool | str,
    term_columns: str,
) -> Component:
    steps = {"terms": terms, "link": link, "negation": negation, "term_columns": term_columns}
    return Component(model, revision, threads, threshold, spans_key, steps)
