"""The page where a person tries the model, and the routes that only it uses."""

import asyncio
from contextlib import suppress
from string import Template

from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import HTMLResponse
from pydantic import Base64Bytes, BaseModel

from nestner.charsets import WINDOWS_1252
from nestner.document import Concept, Document, Entity
from nestner.errors import NestnerError
from nestner.evaluation.lengths import texts_of
from nestner.formats.generic import entity_csv, native
from nestner.formats.io.source import Reading, Source
from nestner.formats.notes import Notes
from nestner.inference.columns import tagger_columns
from nestner.inference.tagger import Tagger
from nestner.integrations.server.batching import Batcher
from nestner.integrations.server.bodies import Threshold, answer
from nestner.integrations.server.guards import Gate
from nestner.views.captions import described_values
from nestner.views.escaping import page_text
from nestner.views.html import document_fragment
from nestner.views.web.frame import asset, policy_for

_NOT_UTF_8 = "it was read as Windows-1252. If letters look wrong, save it as UTF-8."
_BIOMEDICAL_EXAMPLE = (
    "In activated human T cells, NF-kappa B binds the IL-2 receptor alpha promoter, "
    "and c-fos mRNA rises within an hour. Jurkat cells respond in the same way."
)
_GENERAL_EXAMPLE = (
    "Marie Curie left Warsaw in 1891 to study at the University of Paris. "
    "She died of aplastic anaemia after years of work with radium."
)


class DrawingRequest(BaseModel):
    text: str
    file_name: str | None = None
    threshold: Threshold | None = None


class FileRequest(BaseModel):
    content: Base64Bytes


def add_page_routes(
    app: FastAPI, tagger: Tagger, threshold: float, version: str, gate: Gate, batcher: Batcher
) -> None:
    columns = tagger_columns(tagger)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return _page()

    @app.get("/page/server", include_in_schema=False)
    async def server() -> Response:
        """The page asks before each text, since the server may have restarted meanwhile."""
        return answer(
            {
                "version": version,
                "model": page_text(tagger.name),
                "labels": list(map(page_text, tagger.labels)),
                "threshold": threshold,
                "needs_key": gate.api_key is not None,
                "max_bytes": gate.max_bytes,
                "example": _BIOMEDICAL_EXAMPLE if "protein" in tagger.labels else _GENERAL_EXAMPLE,
            }
        )

    @app.post("/page/drawing", include_in_schema=False)
    async def drawing(body: DrawingRequest) -> Response:
        def render(tagged: list[Document]) -> Response:
            document = Document(
                body.text, tagged[0].entities, id=body.file_name, links=tagged[0].links
            )
            return answer(
                {
                    "html": document_fragment(tagged[0], tagger.labels),
                    "rows": list(map(_row, document.entities)),
                    "csv": "".join(entity_csv.write([document], Notes(), columns=columns)),
                    "json": "".join(native.write_array([document], Notes())),
                }
            )

        return await batcher.tag([body.text], body.threshold, render)

    @app.post("/page/file", include_in_schema=False)
    async def file(body: FileRequest) -> Response:
        return answer(await asyncio.to_thread(_decoded, body.content))


def _row(entity: Entity) -> dict[str, object]:
    return {
        "label": page_text(entity.label),
        "names": {
            "Entity": page_text(" ... ".join(texts_of(entity))),
            "Label": page_text(entity.label),
            "Attributes": page_text(described_values(entity, scored=True)),
            "Concept": page_text("; ".join(map(_named, entity.concepts))),
            "Found by": entity.meta.get("found_by", ""),
        },
        "numbers": [f"{entity.score:.2f}", entity.start, entity.end],
    }


def _named(concept: Concept) -> str:
    score = "" if concept.score is None else f"{concept.score:.2f}"
    return " ".join(filter(None, [concept.id, concept.name, score]))


def _decoded(content: bytes) -> dict[str, str]:
    """A text file as `predict` reads it, so that the offsets agree."""
    source = Source("the file", "", lambda: [content], Reading())
    with suppress(NestnerError):
        # A gzip file could grow far beyond the size limit.
        if not content.startswith(b"\x1f\x8b") and source.encoding:
            is_guessed = source.encoding == WINDOWS_1252
            return {"text": source.text(), "note": _NOT_UTF_8 if is_guessed else ""}
    raise HTTPException(422, "this file is not plain text. Save it as .txt, in UTF-8.")


def _page() -> HTMLResponse:
    script = asset("page.js", __package__)
    template = Template(asset("page.html", __package__))
    html = template.substitute(stylesheet=asset("page.css"), script=script)
    policy = f"{policy_for(script)}; connect-src 'self'; img-src data:"
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})
