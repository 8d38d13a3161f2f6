"""The server's routes."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from fastapi import FastAPI, Response

from nestner.document import Document
from nestner.formats.generic.native import to_record
from nestner.inference.tagger import Tagger
from nestner.integrations.server import bodies
from nestner.integrations.server.batching import Batcher
from nestner.integrations.server.guards import Gate
from nestner.integrations.server.handling import guarded_route
from nestner.integrations.server.label_studio import add_label_studio_routes
from nestner.integrations.server.metrics import metrics_response
from nestner.integrations.server.page import add_page_routes
from nestner.steps.step import Step
from nestner.version import __version__


def open_app(
    folder: Path | None,
    name: str,
    gate: Gate,
    *,
    threads: int | None,
    threshold: float | None,
    max_queue: int,
    steps: Sequence[Step] = (),
) -> FastAPI:
    tagger = Tagger(folder, name, threads, steps)
    tagger("", threshold=threshold)  # refuses a bad threshold now, not in every request
    threshold = tagger.threshold if threshold is None else threshold
    # Label Studio asks again only for a new version.
    digest = sha256(f"{tagger.digest} {threshold}".encode()).hexdigest()
    version = f"{name}-{digest[:8]}"
    return create_app(tagger, version, gate, threshold=threshold, max_queue=max_queue)


def create_app(
    tagger: Tagger, model_version: str, gate: Gate, *, threshold: float, max_queue: int
) -> FastAPI:
    # The batcher works below `pipe`, which cannot pause inside a document.
    batcher = Batcher(tagger._pipeline, tagger._threads, threshold, max_queue)
    status = bodies.Health(model=tagger.name, labels=list(tagger.labels), threshold=threshold)
    app = FastAPI(
        title="nestner",
        version=__version__,
        # FastAPI's documentation pages load their scripts from the network.
        docs_url=None,
        redoc_url=None,
        # Its telemetry looks for a collector at each request, and would give it URLs and errors.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.notice = tagger.notice
    app.router.route_class = guarded_route(gate)

    @app.post("/predict", response_model=bodies.PredictResponse, **gate.described())
    async def predict(body: bodies.PredictRequest) -> Response:
        """Find the entities in texts."""
        return await batcher.tag(body.texts, body.threshold, _as_records)

    @app.get("/health")
    @app.head("/health", include_in_schema=False)
    @app.get("/label-studio/health")
    @app.head("/label-studio/health", include_in_schema=False)
    async def health() -> bodies.Health:
        """Say that the server is up, and which model it has."""
        return status

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Counts, times and the queue, in Prometheus's text format."""
        return metrics_response()

    add_label_studio_routes(app, tagger.labels, model_version, gate, batcher)
    add_page_routes(app, tagger, threshold, model_version, gate, batcher)
    return app


def _as_records(documents: list[Document]) -> Response:
    return bodies.answer({"documents": [to_record(document) for document in documents]})
