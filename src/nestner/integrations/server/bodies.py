"""The JSON that the server takes and gives."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, Field

from nestner.formats.io.json_text import dumps

Threshold = Annotated[float, Field(ge=0, le=1, strict=True)]


class PredictRequest(BaseModel, extra="forbid"):
    """The texts to tag, and the lowest score to return. By default that is the server's."""

    texts: list[str] = Field(fail_fast=True)
    threshold: Threshold | None = None


class Concept(BaseModel):
    """An entry of a vocabulary. A match with a list of terms has no score."""

    id: str
    name: str = ""
    score: float | None = None


class Details(BaseModel):
    """An attribute's value is true for one such as Negated. The concepts come best first."""

    attributes: dict[str, str | bool] = {}
    attribute_scores: dict[str, float] = {}
    concepts: list[Concept] = []


class Entity(BaseModel):
    """Offsets count Unicode code points, not UTF-16 units. The end is exclusive.

    Only a discontinuous entity has `fragments`, and only one with attributes or concepts has
    `nestner`. With a list of terms, `found_by` is model, terms or both.
    """

    start: int
    end: int
    label: str
    text: str
    score: float
    fragments: list[tuple[int, int]] = []
    nestner: Details | None = None
    found_by: str | None = None


class Argument(BaseModel):
    start: int
    end: int
    label: str
    fragments: list[tuple[int, int]] = []


class Link(BaseModel):
    """A relation from the entity Arg1 to the entity Arg2, unless its `value` is "undirected"."""

    id: str
    kind: str
    label: str
    arguments: list[tuple[str, Argument]]
    value: str = ""
    score: float


class DocumentDetails(BaseModel):
    """The record's version, and the relations that the model found."""

    version: int
    links: list[Link] = []


class Document(BaseModel):
    text: str
    entities: list[Entity]
    nestner: DocumentDetails | None = Field(None, description="Only if the version is over 1.")


class PredictResponse(BaseModel):
    """One document for each text, in their order."""

    documents: list[Document]


class Health(BaseModel):
    status: str = "ok"
    model: str
    labels: list[str]
    threshold: float


class Refusal(BaseModel):
    """The cause, and what to do about it."""

    detail: str


class SetupRequest(BaseModel):
    """`schema` is the project's labelling configuration. Other keys are ignored."""

    label_config: str = Field(alias="schema")


class SetupResponse(BaseModel):
    model_version: str


class Task(BaseModel):
    data: dict[str, Any]


class TasksRequest(BaseModel):
    """Label Studio's tasks and labelling configuration. Other keys are ignored."""

    tasks: list[Task] = Field(fail_fast=True)
    label_config: str


class Prediction(BaseModel):
    result: list[dict[str, Any]]
    model_version: str
    score: float | None = None


class TasksResponse(BaseModel):
    """One prediction for each task, in their order."""

    results: list[Prediction]


def answer(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """FastAPI's own encoder fails on half an emoji, which a text may hold."""
    return Response(dumps(body), status, headers, media_type="application/json")
