"""What a model keeps of its training data's identifiers: how often each mention had which."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import msgspec

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.concepts import first_ids
from nestner.steps.linking.mentions import mention_texts
from nestner.steps.linking.words import hashed, is_numbering, name_words, spelling_hash

CARD_SENTENCE = (
    "For linking, it keeps the identifiers in its training data, with hashes of the words of their "
    "mentions. No word can be read there, but trying a dictionary would reveal many of them."
)
_VERSION = 1


class Synonym(msgspec.Struct, array_like=True):
    """A mention, as hashes of its spelling and its words, and the documents that gave it `ids`.

    `numberings` counts its words that are numbers or single letters.
    """

    spelling: int
    words: tuple[int, ...]
    numberings: int
    label: str
    ids: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    documents: Annotated[int, msgspec.Meta(gt=0)]


class _File(msgspec.Struct):
    format_version: int
    synonyms: list[Synonym]


def learn(documents: Iterable[Document], earlier: Iterable[Synonym]) -> bytes | None:
    """The content of a model's file of synonyms, or None if there are none.

    The `earlier` ones stay, but for the mentions that these documents link themselves.
    """
    counts: Counter[tuple[int, tuple[int, ...], int, str, tuple[str, ...]]] = Counter()
    for document in documents:
        if not any(entity.concepts for entity in document.entities):
            continue
        seen = set()
        for entity, texts in zip(document.entities, mention_texts(document), strict=True):
            ids = tuple(sorted(first_ids(entity)))
            for words in map(name_words, {texts[0], entity.text} if ids else ()):
                hashes = tuple(sorted(set(map(hashed, words))))
                numberings = sum(map(is_numbering, set(words)))
                seen.add((spelling_hash(words), hashes, numberings, entity.label, ids))
        counts.update(key for key in seen if key[1])
    synonyms = [Synonym(*key, count) for key, count in sorted(counts.items())]
    spellings = {each.spelling for each in synonyms}
    synonyms += [each for each in earlier if each.spelling not in spellings]
    return msgspec.json.encode(_File(_VERSION, synonyms)) if synonyms else None


def read_synonyms(content: bytes) -> list[Synonym]:
    try:
        file = msgspec.json.decode(content, type=_File)
    except msgspec.DecodeError as error:
        raise NestnerError(f"the model's synonyms for linking are damaged: {error}.") from None
    if file.format_version > _VERSION:
        raise NestnerError("the model's synonyms for linking need a later nestner. Upgrade it.")
    return file.synonyms
